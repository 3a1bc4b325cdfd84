package main

import (
	"cmp"
	"context"
	"math"
	"math/bits"
	"slices"
	"time"

	"github.com/tutti-hpc/tutti/internal/model"
	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
	"github.com/tutti-hpc/tutti/platforms"
)

const (
	finalists  = 6                     // candidates that are simulated at a point
	mostEffort = 12 * time.Millisecond // for one of them

	// Margins within which an earlier choice stays.
	lastMargin  = 1.04 // the last size's
	thumbMargin = 1.08

	nearSegment = 64 << 10
	largeTeam   = 128

	// mostStreaming is the ranks on a host beyond which their streaming stores may use up its memory's bandwidth.
	mostStreaming = 16
)

// An ensemble is the jobs that a rule has to suit, since it cannot know which one it runs in.
type ensemble struct {
	jobs     []job
	simulate predictor

	// The algorithms that were among the best at some size: here, and in the next smaller team.
	contenders, inherited map[*pattern.Algorithm]bool
}

type job struct {
	model  *platforms.Model
	layout *pattern.Layout
	weight float64 // the power to which its slowdowns are taken
}

// point is a call as this job makes it.
func (j job) point(at choice.Point) choice.Point {
	at.Ranks, at.Hosts = j.layout.Size(), len(j.layout.Hosts)
	return at
}

// resolve takes an empty choice for the rule of thumb.
func (j job) resolve(at choice.Point, c schedule.Choice) schedule.Choice {
	if c.Algorithm == nil {
		return choice.RuleOfThumb(j.point(at), j.layout)
	}
	return c
}

// newEnsemble takes the profiles on which a job might well have the layout. The generic one counts for a
// little on any layout, so that no rule is fitted to one machine alone.
//
// Many algorithms suit only teams whose hosts are alike, or a power of two. So each profile runs an uneven
// team near the layout and, unless that is large, a regular one too.
func newEnsemble(profiles []profile, c choice.Case, inherited map[*pattern.Algorithm]bool) ensemble {
	e := ensemble{simulate: simulator(mostEffort), contenders: map[*pattern.Algorithm]bool{}, inherited: inherited}
	perHost, uneven, regularHosts := c.Ranks/c.Hosts, c.Ranks, 1<<(bits.Len(uint(c.Hosts*3/2))-1)
	if c.Hosts > 1 && perHost > 1 {
		uneven = (c.Ranks - perHost/3 - 1) | 1
	}
	var guards []job
	for _, p := range profiles {
		switch m := platforms.NewModel(p); {
		case likely(p, c):
			e.jobs = append(e.jobs, job{m, model.Layout(&p.Hardware, uneven, c.Hosts), 1})
			if regular := regularHosts * perHost; c.Hosts > 1 && regular != uneven && regular <= 4*largeTeam {
				e.jobs = append(e.jobs, job{m, model.Layout(&p.Hardware, regular, regularHosts), 1})
			}
		case p.Name == "generic" && c.Transport != "tcp":
			roomy := *p
			roomy.Node.Cores = max(p.Node.Cores, perHost)
			m = platforms.NewModel(&roomy)
			guards = append(guards, job{m, model.Layout(&roomy.Hardware, uneven, c.Hosts), 0.3})
		}
	}
	// The first job's layout decides which algorithms are candidates.
	slices.SortStableFunc(e.jobs, func(a, b job) int { return cmp.Compare(len(b.layout.Levels), len(a.layout.Levels)) })
	e.jobs = append(e.jobs, guards...)
	return e
}

func likely(p profile, c choice.Case) bool {
	switch cores, perHost := p.Node.Cores, c.Ranks/c.Hosts; {
	case c.Transport == "local": // goroutines, on a current server
		return p.Name == "generic" || p.Name == "aws-efa"
	case c.Hosts == 1:
		return 4*cores >= 3*perHost
	case p.Transport == "tcp" || c.Transport == "tcp":
		return p.Transport == c.Transport
	default: // the last host may be nearly empty
		return cores >= perHost && cores*(c.Hosts-1) < c.Ranks*6/5
	}
}

// rules decides sizes a factor of 4 apart, and bisects between two with different winners.
func (e ensemble) rules(ctx context.Context, c choice.Case) (choice.Entry, error) {
	entry := choice.Entry{Case: c}
	for _, size := range generatedSizes(c) {
		at := choice.Point{Case: c, Bytes: size}
		var last schedule.Choice
		if len(entry.Rules) > 0 {
			last = entry.Rules[len(entry.Rules)-1].Choice
		}
		winner, err := e.decide(ctx, at, last)
		if err == nil && (entry.Rules == nil || winner != last) {
			from := 0
			if entry.Rules != nil {
				from, err = e.crossover(ctx, at, last, winner)
			}
			entry.Rules = append(entry.Rules, choice.Rule{From: from, Choice: winner})
		}
		if err != nil {
			return entry, err
		}
	}
	return entry, nil
}

