package learn

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
	"github.com/tutti-hpc/tutti/internal/plan/stats"
)

// surveyShare is the share of the program's time for timing calls.
const surveyShare = 0.001

// Costs in seconds, as assumed before they are paid.
const (
	leastMeeting = 20e-6
	newChoice    = 40e-6  // to build its plan
	surveyedCall = 100e-9 // to read the clock twice
)

const (
	surveyEvery = 8      // steps, at most
	leastWindow = 100e-6 // seconds

	// A settled point is searched anew if the time between its calls, or within them, grows by these factors.
	longerPeriod, longerLatency = 1.5, 2
)

// Team is what a leader needs to know of its team.
type Team struct {
	Case   choice.Case // its transport, ranks and hosts
	Layout *pattern.Layout

	// Usual gives the choice that a call has without learning.
	Usual func(choice.Point) schedule.Choice
	// Outside is nil unless calls may be left to an MPI.
	Outside *Outside
}

// Outside is the MPI as a candidate.
type Outside struct {
	Choices func(choice.Point) []schedule.Choice
	Only    bool    // the team has no other way to run a call
	Latency float64 // seconds that it took for a short collective
}

// Leader decides a team's steps.
type Leader struct {
	learner *Learner
	team    Team
	survey  survey

	step     Step
	steps    int
	trial    *trial // of that step
	began    time.Duration
	decided  time.Duration
	period   float64 // seconds from one call of the team to the next
	overhead float64 // seconds that the latest meetings took
}

// trial is a block that is to run.
type trial struct {
	use         *use
	block       proposal
	warm, timed int
	cost        float64 // the seconds that it is expected to add to the program
}

// NewLeader makes the leader of a team. The leaders of a rank share their learner.
func NewLeader(learner *Learner, team Team) *Leader {
	return &Leader{learner: learner, team: team, overhead: leastMeeting}
}

func (l *Leader) decide(latest *Stamps, now time.Duration) Step {
	l.learner.mu.Lock()
	defer l.learner.mu.Unlock()
	l.survey.leave(now)
	l.learner.accrue(now)
	abandoned := l.trial != nil && latest[2*len(l.trial.block.names)] == 0
	switch {
	case l.steps == 0:
		l.period = (now - l.survey.began).Seconds() / float64(max(l.survey.fresh, 1))
	case l.trial == nil:
		l.period = (now - l.began).Seconds() / float64(l.step.pause)
	case abandoned:
		l.trial.use.calls /= 2
		l.trial.use.seconds /= 2
		l.trial.use.trying += (now - l.began).Seconds()
	default:
		l.observe(l.trial, latest)
	}
	l.period = max(l.period, 1e-9)
	l.watchSettled()
	l.survey.end()

	l.steps, l.decided, l.trial = l.steps+1, now, nil
	l.step = Step{pause: max(pace.leastPause, l.calls(l.meetingCost()/pace.meetingShare))}
	if u := l.next(); u != nil {
		l.plan(u)
	}
	if abandoned || l.steps%surveyEvery == 0 {
		l.step.pause = max(l.step.pause, pace.leastPause/2)
	}
	l.announce()
	return l.step
}

// begin pays for the meeting that has just ended, and says how many calls of the pause to survey.
func (l *Leader) begin(now time.Duration) int {
	l.learner.mu.Lock()
	defer l.learner.mu.Unlock()
	took := (now - l.decided).Seconds()
	l.began, l.overhead = now, max(leastMeeting, min(took, 2*l.overhead))
	l.learner.credit -= min(took, 20*l.overhead) + l.meetingCost() - l.overhead // any more was a stall
	return min(l.step.pause, max(pace.leastPause, int(surveyShare*float64(l.step.pause)*l.period/surveyedCall)))
}

// meetingCost adds the meeting's own two calls. They are short, and take no longer than the program's.
func (l *Leader) meetingCost() float64 {
	return l.overhead + min(2*l.period, 2*l.overhead)
}

// calls is how many the team makes in some seconds.
func (l *Leader) calls(seconds float64) int { return int(min(math.Ceil(seconds/l.period), 1<<30)) }

// spacing is the team's calls for each at a point.
func (l *Leader) spacing(u *use) float64 { return l.survey.calls / u.calls }

func (l *Leader) pointOf(u *use) *point {
	if u.point == nil {
		at := choice.Point{Case: u.key.in(l.team.Case), Bytes: u.bytes}
		u.running = l.team.Usual(at).String()
		u.point = l.learner.pointAt(u.key, at, &l.team, u.running)
		if usual := u.point.usualPeriod(); usual > 0 {
			u.periods = trend{reference: usual, values: inARow}
		}
	}
	return u.point
}

// watchSettled reopens the searches whose choices have become clearly slower.
func (l *Leader) watchSettled() {
	for _, u := range l.survey.uses {
		if u.point == nil || !u.point.evidence.Settled || u.freshCalls == 0 {
			continue
		}
		calls := float64(u.freshCalls)
		longer := u.periods.exceeds(l.period*float64(l.survey.fresh)/calls, longerPeriod)
		if u.latencies.exceeds(u.freshTime.Seconds()/calls, longerLatency) || longer {
			u.point.reopen()
			u.periods, u.latencies, u.period = trend{}, trend{}, 0
		}
	}
}

