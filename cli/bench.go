package cli

import (
	"cmp"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"gonum.org/v1/gonum/stat"

	"github.com/tutti-hpc/tutti/db"
	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
	"github.com/tutti-hpc/tutti/internal/results"
	"github.com/tutti-hpc/tutti/tuner"
)

func init() { register(newBenchCommand) }

type benchFlags struct {
	gridFlags
	choices, tables, databases []string
	rounds                     int
	sample                     time.Duration
}

func newBenchCommand() *cobra.Command {
	var f benchFlags
	cmd := &cobra.Command{
		Use:   "bench COLLECTIVES [CHOICE...]",
		Short: "Time given choices or tables",
		Long: `Bench times collectives as tune does, but with the choices or tables that you name, and stores nothing.
A choice is written as reports print it, or is "default" or "baseline" (the MPI-style one).
All that is timed at one size takes turns, and is set against the first.`,
		Example: `  tutti bench allreduce ring,pull,segment=64KiB --sizes 1MiB
  tutti bench allreduce,exchange baseline default --table table.json
  tutti bench broadcast --buffers plain,symmetric --sync my-my,no-no,all-all`,
		Args:      cobra.ArbitraryArgs,
		ValidArgs: collectiveNames(),
		RunE:      func(cmd *cobra.Command, args []string) error { return f.run(cmd, args) },
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&f.choices, "choice", nil, "time this `CHOICE`, as an argument would")
	flags.StringArrayVar(&f.tables, "table", nil, "time what the table in this `FILE` selects; may be repeated")
	flags.StringArrayVar(&f.databases, "db", nil, "time what this database `FILE` selects; may be repeated")
	f.addTo(cmd)
	flags.IntVar(&f.rounds, "rounds", 15, "the `N` samples of each")
	flags.DurationVar(&f.sample, "sample", 2*time.Millisecond, "how long a sample repeats its call")
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		if name == "size" { // as explain spells it
			return "sizes"
		}
		return pflag.NormalizedName(name)
	})
	cmd.AddCommand(newBenchOneSidedCommand(), newBenchCallsCommand(), newBenchAppCommand())
	return cmd
}

func (f *benchFlags) run(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return usageErrorf("name a collective, as in: tutti bench allreduce")
	}
	if f.rounds < 1 || f.rounds > 100_000 || f.sample <= 0 || f.sample > time.Minute {
		return usageErrorf("--rounds must be from 1 to 100000, and --sample a time up to 1m")
	}
	f.Collectives = strings.Split(args[0], ",")
	if f.Transports == nil && f.Launchers == nil && runtime.GOOS == "linux" {
		f.Transports = []string{"shm"}
	}
	plan, err := f.plan(cmd)
	if err != nil {
		return err
	}
	// Back to back, a loose mode would be charged for the barriers that its promise needs.
	loose := func(at tuner.Target) bool { return at.Sync.In == schedule.NoSync || at.Sync.Out == schedule.NoSync }
	if slices.ContainsFunc(plan[0].Targets, loose) && !cmd.Flags().Changed("goal") {
		f.Goal = string(results.Latency)
	}
	contestants, err := f.contestants(cmd, append(args[1:], f.choices...), plan[0].Targets)
	if err != nil {
		return err
	}
	for i, task := range plan {
		if i > 0 {
			fmt.Fprintln(cmd.OutOrStdout())
		}
		if err := f.runTask(cmd, task, contestants); err != nil {
			return err
		}
	}
	return nil
}

func (f *benchFlags) runTask(cmd *cobra.Command, task tuner.Task, contestants []tuner.Contestant) error {
	meter, err := f.Workers.Start(cmd.Context(), task.Job)
	if err != nil {
		return err
	}
	progress := newProgress(cmd, time.Hour, true)
	bench := tuner.Bench{Contestants: contestants, Goal: results.Goal(f.Goal), Rounds: f.rounds, Sample: f.sample, Progress: progress.show}
	groups, err := bench.Run(meter, task.Targets)
	progress.end()
	if err = cmp.Or(err, meter.Close()); err != nil {
		return err
	}
	title := fmt.Sprintf("Measured %s, median of %d samples", f.Goal, f.rounds)
	if meter.Site().Crowded {
		title += ", oversubscribed"
	}
	fmt.Fprintln(cmd.OutOrStdout(), title)
	return printTimings(cmd.OutOrStdout(), groups)
}

func (f *benchFlags) contestants(cmd *cobra.Command, choices []string, targets []tuner.Target) (all []tuner.Contestant, err error) {
	if len(choices)+len(f.tables)+len(f.databases) == 0 {
		choices = []string{"default"}
	}
	for _, text := range choices {
		pick, builtIn := builtInChoices[strings.ToLower(text)]
		if !builtIn {
			if pick, err = forced(text, targets); err != nil {
				return nil, usageError{err}
			}
		}
		all = append(all, tuner.Contestant{Name: text, Pick: pick})
	}
	for i, file := range slices.Concat(f.tables, f.databases) {
		var table *choice.Table
		if i < len(f.tables) {
			table, err = readTableFile(cmd, file)
		} else {
			table, err = db.ReadTable(cmd.Context(), file, db.Select{})
		}
		if err != nil {
			return nil, err
		}
		all = append(all, tuner.Contestant{Name: file, Pick: table.Select})
	}
	return all, nil
}

var builtInChoices = map[string]tuner.Pick{"default": choice.Default, "baseline": choice.Baseline}

func forced(text string, targets []tuner.Target) (_ tuner.Pick, err error) {
	parsed := map[pattern.Collective]schedule.Choice{}
	for _, at := range targets {
		if parsed[at.Collective], err = choice.Parse(at.Collective, text); err != nil {
			return nil, err
		}
	}
	return func(at choice.Point, _ *pattern.Layout) schedule.Choice { return parsed[at.Collective] }, nil
}

func printTimings(out io.Writer, groups [][]tuner.Timing) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "case\tsize\tµs\tspread\tspeed-up\tchoice")
	var names []string
	speedUps := map[string][]float64{}
	for _, group := range groups {
		for i, t := range group {
			summary, speedUp, picked := results.Summarize(t.Seconds), group[0].Over(t), t.Choice
			if t.Contestant != picked {
				picked += " (" + t.Contestant + ")"
			}
			fmt.Fprintf(w, "%s\t%s\t%.3f\t±%.0f%%\t%.2fx\t%s\n", t.Describe(), sizeText(t.Bytes), summary.Median*1e6, 100*summary.Spread(), speedUp, picked)
			if name := t.Contestant + t.Variant(); i > 0 {
				if speedUps[name] = append(speedUps[name], speedUp); !slices.Contains(names, name) {
					names = append(names, name)
				}
			}
		}
	}
	for _, name := range names {
		fmt.Fprintf(w, "Geometric mean speed-up of %s: %.3fx\n", name, stat.GeometricMean(speedUps[name], nil))
	}
	return w.Flush()
}
