package traces

import (
	"cmp"
	"slices"
	"time"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
)

// visit is one rank's time in a sampled call, in seconds on a common clock.
type visit struct {
	rank        int
	entry, took float64
}

// sampledCall splits the time of all ranks in a call.
type sampledCall struct {
	weight, waiting, moving float64
	last                    int // the rank that came last
}

// lateness gives the seconds that a site's members spent waiting for late ones, and adds them to those ranks' blame.
// The samples tell what a call takes once all have come. The rest of the total is waiting, which so includes
// rare long waits that no sample has met.
func lateness(at choice.Point, members []*member, blamed map[int]float64) (waiting float64) {
	if len(members) != at.Ranks {
		return 0
	}
	var calls, total float64
	for _, m := range members {
		calls, total = calls+float64(m.calls)/float64(at.Ranks), total+m.seconds
	}
	// Where none can leave before all have come, the rank with the least time was the latest.
	latest, imbalance := slices.MinFunc(members, func(a, b *member) int { return cmp.Compare(a.seconds, b.seconds) }), 0.0
	if synchronizes(at) {
		imbalance = max(total-float64(at.Ranks)*latest.seconds, 0)
	}
	weight, moving, sampled := extrapolate(sampledCalls(at, members))
	if waiting = imbalance; weight > 0 {
		waiting = max(total-calls*moving/weight, 0)
	}
	var explained float64
	for _, seconds := range sampled {
		explained += seconds
	}
	if explained < waiting {
		sampled[latest.rank] += max(min(waiting-explained, imbalance-sampled[latest.rank]), 0)
	}
	for rank, seconds := range sampled {
		if seconds > 0 && waiting > 0 {
			blamed[rank] += seconds * waiting / max(explained, waiting)
		}
	}
	return waiting
}

func synchronizes(at choice.Point) bool {
	all := []pattern.Collective{pattern.AllReduce, pattern.AllGather, pattern.Exchange, pattern.ReduceScatter}
	return at.Collective == pattern.Barrier || at.Bytes > 0 && slices.Contains(all, at.Collective)
}

// extrapolate weighs the samples. One in the top tenth stands for other calls only up to that bound.
func extrapolate(calls []sampledCall) (weight, moving float64, waitingFor map[int]float64) {
	var waits, moves []float64
	for _, c := range calls {
		waits, moves = append(waits, c.waiting), append(moves, c.moving)
	}
	slices.Sort(waits)
	slices.Sort(moves)
	top, waitingFor := len(calls)*9/10, map[int]float64{}
	for _, c := range calls {
		weight += c.weight
		moving += c.moving + (c.weight-1)*min(c.moving, moves[top])
		waitingFor[c.last] += c.waiting + (c.weight-1)*min(c.waiting, waits[top])
	}
	return weight, moving, waitingFor
}

// sampledCalls lists those that all members have recorded.
func sampledCalls(at choice.Point, members []*member) (calls []sampledCall) {
	visits := map[int64][]visit{}
	for _, m := range members {
		for _, s := range m.samples {
			entry := time.Duration(m.start-members[0].start) + s.Entry()
			visits[s.Number()] = append(visits[s.Number()], visit{m.rank, entry.Seconds(), s.Took().Seconds()})
		}
	}
	for _, s := range members[0].samples {
		if all := visits[s.Number()]; len(all) == len(members) {
			calls = append(calls, split(all, synchronizes(at) && at.Hosts > 1, float64(max(s.Weight(), 1))))
		}
	}
	return calls
}

// split counts as waiting a rank's time before the last one's entry. If it can show that the hosts' clocks
// differ, it takes the ranks to have left together.
func split(visits []visit, checkClocks bool, weight float64) sampledCall {
	byEntry := func(a, b visit) int { return cmp.Compare(a.entry, b.entry) }
	last := slices.MaxFunc(visits, byEntry)
	leftEarly := func(v visit) bool { return v.entry+v.took < last.entry }
	if checkClocks && slices.ContainsFunc(visits, leftEarly) {
		for i := range visits {
			visits[i].entry = -visits[i].took
		}
		last = slices.MaxFunc(visits, byEntry)
	}
	call := sampledCall{weight: weight, last: last.rank}
	for _, v := range visits {
		waited := last.entry - v.entry
		if leftEarly(v) { // it may have been held back by the late rank's earlier calls, whose buffers it needed
			waited = max(v.took-last.took, 0)
		}
		call.waiting, call.moving = call.waiting+waited, call.moving+v.took-waited
	}
	return call
}
