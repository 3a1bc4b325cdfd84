package choice

import (
	"cmp"

	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
)

const (
	mostPairInline = 512       // past it, a buffer that two ranks recycle is faster than the header's lines
	leastDirect    = 512 << 10 // below it, lending a cached buffer to a peer costs more than copying it
	nearSegment    = 64 << 10  // stays in the inner caches
)

// RuleOfThumb is the default where no generated rule applies, and the choice that such a rule must beat.
// Its thresholds for small teams are measured.
func RuleOfThumb(at Point, layout *pattern.Layout) schedule.Choice {
	c := builtIn(at.Collective, cmp.Or(oversubscribedAlgorithm(at, layout), defaultAlgorithm(at)))
	switch block := blockBytes(c, at, layout); {
	case messageBytes(c, at, block) <= schedule.InlineBytes && (block <= mostPairInline || at.Ranks > 2 || at.Hosts > 1):
		c.Near = schedule.ProtoInline
	case at.Hosts == at.Ranks:
		c.Near = schedule.ProtoPush
	case (at.Transport == "local" || at.Symmetric && at.Hosts == 1) && block >= leastDirect:
		c.Near = either(manyReaders(at, c.Algorithm.Name), schedule.ProtoGet, schedule.ProtoPut)
	default:
		c.Near = either(manyReaders(at, c.Algorithm.Name), schedule.ProtoPull, schedule.ProtoPush)
		if adaptable(c.Near, at, block) {
			c.Store = schedule.Adaptive
		}
		if at.Hosts == 1 && block > nearSegment {
			c.Segment = nearSegment
		}
	}
	c.Far = schedule.DefaultFar(c.Near)
	return c
}

// manyReaders reports whether several peers read each block, so that it pays to stage it only once.
func manyReaders(at Point, algorithm string) bool {
	switch at.Collective {
	case pattern.Broadcast, pattern.AllGather:
		return at.Ranks > 2
	case pattern.AllReduce:
		return at.Ranks > 2 && algorithm == "direct"
	}
	return false
}

// messageBytes is about the longest message of a default algorithm. Most join up to half of all blocks in one, which
// the inline protocol would send a piece at a time.
func messageBytes(c schedule.Choice, at Point, block int) int {
	switch name := c.Algorithm.Name; {
	case name == "flat" || name == "direct" || name == "pairwise" || name == "ring":
		return block
	case name == "gather-broadcast" || name == "reduce-then-scatter":
		return at.Bytes * at.Ranks
	case at.Collective.WideIn() || at.Collective.WideOut():
		return at.Bytes * max(at.Ranks/2, 1)
	}
	return at.Bytes
}

func defaultAlgorithm(at Point) string {
	few := at.Ranks <= 2 || at.Hosts == 1 && at.Ranks <= 8
	short := at.Bytes <= 8<<10
	switch at.Collective {
	case pattern.Barrier:
		return either(few, "flat", "dissemination")
	case pattern.Broadcast:
		return either(few, "flat", either(at.Bytes <= 512<<10, "k-nomial", "scatter-allgather"))
	case pattern.Reduce:
		return either(few, "flat", either(at.Ordered, "in-order", "k-nomial"))
	case pattern.AllReduce:
		switch {
		case at.Ranks <= 2 && (at.Bytes <= 64<<10 || at.Ordered || at.Hosts > 1), few && at.Bytes <= 256:
			return "flat"
		case few && at.Ranks > 2:
			return either(at.Bytes <= 64<<10, "central", "direct")
		}
		return either(short || at.Ordered, "recursive-doubling", either(at.Bytes/at.Ranks < 16<<10, "rabenseifner", "ring"))
	case pattern.Gather, pattern.Scatter:
		return either(few || !short, "flat", "k-nomial")
	case pattern.AllGather:
		return either(few, "flat", either(short, "bruck", "ring"))
	case pattern.Exchange:
		return either(few, "flat", either(at.Bytes <= 256, "bruck", "pairwise"))
	case pattern.ReduceScatter:
		return "flat"
	case pattern.Scan, pattern.ExScan:
		return either(few, "chain", "recursive-doubling")
	case pattern.Halo:
		return either(short, "direct", haloByEdge)
	}
	return "direct"
}

func either[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}
