package fit

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/tutti-hpc/tutti/internal/model"
	"github.com/tutti-hpc/tutti/internal/plan/choice"
)

// Timing is the time of an MPI's call.
type Timing struct {
	choice.Point
	Seconds float64
}

// A parameter scales figures that collectives cannot tell apart, by their names in a profile.
type parameter []string

const oversubscription = "network.oversubscription"

var parameters = []parameter{
	{"node.latency_us"}, {"node.overhead_us", "node.call_us"}, {"node.copy_gb_s", "node.reduce_gb_s"},
	{"node.write_gb_s", "node.read_gb_s", "node.stream_write_gb_s", "node.stream_read_gb_s"},
	{"node.core_memory_gb_s"}, {"node.memory_gb_s"}, {"node.level_us"}, {"node.cache_link_gb_s"}, {"node.socket_link_gb_s"},
	{"network.latency_us", "network.overhead_us"}, {"network.gap_us"}, {"network.bandwidth_gb_s"}, {"network.message_us"},
	{"network.hop_us"}, {oversubscription},
}

// prior is the miss that a parameter costs for each factor of e from its start. It holds those that the timings leave
// open. Few collectives but exchange fill the network, and its rates must not make up for the others' misses,
// whose pull grows with their number.
func (f *fitting) prior(i int) float64 {
	if name := f.free[i][0]; name == "network.bandwidth_gb_s" || name == oversubscription {
		return min(max(0.007*float64(len(f.timings)), 0.2), 0.7)
	}
	return 0.2
}

// stepwise lists figures on which times depend in steps, with the values to try.
var stepwise = []struct {
	name   string
	values []float64
}{
	{"node.cache_mib", []float64{0.25, 0.5, 1, 2, 4, 8}},
	{"network.switch_hosts", []float64{4, 8, 16, 32}},
}

const (
	// A miss by more than outlier, in logarithms, counts less and less: an MPI may have chosen badly there.
	outlier = 0.3

	steps, trialSteps = 20, 4
	mostTimings       = 256 // more only take longer
)

// A fitting is the problem, and the best answer so far.
type fitting struct {
	mpi     *MPI
	timings []Timing
	free    []parameter

	start model.Hardware
	logs  []float64 // by free parameter, of its factor
	loss  float64
}

// fit changes all but the fixed figures of the hardware so that the estimates of the stand-ins meet
// the timings. It also returns the names of the figures that it has changed.
func (m *MPI) fit(ctx context.Context, start model.Hardware, fixed []string, timings []Timing) (model.Hardware, []string, error) {
	isFixed := func(name string) bool { return slices.Contains(fixed, name) }
	f, n := fitting{mpi: m, start: start}, min(len(timings), mostTimings)
	for i := range n {
		f.timings = append(f.timings, timings[i*len(timings)/n])
	}
	f.free = slices.DeleteFunc(slices.Clone(parameters), func(p parameter) bool { return slices.ContainsFunc(p, isFixed) })
	f.logs = make([]float64, len(f.free))
	if err := f.descend(ctx, steps); err != nil {
		return start, nil, err
	}
	var changed []string
	for _, figure := range stepwise {
		before := f
		for _, value := range figure.values {
			if isFixed(figure.name) {
				break
			}
			trial := f
			model.Change(&trial.start, figure.name, func(float64) float64 { return value })
			if i := slices.IndexFunc(f.free, func(p parameter) bool { return p[0] == oversubscription }); i >= 0 && figure.name == "network.switch_hosts" {
				trial.logs = slices.Clone(f.logs)
				trial.logs[i] = max(trial.logs[i], 1) // links that are never the busiest part show no slope
			}
			if err := trial.descend(ctx, trialSteps); err != nil {
				return start, nil, err
			}
			if trial.loss < f.loss && trial.loss < 0.97*before.loss { // more than further steps alone would gain
				f = trial
			}
		}
		if f.start != before.start {
			changed = append(changed, figure.name)
		}
	}
	err := f.descend(ctx, steps)
	for i, p := range f.free {
		if math.Abs(f.logs[i]) < 0.01 {
			f.logs[i] = 0
		} else {
			changed = append(changed, p...)
		}
	}
	return *f.hardware(f.logs), changed, err
}

func (f *fitting) hardware(logs []float64) *model.Hardware {
	h := f.start
	for i, p := range f.free {
		for _, name := range p {
			model.Change(&h, name, func(old float64) float64 { return old * math.Exp(logs[i]) })
		}
	}
	return &h
}

// evaluate gives the loss, and each timing's stand-in and miss.
func (f *fitting) evaluate(ctx context.Context, logs []float64) (loss float64, used []standIn, misses []float64, err error) {
	h := f.hardware(logs)
	for _, t := range f.timings {
		best, seconds, err := f.mpi.fastest(ctx, h, t.Point)
		if err != nil {
			return 0, nil, nil, err
		}
		miss := math.Log(seconds / t.Seconds)
		loss += outlier * outlier * math.Log1p(miss*miss/(outlier*outlier))
		used, misses = append(used, best), append(misses, miss)
	}
	for i, x := range logs {
		x *= f.prior(i)
		loss += x * x
	}
	return loss, used, misses, context.Cause(ctx)
}

// descend takes Levenberg-Marquardt steps on the reweighted misses.
func (f *fitting) descend(ctx context.Context, steps int) error {
	loss, used, misses, err := f.evaluate(ctx, f.logs)
	f.loss = loss
	for damping := 0.3; steps > 0 && err == nil && len(f.free) > 0; steps-- {
		slopes, wanted := f.linearize(used, misses)
		gain := 0.0
		for ; gain <= 0 && damping < 100 && err == nil; damping *= 3 {
			for i := range f.free {
				slopes.Set(len(misses)+len(f.free)+i, i, damping)
			}
			var step mat.VecDense
			_ = step.SolveVec(slopes, wanted) // the prior's rows give it full rank
			logs := slices.Clone(f.logs)
			for i := range logs {
				logs[i] += max(min(step.AtVec(i), 1), -1)
			}
			loss, newUsed, newMisses, failure := f.evaluate(ctx, logs)
			if gain, err = f.loss-loss, failure; gain > 0 {
				f.logs, f.loss, used, misses, damping = logs, loss, newUsed, newMisses, damping/9
			}
		}
		if gain < 0.002*f.loss {
			break
		}
	}
	return err
}

// linearize has a row for each timing, then one for each parameter's prior, and room for as many of damping.
func (f *fitting) linearize(used []standIn, misses []float64) (*mat.Dense, *mat.VecDense) {
	const nudge = 0.2 // wide, to see past the corners where another resource becomes the busiest
	n, rows := len(f.free), len(misses)+2*len(f.free)
	slopes, wanted := mat.NewDense(rows, n, nil), mat.NewVecDense(rows, nil)
	for i := range n {
		var ends [2]*model.Hardware
		for end, by := range [...]float64{-nudge, nudge} {
			logs := slices.Clone(f.logs)
			logs[i] += by
			ends[end] = f.hardware(logs)
		}
		for row, t := range f.timings {
			s, weight := used[row], 1/math.Hypot(1, misses[row]/outlier)
			ratio := s.sketch.Estimate(ends[1], t.Point, s.choice) / s.sketch.Estimate(ends[0], t.Point, s.choice)
			slopes.Set(row, i, weight*math.Log(ratio)/(2*nudge))
			wanted.SetVec(row, -weight*misses[row])
		}
		slopes.Set(len(misses)+i, i, f.prior(i))
		wanted.SetVec(len(misses)+i, -f.prior(i)*f.logs[i])
	}
	return slopes, wanted
}
