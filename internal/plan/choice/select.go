package choice

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/registry"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
)

// How far a rule reaches beyond what was tuned.
const (
	doubling = 256 // the unit of logarithms

	layoutReach = 2 * doubling // of the hosts and of the ranks on each, together
	sizeReach   = 4            // a factor
	costReach   = 97           // log2(1.3): how much further an algorithm may fall behind the cheapest

	// Outside these sizes the winner hardly changes.
	tinyBytes = 64
	hugeBytes = 1 << 20
)

// Match is the rule of a table that applies at a point.
type Match struct {
	Entry  *Entry
	Rule   int     // a place in Entry.Rules
	Passed []error // why nearer entries do not apply
}

// Choice is the matched rule's choice.
func (m Match) Choice() schedule.Choice { return m.Entry.Rules[m.Rule].Choice }

// Select is the table's choice at a point, or else the default. It is always legal, and never the MPI.
// The table may be nil.
func (t *Table) Select(at Point, layout *pattern.Layout) schedule.Choice {
	if match, ok := t.Lookup(at, layout); ok && match.Choice().Algorithm != nil {
		c := match.Choice()
		c.MPI = schedule.NoMPI
		return c
	}
	return Default(at, layout)
}

// Lookup finds the nearest tuned case whose choice is legal and sensible at a point.
func (t *Table) Lookup(at Point, layout *pattern.Layout) (match Match, ok bool) {
	at.Case = at.Canonical()
	for _, e := range t.near(at.Case, pattern.InnermostGroups(layout)) {
		rule := e.ruleAt(at.Bytes)
		if e.Rules[rule].untuned() {
			continue
		}
		if err := e.applies(e.Rules[rule].Choice, at, layout); err != nil {
			match.Passed = append(match.Passed, fmt.Errorf("%s: %w", e.Describe(), err))
			continue
		}
		match.Entry, match.Rule = e, rule
		return match, true
	}
	return match, false
}

// near lists the entries within reach of a case, the nearest first. Of two as near, the larger team
// comes first: what suits it does little harm to a smaller one.
func (t *Table) near(at Case, groups int) (entries []*Entry) {
	if t == nil {
		return nil
	}
	for i := range t.Entries {
		e := &t.Entries[i]
		if e.Collective == at.Collective && (e.Hosts == 1) == (at.Hosts == 1) && layoutDistance(e.Case, at) <= layoutReach {
			entries = append(entries, e)
		}
	}
	slices.SortStableFunc(entries, func(a, b *Entry) int {
		return cmp.Or(cmp.Compare(distance(a, at, groups), distance(b, at, groups)), cmp.Compare(b.Ranks, a.Ranks))
	})
	return entries
}

// log2 is in units of 1/doubling, rounded down. It uses integers alone: math.Log2 may differ in its last bit
// from one processor to another, and all ranks must select alike.
func log2[T int | int64](x T) int {
	whole := bits.Len64(uint64(max(x, 1))) - 1
	log, mantissa := whole, uint64(max(x, 1))<<(63-whole)>>32 // 1 is 1<<31
	for unit := 1; unit < doubling; unit *= 2 {
		mantissa = mantissa * mantissa >> 31
		carry := mantissa >> 32
		log, mantissa = 2*log+int(carry), mantissa>>carry
	}
	return log
}

func ratioDistance(x, y int64) int { return log2(max(x, y)) - log2(min(x, y)) }

// layoutDistance is the doublings between two layouts.
func layoutDistance(a, b Case) int {
	return ratioDistance(int64(a.Hosts), int64(b.Hosts)) + ratioDistance(int64(a.Ranks)*int64(b.Hosts), int64(b.Ranks)*int64(a.Hosts))
}

func distance(tuned *Entry, at Case, groups int) int {
	d := layoutDistance(tuned.Case, at)
	for _, difference := range []struct {
		differs bool
		weight  int
	}{
		{tuned.Transport != at.Transport, 2 * doubling},
		{(tuned.Groups == 0) != (groups == 0), doubling / 4},
		{tuned.Groups*at.Ranks != groups*tuned.Ranks, doubling / 8}, // in size
		{tuned.Ordered != at.Ordered, doubling / 2},
		{tuned.Symmetric != at.Symmetric, doubling / 2},
		{tuned.Sync.In != at.Sync.In, doubling / 8},
		{tuned.Sync.Out != at.Sync.Out, doubling / 8},
	} {
		if difference.differs {
			d += difference.weight
		}
	}
	return d
}

// applies says why one of the entry's choices should not be used at a point.
func (e *Entry) applies(c schedule.Choice, at Point, layout *pattern.Layout) error {
	regime := func(bytes int) int { return min(max(bytes, tinyBytes), hugeBytes) }
	if size := regime(at.Bytes); size*sizeReach < regime(e.Rules[0].From) || size > regime(e.Largest)*sizeReach {
		return fmt.Errorf("it was tuned only from %d to %d bytes", e.Rules[0].From, e.Largest)
	}
	if c.Algorithm == nil { // the MPI suits every case
		return nil
	}
	if err := Legal(c, at.Case, layout); err != nil {
		return err
	}
	if c.Algorithm.MultiLevel && e.Groups > 0 && len(layout.Levels) == 0 {
		return errors.New(c.Algorithm.Name + " won on ranks that were bound to parts of their hosts")
	}
	if e.Ranks == at.Ranks && e.Hosts == at.Hosts {
		return nil
	}
	if excess(c, at, layout) > costReach+excess(c, at, pattern.GroupedLayout(e.Ranks, e.Hosts, e.Groups)) {
		return errors.New(c.Algorithm.Name + " suits this number of ranks much worse")
	}
	return nil
}

// excess is the logarithm of a choice's stated cost over that of the cheapest built-in algorithm. Its growth
// shows a choice that does not scale, or that suits only powers of two.
func excess(c schedule.Choice, at Point, layout *pattern.Layout) int {
	own := StatedCost(c, at.Bytes, layout)
	least := own
	for _, a := range registry.BuiltIn(at.Collective) {
		if !a.Hierarchical && (!at.Ordered || !a.Reorders) && a.Check(layout, a.Defaults()) == nil {
			least = min(least, StatedCost(schedule.Choice{Algorithm: a, Params: a.Defaults()}, at.Bytes, layout))
		}
	}
	return log2(own) - log2(least)
}

// StatedCost is a rough time for a choice's algorithm from its stated rounds and traffic, in the time
// that one byte takes. Its formulas use only operations that all processors round alike.
func StatedCost(c schedule.Choice, bytes int, layout *pattern.Layout) int64 {
	const round, message = 4096, 512
	if c.Algorithm.Check(layout, c.Params) != nil {
		return math.MaxInt64
	}
	rounds, sent := c.Algorithm.Cost.Of(layout, c.Params)
	return int64(max(rounds, 1))*round + int64(sent*float64(bytes+message))
}
