package fit

import (
	"slices"
	"strings"
	"testing"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/platforms"
)

func mustLoad(t *testing.T, name string) *platforms.Profile {
	p, err := platforms.Load(name)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func factor(a, b float64) float64 { return max(a/b, b/a) }

// timingsOn simulates an MPI on hosts of four ranks.
func timingsOn(t *testing.T, p *platforms.Profile, hosts ...int) (all []Timing) {
	for _, c := range []pattern.Collective{pattern.AllReduce, pattern.Exchange} {
		for _, n := range hosts {
			for _, bytes := range []int{8, 128, 2 << 10, 32 << 10} {
				at := choice.Point{Case: choice.Case{Collective: c, Transport: "ofi", Ranks: 4 * n, Hosts: n}, Bytes: bytes}
				seconds, _, err := new(MPI).Predict(t.Context(), &p.Hardware, at)
				if err != nil {
					t.Fatal(err)
				}
				all = append(all, Timing{Point: at, Seconds: seconds})
			}
		}
	}
	return all
}

func TestAFitPredictsALargerJob(t *testing.T) {
	truth, base := mustLoad(t, "th-1a"), mustLoad(t, "generic")
	truth.Node.Cores, truth.Network.Latency, truth.Network.Bandwidth = 4, 6, 2
	base.Sources = map[string]map[string]string{"network": {"gap_us": "the manual"}}
	timings := timingsOn(t, truth, 1, 2, 4)
	fitted, checks, err := Profile(t.Context(), base, "a test", timings)
	if err != nil {
		t.Fatal(err)
	}
	worst := func(p *platforms.Profile) (most float64) {
		want := timingsOn(t, truth, 16)
		for i, got := range timingsOn(t, p, 16) {
			most = max(most, factor(got.Seconds, want[i].Seconds))
		}
		return most
	}
	if before, after := worst(base), worst(fitted); before < 3 || after > 1.4 {
		t.Errorf("off by a factor of %.2f before the fit, and of %.2f after", before, after)
	}
	if n := fitted.Sources["network"]; fitted.Node.Cores != 4 || fitted.Network.Gap != base.Network.Gap ||
		n["gap_us"] != "the manual" || n["bandwidth_gb_s"] != "fitted to a test" || n["oversubscription"] != "" {
		t.Errorf("got %+v", fitted)
	}

	// What is left out has no say: if only the largest job is slow, its check finds all of that.
	for i := range timings {
		if timings[i].Hosts == 4 {
			timings[i].Seconds *= 4
		}
	}
	_, slowed, err := Profile(t.Context(), base, "a test", timings)
	i := slices.IndexFunc(checks, func(c Check) bool { return c.LeftOut == "16 ranks and more" })
	if err != nil || i < 0 || checks[i].MedianError > 0.2 || checks[i].Points != 8 || slowed[i].PastTwofold != 8 {
		t.Errorf("the checks are %+v, and then %+v, %v", checks, slowed, err)
	}
}

func TestBadTimings(t *testing.T) {
	good := Timing{Point: choice.Point{Case: choice.Case{Ranks: 4, Hosts: 2}}, Seconds: 1}
	hostless, instant := good, good
	hostless.Hosts, instant.Seconds = 0, 0
	for want, timings := range map[string][]Timing{
		"at least 4": {good}, "0 hosts": {good, good, good, hostless}, "0 seconds": {good, good, good, instant},
	} {
		if _, _, err := Profile(t.Context(), mustLoad(t, "generic"), "a test", timings); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
