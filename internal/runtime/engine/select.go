package engine

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"sort"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/registry"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
)

// nominalShare is the size at which a call is traced, or put to a selector, if no rank knows all its counts.
const nominalShare = 64 << 10

// reproducible names algorithms whose order of operations depends on the team's size alone.
// Those of reduce, allreduce and reduce-scatter have the same order.
var reproducible = map[pattern.Collective]string{
	pattern.Reduce:        "recursive-doubling",
	pattern.AllReduce:     "recursive-doubling",
	pattern.ReduceScatter: "butterfly",
	pattern.Scan:          "recursive-doubling",
	pattern.ExScan:        "recursive-doubling",
}

// point is the call as selection sees it, which is the same on all ranks.
func (t *Team) point(c *Call, count int) choice.Point {
	point := choice.Point{Bytes: count * c.elemBytes(), Case: choice.Case{
		Collective: c.Collective, Transport: t.endpoint.Name(), Ranks: t.Size(), Hosts: len(t.layout.Hosts),
		Sync: c.Sync, Symmetric: c.is(Symmetric), Ordered: c.Operator.Ordered(),
	}}
	if c.is(announced) {
		point.Bytes = nominalShare
	}
	return point
}

// chooseAround gives the choice at a size in elements, and the least and the most for which it stands.
// Its search starts between two powers of two, or two rules, and depends on the size in no other way,
// so ranks that come to one range at different sizes still agree.
func (t *Team) chooseAround(c *Call, size int) (chosen schedule.Choice, sizes [2]int, err error) {
	if c.Forced != nil {
		chosen, err = t.choose(c, t.point(c, size))
		return chosen, [2]int{0, math.MaxInt}, err
	}
	lo, hi := size, size
	if elem := c.elemBytes(); size > 1 && elem > 0 {
		from, to := t.table.BetweenRules(t.point(c, size))
		hi = 1 << bits.Len(uint(size-1))
		lo, hi = max(hi/2+1, (from+elem-1)/elem), min(hi, to/elem)
	}
	differs := func(size int) bool {
		other, _ := t.choose(c, t.point(c, size))
		return other != chosen
	}
	for {
		if chosen, err = t.choose(c, t.point(c, lo)); err != nil || !differs(hi) {
			return chosen, [2]int{lo, hi}, err
		}
		next := lo + sort.Search(hi-lo, func(i int) bool { return differs(lo + i) })
		if size < next {
			return chosen, [2]int{lo, next - 1}, nil
		}
		lo = next
	}
}

func (t *Team) choose(c *Call, point choice.Point) (schedule.Choice, error) {
	name, fixed := reproducible[c.Collective]
	fixed = fixed && (c.is(Reproducible) || t.owner.reproducible && (c.Forced == nil || c.is(selected)))
	var chosen schedule.Choice
	switch {
	case c.Forced == nil && c.is(announced):
		return choice.Straight(point.Case), nil
	case c.Forced == nil:
		chosen = t.table.Select(point, t.layout)
	case fixed && !c.is(selected):
		return chosen, errors.New("a reproducible call cannot take a forced choice as well")
	default:
		if chosen = *c.Forced; c.is(internal) {
			chosen = schedule.CountChoice(chosen)
		}
		if err := choice.Legal(chosen, point.Case, t.layout); err != nil {
			return chosen, fmt.Errorf("cannot run %s: %w", c.Forced, err)
		}
	}
	if !fixed {
		return chosen, nil
	}
	// The protocol and the segments do not change the bits, so they stay as tuned.
	algorithm, err := registry.Find(c.Collective, name)
	if err == nil {
		chosen.Algorithm, chosen.Params = algorithm, algorithm.Defaults()
	}
	return chosen, err
}

// keepsBits reports whether a call is a reduction that its option or the environment makes reproducible.
func (t *Team) keepsBits(c *Call) bool {
	return c.Collective.Reduces() && (c.is(Reproducible) || t.owner.reproducible)
}
