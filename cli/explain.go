package cli

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/tutti-hpc/tutti/db"
	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/stats"
	"github.com/tutti-hpc/tutti/internal/results"
	"github.com/tutti-hpc/tutti/platforms"
)

func init() { register(newExplainCommand) }

type explainFlags struct {
	at                           choice.Case
	size                         byteSize
	groups                       int
	transport, buffers, operator string
	database, table, trace       string
	from                         db.Select
}

func newExplainCommand() *cobra.Command {
	var f explainFlags
	cmd := &cobra.Command{
		Use:   "explain COLLECTIVE",
		Short: "Say which choice a call gets, and why",
		Long: `Explain says which rule applies to a call and why. From a database it adds the times behind the
rule, with the runners-up. With neither --db nor --table it reads the table that TUTTI_TABLE names,
or else tutti.db, if there is one. With --trace it shows where an application's time went.`,
		Example: `  tutti explain allreduce --size 64KiB --ranks 4
  tutti explain exchange --size 1KiB --ranks 8 --hosts 2 --table table.json
  tutti explain --trace calls.jsonl`,
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: collectiveNames(),
		RunE:      func(cmd *cobra.Command, args []string) error { return f.run(cmd, args) },
	}
	flags := cmd.Flags()
	flags.SortFlags, f.size = false, 8
	flags.Var(&f.size, "size", "the vector, or one rank's block")
	flags.IntVar(&f.at.Ranks, "ranks", 0, "the team has `N` ranks (default one for each core)")
	flags.IntVar(&f.at.Hosts, "hosts", 0, "they lie on `N` hosts (default as tuned, or 1)")
	flags.IntVar(&f.groups, "groups", 0, "they are bound in `N` cache groups in all, or 0 for unbound (default as tuned)")
	enumFlag(cmd, &f.transport, "transport", "the transport", append([]string{"tuned"}, choice.Transports...)...)
	flags.TextVar(&f.at.Sync, "sync", f.at.Sync, "the sync `MODE`")
	enumFlag(cmd, &f.buffers, "buffers", "the kind of buffer", "plain", "symmetric")
	enumFlag(cmd, &f.operator, "operator", "the class of operator", "commutative", "ordered")
	dbFlag(cmd, &f.database, "")
	flags.StringVar(&f.from.Platform, "platform", "", "take the database's platform with this `NAME` or fingerprint")
	flags.StringVar(&f.table, "table", "", "the table `FILE`")
	flags.StringVar(&f.trace, "trace", "", "sum up this `FILE`, which TUTTI_TRACE recorded")
	cmd.MarkFlagsMutuallyExclusive("db", "table", "trace")
	cmd.MarkFlagsMutuallyExclusive("platform", "table", "trace")
	return cmd
}

func (f *explainFlags) run(cmd *cobra.Command, args []string) (err error) {
	if (len(args) == 0) == (f.trace == "") {
		return usageErrorf("give either a collective or --trace")
	} else if f.trace != "" {
		return showTrace(cmd.OutOrStdout(), f.trace)
	}
	if f.at.Collective, err = pattern.ParseCollective(args[0]); err != nil {
		return usageError{err}
	}
	if !cmd.Flags().Changed("ranks") {
		f.at.Ranks = max(platforms.Detect().UsableCores, 2)
	}
	if f.at.Ranks < 1 || f.at.Ranks > choice.MaxRanks || f.at.Hosts < 0 || f.at.Hosts > f.at.Ranks || f.size > choice.MaxBytes {
		return usageErrorf("--ranks must be from 1 to %d, --hosts at most --ranks, and --size at most 1TiB", choice.MaxRanks)
	}
	table, err := f.load(cmd)
	if err != nil {
		return err
	}
	at, groups := f.point(table)
	if cmd.Flags().Changed("groups") {
		groups = f.groups
	}
	if groups < 0 || groups > at.Ranks {
		return usageErrorf("--groups must be from 0 to the %d ranks, not %d", at.Ranks, groups)
	}
	if at.Hosts > 1 && (at.Transport == "local" || at.Transport == "shm") {
		return usageErrorf("%s does not reach other hosts; give --transport tcp or ofi", at.Transport)
	}
	match, found := explainRule(cmd.OutOrStdout(), at, groups, table, cmp.Or(f.table, f.database))
	if found && match.Entry.Rules[match.Rule].Evidence != nil {
		return explainLearned(cmd.OutOrStdout(), match.Entry.Case, match.Entry.Rules[match.Rule])
	}
	if !found || f.database == "" {
		return nil
	}
	return f.explainTimes(cmd, choice.Point{Case: match.Entry.Case, Bytes: at.Bytes})
}

