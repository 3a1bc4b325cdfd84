package reports

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/tutti-hpc/tutti/internal/output"
	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
	"github.com/tutti-hpc/tutti/internal/results"
)

func formatSize(bytes int) string {
	return trimZeros(humanize.IBytesN(uint64(bytes), 3))
}

var trailingZeros = regexp.MustCompile(`(\.\d*[1-9])0+(\D)|\.0+(\D)`)

// trimZeros makes "1.50 KiB" into "1.5 KiB", and "2.00x" into "2x".
func trimZeros(text string) string { return trailingZeros.ReplaceAllString(text, "$1$2$3") }

func sizeAt(p choice.Point) string {
	if p.Collective == pattern.Barrier {
		return "-"
	}
	return formatSize(p.Bytes)
}

// formatNumber gives three significant digits, and no exponent.
func formatNumber(x float64) string {
	switch {
	case x >= 99.95:
		return fmt.Sprintf("%.0f", x)
	case x >= 9.995:
		return fmt.Sprintf("%.1f", x)
	}
	return fmt.Sprintf("%.2f", x)
}

func formatTime(seconds float64) string {
	if seconds >= 1 {
		return formatNumber(seconds) + " s"
	}
	const roundsUp = 1000 / 999.5 // 999.7 ns is 1.00 µs
	value, prefix := humanize.ComputeSI(seconds * roundsUp)
	return formatNumber(value/roundsUp) + " " + prefix + "s"
}

func formatRatio(ratio float64) string { return formatNumber(ratio) + "x" }

func formatSpread(s results.Summary) string {
	switch {
	case s.N < 2:
		return ""
	case s.Spread() > 0.99: // only the upper arm can be so long
		return fmt.Sprintf("%.1fx", 1+s.Spread())
	}
	return fmt.Sprintf("%.0f%%", 100*s.Spread())
}

func count(n int, noun string) string { return english.Plural(n, noun, "") }

// layoutName is as in "shm, 4 ranks, symmetric".
func layoutName(c choice.Case) string {
	words := []string{output.Line(c.Transport), when(c.Ranks > 0, count(c.Ranks, "rank"))}
	if c.Hosts > 1 {
		words[1] += " on " + count(c.Hosts, "host")
	}
	if c.Sync != (schedule.Sync{}) {
		words = append(words, "sync "+c.Sync.String())
	}
	if c.Symmetric {
		words = append(words, "symmetric")
	}
	if c.Ordered {
		words = append(words, "ordered")
	}
	return join(words...)
}

// callName is as in "allreduce, GPU memory".
func callName(p point) string { return join(p.Collective.String(), output.Line(p.form.String())) }

func pointName(p point) string {
	size := when(p.Collective != pattern.Barrier, " "+formatSize(p.Bytes))
	return join(p.Collective.String()+size, output.Line(p.form.String()), layoutName(p.Case))
}

// title carries the labels that must follow a figure wherever it goes.
func (s *section) title() string {
	return withLabels(join(callName(s.rows[0].point), layoutName(s.rows[0].Case)), s.rows)
}

func withLabels(title string, rows []*row) string {
	if labels := labelsOf(rows); labels != "" {
		return title + " (" + labels + ")"
	}
	return title
}

func labelsOf(rows []*row) string {
	var labels []string
	add := func(label string, applies bool) {
		if applies && !slices.Contains(labels, label) {
			labels = append(labels, label)
		}
	}
	for _, row := range rows {
		for _, c := range contenders(row) {
			f := row.figures[c]
			add("simulated", f.run.Origin == results.Simulated)
			add("learned in an application", f.run.Origin == results.Learned)
			add("partly estimated", f.Estimated)
			add("oversubscribed", f.Oversubscribed)
		}
	}
	return join(labels...)
}

// when is the text if the condition holds, and else empty.
func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// join leaves out empty words.
func join(words ...string) string {
	return strings.Join(keep(words, func(w string) bool { return w != "" }), ", ")
}

func runName(r results.Run) string {
	name := fmt.Sprintf("run %d", r.ID)
	if r.Label != "" {
		name += ` "` + output.Line(r.Label) + `"`
	}
	return name
}

func formatStart(r results.Run) string { return r.Started.UTC().Format("2006-01-02 15:04") }

// source says whose figures a report holds, as in "AMD EPYC 7B13: measured latency, run 3".
func (r *Report) source() string {
	if len(r.runs) == 0 {
		return "no runs"
	}
	newest := lastSweep(r.runs)
	if newest == nil {
		newest = &r.runs[len(r.runs)-1]
	}
	which := fmt.Sprintf("%s (%s UTC)", runName(*newest), formatStart(*newest))
	if len(r.runs) > 1 {
		which += " and " + count(len(r.runs)-1, "other run")
	}
	return fmt.Sprintf("%s: %s, %s", output.Line(newest.Platform.Name), kindOf(*newest), which)
}

func kindOf(r results.Run) string {
	if r.Origin == results.Imported {
		return string(r.Origin)
	}
	if r.Origin == results.Learned {
		return "learned in an application"
	}
	return output.Line(string(r.Origin) + " " + string(r.Goal))
}
