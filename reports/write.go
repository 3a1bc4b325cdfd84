package reports

import (
	"cmp"
	"fmt"
	"io"

	"github.com/tutti-hpc/tutti/internal/results"
)

// Formats are the values of Options.Format. The first is the default.
var Formats = []string{"table", "markdown", "csv", "json", "html", "bench", "svg"}

// Options says how to print. Its zero value gives a table.
type Options struct {
	Format  string // one of Formats
	Plot    string // one of Plots, for svg
	Summary bool   // leave out the times of each size, in the formats for people
	Colour  bool   // for table

	width       int  // of a table's lines, in columns; at least 80
	conclusions bool // only those and the hints, in at most 25 lines, in the formats for people
}

// shortList is how many lines of a ranked list a terminal shows.
const shortList = 10

func (o Options) terminal() bool { return o.Format == "table" || o.Format == "" }

func (o Options) limit() int {
	if o.terminal() || o.Summary {
		return shortList
	}
	return 0
}

// Write prints the report.
func (r *Report) Write(w io.Writer, opts Options) error {
	switch opts.Format {
	case "csv":
		return writeCSV(w, r.records())
	case "json":
		return writeJSON(w, r.data())
	case "bench":
		return r.writeBench(w)
	case "svg":
		return r.writePlot(w, cmp.Or(opts.Plot, "summary"))
	}
	if newest := lastSweep(r.given); newest != nil && newest.Origin == results.Learned {
		return r.learnedDocument(!opts.Summary).write(w, opts)
	}
	if opts.conclusions {
		return r.opening().write(w, opts)
	}
	doc := r.document(opts.limit(), !opts.Summary)
	switch {
	case !opts.terminal():
		doc.parts = append(doc.parts, r.provenance()...)
	case !opts.Summary: // the opening has scrolled away by now
		doc.parts = append(doc.parts, part{text: doc.parts[0].bullets[0]})
	}
	return doc.write(w, opts)
}

func (d document) write(w io.Writer, opts Options) error {
	d.parts = keep(d.parts, func(p part) bool { return !p.empty() || opts.Format == "html" && len(p.charts) > 0 })
	switch opts.Format {
	case "table", "":
		return d.writeTerminal(w, opts)
	case "markdown":
		return d.writeMarkdown(w)
	case "html":
		return d.writeHTML(w)
	}
	return fmt.Errorf("there is no %q format of this; use table, markdown, html, csv or json", opts.Format)
}