func (f *explainFlags) load(cmd *cobra.Command) (*choice.Table, error) {
	if f.table == "" && f.database == "" && f.from.Platform == "" {
		f.table = os.Getenv("TUTTI_TABLE")
	}
	if f.table != "" {
		return readTableFile(cmd, f.table)
	}
	if _, err := os.Stat(defaultDB); f.database == "" && f.from.Platform == "" && err != nil {
		return nil, nil
	}
	f.database = cmp.Or(f.database, defaultDB)
	table, err := db.ReadTable(cmd.Context(), f.database, f.from)
	if err == nil {
		printWarnings(cmd, f.database, table)
	}
	return table, err
}

// point takes what the flags leave open from the tuned case with the nearest number of ranks.
func (f *explainFlags) point(table *choice.Table) (_ choice.Point, groups int) {
	at, like := f.at, choice.Case{Transport: "shm", Ranks: f.at.Ranks, Hosts: 1}
	at.Symmetric, at.Ordered = f.buffers == "symmetric", f.operator == "ordered"
	if f.transport != "tuned" {
		like.Transport = f.transport
	} else if at.Hosts > 1 {
		like.Transport = "tcp"
	}
	if like.Transport == "tcp" || like.Transport == "ofi" {
		like.Hosts = at.Ranks
	}
	if table != nil {
		nearest := math.Inf(1)
		for _, e := range table.Entries {
			distance := doublings(e.Ranks, at.Ranks)
			if e.Transport != "shm" { // of two as near, that of processes on one host
				distance += 0.01
			}
			fits := e.Collective == at.Collective && (f.transport == "tuned" || f.transport == e.Transport)
			if fits && distance < nearest && (at.Hosts == 0 || (at.Hosts == 1) == (e.Hosts == 1)) {
				nearest, like, groups = distance, e.Case, e.Groups*at.Ranks/e.Ranks
			}
		}
	}
	at.Transport = like.Transport
	if at.Hosts == 0 && like.Hosts > 1 {
		at.Hosts = (at.Ranks*like.Hosts + like.Ranks - 1) / like.Ranks
	}
	if at.Hosts = max(at.Hosts, 1); at.Collective == pattern.Barrier {
		return choice.Point{Case: at.Canonical()}, groups
	}
	return choice.Point{Case: at.Canonical(), Bytes: int(f.size)}, groups
}

func doublings(a, b int) float64 { return math.Abs(math.Log2(float64(max(a, 1)) / float64(max(b, 1)))) }

// sizeText rounds nothing, since rules start at odd sizes.
func sizeText(bytes int) string {
	text := humanize.IBytes(uint64(bytes))
	if exact, _ := humanize.ParseBytes(text); exact != uint64(bytes) {
		return fmt.Sprintf("%d B", bytes)
	}
	return strings.Replace(text, ".0 ", " ", 1)
}

