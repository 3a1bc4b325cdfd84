package reports

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/tutti-hpc/tutti/internal/plan/stats"
	"github.com/tutti-hpc/tutti/internal/results"
	"github.com/tutti-hpc/tutti/internal/results/access"
)

// resolution, added to the tolerance, is the slowdown that a pass rules out: 50% by default.
const resolution = 0.4

// verdict is what became of a time. The values are those of the CSV and the JSON.
type verdict string

const (
	regression  verdict = "regression"
	improvement verdict = "improvement"
	level       verdict = "level"
	unknown     verdict = "unknown"
	missing     verdict = "missing"
)

// Comparison sets one report against an earlier one, contender by contender.
type Comparison struct {
	now, before *Report
	tolerance   float64
	changes     []change
	groups      []group
	unmatched   []string // says of each contender that only one side has it
}

// change is a contender's time at a point. Ours is the time now, and nil if that is missing.
type change struct {
	pair
	name    string // of the contender
	verdict verdict
}

// group is a contender's changes in one collective or in all. Their median shows a slowdown that is too
// small for the test of a single point.
type group struct {
	name    string
	whole   bool // it has all of the contender's
	changes []change
	ratio   stats.Ratio
	verdict verdict
}

// Compare takes every contender that both reports have, at every point that it had before. The tolerance
// is a fraction that allows for the machine's drift between runs, which no run's own samples show.
func Compare(now, before *Report, tolerance float64) (*Comparison, error) {
	if !(tolerance >= 0) {
		return nil, fmt.Errorf("the tolerance must be 0 or more, not %v", tolerance)
	}
	c := &Comparison{now: now, before: before, tolerance: tolerance}
	later, earlier := now.entries(), before.entries()
	c.match(later, earlier)
	for _, e := range earlier {
		if e.successor == nil {
			continue
		}
		for _, row := range before.rows() {
			d := pair{row, e.contender, e.successor.figures[row.point], e.figures[row.point]}
			switch {
			case d.theirs == nil:
			case d.ours == nil && e.role == results.TunedMPI: // it has a time only where a setting helped
			case d.ours != nil && d.ours.run.Goal != d.theirs.run.Goal:
				return nil, fmt.Errorf("run %d timed %s and run %d timed %s; compare runs with the same goal",
					d.ours.run.ID, d.ours.run.Goal, d.theirs.run.ID, d.theirs.run.Goal)
			case d.ours != nil && e.imported && d.ours.Setting != d.theirs.Setting:
				return nil, fmt.Errorf("run %d has times of the %s and run %d of the %s; run the benchmark with the same options",
					d.ours.run.ID, d.ours.Setting, d.theirs.run.ID, d.theirs.Setting)
			default:
				c.changes = append(c.changes, change{pair: d, name: e.name()})
			}
		}
	}
	if len(c.changes) == 0 {
		return nil, fmt.Errorf("the two have no contender, and so no point in common: one has %s and the other %s",
			quoted(contenders(now.rows()...)), quoted(contenders(before.rows()...)))
	}
	c.judge()
	return c, nil
}

// entry is a contender with its own figures.
type entry struct {
	contender
	figures   map[point]*figure
	newest    *figure
	successor *entry // the same contender now
	taken     bool   // it is a successor
}

// name gives both names of a contender that has changed its own.
func (e *entry) name() string {
	if now := e.successor.library; now != "" && now != e.library {
		return e.successor.String() + ", was " + e.library
	}
	return e.String()
}

func (r *Report) entries() (all []*entry) {
	for _, row := range r.rows() {
		for _, c := range contenders(row) {
			f := row.figures[c]
			if !row.owns(f) {
				continue
			}
			i := slices.IndexFunc(all, func(e *entry) bool { return e.contender == c.general() })
			if i < 0 {
				i, all = len(all), append(all, &entry{contender: c.general(), figures: map[point]*figure{}, newest: f})
			}
			if all[i].figures[row.point] = f; f.run.Started.After(all[i].newest.run.Started) {
				all[i].newest = f
			}
		}
	}
	slices.SortFunc(all, func(a, b *entry) int { return compareContenders(a.contender, b.contender) })
	return all
}

