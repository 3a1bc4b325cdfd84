package cli

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize/english"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/results"
	"github.com/tutti-hpc/tutti/internal/results/traces"
)

// showTrace says where an application's time went.
func showTrace(out io.Writer, file string) error {
	const mostShown = 20
	p, err := parseFile(file, traces.Read)
	if err != nil {
		return err
	}
	var total float64
	for _, u := range p.Uses {
		total += u.Seconds
	}
	if p.Wall > 0 {
		showWallTime(out, p)
	} else {
		fmt.Fprintf(out, "A rank spent %.3g s in collectives, waiting for the others included.\n", total)
		fmt.Fprintln(out, "This trace has no wall time and no arrivals; one recorded with this release has both.")
	}
	if p.CutLines > 0 {
		fmt.Fprintf(out, "Left out: %s cut short, as when a rank is killed.\n", english.Plural(p.CutLines, "line", ""))
	}
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "\nshare\tcase\tsize\tcalls\tµs a call\twaiting\tchoice")
	for _, u := range p.Uses[:min(len(p.Uses), mostShown)] {
		waiting := "-"
		if p.Wall > 0 {
			waiting = percent(u.Waiting, u.Seconds)
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%d\t%.3f\t%s\t%s\n", percent(u.Seconds, total), u.Describe(), sizeText(u.Bytes), u.Calls,
			u.Seconds*1e6/float64(max(u.Calls, 1)), waiting, u.Choice)
	}
	if len(p.Uses) > mostShown {
		fmt.Fprintf(w, "and %d cheaper ones\n", len(p.Uses)-mostShown)
	}
	return w.Flush()
}

func percent(part, whole float64) string { return fmt.Sprintf("%.1f%%", 100*part/cmp.Or(whole, 1)) }

func showWallTime(out io.Writer, p *traces.Profile) {
	const mostNamed, leastNamed = 4, 0.05
	fmt.Fprintf(out, "A rank ran for %.3g s, and spent %s of that in collectives.\n", p.Wall/float64(p.Processes), percent(p.InCalls, p.Wall))
	late := slices.SortedFunc(maps.Keys(p.WaitingFor), func(a, b int) int { return cmp.Or(cmp.Compare(p.WaitingFor[b], p.WaitingFor[a]), a-b) })
	var shares []string
	for _, rank := range late[:min(len(late), mostNamed)] {
		if p.WaitingFor[rank] > leastNamed*p.Waiting {
			shares = append(shares, fmt.Sprintf("%s for rank %d", percent(p.WaitingFor[rank], p.InCalls), rank))
		}
	}
	fmt.Fprintf(out, "Of the time in collectives, %s was waiting for a late rank", percent(p.Waiting, p.InCalls))
	if shares != nil {
		fmt.Fprint(out, ": ", strings.Join(shares, ", "))
	}
	if fmt.Fprintln(out, "."); p.Least < p.Wall/20 {
		fmt.Fprintln(out, "The program does little else, so it gains whatever its collectives gain from tuning.")
	} else {
		fmt.Fprintf(out, "Tuning can make the program at most about %.2fx as fast: that is, if its collectives cost nothing.\n", p.Wall/p.Least)
	}
}

// showPrediction follows a sweep for a trace.
func showPrediction(out io.Writer, p *traces.Profile, run results.Run, table *choice.Table) {
	if p.Wall == 0 {
		fmt.Fprintln(out, "\nThe trace has no wall time, so there is no prediction for the whole program; record it anew for one.")
		return
	}
	fmt.Fprintf(out, "\nPredicted for the whole program: %.2fx as fast as when it was traced.\nIt spent %s of its time in collectives, and %s waiting there for late ranks.\n",
		p.SpeedUp(run.Series, table), percent(p.InCalls, p.Wall), percent(p.Waiting, p.Wall))
}
