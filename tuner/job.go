package tuner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
	"github.com/tutti-hpc/tutti/internal/plan/search"
	"github.com/tutti-hpc/tutti/internal/plan/stats"
	"github.com/tutti-hpc/tutti/internal/results"
	"github.com/tutti-hpc/tutti/tuner/internal/worker"
)

const (
	shortestSample = 50 * time.Microsecond
	longestSample  = 4 * time.Millisecond
	samplesAPoint  = 700 // if all were as quick as the shortest calls
	flushEvery     = 2 * time.Second
)

// jobSweep feeds the searches of all points on one job, and shares the job's budget among them.
type jobSweep struct {
	*Sweep
	meter  Meter
	site   worker.Site
	layout *pattern.Layout
	mpis   []*runningMPI
	seed   uint64

	budget, sample time.Duration
	end, flushed   time.Time

	points    []*point // case by case, by ascending size
	confirmed bool
}

// point is a search with its share of the budget.
type point struct {
	*search.Choices
	weight  float64
	cost    time.Duration // of one sample, with all overheads
	credit  time.Duration // search time that it has yet to use
	decided bool

	delegation schedule.Delegation // for the preloaded library

	unsaved []results.Series
	ofMPIs  []results.Series // saved with the winner, whose rounds they shared
}

func (j *jobSweep) run(ctx context.Context, task Task) error {
	j.sample = min(max(j.budget/time.Duration(max(len(task.Targets), 1)*samplesAPoint), shortestSample), longestSample)
	explore := j.explore
	if j.Exhaustive {
		j.sample, explore = time.Millisecond, j.exhaust
	}
	defer j.closeMPIs()
	if err := j.startMPIs(ctx, task.Job); err != nil {
		return err
	}
	if err := j.startBetweenHosts(ctx, task.Targets); err != nil {
		return err
	}
	if err := j.survey(ctx, task.Targets); err != nil {
		return err
	}
	undecided := slices.DeleteFunc(slices.Clone(j.points), func(p *point) bool { return p.decided })
	if err := explore(ctx, undecided); err != nil {
		return err
	}
	if err := j.confirm(ctx, undecided); err != nil {
		return err
	}
	return j.bisect(ctx)
}

func (j *jobSweep) newPoint(at Target, incumbent schedule.Choice) *point {
	return &point{Choices: search.NewChoices(at.Point, j.layout, incumbent, j.nextSeed()), weight: at.Weight}
}

func (j *jobSweep) nextSeed() uint64 {
	j.seed++
	return j.seed
}

func (j *jobSweep) share(fraction float64) time.Duration {
	return time.Duration(fraction * float64(j.budget))
}

// measure has the workers time a block that the point's search has proposed.
func (j *jobSweep) measure(ctx context.Context, p *point, block []schedule.Choice) ([]float64, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	tried := len(p.Ranking())
	start, request := time.Now(), worker.Request{Goal: j.Goal, Sample: j.sample}
	for _, c := range block {
		request.Trials = append(request.Trials, worker.Trial{Point: p.Point, Choice: c.String()})
	}
	outcomes, err := j.meter.Time(request)
	if err != nil {
		return nil, err
	}
	seconds := make([]float64, len(block))
	for i, outcome := range outcomes {
		if seconds[i] = outcome.Seconds; outcome.Wrong {
			seconds[i], err = search.Failed, cmp.Or(err, j.warn(ctx, wrongResult(request.Trials[i]).Error()))
		}
	}
	if p.Observe(seconds...); len(p.Ranking()) == 0 {
		return nil, fmt.Errorf("every choice gave a wrong result for %s at %d bytes", p.Describe(), p.Bytes)
	}
	cost := time.Since(start) / time.Duration(len(block))
	if len(p.Ranking()) > tried { // a first sample also builds and checks; later ones add a warm-up and two barriers
		cost = min(cost, j.sample*5/4+time.Duration(4*stats.Median(seconds)*float64(time.Second)))
	}
	p.cost = (cmp.Or(p.cost, cost) + cost) / 2
	return seconds, err
}

// try measures a block, and keeps its times as those of the search.
func (j *jobSweep) try(ctx context.Context, p *point, block []schedule.Choice) error {
	times, err := j.measure(ctx, p, block)
	for i, seconds := range times {
		if seconds != search.Failed {
			p.keep(results.Tutti(block[i].String()), results.Search, seconds)
		}
	}
	return err
}

func (p *point) keep(subject results.Subject, role results.Role, samples ...float64) {
	if i := slices.IndexFunc(p.unsaved, func(s results.Series) bool { return s.Subject == subject && s.Role == role }); i >= 0 {
		p.unsaved[i].Samples = append(p.unsaved[i].Samples, samples...)
	} else if len(samples) > 0 {
		p.unsaved = append(p.unsaved, results.NewSeries(p.Point, subject, role, samples...))
	}
}

// pause does, between samples, what must not be done during them.
func (j *jobSweep) pause(ctx context.Context, doing string, p *point) error {
	if j.Progress(doing + " " + p.Describe()); time.Since(j.flushed) < flushEvery {
		return nil
	}
	return j.flush(ctx)
}

// flush records the new samples, and makes rules of the incumbents.
func (j *jobSweep) flush(ctx context.Context) error {
	var series []results.Series
	var entries []choice.Entry
	for _, p := range j.points {
		for _, s := range p.unsaved {
			s.Oversubscribed = j.site.Crowded
			series = append(series, s)
		}
		if p.unsaved = nil; len(entries) == 0 || entries[len(entries)-1].Case != p.Case {
			entries = append(entries, choice.Entry{Case: p.Case, Groups: pattern.InnermostGroups(j.layout)})
		}
		entries[len(entries)-1].Add(p.Bytes, p.rule())
	}
	if err := j.Recorder.Record(ctx, series...); err != nil || len(entries) == 0 {
		return err
	}
	j.flushed = time.Now()
	return j.Recorder.Rules(ctx, entries, j.confirmed)
}