// match finds each earlier contender's successor, by ever looser likeness.
func (c *Comparison) match(later, earlier []*entry) {
	for _, alike := range []func(a, b *entry) bool{
		func(a, b *entry) bool { return a.contender == b.contender },
		func(a, b *entry) bool { // an upgrade
			return a.newest.Library == b.newest.Library && a.newest.Configuration == b.newest.Configuration
		},
		func(a, b *entry) bool { // imports are named after their labels, or their tools
			return a.imported && a.newest.Configuration == b.newest.Configuration
		},
		func(_, _ *entry) bool { return len(later) == 1 && len(earlier) == 1 }, // one MPI in place of another
	} {
		fits := func(a, b *entry) bool {
			return a.successor == nil && !b.taken && a.role == b.role && a.imported == b.imported && alike(a, b)
		}
		for _, e := range earlier {
			found := keep(later, func(l *entry) bool { return fits(e, l) })
			if len(found) == 1 && len(keep(earlier, func(other *entry) bool { return fits(other, found[0]) })) == 1 {
				e.successor, found[0].taken = found[0], true
			}
		}
	}
	sweep := lastSweep(c.now.runs)
	for _, e := range earlier {
		askedAgain := sweep != nil && sweep.Settings != "" && sweep.Settings == e.newest.run.Settings
		switch {
		case e.successor != nil:
		case askedAgain || len(later) == 0 || sweep != nil && !sweep.Finished: // the job died
			e.successor = &entry{}
		default:
			c.unmatched = append(c.unmatched, e.String()+" was timed only before")
		}
	}
	for _, l := range keep(later, func(l *entry) bool { return !l.taken }) {
		c.unmatched = append(c.unmatched, l.String()+" was timed only now")
	}
}

// judge gives each point and each group its verdict.
func (c *Comparison) judge() {
	timed := keep(c.changes, func(d change) bool { return d.ours != nil })
	alpha := min(alarmAlpha, stats.Alpha/float64(len(timed)))
	for i := range c.changes {
		d := &c.changes[i]
		if d.verdict = missing; d.ours != nil {
			d.verdict = c.verdict(d.ratio(), alpha)
		}
	}
	for _, all := range groupBy(c.changes, func(d change) contender { return d.rival }) {
		name, calls := "all", groupBy(all, func(d change) string { return callName(d.at.point) })
		if len(calls) == 1 {
			name, calls = callName(all[0].at.point), nil
		}
		for _, changes := range calls {
			c.addGroup(group{name: callName(changes[0].at.point), changes: changes}, alpha)
		}
		c.addGroup(group{name: name, whole: true, changes: all}, alarmAlpha)
	}
}

func (c *Comparison) addGroup(g group, alpha float64) {
	var ratios []stats.Ratio
	for _, d := range g.changes {
		if d.ours != nil {
			ratios = append(ratios, d.ratio())
		}
	}
	g.ratio = stats.Typical(ratios...)
	if g.verdict = c.verdict(g.ratio, alpha); len(ratios) < len(g.changes) && g.verdict != regression {
		g.verdict = missing
	}
	c.groups = append(c.groups, g)
}

// ratio compares times that were taken apart.
func (d change) ratio() stats.Ratio { return stats.Unpaired(d.ours.times(), d.theirs.times()) }

// limit is the slowdown that a pass rules out, as a factor.
func (c *Comparison) limit() float64 { return 1 + c.tolerance + resolution }

// verdict is level only where the samples show that the slowdown is below the limit.
func (c *Comparison) verdict(r stats.Ratio, alpha float64) verdict {
	switch r.Verdict(c.tolerance, alpha) {
	case stats.Slower:
		return regression
	case stats.Faster:
		return improvement
	}
	if r.Log += math.Log(c.limit()); r.Verdict(0, stats.Alpha) == stats.Faster {
		return level
	}
	return unknown
}

func (c *Comparison) with(v verdict) []change {
	return keep(c.changes, func(d change) bool { return d.verdict == v })
}

// Regressions counts the points that are significantly slower by more than the tolerance, and the
// collectives and contenders that are so only as a whole.
func (c *Comparison) Regressions() int {
	return len(c.with(regression)) + len(keep(c.groups, func(g group) bool {
		return g.verdict == regression && !slices.ContainsFunc(g.changes, func(d change) bool { return d.verdict == regression })
	}))
}

// doubtful are the unclear points that stand in the way of a pass: those with a single sample, and those
// that look slower than the limit and would be regressions if each were the only one tested.
func (c *Comparison) doubtful() []change {
	return keep(c.with(unknown), func(d change) bool {
		r := d.ratio()
		return r.DF < 1 || 1/r.Speedup() >= c.limit() && r.Verdict(c.tolerance, stats.Alpha) == stats.Slower
	})
}

// err is nil if the comparison passes. It fails on a regression or a missing point, and is otherwise
// [access.ErrInconclusive] if the samples cannot rule out a slowdown of 40% beyond the tolerance.
func (c *Comparison) err() error {
	slower, lacking := c.Regressions(), len(c.with(missing))
	if slower+lacking > 0 {
		return errors.New(join(when(slower > 0, count(slower, "regression")), when(lacking > 0, count(lacking, "missing time"))))
	}
	if len(c.doubtful()) > 0 || slices.ContainsFunc(c.groups, func(g group) bool { return g.whole && g.verdict == unknown }) {
		return access.ErrInconclusive
	}
	return nil
}
