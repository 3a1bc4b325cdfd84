package tuner

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/preload"
	"github.com/tutti-hpc/tutti/tuner/mpi"
)

// runWithMPIs runs a sweep in which the MPIs take turns with tutti, after tuning them if asked to.
// One that fails costs a note, and not the sweep.
func (o *Options) runWithMPIs(ctx context.Context, s *Sweep) error {
	end := time.Now().Add(s.Budget)
	for _, config := range o.MPIs {
		s.Progress("building with " + config.Compiler)
		library, err := mpi.Build(ctx, config)
		if err == nil {
			defer library.Close()
			end = end.Add(o.prebuild(ctx, s, config))
			s.Rivals = append(s.Rivals, func(ctx context.Context, job Job) (RivalJob, error) { return s.startMPI(ctx, library, job) })
			err = o.tuneMPI(ctx, s, library)
		} else {
			err = o.warn(ctx, s, err)
		}
		if err != nil {
			return err
		}
	}
	s.Budget = max(time.Until(end), s.Budget/10)
	if o.OnlyMPI {
		return s.runOnlyMPI(ctx)
	}
	return s.Run(ctx)
}

// prebuild fills the cache with the preloaded library if a job may need it, and returns how long that took:
// a first build would use up the budget. The job reports a failure.
func (o *Options) prebuild(ctx context.Context, s *Sweep, config mpi.Config) time.Duration {
	start := time.Now()
	if !o.OnlyMPI && slices.ContainsFunc(s.Plan, func(task Task) bool { return task.Launcher != "" && task.Ranks > 2 }) {
		s.Progress("building the preloaded library with " + config.Compiler)
		_, _ = preload.Build(ctx, config.Compiler, "")
	}
	return time.Since(start)
}

func (o *Options) warn(ctx context.Context, s *Sweep, cause error) error {
	if cause == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	fmt.Fprintf(o.Workers.Stderr, "tutti: %v\nThe sweep goes on without that.\n", cause)
	return s.Recorder.Note(ctx, cause.Error())
}

func (s *Sweep) startMPI(ctx context.Context, library *mpi.Library, job Job) (RivalJob, error) {
	started, err := library.Start(ctx, s.siteOf(job))
	if err != nil {
		return nil, err
	}
	if caveat := started.Caveat(); caveat != "" {
		if err := s.Recorder.Note(ctx, caveat); err != nil {
			return nil, errors.Join(err, started.Close())
		}
	}
	return started, nil
}

func (s *Sweep) siteOf(job Job) mpi.Site {
	if job.Transport == "local" {
		job.Transport = "shm" // an MPI's ranks are processes either way
	}
	return mpi.Site{Ranks: job.Ranks, Transport: job.Transport, Goal: s.Goal}
}

// tuneMPI searches a library's settings at each site, and adds the tuned library to the sweep.
func (o *Options) tuneMPI(ctx context.Context, s *Sweep, library *mpi.Library) error {
	if !o.TuneMPI {
		return nil
	}
	points, tunings := map[mpi.Site][]choice.Point{}, map[mpi.Site]*mpi.Tuning{}
	for _, task := range s.Plan {
		for _, target := range task.Targets {
			points[s.siteOf(task.Job)] = append(points[s.siteOf(task.Job)], target.Point)
		}
	}
	budget := s.Budget / time.Duration(2*len(o.MPIs)*len(points))
	if s.Exhaustive {
		budget = math.MaxInt64 / 2
	}
	for site := range points {
		tuning, err := library.Tune(ctx, mpi.Search{
			Site: site, Points: points[site], Budget: budget, Recorder: s.Recorder, Earlier: s.Earlier, Progress: s.Progress,
		})
		if err := o.warn(ctx, s, err); err != nil {
			return err
		}
		tunings[site] = tuning
	}
	s.Rivals = append(s.Rivals, func(ctx context.Context, job Job) (RivalJob, error) {
		if tuning := tunings[s.siteOf(job)]; tuning != nil {
			return tuning.Start(ctx)
		}
		return nil, errors.ErrUnsupported
	})
	return nil
}
