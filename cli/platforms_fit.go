package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tutti-hpc/tutti/db"
	"github.com/tutti-hpc/tutti/internal/fit"
	"github.com/tutti-hpc/tutti/internal/output"
	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/stats"
	"github.com/tutti-hpc/tutti/internal/results"
	"github.com/tutti-hpc/tutti/platforms"
)

type fitFlags struct {
	database, label, mpi, platform string
	base, file                     string
	ranksPerNode, predict          int
}

func newPlatformsFitCommand() *cobra.Command {
	var f fitFlags
	cmd := &cobra.Command{
		Use:   "fit",
		Short: "Make a profile from imported OSU or IMB runs",
		Long: `fit finds the profile on which classic algorithms take the times that an MPI took. It then fits
again without some sizes, without the largest jobs and without each collective, and prints the
error on what it left out. Import several collectives, on several numbers of nodes.`,
		Example: `  tutti import --label ours --ranks-per-node 64 results/
  tutti platforms fit -o ours.toml
  tutti platforms fit --base known.toml --predict 8192`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	flags := cmd.Flags()
	dbFlag(cmd, &f.database, defaultDB)
	flags.StringVar(&f.label, "label", "", "take the imports with this `NAME`")
	flags.StringVar(&f.mpi, "mpi", "", "take the MPI with this `NAME`")
	flags.StringVar(&f.platform, "platform", "", "take the imports from the machine with this `NAME`")
	flags.IntVar(&f.ranksPerNode, "ranks-per-node", 0, "each node ran `N` ranks, where the import does not say")
	flags.StringVar(&f.base, "base", "generic", "start from the profile with this `NAME` or file, and keep its sourced figures")
	flags.IntVar(&f.predict, "predict", 0, "also print the MPI's predicted times on `N` ranks")
	flags.StringVarP(&f.file, "output", "o", "", "write the profile to `FILE`")
	return cmd
}

func (f *fitFlags) run(cmd *cobra.Command) error {
	if min(f.ranksPerNode, f.predict) < 0 || max(f.ranksPerNode, f.predict) > choice.MaxRanks {
		return usageErrorf("--ranks-per-node and --predict must be from 1 to %d", choice.MaxRanks)
	}
	ctx, out := cmd.Context(), cmd.OutOrStdout()
	base, err := platforms.Load(f.base)
	if err != nil {
		return err
	}
	name, timings, err := f.read(ctx)
	if err != nil {
		return err
	}
	p, checks, err := fit.Profile(ctx, base, fmt.Sprintf("%d times of %s", len(timings), name), timings)
	if err != nil {
		return err
	}
	if p.Name = "fitted"; f.file == "-" {
		out = cmd.ErrOrStderr()
	} else if f.file != "" {
		p.Name = strings.TrimSuffix(filepath.Base(f.file), filepath.Ext(f.file))
	}
	err = showFit(out, p, checks)
	if f.file != "" {
		err = errors.Join(err, writeOutput(cmd, f.file, p.Write))
	}
	if err != nil || f.predict == 0 {
		return err
	}
	return showPredictions(ctx, out, p, f.predict, timings)
}

// read gives the median of each point's repeats, for the one MPI that the flags leave.
func (f *fitFlags) read(ctx context.Context) (name string, timings []fit.Timing, err error) {
	d, err := db.OpenReadOnly(ctx, f.database)
	if err != nil {
		return "", nil, err
	}
	defer d.Close()
	runs, err := d.Runs(ctx)
	if err != nil {
		return "", nil, err
	}
	matches := func(wanted, name string) bool {
		return wanted == "" || strings.EqualFold(strings.TrimSpace(wanted), name)
	}
	names, samples := map[string]string{}, map[results.Key][]float64{}
	var keys []results.Key
	for _, run := range runs {
		for _, s := range run.Series {
			if run.Origin != results.Imported || !s.Form.Plain() || s.Ranks < 2 ||
				!matches(f.label, run.Label) || !matches(f.mpi, s.Name()) || !matches(f.platform, run.Platform.Name) {
				continue
			}
			name = output.Line(fmt.Sprintf("%s on %s", s.Name(), run.Platform.Name))
			names[strings.ToLower(name)] = name
			key := results.Key{Point: s.Point, Subject: results.Subject{Setting: s.Setting}, Form: s.Form}
			if samples[key] == nil {
				keys = append(keys, key)
			}
			samples[key] = append(samples[key], s.Samples...)
		}
	}
	if len(names) == 0 {
		return "", nil, fmt.Errorf(`%s has no such imported times of blocking collectives; "tutti db list" shows its runs, and "tutti import" adds some`, f.database)
	} else if len(names) > 1 {
		return "", nil, usageErrorf("a profile is of one MPI on one machine, and %s has %s; choose with --mpi, --platform or --label",
			f.database, strings.Join(slices.Sorted(maps.Values(names)), ", "))
	}
	for _, key := range keys {
		at := key.Point
		if at.Hosts == 0 && f.ranksPerNode == 0 {
			return "", nil, usageErrorf("the import does not say how many nodes %d ranks ran on; give --ranks-per-node", at.Ranks)
		} else if at.Hosts == 0 {
			at.Hosts = (at.Ranks + f.ranksPerNode - 1) / f.ranksPerNode
		}
		timings = append(timings, fit.Timing{Point: at, Seconds: stats.Median(samples[key])})
	}
	slices.SortStableFunc(timings, func(a, b fit.Timing) int {
		return cmp.Or(cmp.Compare(a.Collective, b.Collective), cmp.Compare(a.Ranks, b.Ranks), cmp.Compare(a.Bytes, b.Bytes))
	})
	return name, timings, nil
}

func showFit(out io.Writer, p *platforms.Profile, checks []fit.Check) error {
	figures := slices.DeleteFunc(p.Figures(), func(f platforms.Figure) bool { return f.Source != p.Description })
	for i := range figures {
		figures[i].Source = "fitted"
	}
	if err := showProfile(out, p, figures); err != nil {
		return err
	}
	var rows [][]any
	var worst strings.Builder
	for _, c := range checks {
		rows = append(rows, []any{c.LeftOut, c.Points, c.Estimated, fmt.Sprintf("%.0f%%", 100*c.MedianError), c.PastTwofold})
		fmt.Fprintf(&worst, "Worst of %s: %.3g times the true time, for %s of %s on %s.\n",
			c.LeftOut, c.WorstRatio, c.WorstAt.Collective, sizeText(c.WorstAt.Bytes), c.WorstAt.Shape())
	}
	if err := printRows(out, []string{"Left out of the fit", "Points", "Estimated", "Median error", "Past 2x"}, rows); err != nil {
		return err
	}
	_, err := io.WriteString(out, worst.String())
	return err
}

func showPredictions(ctx context.Context, out io.Writer, p *platforms.Profile, ranks int, timings []fit.Timing) error {
	at, mpi := choice.Point{Case: choice.Case{Ranks: ranks}}, new(fit.MPI)
	at.Transport, at.Hosts = p.Case(ranks)
	var rows [][]any
	for _, t := range slices.CompactFunc(timings, func(a, b fit.Timing) bool { return a.Collective == b.Collective }) {
		at.Collective = t.Collective
		row := []any{at.Collective}
		for _, at.Bytes = range []int{8, 1 << 10, 64 << 10, 1 << 20} {
			if at.Collective == pattern.Barrier {
				at.Bytes = 0
			}
			seconds, estimated, err := mpi.Predict(ctx, &p.Hardware, at)
			if err != nil {
				return err
			}
			cell := fmt.Sprintf("%.1f", seconds*1e6)
			if estimated {
				cell += "*"
			}
			row = append(row, cell)
		}
		rows = append(rows, row)
	}
	if _, err := fmt.Fprintf(out, "Simulated µs of that MPI on %s; * marks a rougher estimate.\n", at.Shape()); err != nil {
		return err
	}
	return printRows(out, []string{"Collective", "8 B", "1 KiB", "64 KiB", "1 MiB"}, rows)
}
