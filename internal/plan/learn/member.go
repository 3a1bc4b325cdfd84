package learn

import (
	"bytes"
	"slices"
	"strings"
	"time"
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
)

// blockSize is the most choices in a block.
const blockSize = 4

// What counts as work before the first meeting, beside a short call between two cores.
const (
	workBytes = 4 << 10 // take as long as such a call
	slowWork  = 8       // a call through a network, or among ranks that share cores
)

// Step is what a team does up to its next meeting: some calls as usual, and then perhaps a block. In
// that, each of some choices has a window of calls at one point. It holds no pointer, so it can be sent.
type Step struct {
	pause       int // calls of the team
	warm, timed int // calls at the point, in each window
	limit       int // calls of the team, after which the block is given up
	point       Key
	ruled       Key        // a point that has a new choice from now on
	names       [1000]byte // a line for that choice, and one for each of the block's
}

// Bytes is the step's memory.
func (s *Step) Bytes() []byte { return unsafe.Slice((*byte)(unsafe.Pointer(s)), unsafe.Sizeof(*s)) }

// Stamps are when a rank entered the first call and the first timed call of each window, and the call
// after the last. They count nanoseconds from the previous meeting, which all ranks leave together.
type Stamps [2*blockSize + 1]int64

// between is the seconds from one stamp to another.
func (s *Stamps) between(from, to int) float64 { return time.Duration(max(s[to]-s[from], 1)).Seconds() }

// Member is one rank's part in a team's learning. It goes by counts of calls alone.
type Member struct {
	quiet int    // calls before any needs attention
	ruled uint32 // a bit for each collective that has a rule

	clock   func() time.Duration
	leader  *Leader // on the first rank
	rules   []rule
	choices map[choiceName]*schedule.Choice // plans know a choice by its address

	met                 bool
	calls, work, weight int // before the first meeting

	step    Step
	began   time.Duration
	watched int // calls at the end of the pause, which the leader surveys
	block   []*schedule.Choice
	place   int // calls at the block's point so far
	stamps  Stamps
}

type rule struct {
	key    Key
	choice *schedule.Choice
}

type choiceName struct {
	collective pattern.Collective
	name       string
}

// NewMember takes a leader on the team's first rank, and nil on the others.
func NewMember(layout *pattern.Layout, leader *Leader, clock func() time.Duration) Member {
	m := Member{clock: clock, leader: leader, weight: 1}
	if layout.Oversubscribed || len(layout.Hosts) > 1 {
		m.weight = slowWork
	}
	return m
}

// Skips counts a call and reports true if it runs as it would without learning. Otherwise the caller
// holds a meeting if one is [Member.Due], and then calls [Member.Enter].
func (m *Member) Skips(c pattern.Collective) bool {
	if m.quiet == 0 || m.ruled>>(c%32)&1 != 0 {
		return false
	}
	m.quiet--
	return true
}

// Due reports whether the team meets before a call. If so, the ranks give the first one the greatest
// of the stamps with which they [Member.Arrive], and all [Member.Begin] the step that it [Member.Decide]s.
func (m *Member) Due(key Key) bool {
	switch {
	case !m.met:
		return m.calls >= pace.firstCalls && m.work >= pace.firstWork
	case m.quiet+m.watched > 0:
		return false
	case key == m.step.point && m.whole():
		m.stamps[2*len(m.block)] = int64(m.clock() - m.began)
		return true
	}
	return m.step.limit == 0
}

func (m *Member) whole() bool { return m.place == len(m.block)*(m.step.warm+m.step.timed) }

// Arrive starts a meeting, and gives this rank's stamps.
func (m *Member) Arrive() Stamps {
	if m.leader != nil {
		m.leader.arrived = m.clock()
		m.leader.survey.leave(m.leader.arrived)
	}
	return m.stamps
}

// Decide is for the first rank.
func (m *Member) Decide(latest *Stamps) Step { return m.leader.decide(latest, m.clock()) }

// Begin ends a meeting.
func (m *Member) Begin(step *Step) error {
	m.met, m.step, m.block, m.place, m.stamps = true, *step, m.block[:0], 0, Stamps{}
	text, _, _ := bytes.Cut(step.names[:], []byte{0})
	names := strings.Split(string(text), "\n")
	if names[0] != "" {
		c, err := m.parse(step.ruled.Collective, names[0])
		if err != nil {
			return err
		}
		m.rules = append(slices.DeleteFunc(m.rules, func(r rule) bool { return r.key == step.ruled }), rule{step.ruled, c})
		m.ruled |= 1 << step.ruled.Collective
	}
	for _, name := range names[1:] {
		c, err := m.parse(step.point.Collective, name)
		if err != nil {
			return err
		}
		m.block = append(m.block, c)
	}
	if m.began, m.watched = m.clock(), 0; m.leader != nil {
		m.watched = m.leader.begin(m.began)
	}
	m.quiet = step.pause - m.watched
	return nil
}

func (m *Member) parse(collective pattern.Collective, name string) (*schedule.Choice, error) {
	key := choiceName{collective, name}
	if m.choices[key] == nil {
		c, err := choice.ParseRule(collective, name)
		if err != nil {
			return nil, err
		}
		if m.choices == nil {
			m.choices = map[choiceName]*schedule.Choice{}
		}
		m.choices[key] = &c
	}
	return m.choices[key], nil
}

// Enter counts a call, and gives its choice, or nil for the team's usual one.
func (m *Member) Enter(key Key, bytes int) *schedule.Choice {
	switch {
	case m.quiet > 0:
		m.quiet--
	case !m.met:
		m.calls, m.work = m.calls+1, m.work+m.weight*(1+max(min(bytes, pace.firstWork*workBytes), 0)/workBytes)
		if m.leader != nil && m.work > pace.firstWork*7/8-pace.firstCalls*(m.weight-1) {
			m.leader.survey.enter(key, bytes, m.clock())
		}
	case m.watched > 0:
		m.watched--
		m.leader.survey.enter(key, bytes, m.clock())
	default:
		if m.leader != nil && m.leader.survey.last != nil {
			m.leader.survey.leave(m.clock())
		}
		if m.step.limit--; key == m.step.point {
			return m.try()
		}
	}
	for i := range m.rules {
		if m.rules[i].key == key {
			return m.rules[i].choice
		}
	}
	return nil
}

func (m *Member) try() *schedule.Choice {
	length := m.step.warm + m.step.timed
	window, place := m.place/length, m.place%length
	if m.place++; place == 0 || place == m.step.warm {
		m.stamps[2*window+min(place, 1)] = int64(m.clock() - m.began)
	}
	return m.block[window]
}

// Leave follows a call that was entered, if this rank sees its end. Else it lasts until the next.
func (m *Member) Leave() {
	if m.leader != nil && m.leader.survey.last != nil {
		m.leader.survey.leave(m.clock())
	}
}
