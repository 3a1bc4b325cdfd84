package trace

import (
	"math/rand/v2"
	"time"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
)

// Reading the clock twice would add a fifth to a short call. So each call has two parts: up to its first
// long wait, and from there on. The second is always timed, and of short first parts a random sample.
const (
	timeEvery   = 16 * time.Microsecond // of first parts, about one is timed in so much of their time
	longestSkip = 128
)

// Team times the calls of a team, which come one at a time. A nil Team takes only Counter, Wait and Close.
type Team struct {
	began, waited time.Duration // of the current call, from the writer's start; 0 where the clock was not read

	writer   *Writer
	id       uint32
	open     bool
	counters map[key]*Counter
}

type key struct {
	at     choice.Point
	choice schedule.Choice
	fixed  bool
}

// Counter is a team's calls at one point with one choice.
type Counter struct {
	calls, nextTimed    int64
	sampled, nextSample int64
	estimated, added    int64         // the calls whose first parts, and whose number, have gone into lines
	typical             time.Duration // of a first part

	line    Line
	changed bool
}

// Counter gives the same one for the same arguments.
func (t *Team) Counter(at choice.Point, c schedule.Choice, fixed bool) *Counter {
	if t == nil {
		return nil
	}
	counter := t.counters[key{at, c, fixed}]
	if counter == nil {
		counter = &Counter{nextSample: 1, line: Line{Usage: choice.Usage{Point: at, Choice: c.String()}, Fixed: fixed, Team: t.id}}
		t.counters[key{at, c, fixed}] = counter
	}
	return counter
}

// Begin starts a call.
func (t *Team) Begin(c *Counter) {
	t.began, t.waited = 0, 0
	if c.calls++; c.calls >= c.nextTimed {
		t.began = t.now()
	}
}

// Wait says that the call may now take any time.
func (t *Team) Wait() {
	if t != nil && t.waited == 0 {
		t.waited = t.now()
	}
}

// End finishes the call that has begun.
func (t *Team) End(c *Counter) {
	if t.began|t.waited != 0 {
		t.end(c, t.now())
	}
}

// Add is for a call that has just ended, and that its caller has timed.
func (t *Team) Add(c *Counter, took time.Duration) {
	now := t.now()
	c.calls++
	t.began, t.waited = max(now-took, 1), 0
	t.end(c, now)
}

// Close leaves the counters to a later team.
func (t *Team) Close() {
	if t != nil {
		t.writer.mu.Lock()
		defer t.writer.mu.Unlock()
		t.open = false
	}
}

//go:noinline
func (t *Team) now() time.Duration { return max(time.Since(t.writer.start), 1) }

func (t *Team) end(c *Counter, now time.Duration) {
	w := t.writer
	w.mu.Lock()
	defer w.mu.Unlock()
	if t.began == 0 {
		w.add(c, now-t.waited)
		return
	}
	took, first := now-t.began, now-t.began
	if t.waited != 0 {
		first = t.waited - t.began
	}
	first = min(first, 2*timeEvery) // a longer one was preempted, or says that the next must be timed
	w.add(c, took+time.Duration(c.calls-c.estimated-1)*first)
	if c.estimated = c.calls; c.typical == 0 {
		c.typical = first
	}
	c.typical += (first - c.typical) / 8
	if c.calls == c.nextSample {
		c.line.Samples = append(c.line.Samples, Sample{c.calls, c.calls - c.sampled, int64(t.began), int64(took)})
		c.sampled, c.nextSample = c.calls, sampleAfter(c.calls, w.detail)
	}
	skip := min(int64(timeEvery/max(c.typical, 1)), longestSkip)
	c.nextTimed = min(c.calls+1+rand.Int64N(max(2*skip-1, 1)), c.nextSample)
}

// sampleAfter is alike on all ranks. The gaps grow with the calls, and are uneven lest they keep step with a loop.
func sampleAfter(call, detail int64) int64 {
	return call + 1 + int64(rand.NewPCG(uint64(call), 0).Uint64()%uint64(max(2*(call/detail), 1)))
}
