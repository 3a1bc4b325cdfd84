package choice

import (
	"math"

	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
)

// BetweenRules gives the widest range of bytes around a point in which no rule of the table takes over
// from another. The table may be nil.
func (t *Table) BetweenRules(at Point) (from, to int) {
	to = math.MaxInt
	for i := 0; t != nil && i < len(t.Entries); i++ {
		if t.Entries[i].Collective != at.Collective {
			continue
		}
		for _, rule := range t.Entries[i].Rules {
			if rule.From <= at.Bytes {
				from = max(from, rule.From)
			} else {
				to = min(to, rule.From-1)
			}
		}
	}
	return from, to
}

// Straight is the choice of a variable-count call that forwards nothing. No rank knows the others'
// counts, so it must suit them all: its messages go at once, and each is placed by its own length.
func Straight(at Case) schedule.Choice {
	const window = 32
	c := builtIn(at.Collective, either(at.Collective == pattern.Halo, haloByEdge, "flat"))
	if at.Collective == pattern.Exchange && at.Ranks > window {
		c = builtIn(at.Collective, "throttled")
		c.Params[0] = window
	}
	if at.Hosts < at.Ranks {
		c.Store = schedule.Adaptive
	}
	if at.Hosts == 1 {
		c.Segment = 64 << 10 // stays in the inner caches
	}
	return c
}

// Announces reports whether a choice can run a call that is schedule.Call.Announced.
func Announces(c *schedule.Choice) bool {
	if c.Algorithm == nil || c.Near > schedule.ProtoInline || c.Far > schedule.ProtoInline {
		return false
	}
	switch name := c.Algorithm.Name; c.Algorithm.Collective {
	case pattern.Exchange:
		return name == "flat" || name == "pairwise" || name == "throttled" || name == "one-factor"
	case pattern.Gather, pattern.Scatter:
		return name == "flat"
	case pattern.Halo:
		return name == "direct"
	}
	return false
}
