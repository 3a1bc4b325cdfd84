package tuner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/search"
	"github.com/tutti-hpc/tutti/internal/results"
	"github.com/tutti-hpc/tutti/internal/results/access"
	"github.com/tutti-hpc/tutti/internal/runtime/launch"
	"github.com/tutti-hpc/tutti/tuner/internal/worker"
	"github.com/tutti-hpc/tutti/tuner/mpi"
)

// planOnlyMPI lists each call that an MPI can be timed at once, from the smallest size up.
func (o Options) planOnlyMPI() (plan []Task, _ error) {
	launched := !slices.ContainsFunc(o.MPIs, func(c mpi.Config) bool { return c.Launcher == "" })
	switch o.OnlyMPI = false; {
	case len(o.MPIs) == 0:
		return nil, errors.New("there is no MPI to time")
	case o.Export != "":
		return nil, errors.New("a sweep of MPIs alone makes no table to export; \"tutti export\" writes an MPI's rules")
	case len(o.Launchers) > 0:
		return nil, errors.New("a sweep of MPIs alone starts no ranks of tutti, so it takes only the MPIs' launchers")
	case launched:
		o.Launchers = []string{"{n}"} // so that this machine sets neither a limit nor a transport
	}
	full, err := o.Plan()
	if err != nil {
		return nil, err
	}
	for _, task := range full {
		job := Job{Ranks: task.Ranks, Transport: task.Transport}
		if job.Transport == "local" {
			job.Transport = "shm"
		}
		if !launched && job.Ranks > launch.MaxLocalRanks {
			return nil, fmt.Errorf("one machine takes up to %d ranks; for %d, give the MPI a launcher", launch.MaxLocalRanks, job.Ranks)
		}
		for _, target := range task.Targets {
			if target.Collective < pattern.Permute {
				plain := choice.Case{Collective: target.Collective, Transport: job.Transport, Ranks: job.Ranks}
				plan = withTarget(plan, job, Target{choice.Point{Case: plain, Bytes: target.Bytes}, 1})
			}
		}
	}
	if plan == nil {
		return nil, errors.New("an MPI is not timed on permute or halo, which leaves nothing to time")
	}
	for i, task := range plan {
		slices.SortFunc(task.Targets, func(a, b Target) int {
			return cmp.Or(cmp.Compare(a.Bytes, b.Bytes), cmp.Compare(a.Collective, b.Collective))
		})
		plan[i].Targets = slices.Compact(task.Targets)
	}
	return plan, nil
}

// runOnlyMPI times the rivals, with an equal share of the budget for each job.
func (s *Sweep) runOnlyMPI(ctx context.Context) error {
	end := time.Now().Add(s.Budget)
	for i, task := range s.Plan {
		s.Progress("starting " + task.String())
		j := &jobSweep{Sweep: s, budget: time.Until(end) / time.Duration(len(s.Plan)-i), seed: s.Seed << 32}
		j.end = time.Now().Add(j.budget)
		err := j.startMPIs(ctx, task.Job)
		if err == nil && j.mpis != nil {
			err = j.timeOnlyMPI(ctx, task)
		}
		if j.closeMPIs(); err != nil {
			return fmt.Errorf("%v: %w", task.Job, err)
		}
	}
	return nil
}

// timeOnlyMPI visits every point in each round, so that a point's samples span the whole job.
func (j *jobSweep) timeOnlyMPI(ctx context.Context, task Task) error {
	j.sample = min(max(j.budget/time.Duration(4*usualRounds*len(task.Targets)*len(j.mpis)), shortestSample), longestSample)
	paces := map[results.Key]float64{}
	for round := range usualRounds {
		var series []results.Series
		var err error
		timed := 0
		for ; timed < len(task.Targets) && err == nil && (j.Exhaustive || round+timed == 0 || time.Now().Before(j.end)); timed++ {
			at := task.Targets[timed].Point
			j.Progress(fmt.Sprint("timing ", at.Collective, " with ", task.Job))
			var block []results.Series
			if block, err = j.timeBlock(ctx, at, paces); err == nil {
				series = append(series, block...)
			}
		}
		switch err := cmp.Or(j.Recorder.Record(ctx, series...), err); {
		case err != nil:
			return err
		case timed < len(task.Targets) && round < leastRounds:
			return j.Recorder.Note(ctx, fmt.Sprintf("The budget for %v ran out in round %d, after %d of %d points; a larger --budget would give each point %d samples or more.",
				task.Job, round+1, timed, len(task.Targets), leastRounds))
		case timed < len(task.Targets):
			return nil
		}
	}
	return nil
}

// timeBlock takes a sample of each MPI, in a random order.
func (j *jobSweep) timeBlock(ctx context.Context, at choice.Point, paces map[results.Key]float64) (block []results.Series, _ error) {
	for _, turn := range search.Order(len(j.mpis), j.nextSeed()) {
		m := j.mpis[turn]
		if m.closed {
			continue
		}
		s := m.series(at)
		pace, err := paces[s.Key], error(nil)
		if pace == 0 {
			pace, err = m.Time(ctx, at.Collective, at.Bytes, 2)
		}
		if err == nil {
			pace, err = m.Time(ctx, at.Collective, at.Bytes, worker.Turns(at, j.sample, max(time.Duration(pace*float64(time.Second)), 1)))
		}
		if err == nil {
			paces[s.Key], s.Samples = pace, []float64{pace}
			block = append(block, s)
		} else if err := j.mpiFailed(ctx, m, s.Point, err); err != nil {
			return nil, err
		}
	}
	return block, nil
}

// series has no samples yet. Its point is the one that tutti's ranks would have in the MPI's place.
func (m *runningMPI) series(at choice.Point) results.Series {
	s := results.NewSeries(at, m.Subject(), m.role())
	if job, ok := m.RivalJob.(*mpi.Job); ok {
		s.Hosts, s.Oversubscribed = access.JobLayout(job)
	}
	if at.Transport == "tcp" && s.Hosts == 1 {
		s.Hosts = at.Ranks // they share no memory
	}
	return s
}
