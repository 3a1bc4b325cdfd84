// Package tuner finds the fastest way to run each collective, and makes a table of the winners.
//
// [Tune] does what "tutti tune" does, with the algorithms that the program has registered beside the
// built-in ones. The program calls [Serve] first, because the calls are timed in copies of it.
// Packages db and reports read what was stored, and [Bench] times given tables.
package tuner

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/tutti-hpc/tutti/coll"
	"github.com/tutti-hpc/tutti/db"
	"github.com/tutti-hpc/tutti/internal/model"
	"github.com/tutti-hpc/tutti/internal/output"
	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/registry"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
	"github.com/tutti-hpc/tutti/internal/results"
	"github.com/tutti-hpc/tutti/internal/results/access"
	"github.com/tutti-hpc/tutti/platforms"
)

// Tune runs a sweep, stores its samples and rules in the database, and returns the rules.
// If ctx ends first, the database keeps what was measured, and the same options resume the sweep.
// Like package db, it needs cgo.
//
// Called on every rank of a launcher's job, with no Launchers and no Platform, it tunes that job and needs
// no [Serve]. Rank 0 alone stores the samples and calls Started and Progress, and all ranks get the rules.
func Tune(ctx context.Context, o Options) (*coll.Table, error) {
	text, err := o.tuneAnywhere(ctx)
	if o.OnlyMPI {
		return nil, err
	}
	if err == nil && o.Export != "" {
		err = output.WriteFile(o.Export, text)
	}
	if err != nil {
		return nil, err
	}
	return coll.ReadTable(bytes.NewReader(text))
}

// tune returns the table's text.
func (o Options) tune(ctx context.Context) ([]byte, error) {
	end := time.Now().Add(cmp.Or(o.Budget, access.DefaultBudget))
	plan, err := o.Plan()
	if err != nil {
		return nil, err
	}
	if o.Progress == nil {
		o.Progress = func(string) {}
	}
	run := results.Run{Label: strings.TrimSpace(o.Label), Version: results.Version(), Settings: o.settings(plan)}
	prepare := o.measured
	if o.Platform != "" {
		prepare = o.simulated
	}
	sweep, err := prepare(ctx, plan, &run)
	if err != nil {
		return nil, err
	}
	d, err := db.Open(ctx, cmp.Or(o.Database, "tutti.db"))
	if err != nil {
		return nil, err
	}
	defer d.Close()
	r, earlier, err := o.begin(ctx, d, run)
	if err != nil {
		return nil, err
	}
	err = sweep(Work{Plan: plan, Budget: time.Until(end), Exhaustive: o.Exhaustive, Recorder: r, Earlier: earlier, Progress: o.Progress})
	if err == nil {
		err = r.Finish(ctx)
	}
	if err != nil {
		return nil, err
	}
	return r.result(ctx, d, o.OnlyMPI)
}

// settings tells which sweeps can resume each other. The budget may differ.
func (o *Options) settings(plan []Task) string {
	hash := fnv.New64a()
	fmt.Fprint(hash, plan, o.Exhaustive, o.TuneMPI, o.OnlyMPI, registry.Digest())
	for _, config := range o.MPIs {
		fmt.Fprintln(hash, config.Compiler, config.Launcher)
	}
	var jobs []string
	for _, task := range plan {
		jobs = append(jobs, strings.TrimSpace(fmt.Sprintf("%d points with %v %s", len(task.Targets), task.Job, task.Launcher)))
	}
	return fmt.Sprintf("%s (%x)", strings.Join(jobs, "; "), hash.Sum64())
}

// measured describes the run, and returns the function that does it.
func (o *Options) measured(ctx context.Context, plan []Task, run *results.Run) (_ func(Work) error, err error) {
	if o.Workers, err = o.Workers.withDefaults(); err != nil && o.ownJob == nil {
		return nil, err
	}
	machine := platforms.Detect()
	run.Origin, run.Goal, run.Platform = results.Measured, o.goal(), machine.Platform()
	if job, ok := widestJob(plan); ok {
		// The table is for the hosts that the ranks land on, which need not be like this one, and for their provider.
		meter, err := o.start(ctx, job)
		if err != nil {
			return nil, err
		}
		run.Platform = meter.Site().Platform
		if err := meter.Close(); err != nil {
			return nil, err
		}
	}
	model := platforms.NewModel(machine.Profile())
	return func(work Work) error {
		estimate := func(at choice.Point, c schedule.Choice) float64 {
			seconds, _ := model.EstimateContext(ctx, at, c) // it only orders the candidates
			return seconds
		}
		return o.runWithMPIs(ctx, &Sweep{Work: work, Goal: o.goal(), Seed: rand.Uint64(), Start: o.start, Model: estimate})
	}, nil
}

