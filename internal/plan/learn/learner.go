package learn

import (
	"slices"
	"sync"
	"time"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
)

// Learner holds the searches of the teams that one rank leads, and their budget. Teams of one layout
// share a search, so a new team goes on from where the last one stopped.
type Learner struct {
	mu     sync.Mutex
	table  *choice.Table // as it was read
	points map[place]*point
	order  []place

	// The budget, in seconds.
	credit, earned float64
	gained         float64 // the share of the program's time that new choices save
	accrued        time.Duration
}

// place is where a point's rule stands in a table.
type place struct {
	at           choice.Case
	groups, from int
}

// New starts from a table, which may be nil. Its clock starts at 0.
func New(table *choice.Table) *Learner { return &Learner{table: table, points: map[place]*point{}} }

// rate is the share of the program's time that learning may take.
func (l *Learner) rate() float64 { return pace.budgetShare + l.gained/8 }

func (l *Learner) accrue(now time.Duration) {
	if now > l.accrued {
		income := l.rate() * (now - l.accrued).Seconds()
		l.credit, l.earned, l.accrued = l.credit+income, l.earned+income, now
	}
}

func (l *Learner) pointAt(key Key, at choice.Point, team *Team, usual string) *point {
	from, _ := key.sizes()
	where := place{at.Canonical(), pattern.InnermostGroups(team.Layout), from}
	if p := l.points[where]; p != nil && p.team.sameLayout(team) {
		return p
	}
	p := &point{key: key, at: at, team: team, incumbent: usual, saved: usual, unknown: true, evidence: choice.Evidence{Bytes: at.Bytes, Start: usual}}
	switch rule, found := l.table.Learned(where.at, where.groups, from); {
	case len(usual) > longestName || l.points[where] != nil:
		p.evidence.Settled = true // it stays as it is
		return p
	case found && team.runs(at, rule.Choice.String()) && team.runs(at, rule.Evidence.Start):
		p.incumbent, p.saved, p.evidence = rule.Choice.String(), rule.Choice.String(), *rule.Evidence
		p.unknown = false
		p.evidence.Blocks, p.evidence.Confirmation = slices.Clip(p.evidence.Blocks), slices.Clip(p.evidence.Confirmation)
	}
	l.points[where], l.order = p, append(l.order, where)
	return p
}

// sameLayout reports whether two teams can run the same choices.
func (t *Team) sameLayout(other *Team) bool {
	return slices.Equal(t.Layout.HostOf, other.Layout.HostOf) && (t.Outside == nil) == (other.Outside == nil) &&
		slices.EqualFunc(t.Layout.Levels, other.Layout.Levels, func(a, b pattern.Level) bool { return slices.Equal(a.GroupOf, b.GroupOf) })
}

// Changed reports whether anything is yet to be saved.
func (l *Learner) Changed() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.ContainsFunc(l.order, func(where place) bool { return l.points[where].changed })
}

// Save adds what is new to the file's table, which may be nil and may hold other jobs' work, and has that
// written. If that fails, it all stays new. One Save runs at a time, and leaders do not wait for it.
func (l *Learner) Save(table *choice.Table, write func(*choice.Table) error) error {
	l.mu.Lock()
	taken := map[*point]point{}
	for _, where := range l.order {
		if p := l.points[where]; p.changed {
			_, to := p.key.sizes()
			table = table.With(where.at, where.groups, p.merge(table, where), to)
			taken[p] = *p
			p.unsaved, p.saved, p.changed, p.reopened = choice.Evidence{}, p.incumbent, false, false
		}
	}
	l.mu.Unlock()
	err := write(table)
	if err != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		for p, was := range taken {
			if p.saved, p.changed = was.saved, true; !p.reopened {
				p.unsaved.Blocks = slices.Concat(was.unsaved.Blocks, p.unsaved.Blocks)
				p.unsaved.Confirmation = slices.Concat(was.unsaved.Confirmation, p.unsaved.Confirmation)
				p.reopened = was.reopened
			}
		}
	}
	return err
}

// merge is the point's rule, joined with the table's. All blocks are kept. If another job has changed the
// choice since this one saw it, that stands, unless this one has changed it too and has gained more.
func (p *point) merge(table *choice.Table, where place) choice.Rule {
	own, _ := choice.ParseRule(p.key.Collective, p.incumbent) // it has run
	evidence := p.evidence
	rule := choice.Rule{From: where.from, Choice: own, Evidence: &evidence}
	if theirs, found := table.Learned(where.at, where.groups, where.from); found && !p.reopened {
		moved := theirs.Choice.String() != p.saved
		if moved && (p.incumbent == p.saved || theirs.Gain().Log > rule.Gain().Log) {
			rule.Choice, evidence.Settled = theirs.Choice, false
		}
		evidence.Settled = evidence.Settled || theirs.Evidence.Settled && theirs.Choice == rule.Choice
		evidence.Start = theirs.Evidence.Start
		evidence.Blocks = slices.Concat(theirs.Evidence.Blocks, p.unsaved.Blocks)
		evidence.Confirmation = slices.Concat(theirs.Evidence.Confirmation, p.unsaved.Confirmation)
	}
	for _, blocks := range []*[]choice.Block{&evidence.Blocks, &evidence.Confirmation} {
		*blocks = (*blocks)[max(len(*blocks)-choice.MaxBlocks, 0):]
	}
	return rule
}
