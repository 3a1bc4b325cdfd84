package traces

import (
	"cmp"
	"errors"
	"io"
	"maps"
	"slices"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/runtime/trace"
)

// Profile is a trace, added up. Its own times are sums over all ranks of the runs that recorded their wall time.
type Profile struct {
	Uses      []Use // the dearest first
	Preloaded bool  // an MPI program made it
	CutLines  int

	Processes  int // ranks, of all runs
	Wall       float64
	InCalls    float64
	Waiting    float64         // the part of InCalls before the last rank had come
	WaitingFor map[int]float64 // the part of Waiting that a late rank is known for
	Least      float64         // about what would be left of Wall if collectives took no time

	tunable map[ran]*totals
}

// Use is what a program spent at one point, on average over the ranks that called there.
type Use struct {
	choice.Point
	Choice           string // the latest
	Calls            int
	Seconds, Waiting float64
}

type ran struct {
	choice.Point
	choice string
}

type totals struct {
	calls   int
	seconds float64
}

func (t *totals) add(l trace.Line) { t.calls, t.seconds = t.calls+l.Calls, t.seconds+l.Seconds }

// entry gives a map's value, which it makes if need be.
func entry[K comparable, V any](m map[K]*V, key K) *V {
	if m[key] == nil {
		m[key] = new(V)
	}
	return m[key]
}

// Read adds up a trace.
func Read(r io.Reader) (_ *Profile, err error) {
	type caller struct {
		choice.Point
		rank int
	}
	p := &Profile{WaitingFor: map[int]float64{}, tunable: map[ran]*totals{}}
	uses, callers, processes := map[choice.Point]*Use{}, map[caller]bool{}, map[processID]*process{}
	p.CutLines, err = eachLine(r, func(l trace.Line) {
		u := entry(uses, l.Point)
		u.Point, u.Choice, u.Calls, u.Seconds = l.Point, l.Choice, u.Calls+l.Calls, u.Seconds+l.Seconds
		callers[caller{l.Point, l.Rank}], p.Preloaded = true, p.Preloaded || l.Preloaded
		if l.Wall > 0 {
			entry(processes, processID{l.Start, l.Rank}).add(l)
		}
		if l.Wall > 0 && !l.Fixed {
			entry(p.tunable, ran{l.Point, l.Choice}).add(l)
		}
	})
	if err != nil {
		return nil, err
	} else if len(uses) == 0 {
		return nil, errors.New("the trace holds no calls; record one by running the application with TUTTI_TRACE=FILE")
	}
	for _, run := range runsOf(slices.Collect(maps.Values(processes))) {
		p.addRun(run, uses)
	}
	ranks := map[choice.Point]int{}
	for c := range callers {
		ranks[c.Point]++
	}
	for at, u := range uses {
		n := ranks[at]
		p.Uses = append(p.Uses, Use{at, u.Choice, u.Calls / n, u.Seconds / float64(n), u.Waiting / float64(n)})
	}
	slices.SortFunc(p.Uses, func(a, b Use) int {
		if a.Seconds != b.Seconds {
			return cmp.Compare(b.Seconds, a.Seconds)
		}
		return cmp.Or(cmp.Compare(a.Describe(), b.Describe()), cmp.Compare(a.Bytes, b.Bytes))
	})
	return p, nil
}

func (p *Profile) addRun(run []*process, uses map[choice.Point]*Use) {
	var wall, outside, busiest, waiting float64
	sites := map[site][]*member{}
	for _, rank := range run {
		own := max(rank.wall-rank.inCalls, 0) // calls of several teams may overlap
		wall, outside, busiest = wall+rank.wall, outside+own, max(busiest, own/rank.wall)
		for at, m := range rank.sites {
			sites[at] = append(sites[at], m)
		}
	}
	blamed := map[int]float64{}
	for at, members := range sites {
		waited := lateness(at.Point, members, blamed)
		waiting, uses[at.Point].Waiting = waiting+waited, uses[at.Point].Waiting+waited
	}
	overlap := 1.0
	if waiting > wall-outside {
		overlap = (wall - outside) / waiting
	}
	for rank, seconds := range blamed {
		p.WaitingFor[rank] += seconds * overlap
	}
	p.Processes, p.Wall, p.InCalls, p.Waiting = p.Processes+len(run), p.Wall+wall, p.InCalls+wall-outside, p.Waiting+waiting*overlap
	// A rank may be late because of its last call. Waiting stays only as far as the others' own work explains it.
	p.Least += max(busiest*wall, outside+min(waiting*overlap, outside*float64(len(run)-1)))
}
