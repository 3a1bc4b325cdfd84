package fit

import (
	"math"
	"slices"
	"testing"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/stats"
	"github.com/tutti-hpc/tutti/platforms"
)

// archer2 is the mean microseconds of Cray MPICH's allreduce on ARCHER2, by nodes of 128 ranks and
// by size. The figures are EPCC's, from hpc-uk/archer-benchmarks.
var (
	archer2Sizes = []int{8, 1 << 10, 64 << 10, 1 << 20}
	archer2      = map[int][]float64{
		1:  {4.94, 17.35, 396.58, 4650.43},
		2:  {8.42, 21.71, 435.84, 4604.59},
		4:  {10.24, 24.93, 457.23, 4659.20},
		8:  {13.07, 28.84, 469.66, 4750.66},
		16: {16.24, 33.99, 481.78, 4777.32},
		32: {21.26, 41.50, 562.92, 4921.20},
	}
)

// archer2Ratios gives predicted over published times.
func archer2Ratios(t *testing.T, p *platforms.Profile, nodes ...int) (ratios []float64) {
	for _, hosts := range nodes {
		for i, bytes := range archer2Sizes {
			at := choice.Point{Case: choice.Case{Collective: pattern.AllReduce, Transport: "ofi", Ranks: 128 * hosts, Hosts: hosts}, Bytes: bytes}
			seconds, _, err := new(MPI).Predict(t.Context(), &p.Hardware, at)
			if err != nil {
				t.Fatal(err)
			}
			ratios = append(ratios, seconds*1e6/archer2[hosts][i])
		}
	}
	return ratios
}

// errorsOf gives the relative errors in order, and the worst factor.
func errorsOf(ratios []float64) (relative []float64, worst float64) {
	for _, ratio := range ratios {
		relative, worst = append(relative, math.Abs(ratio-1)), max(worst, factor(ratio, 1))
	}
	slices.Sort(relative)
	return relative, worst
}

func TestSlingshotPredictsRowsThatItWasNotFittedTo(t *testing.T) {
	accepted := func(p *platforms.Profile) bool {
		ratios := archer2Ratios(t, p, 4, 8, 16, 32)
		relative, worst := errorsOf(ratios)
		t.Logf("median error %.2f, worst factor %.2f: %.2f", stats.Median(relative), worst, ratios)
		return relative[len(relative)/2-1] < 0.2 && worst < 1.6 // half of the points
	}
	p := mustLoad(t, "slingshot")
	if !accepted(p) {
		t.Error("the model is too far off")
	}
	if p.Network.Latency = 0; accepted(p) {
		t.Error("a model with no network latency would pass")
	}
}
