package search

import (
	"cmp"
	"math"
	"slices"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
	"github.com/tutti-hpc/tutti/internal/plan/stats"
)

// widestTie is the most that a simpler choice may seem slower, where noise hides whether it is.
const widestTie = 2 * stats.Margin

type timedChoice = candidate[schedule.Choice]

func confirming(b *block[schedule.Choice]) bool { return b.confirming }

// Finalists is the Shortlist, with the baselines but one that is clearly the slower, one that seems faster
// than the leader on too few samples to lead, and the simplest that is as good as the leader.
func (c *Choices) Finalists(runnersUp int) []schedule.Choice {
	baselines := c.group(c.Baselines)
	also := slices.DeleteFunc(slices.Clone(baselines), func(b *timedChoice) bool {
		return len(b.samples) > 1 && slices.ContainsFunc(baselines, func(other *timedChoice) bool {
			return b.rating-math.Log1p(b.penalty) > other.rating-math.Log1p(other.penalty)+0.25
		})
	})
	sampled := slices.DeleteFunc(slices.Clone(c.ranking), func(e *timedChoice) bool { return len(e.samples) < 2 || e == c.initial })
	estimate := func(e *timedChoice) float64 { return e.rating + c.stdErr(e)/2 }
	if e := slices.MinFunc(c.ranking, func(a, b *timedChoice) int { return cmp.Compare(estimate(a), estimate(b)) }); e.rating < c.leader.rating-stats.Margin {
		also = append(also, e)
	}
	if c.leader != c.initial {
		also = append(also, c.simplest(c.leader, sampled))
	}
	return c.Shortlist(runnersUp, also.values()...)
}

// Winner decides among the confirmed choices, and makes the result the incumbent. The default stays unless
// it is beaten, and is also behind in the confirmation alone: a lead that the machine gives and takes is a tie.
func (c *Choices) Winner() schedule.Choice {
	better := slices.DeleteFunc(slices.Clone(c.ranking), func(e *timedChoice) bool { return !c.replacesDefault(e) })
	switch {
	case len(better) > 0:
		c.incumbent = c.simplest(slices.MinFunc(better, func(a, b *timedChoice) int { return cmp.Compare(a.rating, b.rating) }), better)
	case c.initial.failed:
		c.incumbent = c.leader
	default:
		c.incumbent = c.initial
	}
	return c.Incumbent()
}

func (c *Choices) replacesDefault(e *timedChoice) bool {
	ahead := e.over(c.initial, confirming).Log > math.Log1p(stats.Margin)
	return ahead && (e == c.incumbent || c.beats(e, c.initial, stats.Alpha))
}

// Undecided reports whether more confirmation could change the Winner: some finalist seems faster than
// the one that would win now.
func (c *Choices) Undecided() bool {
	defer func(incumbent *timedChoice) { c.incumbent = incumbent }(c.incumbent)
	winner := c.enter(c.Winner())
	return slices.ContainsFunc(c.ranking, func(e *timedChoice) bool {
		r := e.over(winner, confirming)
		return r.DF > 0 && r.Log+r.StdErr > math.Log1p(stats.Margin)
	})
}

// simplest picks among the fastest and those that tie with it.
func (c *Choices) simplest(fastest *timedChoice, others []*timedChoice) *timedChoice {
	best := fastest
	for _, e := range others {
		if e.rating < fastest.rating+widestTie && c.compareSimplicity(e.value, best.value) < 0 && !c.beats(fastest, e, stats.Alpha) {
			best = e
		}
	}
	return best
}

// compareSimplicity puts first the default's algorithm, then fewer rounds and messages, then the smaller
// size's choice, which saves a rule, and then the settings nearer to the default's.
func (c *Choices) compareSimplicity(a, b schedule.Choice) int {
	first := func(has func(schedule.Choice) bool) int {
		switch {
		case has(a) == has(b):
			return 0
		case has(a):
			return -1
		}
		return 1
	}
	return cmp.Or(
		first(func(v schedule.Choice) bool { return MethodOf(v) == MethodOf(c.Default()) }),
		cmp.Compare(choice.StatedCost(a, 0, c.layout), choice.StatedCost(b, 0, c.layout)),
		first(func(v schedule.Choice) bool { return c.Smaller != nil && v == c.Smaller.Incumbent() }),
		cmp.Compare(c.distance(a, c.Default()), c.distance(b, c.Default())))
}