// next is the point to try choices at. The points get turns by the square of the time in their calls.
func (l *Leader) next() (best *use) {
	var most float64
	for _, u := range l.survey.uses {
		if !u.active() || u.point != nil && u.point.evidence.Settled {
			continue
		}
		time := max(u.seconds, u.calls*l.period/100) // as a root, this rank may see little of it
		if claim := time * time / (u.trying + 32*l.spacing(u)*l.period); claim > most {
			best, most = u, claim
		}
	}
	if best != nil && l.pointOf(best).evidence.Settled {
		return l.next()
	}
	return best
}

// plan puts a block into the step, after the pause that earns its cost, unless that is too long.
func (l *Leader) plan(u *use) {
	p, credit := u.point, max(l.learner.credit, 0)
	if name, first := p.promising(); name != "" {
		// It spends nothing if it runs a faster choice, so it need not wait. Nor must a poor table.
		if t := l.price(u, proposal{names: p.shuffled(name)}); first || t.cost <= 0 && l.price(u, p.pending).cost > credit {
			l.schedule(t, 0)
			return
		}
	}
	if len(p.pending.names) == 0 && l.learner.credit < 4*newChoice+l.meetingCost() {
		l.step.pause = min(l.step.pause, max(pace.leastPause, l.calls((4*newChoice+2*l.meetingCost()-l.learner.credit)/l.learner.rate())))
		return
	}
	p.propose(func(name string) bool {
		return l.price(u, proposal{names: []string{name}}).cost < l.learner.earned/2+l.meetingCost()
	})
	if p.evidence.Settled {
		return
	}
	t := l.price(u, p.pending)
	if wait := l.calls((t.cost - l.learner.credit) / l.learner.rate()); t.cost <= credit {
		l.schedule(t, 0)
	} else if wait <= l.step.pause {
		l.schedule(t, wait)
	}
}

func (l *Leader) schedule(t *trial, pause int) {
	calls := len(t.block.names)*(t.warm+t.timed) + 1
	l.trial = t
	l.step = Step{pause: pause, point: t.use.key, warm: t.warm, timed: t.timed, limit: pace.leastPause + int(4*l.spacing(t.use))*calls}
}

// periodOf is the seconds from one call at a point to the next, and as much of that as the call may take.
func (l *Leader) periodOf(u *use) (period, own float64) {
	if period = u.period; period == 0 {
		period = l.period * l.spacing(u)
	}
	return period, min(max(u.seconds/u.calls, period/8), period)
}

// price sizes a block's windows, and estimates its cost.
func (l *Leader) price(u *use, block proposal) *trial {
	const assumedLoss = 0.3 // of a choice that has not run
	period, own := l.periodOf(u)
	t := &trial{use: u, block: block, cost: l.meetingCost()}
	if len(block.names) == 0 {
		t.cost += 4 * newChoice
	}
	t.warm, t.timed = u.point.window(period)
	for _, name := range block.names {
		if ratio, known := u.point.ratio(name); known {
			t.cost += float64(t.warm+t.timed) * max((ratio-1)*period, -own)
		} else {
			t.cost += float64(t.warm+t.timed)*assumedLoss*own + newChoice
		}
	}
	return t
}

// observe gives the search a block's times, and pays for what they exceed the incumbent's. What is far
// beyond the time in the calls was the program's own doing.
func (l *Leader) observe(t *trial, latest *Stamps) {
	u, p, times := t.use, t.use.point, choice.Block{}
	between := func(from, to int) float64 { return time.Duration(max(latest[to]-latest[from], 1)).Seconds() }
	for i, name := range t.block.names {
		times[name] = rounded(between(2*i+1, 2*i+2) / float64(t.timed))
	}
	if usual := times[p.incumbent]; usual > 0 {
		if u.period == 0 || usual < u.period {
			u.period = usual
		}
		u.period = min(usual, 1.25*u.period)
		_, own := l.periodOf(u)
		calls := float64(t.warm + t.timed)
		for i := range t.block.names {
			l.learner.credit -= max(min(between(2*i, 2*i+2)-calls*u.period, 2*calls*own+2*newChoice), -calls*own)
		}
	}
	u.trying += between(0, 2*len(t.block.names))
	before := p.incumbent
	if p.observe(times, t.block); p.incumbent != before {
		ratio, _ := p.ratio(before)
		l.learner.gained = min(l.learner.gained+max(1-1/ratio, 0), 1)
	}
}

// rounded keeps four digits, so that the file is short.
func rounded(seconds float64) float64 {
	seconds, _ = strconv.ParseFloat(strconv.FormatFloat(seconds, 'e', 3, 64), 64)
	return seconds
}

// announce names the step's choices: the block's, and one incumbent that the team does not yet run.
func (l *Leader) announce() {
	names := []string{""}
	for _, u := range l.survey.uses {
		if u.point != nil && u.point.incumbent != u.running {
			l.step.ruled, u.running, names[0] = u.key, u.point.incumbent, u.point.incumbent
			break
		}
	}
	if l.trial != nil {
		names = append(names, l.trial.block.names...)
	}
	copy(l.step.names[:], strings.Join(names, "\n"))
}

// margin is half a sweep's, since a call is only part of the time that is compared.
const margin = stats.Margin / 2
