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

const (
	surveyEvery = 8     // steps, at most
	leastWindow = 50e-6 // seconds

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
	Only    bool // the team has no other way to run a call
}

// Leader decides a team's steps.
type Leader struct {
	learner *Learner
	team    Team
	survey  survey

	step     Step
	steps    int
	trial    *trial        // of that step
	first    time.Duration // when it first timed a call
	began    time.Duration
	arrived  time.Duration // at the latest meeting
	decided  time.Duration
	period   float64 // seconds from one call of the team to the next
	overhead float64 // seconds that a meeting costs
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
	l.learner.accrue(now)
	abandoned := l.trial != nil && latest[2*len(l.trial.block.names)] == 0
	switch {
	case l.steps == 0:
		l.first = l.survey.began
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
	l.step = Step{pause: max(pace.leastPause, l.calls(l.overhead/pace.meetingShare))}
	if u := l.next(); u != nil {
		l.plan(u)
	}
	if abandoned || l.steps%surveyEvery == 0 {
		l.step.pause = max(l.step.pause, pace.leastPause/2)
	}
	l.announce()
	return l.step
}

// begin pays for the meeting that has just ended, and says how many calls of the pause to survey. Of the time
// until the others arrived, as much counts as a call may take: the rest would have been spent in the next one.
func (l *Leader) begin(now time.Duration) int {
	l.learner.mu.Lock()
	defer l.learner.mu.Unlock()
	gathering, rest := min((l.decided-l.arrived).Seconds(), l.period, 2*l.overhead), (now - l.decided).Seconds()
	l.learner.credit -= 2*gathering + min(rest, 100*l.overhead) // any more was a stall
	l.began, l.overhead = now, max(leastMeeting, (l.overhead+min(2*gathering+rest, 3*l.overhead))/2)
	return min(l.step.pause, max(pace.leastPause, int(surveyShare*float64(l.step.pause)*l.period/surveyedCall)))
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

func (l *Leader) schedule(t *trial, pause int) {
	calls := len(t.block.names)*(t.warm+t.timed) + 1
	l.trial = t
	l.step = Step{pause: pause, point: t.use.key, warm: t.warm, timed: t.timed, limit: pace.leastPause + int(4*l.spacing(t.use))*calls}
}

// observe gives the search a block's times.
func (l *Leader) observe(t *trial, latest *Stamps) {
	u, p, times := t.use, t.use.point, choice.Block{}
	for i, name := range t.block.names {
		times[name] = rounded(latest.between(2*i+1, 2*i+2) / float64(t.timed))
	}
	l.pay(t, latest, times[p.incumbent])
	u.trying += latest.between(0, 2*len(t.block.names))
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
