package reports

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tutti-hpc/tutti/internal/output"
	"github.com/tutti-hpc/tutti/internal/results"
)

// contender is a column of the report.
type contender struct {
	role     results.Role
	library  string
	imported bool
	platform string // of an import, where the report has those of several
	datatype string // of an import that stands beside measured figures
	otherRun bool   // it was not timed in turns with what it is compared with
}

var tunedTutti = contender{role: results.Winner}

func contenderOf(f *figure) contender {
	c := contender{role: f.Role, imported: f.run.Origin == results.Imported}
	if f.Library != "" {
		c.library = output.Line(f.Name())
	}
	return c
}

// general leaves out what differs from point to point.
func (c contender) general() contender {
	c.datatype, c.otherRun = "", false
	return c
}

func (c contender) String() string {
	name := c.library
	switch c.role {
	case results.Winner:
		name = "tutti"
	case results.Default:
		name = "untuned"
	case results.Baseline:
		name = "MPI-style"
	case results.TunedMPI:
		name += " tuned"
	}
	if labels := join(when(c.imported, "imported"), c.platform, c.datatype, when(c.otherRun, "other run")); labels != "" {
		name += " (" + labels + ")"
	}
	return name
}

func compareContenders(a, b contender) int {
	order := []results.Role{results.Winner, results.Default, results.Baseline, results.MPI, results.TunedMPI}
	apart := func(c contender) string { return when(c.imported, "imported") + when(c.otherRun, "other run") }
	return cmp.Or(cmp.Compare(apart(a), apart(b)), cmp.Compare(a.library, b.library),
		cmp.Compare(slices.Index(order, a.role), slices.Index(order, b.role)), cmp.Compare(a.String(), b.String()))
}

// contenders lists those with a figure in any of the rows, tutti first.
func contenders(rows ...*row) []contender {
	seen := map[contender]bool{}
	for _, row := range rows {
		for c := range row.figures {
			seen[c] = true
		}
	}
	return slices.SortedFunc(maps.Keys(seen), compareContenders)
}

func (r *Report) generalContenders() (all []contender) {
	for _, c := range contenders(r.rows()...) {
		if !slices.Contains(all, c.general()) {
			all = append(all, c.general())
		}
	}
	return all
}

// setBaseline makes the report give every other contender's speed-up over the one named, in place of
// tutti's over each. The start of a name will do, in any letter case and with or without spaces.
func (r *Report) setBaseline(name string) error {
	fold := func(text string) string { return strings.ToLower(strings.Join(strings.Fields(text), "")) }
	all := r.generalContenders()
	begun := keep(all, func(c contender) bool { return fold(name) != "" && strings.HasPrefix(fold(c.String()), fold(name)) })
	stock := keep(begun, func(c contender) bool { return c.role != results.TunedMPI })
	for _, found := range [][]contender{
		keep(begun, func(c contender) bool { return fold(c.String()) == fold(name) }),
		keep(stock, func(c contender) bool { return fold(c.library) == fold(name) }), stock, begun,
	} {
		if len(found) == 1 {
			r.arrange(found[0])
			return nil
		}
	}
	if len(begun) > 0 {
		return fmt.Errorf("%q could be any of %s", name, quoted(begun))
	}
	return fmt.Errorf("no contender is called %q; the report has %s", name, quoted(all))
}

func quoted(all []contender) string {
	var names []string
	for _, c := range all {
		names = append(names, `"`+c.String()+`"`)
	}
	return join(names...)
}

// defaultBaseline is the first contender that meets another, where tutti does not. It is zero otherwise.
func (r *Report) defaultBaseline() contender {
	if len(r.view().rivals(r.rows())) > 0 {
		return contender{}
	}
	met := contenders(keep(r.rows(), func(r *row) bool { return len(r.figures) > 1 })...)
	if len(met) == 0 {
		return contender{}
	}
	return met[0].general()
}

// view says what speed-ups are: tutti's over each other contender or, with a baseline, each other's over it.
type view struct{ baseline contender }

func (r *Report) view() view { return view{r.baseline} }

func (v view) hasBaseline() bool { return v.baseline != contender{} }

// reference is the contender that all others are compared with.
func (v view) reference() contender { return cmp.Or(v.baseline, tunedTutti) }

// referenceAt is nil where the reference has no figure.
func (v view) referenceAt(r *row) *figure {
	for _, c := range contenders(r) {
		if c.general() == v.reference() {
			return r.figures[c]
		}
	}
	return nil
}

// pairs compares each rival with the reference, wherever both have a figure. Two imports count in
// their own row, and not again in each row that shows them.
func (v view) pairs(rows []*row, rivals ...contender) (all []pair) {
	for _, row := range rows {
		reference := v.referenceAt(row)
		for _, rival := range rivals {
			switch f := row.figures[rival]; {
			case f == nil || reference == nil || f == reference || !row.owns(f) && !row.owns(reference):
			case v.hasBaseline():
				all = append(all, pair{row, rival, f, reference})
			default:
				all = append(all, pair{row, rival, reference, f})
			}
		}
	}
	return all
}

// rivals lists those that the reference met in any of the rows.
func (v view) rivals(rows []*row) []contender {
	return keep(contenders(rows...), func(c contender) bool { return len(v.pairs(rows, c)) > 0 })
}

// compared lists the rows in which the reference has a figure.
func (v view) compared(rows []*row) []*row {
	return keep(rows, func(r *row) bool {
		f := v.referenceAt(r)
		return f != nil && (!v.hasBaseline() || len(v.rivals([]*row{r})) > 0)
	})
}

// title names the speed-ups.
func (v view) title() string {
	if v.hasBaseline() {
		return "Speed-up over " + v.baseline.String()
	}
	return "Speed-up of tuned tutti"
}

// legend names one rival's speed-ups.
func (v view) legend(rival contender) string { return when(!v.hasBaseline(), "over ") + rival.String() }
