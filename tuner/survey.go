package tuner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
	"github.com/tutti-hpc/tutti/internal/plan/search"
	"github.com/tutti-hpc/tutti/internal/results"
	"github.com/tutti-hpc/tutti/tuner/internal/worker"
)

const (
	fewestSamples = 32      // that a point needs for a glance at the candidates and for confirmation
	latencyBound  = 4 << 10 // below this size a call's time hardly depends on it

	leastBudget = 3 * time.Second // that a job may take to give each case one size

	droppedNote = "The budget was too short for some sizes on %s %s; they take the nearest rule, or the default."
)

// survey times the default and the baselines at each point, from coarse to fine and from cheap to
// dear. It admits points for as long as the budget could see them all through.
func (j *jobSweep) survey(ctx context.Context, targets []Target) error {
	cases, admitted := placed(targets, j.site.Transport, j.layout), map[choice.Point]*point{}
	defer j.link(cases, admitted)
	earlier := map[choice.Point][]results.Series{}
	for _, s := range j.Earlier {
		earlier[s.Point] = append(earlier[s.Point], s)
	}
	var promised time.Duration
	samples := time.Duration(fewestSamples + len(j.mpis)*leastRounds)
	methods, largest := map[choice.Case]*search.Methods{}, map[choice.Case]*point{}
	for _, at := range coarseToFine(cases) {
		if reason := j.unaffordable(at.Point, largest[at.Case], promised, samples); reason != "" && earlier[at.Point] == nil {
			if err := j.warn(ctx, reason); err != nil {
				return err
			}
			continue
		}
		p := j.newPoint(at, choice.Default(at.Point, j.layout))
		methods[at.Case] = cmp.Or(methods[at.Case], &search.Methods{})
		p.AddAll(methods[at.Case], func(c schedule.Choice) float64 { return j.Model(at.Point, c) })
		leader := p.restore(earlier[at.Point])
		if err := j.try(ctx, p, p.Compare(append(p.Baselines, p.Default(), leader)...)); err != nil {
			return err
		}
		if admitted[at.Point] = p; !p.decided {
			promised += samples * p.cost
		}
		if largest[at.Case] == nil || at.Bytes > largest[at.Case].Bytes {
			largest[at.Case] = p
		}
	}
	return nil
}

// coarseToFine orders targets by size, but lets every third size of a case go early.
func coarseToFine(cases [][]Target) []Target {
	order := map[Target]int{}
	for _, targets := range cases {
		for i, at := range targets {
			if order[at] = max(at.Bytes, latencyBound); i%3 != 0 {
				order[at] *= 8
			}
		}
	}
	return slices.SortedStableFunc(slices.Values(slices.Concat(cases...)), func(a, b Target) int { return cmp.Compare(order[a], order[b]) })
}

// unaffordable says why a point must be left out, judging by the largest size of its case so far.
func (j *jobSweep) unaffordable(at choice.Point, largest *point, promised, samples time.Duration) string {
	if worker.Footprint(at) > j.site.Room {
		return fmt.Sprintf("Sizes that need over %s of buffers a rank were left out on %s %s, for lack of memory.",
			humanize.IBytes(uint64(j.site.Room)), at.Transport, at.Shape())
	}
	need, left := promised, time.Until(j.end)
	if largest != nil {
		growth := float64(max(at.Bytes, latencyBound)) / float64(max(largest.Bytes, latencyBound))
		need += samples * max(time.Duration(1.5*growth*float64(largest.callTime())), min(largest.cost, 2*j.sample))
	} else { // a case's first size gets in while there is time for just two rounds of confirmation
		need, left = promised/4, left+max(leastBudget-j.budget, 0)
	}
	if !j.Exhaustive && promised > 0 && need > left {
		return fmt.Sprintf(droppedNote, at.Transport, at.Shape())
	}
	return ""
}

// callTime is about how long the fastest candidate takes for one call.
func (p *point) callTime() time.Duration {
	return max(time.Duration(results.Summarize(p.Times(p.Ranking()[0], false)).Median*float64(time.Second)), 1)
}

// restore takes in what an interrupted sweep measured here, and returns the choice that led. Its
// blocks are lost, so each candidate starts from its median and has to prove itself again.
func (p *point) restore(earlier []results.Series) (leader schedule.Choice) {
	var choices []schedule.Choice
	medians := map[schedule.Choice]float64{}
	for _, s := range earlier {
		switch c, err := choice.Parse(p.Collective, s.Setting); {
		case s.Library != "" || err != nil:
		case s.Role == results.Winner:
			p.SetIncumbent(c)
			p.decided = true
		case s.Role == results.Search:
			choices, medians[p.NameOf(c)] = append(choices, c), results.Summarize(s.Samples).Median
		}
	}
	p.delegation = delegate(p.Point, earlier)
	for _, c := range p.Compare(choices...) {
		p.Observe(medians[c])
	}
	return append(p.Ranking(), p.Default())[0]
}

// link keeps the admitted points, and tells each which others it can learn from.
func (j *jobSweep) link(cases [][]Target, admitted map[choice.Point]*point) {
	for _, targets := range cases {
		var smaller *search.Choices
		for _, at := range targets {
			if p := admitted[at.Point]; p != nil {
				p.Follow(smaller)
				j.points, smaller = append(j.points, p), p.Choices
			}
		}
	}
}
