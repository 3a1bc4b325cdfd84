package traces

import (
	"cmp"
	"slices"

	"github.com/tutti-hpc/tutti/internal/runtime/trace"
)

type processID struct {
	start int64
	rank  int
}

// process is one rank of one run.
type process struct {
	processID
	wall, inCalls float64
	sites         map[site]*member
}

// site is the calls of one team at one point with one choice.
type site struct {
	ran
	team  uint32
	fixed bool
}

// member is a rank's part in a site.
type member struct {
	processID
	totals
	samples []trace.Sample
}

func (p *process) add(l trace.Line) {
	if p.sites == nil {
		p.processID, p.sites = processID{l.Start, l.Rank}, map[site]*member{}
	}
	p.wall, p.inCalls = max(p.wall, l.Wall), p.inCalls+l.Seconds
	m := entry(p.sites, site{ran{l.Point, l.Choice}, l.Team, l.Fixed})
	m.processID, m.samples = p.processID, append(m.samples, l.Samples...)
	m.add(l)
}

// runsOf groups the processes that ran at the same time, each rank once. Ranks agree on no name for their
// run, since that would hang a job in which only some are traced.
func runsOf(processes []*process) (runs [][]*process) {
	const clockSkew = 0.1 // seconds
	slices.SortFunc(processes, func(a, b *process) int { return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.rank, b.rank)) })
	var ranks map[int]bool
	var end float64
	for _, p := range processes {
		start := float64(p.start) / 1e9
		if runs == nil || ranks[p.rank] || start > end+clockSkew {
			runs, ranks, end = append(runs, nil), map[int]bool{}, start
		}
		runs[len(runs)-1] = append(runs[len(runs)-1], p)
		ranks[p.rank], end = true, max(end, start+p.wall)
	}
	return runs
}
