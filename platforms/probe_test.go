package platforms

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/tutti-hpc/tutti/coll"
	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/runtime/launch/launchtest"
	"github.com/tutti-hpc/tutti/pgas"
)

func needTwoCores(t testing.TB) {
	if Detect().UsableCores < 2 {
		t.Skip("needs two cores")
	}
}

func TestProbeGivesAProfileThatLoads(t *testing.T) {
	needTwoCores(t)
	if testing.Short() {
		t.Skip("fills the caches many times over")
	}
	for transport, want := range map[string]struct{ link, measured, assumed string }{
		"local": {"within a host", "node", "network"},
		"tcp":   {"between hosts", "network", "node"},
	} {
		t.Run(transport, func(t *testing.T) {
			launchtest.Run(t, transport, 2, func(ctx context.Context) error {
				p, fits, err := Probe(ctx)
				if p == nil || err != nil {
					return err
				}
				if len(fits) != 1 || fits[0].Link != want.link || !(fits[0].Gap > 0 && fits[0].MedianError <= fits[0].WorstError) {
					return fmt.Errorf("fits: %+v", fits)
				}
				if p.Sources[want.measured]["latency_us"] == "" || p.Sources[want.assumed]["latency_us"] != "" {
					return fmt.Errorf("sources: %v", p.Sources)
				}
				var text bytes.Buffer
				if err := p.Write(&text); err != nil {
					return err
				}
				return new(Profile).read(&text)
			})
		})
	}
}

// trial is a forced choice at a point, and the times of the slower rank.
type trial struct {
	choice.Point
	text  string
	times []float64
}

func trials() (all []trial) {
	for _, kind := range []struct {
		pattern.Collective
		texts []string
	}{
		{pattern.AllReduce, []string{"flat,push", "flat,pull,stream", "ring,pull", "ring,get"}},
		{pattern.Broadcast, []string{"flat,push", "flat,pull,segment=16KiB"}},
		{pattern.AllGather, []string{"flat,pull", "flat,push,stream"}},
	} {
		at := choice.Point{Case: choice.Case{Collective: kind.Collective, Transport: "local", Ranks: 2, Hosts: 1}}
		for _, text := range kind.texts {
			for _, at.Bytes = range []int{8, 1 << 10, 16 << 10, 256 << 10, 4 << 20} {
				all = append(all, trial{Point: at, text: text})
			}
		}
	}
	return all
}

// BenchmarkThisMachine probes the machine, and sets the simulator against calls between two
// goroutine ranks. No call's time goes into the profile. Long allgathers come out too fast, and
// broadcasts of 256 KiB too slow.
func BenchmarkThisMachine(b *testing.B) {
	needTwoCores(b)
	var ratios []float64
	for b.Loop() {
		p, _, err := Probe(b.Context())
		if err != nil {
			b.Fatal(err)
		}
		all := trials()
		if err := pgas.Run(b.Context(), func(r *pgas.Rank) error { return runTrials(r, all) }, pgas.Ranks(2)); err != nil {
			b.Fatal(err)
		}
		for _, t := range all {
			simulated, err := NewModel(p).Simulate(b.Context(), t.Point, mustParse(b, t.Point, t.text))
			if err != nil {
				b.Fatal(err)
			}
			ratios = append(ratios, simulated/quantile(t.times, 0.5))
		}
	}
	b.Logf("simulated over measured: %.2f", ratios)
	var misses []float64
	for _, ratio := range ratios {
		misses = append(misses, math.Abs(ratio-1))
	}
	b.ReportMetric(100*quantile(misses, 0.5), "median-error-%")
	b.ReportMetric(max(slices.Max(ratios), 1/slices.Min(ratios)), "worst-factor")
}

func runTrials(r *pgas.Rank, all []trial) error {
	team, err := coll.World(r)
	if err != nil {
		return err
	}
	src, dst := make([]float64, 4<<20/8), make([]float64, 8<<20/8)
	for turn := range 3 * len(all) {
		t := &all[turn%len(all)]
		times, err := t.run(team, dst[:2*t.Bytes/8], src[:t.Bytes/8])
		if err != nil {
			return err
		}
		if team.Rank() == 0 {
			t.times = append(t.times, times...)
		}
	}
	return nil
}

// run times calls that begin after a barrier, on freshly written input.
func (t *trial) run(team *coll.Team, dst, src []float64) ([]float64, error) {
	forced, err := coll.ParseChoice(t.Collective.String(), t.text)
	if err != nil {
		return nil, err
	}
	call := map[pattern.Collective]func() error{
		pattern.AllReduce: func() error { return coll.AllReduce(team, dst[:len(src)], src, coll.Sum, coll.Using(forced)) },
		pattern.Broadcast: func() error { return coll.Broadcast(team, src, 0, coll.Using(forced)) },
		pattern.AllGather: func() error { return coll.AllGather(team, dst, src, coll.Using(forced)) },
	}[t.Collective]
	times := make([]float64, 4+(8<<20)/(t.Bytes+32<<10))
	for i := range times {
		clear(src)
		if err := coll.Barrier(team); err != nil {
			return nil, err
		}
		began := time.Now()
		if err := call(); err != nil {
			return nil, err
		}
		times[i] = time.Since(began).Seconds()
	}
	return times, coll.AllReduce(team, times, times, coll.Max)
}
