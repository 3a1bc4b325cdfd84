package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/tutti-hpc/tutti/db"
	"github.com/tutti-hpc/tutti/internal/results"
	"github.com/tutti-hpc/tutti/internal/results/access"
	"github.com/tutti-hpc/tutti/reports"
)

func init() { register(newReportCommand) }

type reportFlags struct {
	reports.Options
	filter            reports.Filter
	sizes             sizeRange
	database, output  string
	runs              []string
	platform          string
	list              bool
	against, baseline string
	tolerance         float64
}

func newReportCommand() *cobra.Command {
	var f reportFlags
	cmd := &cobra.Command{
		Use:   "report",
		Short: "Show and compare stored results",
		Long: `Report gives its conclusions, and then every contender's time at each size.
By default it takes the newest figures for everything tuned on the platform of
the newest sweep, and sets imported results beside them.

With --against it compares each contender with its earlier self. It exits with 3
on a regression or a missing point, and with 4 if the samples are too few or too
noisy to tell.`,
		Example: `  tutti report --summary
  tutti report --ops allreduce --sizes 1KiB:1MiB
  tutti report -o report.html
  tutti report --list
  tutti report --baseline "Open MPI"
  tutti report --run after --against before
  tutti report --ops allreduce --transport shm --plot time -o allreduce.svg`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	flags := cmd.Flags()
	dbFlag(cmd, &f.database, defaultDB)
	enumFlag(cmd, &f.Format, "format", "what to write", reports.Formats...)
	enumFlag(cmd, &f.Plot, "plot", "what an svg shows", reports.Plots...)
	flags.StringVarP(&f.output, "output", "o", "", "write to `FILE`, whose extension sets the default format")
	flags.BoolVar(&f.Summary, "summary", false, "leave out the times of each size")
	flags.BoolVar(&f.list, "list", false, "list the stored runs")
	flags.StringSliceVar(&f.runs, "run", nil, "only the runs in this `LIST` of numbers or labels")
	flags.StringVar(&f.platform, "platform", "", "only the platform with this `NAME` or fingerprint")
	opsFlag(cmd, &f.filter.Collectives, "only these collectives")
	flags.IntSliceVar(&f.filter.Ranks, "ranks", nil, "only this `LIST` of rank counts")
	flags.StringSliceVar(&f.filter.Transports, "transport", nil, "only this `LIST` of transports")
	flags.Var(&f.sizes, "sizes", "only this size, or range of sizes")
	flags.StringVar(&f.against, "against", "", "compare with the run or platform of this number, label or `NAME`")
	flags.StringVar(&f.baseline, "baseline", "", "give the others' speed-ups over the contender with this `NAME`")
	flags.Float64Var(&f.tolerance, "tolerance", 10, "the `PERCENT` beyond noise that --against lets pass")
	cmd.MarkFlagsMutuallyExclusive("run", "platform")
	cmd.MarkFlagsMutuallyExclusive("list", "against", "baseline")
	return cmd
}

var formatOfExtension = map[string]string{
	".md": "markdown", ".csv": "csv", ".json": "json", ".html": "html", ".htm": "html", ".svg": "svg",
}

// complete fills in what follows from the flags.
func (f *reportFlags) complete(cmd *cobra.Command) error {
	if format, known := formatOfExtension[strings.ToLower(filepath.Ext(f.output))]; known && !cmd.Flags().Changed("format") {
		f.Format = format
	}
	if f.output == "" {
		fitTerminal(&f.Options, cmd.OutOrStdout())
	}
	for i, name := range f.filter.Transports {
		f.filter.Transports[i] = strings.ToLower(strings.TrimSpace(name))
	}
	f.filter.MinBytes, f.filter.MaxBytes = int(f.sizes.min), int(f.sizes.max)
	switch {
	case cmd.Flags().Changed("plot") && f.Format != "svg":
		return usageErrorf("--plot needs --format svg")
	case (f.list || f.against != "") && (f.Format == "svg" || f.Format == "bench"):
		return usageErrorf("--list and --against have no %s format", f.Format)
	case !(f.tolerance >= 0) || math.IsInf(f.tolerance, 0):
		return usageErrorf("--tolerance must be a percentage, 0 or more")
	}
	return nil
}

func (f *reportFlags) run(cmd *cobra.Command) error {
	if err := f.complete(cmd); err != nil {
		return err
	}
	var comparison *reports.Comparison
	err := writeOutput(cmd, f.output, func(w io.Writer) error {
		d, err := db.OpenReadOnly(cmd.Context(), f.database)
		if err != nil {
			return err
		}
		defer d.Close()
		all, err := access.ListRuns(cmd.Context(), d)
		switch {
		case err != nil:
			return err
		case len(all) == 0:
			return fmt.Errorf("%s holds no runs; \"tutti tune\" or \"tutti import\" adds one", f.database)
		case f.list:
			return reports.List(all).Write(w, f.Options)
		case f.against != "":
			if comparison, err = f.compare(cmd.Context(), d, all); err != nil {
				return err
			}
			return comparison.Write(w, f.Options)
		}
		return f.show(cmd, w, d, all)
	})
	if err != nil || comparison == nil {
		return err
	}
	switch err := access.GateError(comparison); {
	case errors.Is(err, access.ErrInconclusive):
		return exitError{exitInconclusive, fmt.Errorf("against %s: %w", f.against, err)}
	case err != nil:
		return exitError{exitRegression, fmt.Errorf("%w against %s", err, f.against)}
	}
	return nil
}

func (f *reportFlags) show(cmd *cobra.Command, w io.Writer, d *db.DB, all []results.Run) error {
	runs, err := f.pick(all, reports.Newest(all))
	if err != nil {
		return err
	}
	report, err := f.load(cmd.Context(), d, runs)
	if err = cmp.Or(err, whyEmpty(report, runs)); err != nil {
		return err
	}
	if cmd.Flags().Changed("baseline") {
		if err := access.SetBaseline(report, f.baseline); err != nil {
			return fmt.Errorf("--baseline: %w", err)
		}
	}
	report.Hints = f.hints(cmd, runs, len(all)-len(runs))
	return report.Write(w, f.Options)
}

func (f *reportFlags) hints(cmd *cobra.Command, runs []results.Run, others int) (hints []string) {
	report, newest := commandLine(cmd, "report"), runs[len(runs)-1]
	for _, run := range slices.Backward(runs) {
		if hints = exportHints(cmd, run, f.runs != nil || f.platform != ""); hints != nil {
			break
		}
	}
	if hints == nil {
		hints = []string{fmt.Sprintf("Check a later run against this one:\n%s --against %s", report, shellWord(cmp.Or(newest.Label, fmt.Sprint(newest.ID))))}
	}
	if others > 0 && f.runs == nil && f.platform == "" {
		hints = append(hints, english.Plural(others, "run", "")+" of another platform, origin or goal not shown:\n"+report+" --list")
	}
	return hints
}

func (f *reportFlags) compare(ctx context.Context, d *db.DB, all []results.Run) (*reports.Comparison, error) {
	earlier, err := reports.Named(all, f.against)
	if err != nil {
		var noPlatform error
		if earlier, noPlatform = reports.OnPlatform(all, f.against); noPlatform != nil {
			return nil, seeList(fmt.Errorf("%w, and %w", err, noPlatform))
		}
	}
	later, err := f.pick(all, newestWithLabel(without(all, earlier)))
	if err != nil {
		return nil, err
	}
	// A run on both sides would be compared with itself, and pass.
	if earlier = without(earlier, later); len(later) == 0 || len(earlier) == 0 {
		return nil, fmt.Errorf("%s holds no other run to set against %s", f.database, f.against)
	}
	if (earlier[0].Origin == results.Learned) != (later[0].Origin == results.Learned) {
		return nil, errors.New("times learned in an application include the work between calls, so they compare only with their like")
	}
	later = withoutRepeatedSweeps(later)
	now, errNow := f.load(ctx, d, later)
	before, errBefore := f.load(ctx, d, earlier)
	if err := cmp.Or(errNow, errBefore, whyEmpty(before, earlier)); err != nil {
		return nil, err
	}
	return reports.Compare(now, before, f.tolerance/100)
}

func without(runs, unwanted []results.Run) []results.Run {
	return slices.DeleteFunc(slices.Clone(runs), func(r results.Run) bool {
		return slices.ContainsFunc(unwanted, func(u results.Run) bool { return u.ID == r.ID })
	})
}

// newestWithLabel is the newest run, and all of its label that can share a report with it.
func newestWithLabel(runs []results.Run) []results.Run {
	if len(runs) == 0 || runs[len(runs)-1].Label == "" {
		return runs[max(len(runs)-1, 0):]
	}
	label := runs[len(runs)-1].Label
	return reports.Newest(slices.DeleteFunc(runs, func(r results.Run) bool { return !strings.EqualFold(r.Label, label) }))
}

// withoutRepeatedSweeps keeps the newest of the sweeps with the same settings, so that last night's
// times do not stand in for those that are missing tonight.
func withoutRepeatedSweeps(runs []results.Run) (kept []results.Run) {
	for i, r := range runs {
		if r.Origin == results.Imported || !slices.ContainsFunc(runs[i+1:], func(n results.Run) bool { return n.Settings == r.Settings }) {
			kept = append(kept, r)
		}
	}
	return kept
}

// pick applies --run or --platform.
func (f *reportFlags) pick(all, byDefault []results.Run) (runs []results.Run, err error) {
	switch {
	case len(f.runs) > 0:
		runs, err = reports.Named(all, f.runs...)
	case f.platform != "":
		runs, err = reports.OnPlatform(all, f.platform)
	default:
		return byDefault, nil
	}
	return runs, seeList(err)
}

func seeList(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w; \"tutti report --list\" shows the runs", err)
}

func (f *reportFlags) load(ctx context.Context, d *db.DB, runs []results.Run) (*reports.Report, error) {
	for i := range runs {
		var err error
		if runs[i].Series, err = d.Confirmed(ctx, runs[i].ID); err != nil {
			return nil, err
		}
	}
	return reports.New(runs, f.filter), nil
}

func whyEmpty(report *reports.Report, runs []results.Run) error {
	switch last := runs[len(runs)-1].ID; {
	case report == nil || !report.Empty():
		return nil
	case !slices.ContainsFunc(runs, func(r results.Run) bool { return len(r.Series) > 0 }):
		return fmt.Errorf("run %d ended before it confirmed any result; the same tune command resumes it", last)
	default:
		return fmt.Errorf("nothing in run %d, or the runs shown with it, passes --ops, --ranks, --transport and --sizes", last)
	}
}
