package cli

import (
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/tutti-hpc/tutti/internal/output"
	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/stats"
	"github.com/tutti-hpc/tutti/internal/results"
)

// explainLearned shows the evidence of a rule that a program has learned.
func explainLearned(out io.Writer, at choice.Case, rule choice.Rule) error {
	e, state := rule.Evidence, "goes on"
	if e.Settled {
		state = "has ended"
	}
	fmt.Fprintf(out, "\nThe rule was learned in an application, on calls of %s, and its search %s.\n", sizeText(e.Bytes), state)
	switch gain := rule.Gain(); {
	case rule.Choice.String() == e.Start:
		fmt.Fprintln(out, "Nothing was clearly faster than the choice that it began with.")
	case gain.DF >= 1:
		fmt.Fprintf(out, "From one such call to the next, the program ran %.2fx as fast as with %s.\n", gain.Speedup(), output.Line(e.Start))
	}
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "  µs between calls\tsamples\tchoice")
	for _, s := range results.LearnedSeries(at, rule) {
		if s.Role == results.Search {
			fmt.Fprintf(w, "  %.3f\t%d\t%s\n", stats.Median(s.Samples)*1e6, len(s.Samples), output.Line(s.Setting))
		}
	}
	return w.Flush()
}
