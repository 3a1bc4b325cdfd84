package choice

import "github.com/tutti-hpc/tutti/internal/plan/pattern"

// oversubscribedAlgorithm names one for ranks that outnumber their cores, or none where the usual one serves.
// It goes by measurements of up to 128 ranks on two cores.
func oversubscribedAlgorithm(at Point, layout *pattern.Layout) string {
	switch {
	case !layout.Oversubscribed:
	case at.Hosts == 1 && 8 < at.Ranks && at.Ranks <= 64: // smaller teams are flat anyway
		return fewestRounds(at)
	case at.Hosts >= 4:
		return fewestMessages(at)
	}
	return ""
}

// fewestRounds is for shared memory, where a message is cheap and a round costs every rank a context switch.
func fewestRounds(at Point) string {
	long := at.Bytes > 8<<10
	switch at.Collective {
	case pattern.Broadcast, pattern.AllGather:
		return either(long, "flat", "")
	case pattern.Exchange:
		return either(at.Bytes <= 1<<10, "flat", either(long, "", "bruck,radix=4"))
	}
	return ""
}

// fewestMessages is for a network. The cores handle its messages one after another, so their number counts for more
// than the rounds. Only short calls of small teams all pass through one rank, since its link may be a slow one.
func fewestMessages(at Point) string {
	short := at.Bytes <= 16<<10
	small := short && at.Ranks <= 32
	switch at.Collective {
	case pattern.Barrier:
		return either(at.Ranks <= 32, "gather-release", "k-nomial")
	case pattern.Broadcast, pattern.Reduce:
		return either(small && at.Ranks <= 8, "flat", "")
	case pattern.AllReduce:
		return either(small, "central", either(short && !at.Ordered, "reduce-broadcast", ""))
	case pattern.Gather:
		return either(small, "flat", "")
	case pattern.Scatter:
		return either(small && (at.Ranks <= 8 || at.Bytes > 256), "flat", "")
	case pattern.AllGather:
		return either(small && at.Bytes <= 1<<10, "gather-broadcast", either(at.Bytes <= 256<<10, "recursive-doubling", ""))
	case pattern.ReduceScatter:
		return either(at.Ordered, "", either(small && at.Bytes <= 1<<10, "reduce-then-scatter", "recursive-halving"))
	case pattern.Exchange:
		if at.Bytes <= 4<<10 || short && at.Ranks > 32 {
			return either(at.Bytes <= 1<<10, "bruck", "bruck,radix=4")
		}
		return either(at.Ranks <= 32, "flat", "throttled") // whose segments do not shrink
	}
	return ""
}
