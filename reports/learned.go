package reports

import (
	"fmt"

	"github.com/tutti-hpc/tutti/internal/results"
)

// learnedDocument shows what programs tried on their own calls. Their times include the work between
// two calls, so they stand apart from all others.
func (r *Report) learnedDocument(details bool) document {
	rows := keep(r.tunedRows(), func(r *row) bool { return r.tuned().run.Origin == results.Learned })
	start := func(r *row) *figure {
		if f := r.figures[contender{role: results.Default}]; f != nil {
			return f
		}
		return &figure{}
	}
	gain := func(r *row) cell {
		if start(r).run == nil {
			return cell{}
		}
		return pair{at: r, ours: r.tuned(), theirs: start(r)}.cell()
	}
	tried := func(r *row) []results.Series {
		return keep(r.tuned().run.Series, func(s results.Series) bool { return s.Role == results.Search && s.Point == r.Point })
	}
	changed := keep(rows, func(r *row) bool { return r.tuned().Setting != start(r).Setting })
	point := textColumn("point", rows, func(r *row) string { return pointName(r.point) })
	doc := document{title: "tutti report", subtitle: r.source(), parts: []part{
		{heading: "Conclusions", bullets: []string{
			fmt.Sprintf("Learning changed the choice at %d of %s (a collective at one size and rank count).", len(changed), count(len(rows), "point")),
			"A time is the program's, from one such call to the next. A gain is the learned choice's speed-up over the one that it began with, " +
				"and ~ marks one within noise. These samples picked the winner, which flatters it.",
		}},
		{heading: "Next", steps: r.Hints},
		{heading: "Learned in an application", tables: []table{{groups: [][]column{{point}, {
			numberColumn("time", rows, func(r *row) cell { return timeCell(r.tuned()) }),
			numberColumn("gain", rows, gain),
			numberColumn("tried", rows, func(r *row) cell { return cell{text: fmt.Sprint(len(tried(r)))} }),
		}, {
			textColumn("choice", rows, func(r *row) string { return r.tuned().Setting }),
		}, {
			textColumn("began with", rows, func(r *row) string { return start(r).Setting }),
		}}}}},
	}}
	for _, row := range rows {
		if series := tried(row); details && len(series) > 0 {
			doc.parts = append(doc.parts, part{heading: "Tried for " + pointName(row.point), minor: true, tables: []table{newTable(
				textColumn("choice", series, func(s results.Series) string { return s.Setting }),
				numberColumn("time", series, func(s results.Series) cell { return cell{text: formatTime(results.Summarize(s.Samples).Median)} }),
				numberColumn("samples", series, func(s results.Series) cell { return cell{text: fmt.Sprint(len(s.Samples))} }),
			)}})
		}
	}
	return doc
}