func explainRule(out io.Writer, at choice.Point, groups int, table *choice.Table, source string) (choice.Match, bool) {
	layout := pattern.GroupedLayout(at.Ranks, at.Hosts, groups)
	picked := table.Select(at, layout)
	fmt.Fprintf(out, "%s, %s: %s\n  %s\n\n", at.Describe(), sizeText(at.Bytes), picked, picked.Algorithm.Summary)
	match, found := table.Lookup(at, layout)
	for _, passed := range match.Passed {
		fmt.Fprintf(out, "Passed over %v.\n", passed)
	}
	if shared := pattern.GroupedLayout(at.Ranks, at.Hosts, groups); !found {
		if shared.Oversubscribed = true; choice.Default(at, shared) != picked {
			defer fmt.Fprintf(out, "Where ranks outnumber cores, it is %s.\n", choice.Default(at, shared))
		}
	}
	switch {
	case table == nil:
		fmt.Fprintln(out, `This is the built-in default, as there is no table; "tutti tune" makes one.`)
	case !found:
		fmt.Fprintf(out, "This is the built-in default, as no rule of %s is near enough.\n", source)
	default:
		e, origin, why := match.Entry, results.Measured, "this very case"
		if table.Simulated {
			origin = results.Simulated
		}
		if e.Case != at.Case || e.Groups != pattern.InnermostGroups(layout) {
			why = e.Describe() + ", the nearest tuned case that fits"
		}
		fmt.Fprintf(out, "This is rule %d in %s for %s.\n", match.Rule+1, source, why)
		if table.Platform != "" && e.Largest < choice.MaxBytes {
			fmt.Fprintf(out, "The rules were %s up to %s on %q:\n", origin, sizeText(e.Largest), table.Platform)
		}
		for i, rule := range e.Rules {
			label := ""
			if rule.Evidence != nil {
				label = " (learned in an application)"
			}
			fmt.Fprintf(out, "  %d. from %-11s %s%s\n", i+1, sizeText(rule.From), rule.Choice, label)
		}
		fmt.Fprintf(out, "The built-in default would be %s.\n", choice.Default(at, layout))
	}
	return match, found
}

// explainTimes shows the newest sweep of a case, at the confirmed size nearest to the point's.
func (f *explainFlags) explainTimes(cmd *cobra.Command, at choice.Point) error {
	d, err := db.OpenReadOnly(cmd.Context(), f.database)
	if err != nil {
		return err
	}
	defer d.Close()
	sweeps, err := d.Sweeps(cmd.Context(), f.from)
	if err != nil {
		return err
	}
	var nearest choice.Point
	var id int64
	for _, sweep := range slices.DeleteFunc(sweeps, func(r db.Run) bool { return r.Origin == results.Learned }) {
		confirmed, err := d.Confirmed(cmd.Context(), sweep.ID)
		if err != nil {
			return err
		}
		for _, s := range confirmed {
			if s.Case == at.Case && s.Role == results.Winner && (id == 0 || doublings(s.Bytes, at.Bytes) <= doublings(nearest.Bytes, at.Bytes)) {
				nearest, id = s.Point, sweep.ID
			}
		}
	}
	if id == 0 {
		return nil
	}
	run, err := d.Run(cmd.Context(), id)
	if err != nil {
		return err
	}
	fmt.Fprintf(cmd.OutOrStdout(), "\nTimes at %s, the nearest tuned size (run %d, %s %s):\n", sizeText(nearest.Bytes), id, run.Origin, run.Goal)
	return printTimes(cmd.OutOrStdout(), slices.DeleteFunc(run.Series, func(s results.Series) bool { return s.Point != nearest }))
}

func printTimes(out io.Writer, series []results.Series) error {
	const runnersUp = 5
	median := func(s results.Series) float64 { return stats.Median(s.Samples) }
	slices.SortStableFunc(series, func(a, b results.Series) int { return cmp.Compare(median(a), median(b)) })
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "  role\tµs\tsamples\tchoice")
	shown := map[results.Subject]bool{}
	show := func(s results.Series, role string) {
		shown[s.Subject] = true
		fmt.Fprintf(w, "  %s\t%.3f\t%d\t%s\n", role, median(s)*1e6, len(s.Samples), strings.TrimSpace(s.Library+" "+s.Setting))
	}
	for _, s := range series {
		if s.Role != results.Search {
			show(s, strings.Replace(string(s.Role), "baseline", "MPI-style", 1))
		}
	}
	left := runnersUp
	for _, s := range series {
		if s.Role == results.Search && s.Library == "" && !shown[s.Subject] && left > 0 {
			show(s, "runner-up")
			left--
		}
	}
	if left < runnersUp {
		fmt.Fprintln(w, "The runners-up were timed earlier, in the search; \"tutti bench\" compares choices afresh.")
	}
	return w.Flush()
}