// decide ranks the candidates by their estimates, and confirms the likeliest in the simulator.
func (e ensemble) decide(ctx context.Context, at choice.Point, last schedule.Choice) (winner schedule.Choice, err error) {
	var thumb schedule.Choice
	if at.Ranks == 2 && at.Hosts == 1 { // measured, with the recycling of buffers that the model lacks
		return thumb, nil
	}
	candidates := append(e.candidates(e.jobs[0].point(at)), thumb, last)
	scores, err := e.scores(ctx, at, candidates, (*platforms.Model).EstimateContext)
	if err != nil {
		return winner, err
	}
	choices := append(shortlist(candidates, scores, finalists), thumb, last)
	for _, c := range choices[:min(len(choices), 3)] {
		e.contenders[c.Algorithm] = e.contenders[c.Algorithm] || scores[c] < 1.3*scores[choices[0]]
	}
	hopeless := 4 * scores[choices[0]]
	choices = slices.DeleteFunc(choices, func(c schedule.Choice) bool { return scores[c] > hopeless })
	if scores, err = e.scores(ctx, at, choices, e.simulate); err != nil {
		return winner, err
	}
	winner = slices.MinFunc(choices, func(a, b schedule.Choice) int { return cmp.Compare(scores[a], scores[b]) })
	within := func(c schedule.Choice, margin float64) bool {
		return scores[c] > 0 && scores[c] <= margin*scores[winner]
	}
	switch {
	case within(thumb, thumbMargin):
		return thumb, nil
	case within(last, lastMargin):
		return last, nil
	}
	return winner, nil
}

// crossover is the size from which a point's winner beats that of a quarter of its size.
func (e ensemble) crossover(ctx context.Context, at choice.Point, below, above schedule.Choice) (int, error) {
	low, high := at.Bytes/4, at.Bytes
	for range 2 {
		at.Bytes = int(math.Sqrt(float64(low)*float64(high))) &^ 7
		pair := []schedule.Choice{below, above}
		scores, err := e.scores(ctx, at, pair, e.simulate)
		if err != nil {
			return 0, err
		}
		if scores[pair[0]] <= scores[pair[1]] {
			low = at.Bytes
		} else {
			high = at.Bytes
		}
	}
	return (low + high + 1) / 2, nil
}

// scores gives each choice's slowdown against the best of them in each job, in a mean that leans to the worst.
func (e ensemble) scores(ctx context.Context, at choice.Point, choices []schedule.Choice, predict predictor) (map[schedule.Choice]float64, error) {
	const power = 6
	scores := map[schedule.Choice]float64{}
	var distinct []schedule.Choice
	for _, c := range choices {
		if _, seen := scores[c]; !seen {
			scores[c], distinct = 0, append(distinct, c)
		}
	}
	if len(distinct) == 1 {
		return map[schedule.Choice]float64{distinct[0]: 1}, nil
	}
	seconds := make([]float64, len(distinct))
	for _, j := range e.jobs {
		for i, c := range distinct {
			var err error
			if seconds[i], err = predict(j.model, ctx, j.point(at), j.resolve(at, c)); err != nil {
				return nil, err
			}
		}
		best := slices.Min(seconds)
		for i, c := range distinct {
			scores[c] += math.Pow(seconds[i]/best, power*j.weight)
		}
	}
	for c, sum := range scores {
		scores[c] = math.Pow(sum/float64(len(e.jobs)), 1.0/power)
	}
	return scores, nil
}

// candidates leaves out the risky ones. An algorithm with a block for each rank takes long to estimate in
// a large team, so it must have done well in the next smaller one.
func (e ensemble) candidates(at choice.Point) []schedule.Choice {
	layout := e.jobs[0].layout
	return slices.DeleteFunc(choice.Candidates(at, layout), func(c schedule.Choice) bool {
		slow := at.Collective.WideIn() || at.Collective.WideOut() || 2*c.Algorithm.BlocksPerShare(layout, c.Params) > at.Ranks
		return risky(c, at, layout) || slow && at.Ranks > largeTeam && e.inherited != nil && !e.inherited[c.Algorithm]
	})
}

// risky reports whether a choice rests on what the model does not see within a host. Long segments overflow
// the inner caches, and the best way to stage depends on where the ranks run.
func risky(c schedule.Choice, at choice.Point, layout *pattern.Layout) bool {
	if c.Store&schedule.StreamStaging != 0 || choice.Rigid(c, at, layout) && at.Ranks <= mostStreaming*at.Hosts {
		return true
	}
	return at.Hosts == 1 && c.Near != schedule.ProtoInline &&
		cmp.Or(c.Segment, schedule.MaxSegment) > nearSegment && at.Bytes/c.Algorithm.BlocksPerShare(layout, c.Params) > nearSegment
}
