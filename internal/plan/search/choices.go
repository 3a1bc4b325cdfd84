package search

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
	"github.com/tutti-hpc/tutti/internal/plan/stats"
)

const (
	// A fixed way of staging can take twice as long once the ranks run on other cores than they were tuned on.
	rigidPenalty = 0.1
	// A baseline that merely pushes is timed for the report, and a table names it as what it is.
	aliasPenalty = 0.5
)

// Choices is the search among tutti's own choices at one point.
type Choices struct {
	*Search[schedule.Choice]
	choice.Point
	Baselines []schedule.Choice

	Smaller, Larger *Choices // the next sizes of the same case, or nil

	layout      *pattern.Layout
	canonical   map[schedule.Choice]schedule.Choice
	bySignature map[uint64]schedule.Choice
}

// NewChoices starts a search that has only the incumbent so far.
func NewChoices(at choice.Point, layout *pattern.Layout, incumbent schedule.Choice, seed uint64) *Choices {
	c := &Choices{Point: at, layout: layout, canonical: map[schedule.Choice]schedule.Choice{}, bySignature: map[uint64]schedule.Choice{}}
	c.Search = New(Config[schedule.Choice]{
		Margin: stats.Margin, Seed: seed, Canonical: c.NameOf, Penalty: c.penalty, Distance: c.distance, Family: MethodOf,
	}, incumbent)
	return c
}

// AddAll adds the MPI-style baselines and every candidate. The sizes of one case share their methods.
func (c *Choices) AddAll(methods *Methods, predict func(schedule.Choice) float64) {
	signatures := map[uint64]bool{}
	for _, baseline := range choice.Baselines(c.Point, c.layout) {
		if key := signature(baseline, c.Point, c.layout); !signatures[key] {
			// It runs under its own name, even if another candidate does the same.
			signatures[key], c.canonical[baseline], c.Baselines = true, baseline, append(c.Baselines, baseline)
			c.enter(pushed(baseline))
			if signature(pushed(baseline), c.Point, c.layout) == key {
				c.enter(baseline).penalty = aliasPenalty
			}
		}
	}
	c.Add(methods.distinct(choice.Candidates(c.Point, c.layout), c.Point, c.layout), predict)
}

func pushed(c schedule.Choice) schedule.Choice {
	c.Near, c.Far = schedule.ProtoPush, schedule.ProtoPush
	return c
}

// Follow makes this the next size after another of its case, which may be nil. Sizes near each other share what they find.
func (c *Choices) Follow(smaller *Choices) {
	const reach = 16 // the factor within which another size says anything
	if c.Smaller = smaller; smaller != nil {
		smaller.Larger = c
	}
	for n := smaller; n != nil && c.Bytes <= reach*n.Bytes; n = n.Smaller {
		c.related, n.related = append(c.related, n.Search), append(n.related, c.Search)
	}
}

// Default is the incumbent that the search began with.
func (c *Choices) Default() schedule.Choice { return c.initial.value }

// Hints are for Revisit: what leads at the next sizes, the leader's settings on the default's algorithm,
// and what is still short of a sample.
func (c *Choices) Hints() (hints []schedule.Choice) {
	for _, b := range c.Baselines {
		if len(c.Baselines) > 1 && len(c.Times(b, false)) == 1 { // to tell which of them to confirm
			hints = append(hints, b)
		}
	}
	for _, n := range []*Choices{c.Smaller, c.Larger} {
		if n != nil && slices.Contains(c.related, n.Search) {
			hints = append(hints, n.leader.value)
		}
	}
	if plain := c.withDefaultMethod(c.leader.value); len(c.Times(plain, false)) < robust {
		hints = append(hints, plain)
	}
	for _, e := range c.candidates {
		if len(e.samples) == 0 {
			hints = append(hints, e.value)
		}
	}
	return hints
}

func (c *Choices) withDefaultMethod(value schedule.Choice) schedule.Choice {
	value.Algorithm, value.Params = c.Default().Algorithm, c.Default().Params
	return value
}

// NameOf is the first choice seen that runs the same schedules.
func (c *Choices) NameOf(value schedule.Choice) schedule.Choice {
	if _, known := c.canonical[value]; !known {
		key := signature(value, c.Point, c.layout)
		c.bySignature[key] = cmp.Or(c.bySignature[key], value)
		c.canonical[value] = c.bySignature[key]
	}
	return c.canonical[value]
}

func (c *Choices) penalty(value schedule.Choice) float64 {
	if choice.Rigid(value, c.Point, c.layout) {
		return rigidPenalty
	}
	return 0
}

// distance counts the dimensions in which two choices differ, the likelier gains for less.
func (c *Choices) distance(a, b schedule.Choice) float64 {
	d := 0.5 * float64(bits.OnesCount8(uint8(a.Store^b.Store)))
	if MethodOf(a) != MethodOf(b) {
		d += 0.8
	}
	if a.Near != b.Near || a.Far != b.Far {
		d += 0.6
	}
	if a.Segment != b.Segment {
		whole := min(schedule.MaxSegment, max(c.Bytes, 1))
		doublings := bits.Len(uint(cmp.Or(a.Segment, whole))) - bits.Len(uint(cmp.Or(b.Segment, whole)))
		d += 0.4 + 0.2*math.Abs(float64(doublings))
	}
	return d
}
