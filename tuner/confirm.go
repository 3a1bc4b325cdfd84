package tuner

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tutti-hpc/tutti/internal/plan/schedule"
	"github.com/tutti-hpc/tutti/internal/plan/search"
	"github.com/tutti-hpc/tutti/internal/results"
)

const (
	leastRounds = 6 // for a 95% interval
	usualRounds = 24
	mostRounds  = 96   // where the winner is still open
	widest      = 0.5  // a reported interval's longer arm, over its median, beyond which more rounds are run
	overrun     = 0.08 // the share of the budget by which the least rounds may pass it
)

// confirm times each point's finalists on fresh samples, two rounds at a visit, and decides.
func (j *jobSweep) confirm(ctx context.Context, points []*point) error {
	finalists := make([][]schedule.Choice, len(points))
	for i, p := range points {
		runnersUp := 0
		if j.Exhaustive || j.cheap(p) {
			runnersUp = 1
		}
		finalists[i] = p.Finalists(runnersUp)
	}
	for round := 0; round < mostRounds; round += 2 {
		for i, p := range points {
			if !j.wantsRound(p, round, finalists[i]) {
				continue
			}
			if err := j.confirmTwice(ctx, p, finalists[i]); err != nil {
				return err
			}
		}
	}
	for _, p := range points {
		p.decide()
	}
	j.confirmed = true
	return j.flush(ctx)
}

// cheap reports whether a point's calls are so short that samples take their usual time.
func (j *jobSweep) cheap(p *point) bool { return p.cost < 3*j.sample }

// wantsRound lets a point stop after the least rounds, once its winner is clear and its intervals are narrow.
func (j *jobSweep) wantsRound(p *point, round int, finalists []schedule.Choice) bool {
	left := time.Until(j.end) - 2*p.cost*time.Duration(len(finalists))
	switch {
	case round == 0:
		return true
	case j.Exhaustive:
		return round < usualRounds
	case round < leastRounds:
		return left > -j.share(overrun)
	case slices.ContainsFunc(finalists, func(c schedule.Choice) bool { return results.Summarize(p.Times(c, true)).Spread() > widest }):
		return left > 0 && round < usualRounds
	case left < j.share(bisectShare) || round >= 2*leastRounds && !j.cheap(p):
		return false
	}
	return len(p.ofMPIs) > 0 && round < usualRounds || p.Undecided()
}

// confirmTwice runs two rounds, in each of which the finalists' block and each MPI have a turn.
func (j *jobSweep) confirmTwice(ctx context.Context, p *point, finalists []schedule.Choice) error {
	err := j.pause(ctx, "confirming", p)
	for range 2 {
		for _, turn := range search.Order(1+len(j.mpis), j.nextSeed()) {
			switch {
			case err != nil:
			case turn == len(j.mpis):
				_, err = j.measure(ctx, p, p.Confirm(finalists...))
			default:
				err = j.timeMPI(ctx, p, j.mpis[turn])
			}
		}
	}
	return err
}

// decide keeps the series that reports show. The baseline is the fastest of the MPI-style choices.
func (p *point) decide() {
	keep := func(c schedule.Choice, role results.Role) {
		p.keep(results.Tutti(c.String()), role, p.Times(c, true)...)
	}
	keep(p.Winner(), results.Winner)
	keep(p.Default(), results.Default)
	median := func(c schedule.Choice) float64 { return results.Summarize(p.Times(c, true)).Median }
	if timed := slices.DeleteFunc(slices.Clone(p.Baselines), func(c schedule.Choice) bool { return median(c) == 0 }); len(timed) > 0 {
		keep(slices.MinFunc(timed, func(a, b schedule.Choice) int { return cmp.Compare(median(a), median(b)) }), results.Baseline)
	}
	for _, s := range p.ofMPIs {
		p.keep(s.Subject, s.Role, s.Samples...)
	}
	p.delegation = delegate(p.Point, p.unsaved)
}
