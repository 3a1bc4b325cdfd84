package platforms

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
)

// factor is how many times the larger of two is the smaller.
func factor(a, b float64) float64 { return max(a/b, b/a) }

func quantile(values []float64, q float64) float64 {
	slices.Sort(values)
	return values[int(q*float64(len(values)-1))]
}

// agreement simulates some candidates at every collective and size. It gives the factors by which
// Estimate misses each, and by which the one that it likes most is slower than the best.
func agreement(t testing.TB, name string, ranks, candidates int) (misses, regrets []float64) {
	p, random := mustLoad(t, name), rand.New(rand.NewPCG(1, 2))
	model := NewModel(p)
	transport, hosts := p.Case(ranks)
	for _, collective := range pattern.Collectives() {
		for _, bytes := range []int{8, 4 << 10, 128 << 10} {
			at := choice.Point{Case: choice.Case{Collective: collective, Transport: transport, Ranks: ranks, Hosts: hosts, Symmetric: true}, Bytes: bytes}
			all := choice.Candidates(at, pattern.EvenLayout(ranks, hosts))
			best, favourite, liked := math.Inf(1), 0.0, math.Inf(1)
			for _, i := range random.Perm(len(all))[:min(candidates, len(all))] {
				simulated, err := model.Simulate(t.Context(), at, all[i])
				if err != nil {
					t.Fatalf("%s %s, %d bytes: %v", collective, all[i], bytes, err)
				}
				estimate := model.Estimate(at, all[i])
				if best = min(best, simulated); estimate < liked {
					favourite, liked = simulated, estimate
				}
				misses = append(misses, factor(estimate, simulated))
			}
			regrets = append(regrets, favourite/best)
		}
	}
	return misses, regrets
}

func TestEstimateFollowsSimulate(t *testing.T) {
	candidates := 20
	if testing.Short() {
		candidates = 4
	}
	for name, ranks := range map[string]int{"generic": 6, "cray-xt3": 32, "myrinet-mx": 12} {
		misses, regrets := agreement(t, name, ranks, candidates)
		if miss, regret := quantile(misses, 0.5), quantile(regrets, 0.75); !(miss < 1.3 && regret < 1.3) {
			t.Errorf("%s: the median estimate is off by a factor of %.2f, and a quarter of its favourites lose %.2f", name, miss, regret)
		}
	}
}

func TestBarriersOfSyncModesAreCounted(t *testing.T) {
	model := NewModel(mustLoad(t, "cray-xt3"))
	at := choice.Point{Case: choice.Case{Collective: pattern.AllReduce, Transport: "ofi", Ranks: 16, Hosts: 16}, Bytes: 8}
	c := mustParse(t, at, "recursive-doubling,inline")
	plain, _ := model.Simulate(t.Context(), at, c)
	at.Sync = schedule.Sync{In: schedule.AllSync, Out: schedule.AllSync}
	simulated, err := model.Simulate(t.Context(), at, c)
	if estimate := model.Estimate(at, c); err != nil || factor(simulated, 3*plain) > 1.1 || factor(estimate, 3*plain) > 1.1 {
		t.Errorf("simulated %g (%v) and estimated %g, want about three times %g", simulated, err, estimate, plain)
	}
}

// The pattern stands for one that takes long to build or lower, as many do at 65,536 ranks.
func TestPredictionsReturnWhenTheContextEndsWithinARank(t *testing.T) {
	model := NewModel(mustLoad(t, "slingshot"))
	at := Point{Case: choice.Case{Collective: pattern.AllReduce, Transport: "ofi", Ranks: 65536, Hosts: 512}, Bytes: 8}
	release := make(chan struct{})
	defer close(release)
	for name, predict := range map[string]choice.Predictor{"simulate": model.Simulate, "estimate": model.EstimateContext} {
		ctx, cancel := context.WithCancel(t.Context())
		slow := &pattern.Algorithm{Collective: pattern.AllReduce, Pattern: func(*pattern.Builder) {
			cancel()
			<-release
		}}
		if _, err := predict(ctx, at, schedule.Choice{Algorithm: slow}); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: %v", name, err)
		}
		ring, hostless := mustParse(t, at, "ring,push"), at
		hostless.Hosts = 0
		if _, err := predict(t.Context(), hostless, ring); err == nil || !strings.Contains(err.Error(), "0 hosts") {
			t.Errorf("%s with no hosts: %v", name, err)
		}
		if _, err := predict(t.Context(), at, schedule.Choice{}); err == nil || !strings.Contains(err.Error(), "no algorithm") {
			t.Errorf("%s with no choice: %v", name, err)
		}
	}
}

func mustParse(t testing.TB, at choice.Point, text string) schedule.Choice {
	t.Helper()
	c, err := choice.Parse(at.Collective, text)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// The estimate is worst for vectors with fewer elements than the algorithm has blocks.
func BenchmarkEstimateAgainstSimulate(b *testing.B) {
	for _, test := range []struct {
		name  string
		ranks int
	}{{"generic", 2}, {"generic", 8}, {"cray-xt3", 32}, {"th-1a", 36}} {
		b.Run(fmt.Sprintf("%s/ranks=%d", test.name, test.ranks), func(b *testing.B) {
			var misses, regrets []float64
			for b.Loop() {
				misses, regrets = agreement(b, test.name, test.ranks, 40)
			}
			b.ReportMetric(quantile(misses, 0.5), "median-factor")
			b.ReportMetric(quantile(misses, 0.9), "p90-factor")
			b.ReportMetric(quantile(misses, 1), "worst-factor")
			b.ReportMetric(quantile(regrets, 0.9), "p90-regret")
		})
	}
}

func BenchmarkSimulateAllReduce(b *testing.B) {
	model := NewModel(mustLoad(b, "cray-xt3"))
	for _, test := range []struct {
		ranks, bytes int
		choice       string
	}{
		{1024, 8, "recursive-doubling,inline"},
		{1024, 1 << 20, "recursive-doubling,push"},
		{1024, 1 << 20, "rabenseifner,push"},
		{1024, 1 << 20, "ring,push"},
		{65536, 8, "recursive-doubling,inline"},
	} {
		b.Run(fmt.Sprintf("ranks=%d/bytes=%d/%s", test.ranks, test.bytes, test.choice), func(b *testing.B) {
			at := choice.Point{Case: choice.Case{Collective: pattern.AllReduce, Transport: "ofi", Ranks: test.ranks, Hosts: test.ranks}, Bytes: test.bytes}
			c := mustParse(b, at, test.choice)
			for b.Loop() {
				if _, err := model.Simulate(b.Context(), at, c); err != nil {
					b.Fatal(err)
				}
			}
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			b.ReportMetric(float64(memory.Sys)/(1<<20), "process-MiB")
			b.ReportMetric(float64(model.Effort(at, c)/time.Nanosecond), "predicted-ns")
		})
	}
}