// widestJob picks, of the jobs that have a launcher or use ofi, the likeliest to use a fabric: of equals, the last.
func widestJob(plan []Task) (job Job, ok bool) {
	for _, task := range plan {
		if task.Transport == "ofi" {
			return task.Job, true
		} else if task.Launcher != "" && task.Ranks >= job.Ranks {
			job, ok = task.Job, true
		}
	}
	return job, ok
}

func (o *Options) simulated(ctx context.Context, _ []Task, run *results.Run) (func(Work) error, error) {
	profile, err := platforms.Load(o.Platform)
	if err != nil {
		return nil, err
	}
	run.Origin, run.Goal, run.Platform = results.Simulated, results.Latency, profile.Platform()
	simulator := platforms.NewModel(profile)
	layout := func(ranks, hosts int) *pattern.Layout { return model.Layout(&profile.Hardware, ranks, hosts) }
	filled := *profile
	filled.Node.Cores = cmp.Or(o.RanksPerNode, profile.Node.Cores)
	return func(work Work) error {
		if o.Budget == 0 {
			work.Budget = 0
		}
		return (&Simulation{work, filled.Case, simulator}).run(ctx, layout, simulator.EstimateContext)
	}, nil
}

// recorder keeps a run's table up to date. Unconfirmed rules never displace an older run's.
type recorder struct {
	*db.Recording
	older, table *choice.Table
	warnings     []string
}

// begin starts a run in the database, or resumes one and returns its series.
func (o *Options) begin(ctx context.Context, d *db.DB, run results.Run) (r *recorder, _ []results.Series, err error) {
	r = &recorder{}
	if r.older, _ = d.Table(ctx, db.Select{Platform: run.Platform.Fingerprint}); r.older == nil {
		hardware, _ := results.SplitFingerprint(run.Platform.Fingerprint)
		r.older, _ = d.Table(ctx, db.Select{Platform: hardware}) // there may be none
	}
	var earlier results.Run
	if o.Fresh || run.Origin == results.Simulated {
		r.Recording, err = d.Begin(ctx, run)
	} else if r.Recording, earlier, err = d.Resume(ctx, run); len(earlier.Series) > 0 {
		fmt.Fprintf(o.Workers.Stderr, "Resuming run %d; --fresh would start anew.\n", earlier.ID)
		if r.table, _ = d.Table(ctx, db.Select{Run: earlier.ID}); r.table != nil {
			r.warnings = r.table.Warnings
		}
	}
	if err == nil && o.Started != nil {
		o.Started(r.ID)
	}
	return r, earlier.Series, err
}

func (r *recorder) Rules(ctx context.Context, entries []choice.Entry, confirmed bool) error {
	if !confirmed && r.older != nil {
		entries = slices.DeleteFunc(entries, func(e choice.Entry) bool {
			return slices.ContainsFunc(r.older.Entries, func(old choice.Entry) bool { return old.Case == e.Case })
		})
	}
	r.table = r.table.Merge(&choice.Table{Entries: entries, Warnings: r.warnings})
	return r.SaveTable(ctx, r.table)
}

func (r *recorder) warn(ctx context.Context, text string) error {
	if slices.Contains(r.warnings, text) {
		return nil
	}
	if r.warnings = append(r.warnings, text); r.table == nil {
		return r.Note(ctx, text)
	}
	return errors.Join(r.Note(ctx, text), r.Rules(ctx, nil, true))
}

// result reads the table back, which gives it the platform's labels.
func (r *recorder) result(ctx context.Context, d *db.DB, onlyMPI bool) ([]byte, error) {
	if r.table == nil {
		run, err := d.Run(ctx, r.ID)
		if onlyMPI && len(run.Series) > 0 {
			return nil, err
		}
		return nil, cmp.Or(err, errors.New(strings.TrimSpace("nothing was measured. "+strings.Join(run.Notes, " "))))
	}
	table, err := d.Table(ctx, db.Select{Run: r.ID})
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	err = table.Write(&text)
	return text.Bytes(), err
}
