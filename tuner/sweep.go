package tuner

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
	"github.com/tutti-hpc/tutti/internal/results"
	"github.com/tutti-hpc/tutti/tuner/internal/worker"
)

// Meter times trials on a running job. [Workers.Start] gives one.
type Meter interface {
	Site() worker.Site
	Time(worker.Request) ([]worker.Outcome, error)
	Close() error
}

// Recorder keeps samples and rules as they come.
//
// Deprecated: it takes internal types. Use [Tune].
type Recorder interface {
	results.Recorder
	// Rules takes the entries of some cases. Unconfirmed ones are kept only in case the sweep is cut short.
	Rules(ctx context.Context, entries []choice.Entry, confirmed bool) error
}

// Work is what is asked of a Sweep or a Simulation.
//
// Deprecated: it takes internal types. Use [Tune].
type Work struct {
	Plan       []Task
	Budget     time.Duration
	Exhaustive bool // try every candidate, however long that takes

	Recorder Recorder
	Earlier  []results.Series   // of the interrupted run that this one resumes
	Progress func(doing string) // called between samples
}

// warn notes a reason to distrust the rules, which their table then carries too.
func (w *Work) warn(ctx context.Context, text string) error {
	if r, ok := w.Recorder.(*recorder); ok {
		return r.warn(ctx, text)
	}
	return w.Recorder.Note(ctx, text)
}

// Model predicts a choice's time.
//
// Deprecated: it takes internal types. Use [Tune].
type Model func(choice.Point, schedule.Choice) float64

// Sweep tunes by measuring.
//
// Deprecated: it takes internal types. Use [Tune].
type Sweep struct {
	Work
	Goal   results.Goal
	Seed   uint64 // of the shuffles
	Start  func(context.Context, Job) (Meter, error)
	Model  Model
	Rivals []Rival
}

// Run measures the plan, job by job.
func (s *Sweep) Run(ctx context.Context) error {
	end := time.Now().Add(s.Budget)
	for i, task := range s.Plan {
		share := s.weight(s.Plan[i:i+1]) / s.weight(s.Plan[i:])
		if err := s.runTask(ctx, task, time.Duration(share*float64(time.Until(end)))); err != nil {
			return fmt.Errorf("%v: %w", task.Job, err)
		}
	}
	return nil
}

// weight adds up the targets, of which those decided earlier need next to none.
func (s *Sweep) weight(tasks []Task) (sum float64) {
	decided := map[choice.Point]bool{}
	for _, series := range s.Earlier {
		at := series.Point
		at.Hosts = 0
		decided[at] = decided[at] || series.Role == results.Winner
	}
	for _, task := range tasks {
		for _, target := range task.Targets {
			if target.Transport, target.Hosts = task.Transport, 0; decided[target.Point] {
				target.Weight /= 10
			}
			sum += target.Weight
		}
	}
	return sum
}

func (s *Sweep) runTask(ctx context.Context, task Task, budget time.Duration) error {
	end := time.Now().Add(budget)
	s.Progress("starting " + task.String())
	meter, err := s.Start(ctx, task.Job)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	j := &jobSweep{Sweep: s, meter: meter, site: meter.Site(), layout: layoutOf(meter.Site()), budget: budget, end: end, seed: s.Seed << 32}
	err = j.run(ctx, task)
	// What was measured is kept, whatever ended the sweep.
	flushErr, closeErr := j.flush(context.WithoutCancel(ctx)), meter.Close()
	return cmp.Or(flushErr, context.Cause(ctx), err, closeErr)
}
