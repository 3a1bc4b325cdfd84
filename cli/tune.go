package cli

import (
	"cmp"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/tutti-hpc/tutti/db"
	"github.com/tutti-hpc/tutti/internal/results/access"
	"github.com/tutti-hpc/tutti/internal/results/traces"
	"github.com/tutti-hpc/tutti/internal/runtime/transport"
	"github.com/tutti-hpc/tutti/tuner"
	"github.com/tutti-hpc/tutti/tuner/mpi"
)

func init() { register(newTuneCommand) }

type tuneFlags struct {
	gridFlags
	trace, sizesOf          string
	compilers, mpiLaunchers []string
	profile                 *traces.Profile // of the trace
}

func newTuneCommand() *cobra.Command {
	var f tuneFlags
	cmd := &cobra.Command{
		Use:   "tune",
		Short: "Find the fastest way to run each collective",
		Long: `Tune times algorithms, protocols, segment sizes and kinds of store against each other, keeps the
samples and the table of winners in a database, and prints its conclusions. "tutti report" has the rest.

By default it covers all collectives on local and shm. Leave the machine idle meanwhile.
If it is interrupted or killed, the same command resumes it.

Started as every rank of a job, it tunes that job's layout, and rank 0 stores and reports.`,
		Example: `  tutti tune
  tutti tune --ranks 4,8 --transport shm --ops allreduce,exchange --sizes 8:1MiB --budget 30s
  srun tutti tune --export table.json
  tutti tune --ranks 64 --launcher 'srun --mpi=pmi2 -n {n}'
  tutti tune --mpi mpicc --tune-mpi       # compare with your MPI, and tune it too
  tutti tune --trace calls.jsonl          # what a run with TUTTI_TRACE=calls.jsonl used
  tutti tune --platform cray-xt3 --ranks 1024`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	flags := cmd.Flags()
	listFlag(cmd, &f.Collectives, "ops", "collectives (default all)", collectiveNames()...)
	f.addTo(cmd)
	flags.DurationVar(&f.Budget, "budget", access.DefaultBudget, "the most time to spend; a simulation has no limit unless this is given")
	flags.BoolVar(&f.Exhaustive, "exhaustive", false, "time every candidate, however long that takes")
	flags.StringVar(&f.trace, "trace", "", "tune just the calls in this `FILE`, which TUTTI_TRACE recorded")
	flags.StringVar(&f.sizesOf, "sizes-of", "", "tune just the calls of the stored, perhaps imported, `RUN` with this number or label")
	flags.StringVar(&f.Platform, "platform", "", "simulate the profile with this `NAME`, or in this TOML file")
	flags.IntVar(&f.RanksPerNode, "ranks-per-node", 0, "put `N` ranks on each simulated node (default one for each core)")
	dbFlag(cmd, &f.Database, defaultDB)
	flags.StringVar(&f.Export, "export", "", "also write this sweep's table to `FILE`; in a job, on every host")
	flags.StringVar(&f.Label, "label", "", "a `NAME` for this run in reports")
	flags.BoolVar(&f.Fresh, "fresh", false, "do not resume an interrupted sweep")
	flags.StringArrayVar(&f.compilers, "mpi", nil, "also time the MPI whose compiler wrapper is `MPICC`; repeat it for others")
	flags.StringArrayVar(&f.mpiLaunchers, "mpi-launcher", nil, "start each MPI with this `COMMAND`, in which {n} is the number of ranks")
	flags.BoolVar(&f.TuneMPI, "tune-mpi", false, "spend half the budget on tuning Open MPI or MPICH")
	flags.BoolVar(&f.OnlyMPI, "only-mpi", false, "time the MPIs alone, and none of tutti's algorithms")
	for _, flag := range []string{"trace", "ops", "transport", "sizes", "sync", "buffers", "operator"} {
		cmd.MarkFlagsMutuallyExclusive("sizes-of", flag)
	}
	cmd.MarkFlagsMutuallyExclusive("budget", "exhaustive")
	for _, flag := range []string{"ops", "ranks", "transport", "sizes", "sync", "buffers", "operator"} {
		cmd.MarkFlagsMutuallyExclusive("trace", flag)
	}
	for _, flag := range []string{"transport", "launcher", "goal", "mpi"} {
		cmd.MarkFlagsMutuallyExclusive("platform", flag)
	}
	return cmd
}

func (f *tuneFlags) run(cmd *cobra.Command) error {
	if err := f.complete(cmd); err != nil {
		return err
	}
	var id int64
	if f.Platform != "" && !cmd.Flags().Changed("budget") {
		f.Budget = 0
	}
	ctx, progress := cmd.Context(), newProgress(cmd, f.Budget, f.Exhaustive || f.Budget == 0)
	f.Started, f.Progress = func(run int64) { id = run }, progress.show
	_, err := tuner.Tune(ctx, f.Options)
	if progress.end(); err != nil && ctx.Err() != nil && id != 0 && f.Platform == "" {
		return fmt.Errorf("interrupted; %s keeps what was measured, and the same command resumes the sweep", f.Database)
	} else if err != nil || id == 0 { // in a job, only rank 0 has a run
		return err
	}
	d, err := db.OpenReadOnly(ctx, f.Database)
	if err != nil {
		return err
	}
	defer d.Close()
	run, err := d.Run(ctx, id)
	if err != nil {
		return err
	}
	if err := printReport(cmd, run); err != nil || f.profile == nil || f.OnlyMPI || f.Platform != "" {
		return err
	}
	table, err := d.Table(ctx, db.Select{Run: id})
	if err == nil {
		showPrediction(cmd.OutOrStdout(), f.profile, run, table)
	}
	return err
}

// complete fills in the options that no flag sets directly, and checks them all.
func (f *tuneFlags) complete(cmd *cobra.Command) error {
	switch {
	case f.Budget <= 0:
		return usageErrorf("--budget must be a positive time, such as 60s")
	case f.Export != "" && (isDatabase(f.Export) || filepath.Clean(f.Export) == filepath.Clean(f.Database)):
		return usageErrorf("%s is a database, and would be overwritten; give --export another file", f.Export)
	case f.compilers == nil && (f.TuneMPI || f.OnlyMPI || f.mpiLaunchers != nil):
		return usageErrorf("name the MPI with --mpi, as in --mpi mpicc")
	case f.mpiLaunchers != nil && len(f.mpiLaunchers) != len(f.compilers):
		return usageErrorf("give one --mpi-launcher for each --mpi, in the same order; '' stands for the MPI's own")
	case f.Launchers != nil && f.compilers != nil && f.mpiLaunchers == nil:
		return usageErrorf("--launcher needs --mpi-launcher too, so that the MPI runs on the same hosts")
	}
	timeout, err := transport.Timeout()
	if err != nil {
		return err
	}
	for i, compiler := range f.compilers {
		if f.MPIs = append(f.MPIs, mpi.Config{Compiler: compiler, Patience: timeout}); f.mpiLaunchers != nil {
			f.MPIs[i].Launcher = f.mpiLaunchers[i]
		}
	}
	if f.trace != "" {
		if f.profile, err = parseFile(f.trace, traces.Read); err != nil {
			return err
		}
		for _, u := range f.profile.Uses {
			f.Trace = append(f.Trace, tuner.Use{Point: u.Point, Choice: u.Choice, Calls: u.Calls, Seconds: u.Seconds})
		}
	}
	f.Database = cmp.Or(f.Database, defaultDB)
	if f.sizesOf != "" {
		if f.Trace, err = storedCalls(cmd.Context(), f.Database, f.sizesOf, f.Ranks); err != nil {
			return err
		}
	}
	_, err = f.plan(cmd)
	return err
}
