package reports

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/results"
	"github.com/tutti-hpc/tutti/internal/results/access"
)

type changeData struct {
	choice.Point
	Form      results.Form    `json:"form,omitzero"`
	Contender string          `json:"contender"`
	Now       results.Summary `json:"now_seconds,omitzero"`
	Before    results.Summary `json:"before_seconds"`
	Speedup   float64         `json:"speedup,omitempty"`
	Verdict   verdict         `json:"verdict"`
}

// Write prints the comparison.
func (c *Comparison) Write(w io.Writer, opts Options) error {
	var changes []changeData
	records := [][]string{pointHeader("now_seconds", "before_seconds", "speedup", "verdict", "now_origin", "before_origin", "contender", "form")}
	for _, d := range c.changes {
		data := changeData{Point: d.at.Point, Form: d.at.form, Contender: d.name, Before: d.theirs.Summary, Verdict: d.verdict}
		var now, speedup, origin any = "", "", ""
		if d.ours != nil {
			data.Now, data.Speedup = d.ours.Summary, d.speedup()
			now, speedup, origin = d.ours.Median, d.speedup(), d.ours.run.Origin
		}
		changes = append(changes, data)
		records = append(records, pointRecord(d.at.Point, now, d.theirs.Median, speedup, d.verdict, origin, d.theirs.run.Origin, d.name, d.at.form))
	}
	switch opts.Format {
	case "csv":
		return writeCSV(w, records)
	case "json":
		return writeJSON(w, map[string]any{"version": dataVersion, "now": c.now.runs, "before": c.before.runs, "tolerance": c.tolerance,
			"outcome": c.outcome(), "regressions": c.Regressions(), "missing": len(c.with(missing)), "results": changes})
	}
	return c.document(opts).write(w, opts)
}

func (c *Comparison) outcome() string {
	switch err := c.err(); {
	case err == nil:
		return "pass"
	case errors.Is(err, access.ErrInconclusive):
		return "inconclusive"
	}
	return "fail"
}

func (c *Comparison) conclusions() []string {
	tolerance := fmt.Sprintf("beyond noise and the tolerance of %.4g%%", 100*c.tolerance)
	var lines []string
	switch c.outcome() {
	case "pass":
		lines = []string{fmt.Sprintf("Pass, on %s: nothing is missing, or slower %s.", count(len(c.changes), "time"), tolerance)}
		if n := len(c.with(unknown)); n > 0 {
			lines = append(lines, fmt.Sprintf("%d of them are too noisy to judge alone, and pass with their contender's median.", n))
		}
	case "inconclusive":
		lines = []string{fmt.Sprintf("Cannot tell: the samples are too few or too noisy to rule out a slowdown of %s. "+
			"Repeat both sides on an idle machine, with a larger --budget.", trimZeros(formatRatio(c.limit())))}
	default:
		lines = []string{fmt.Sprintf("Fail, on %s: %v.", count(len(c.changes), "time"), c.err()) +
			when(c.Regressions() > 0, " A regression is a slowdown "+tolerance+".")}
	}
	for _, text := range c.unmatched {
		lines = append(lines, text+", and is not compared.")
	}
	return append(lines, "Now: "+c.now.source(), "Before: "+c.before.source())
}

func (c *Comparison) document(opts Options) document {
	parts := []part{{heading: "Conclusions", bullets: c.conclusions()}}
	add := func(heading string, limit int, changes []change) {
		if len(changes) > 0 {
			parts = append(parts, part{heading: heading, tables: []table{changeTable(limit, changes)}})
		}
	}
	add("Regressions, worst first", opts.limit(), slices.SortedStableFunc(slices.Values(c.with(regression)),
		func(a, b change) int { return cmp.Compare(a.speedup(), b.speedup()) }))
	add("Missing now", opts.limit(), c.with(missing))
	add("Too few or too noisy samples", opts.limit(), c.doubtful())
	parts = append(parts, c.overview())
	if !opts.Summary {
		add("All times", 0, c.changes)
	}
	return document{title: "tutti comparison", parts: parts}
}

func (v verdict) word() string {
	return cmp.Or(map[verdict]string{regression: "slower", improvement: "faster", level: "ok", unknown: "unclear"}[v], string(v))
}

// changeTable has a heading line for each contender, which leaves room for the points' names.
func changeTable(limit int, all []change) table {
	shown, more := first(limit, all)
	var lines []change
	for _, group := range groupBy(shown, func(d change) contender { return d.rival }) {
		lines = slices.Concat(lines, []change{{name: group[0].name}}, group)
	}
	names := numberColumn("point", lines, func(d change) cell {
		if d.at == nil {
			return cell{d.name, toneTotal}
		}
		return cell{text: pointName(d.at.point)}
	})
	names.numeric = false
	return table{more: more, groups: [][]column{{
		names,
		numberColumn("now", lines, func(d change) cell { return timeCell(d.ours) }),
		numberColumn("before", lines, func(d change) cell { return timeCell(d.theirs) }),
		numberColumn("speed-up", lines, func(d change) cell {
			if d.ours == nil {
				return cell{}
			}
			return changeCell(d.speedup(), d.verdict)
		}),
		textColumn("verdict", lines, func(d change) string { return d.verdict.word() }),
	}}}
}

func changeCell(speedup float64, v verdict) cell {
	if v == missing {
		return cell{}
	}
	return cell{formatRatio(speedup), map[verdict]tone{regression: toneLoss, unknown: toneNoise}[v]}
}

func (c *Comparison) overview() part {
	tally := func(v verdict) column {
		return numberColumn(v.word(), c.groups, func(g group) cell {
			return cell{text: fmt.Sprint(len(keep(g.changes, func(d change) bool { return d.verdict == v })))}
		})
	}
	return part{
		heading: "By collective",
		text:    "Median speed-ups over sizes and rank counts, and how many times are slower or missing. Above 1 it is faster now.",
		tables: []table{newTable(
			textColumn("contender", c.groups, func(g group) string { return g.changes[0].name }),
			textColumn("collective", c.groups, func(g group) string { return g.name }),
			numberColumn("speed-up", c.groups, func(g group) cell { return changeCell(g.ratio.Speedup(), g.verdict) }),
			textColumn("verdict", c.groups, func(g group) string { return g.verdict.word() }),
			tally(regression), tally(missing))},
	}
}
