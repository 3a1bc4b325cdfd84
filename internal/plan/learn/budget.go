package learn

import (
	"cmp"
	"sort"
	"strings"

	"github.com/tutti-hpc/tutti/internal/plan/schedule"
)

// Costs in seconds, as assumed before they are paid.
const (
	leastMeeting = 20e-6
	newChoice    = 40e-6  // to build its plan
	surveyedCall = 100e-9 // to read the clock twice
)

// A point that the file knew nothing of is lent budget, since a gain is worth more the sooner it is found. After
// leastLent calls, it may spend as if the program were to make lentFactor times as many, up to mostLent.
const leastLent, lentFactor, mostLent = 500, 4, 12_000

// funds is the seconds that may be spent on a point once the team has made some more calls.
func (l *Leader) funds(u *use, calls int) float64 {
	wait := float64(calls) * l.period
	funds := l.learner.credit + l.learner.rate()*wait
	period, _ := l.periodOf(u)
	if made := ((l.decided - l.first).Seconds() + wait) / period; u.point.unknown && made >= leastLent {
		funds += pace.budgetShare * period * max(min(lentFactor*made, mostLent)-made, 0)
	}
	return funds
}

// wait is the team's calls until a cost can be paid, and whether that is within the step's pause.
func (l *Leader) wait(u *use, cost float64) (calls int, soon bool) {
	calls = sort.Search(l.step.pause+1, func(calls int) bool { return cost <= max(l.funds(u, calls), 0) })
	return calls, calls <= l.step.pause
}

// plan puts a block into the step, after the pause that earns its cost, unless that is too long.
func (l *Leader) plan(u *use) {
	p := u.point
	if name := p.urgent(); name != "" {
		l.schedule(l.price(u, proposal{names: p.shuffled(name)}), 0)
		return
	}
	if name := p.promising(); name != "" {
		if t := l.price(u, proposal{names: p.shuffled(name)}); l.lengthen(t) {
			l.schedule(t, 0)
			return
		}
	}
	if len(p.pending.names) == 0 { // to make up a block takes time too
		if wait, _ := l.wait(u, 2*newChoice+l.overhead); wait > 0 {
			wait, _ = l.wait(u, 3*newChoice+3*l.overhead)
			l.step.pause = min(l.step.pause, max(pace.leastPause, wait))
			return
		}
	}
	p.propose(func(name string) bool {
		return l.price(u, proposal{names: []string{name}}).cost < max(l.learner.earned/2, l.funds(u, 0))+l.overhead
	})
	if !p.evidence.Settled {
		t := l.price(u, p.pending)
		if wait, soon := l.wait(u, t.cost); soon {
			l.schedule(t, wait)
		}
	}
}

// lengthen widens the windows of a block with a faster choice until that pays for its meeting, and
// reports whether the block can then run at once.
func (l *Leader) lengthen(t *trial) bool {
	const mostDoublings = 4
	for range mostDoublings {
		if t.cost > 0 {
			t.timed *= 2
			t.cost = l.cost(t)
		}
	}
	return t.cost <= max(l.funds(t.use, 0), 0)
}

// periodOf is the seconds from one call at a point to the next, and as much of that as the call may take.
func (l *Leader) periodOf(u *use) (period, own float64) {
	period = cmp.Or(u.period, l.period*l.spacing(u))
	return period, min(max(u.seconds/u.calls, period/8), period)
}

// price sizes a block's windows, and estimates its cost.
func (l *Leader) price(u *use, block proposal) *trial {
	period, _ := l.periodOf(u)
	t := &trial{use: u, block: block}
	t.warm, t.timed = u.point.window(period)
	t.cost = l.cost(t)
	return t
}

func (l *Leader) cost(t *trial) float64 {
	const assumedLoss = 0.3 // of a choice that has not run
	period, own := l.periodOf(t.use)
	cost, calls := l.overhead, float64(t.warm+t.timed)
	for _, name := range t.block.names {
		switch ratio, known := t.use.point.ratio(name); {
		case known:
			cost += calls * max((ratio-1)*period, -own)
		case l.team.Outside != nil && strings.HasPrefix(name, schedule.DelegationNames[schedule.MPIAlone]):
			cost += calls * assumedLoss * own
		default:
			cost += calls*assumedLoss*own + newChoice
		}
	}
	return cost
}

// pay charges what a block's other windows exceed the incumbent's, which took so many seconds a call.
// What is far beyond the time in the calls was the program's own doing.
func (l *Leader) pay(t *trial, latest *Stamps, usual float64) {
	if usual == 0 {
		return
	}
	u, calls := t.use, float64(t.warm+t.timed)
	usual = min(usual, 2*cmp.Or(u.period, usual)) // any more was a stall
	u.period = (cmp.Or(u.period, usual) + usual) / 2
	_, own := l.periodOf(u)
	for i, name := range t.block.names {
		if name != u.point.incumbent {
			l.learner.credit -= max(min(latest.between(2*i, 2*i+2)-calls*min(usual, u.period), 2*calls*own+2*newChoice), -calls*own)
		}
	}
}
