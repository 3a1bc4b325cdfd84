package learn

import (
	"slices"
	"time"
)

// survey finds out where the leader's time goes, by timing the last calls of each pause.
type survey struct {
	uses  []*use  // in the order of their first calls
	calls float64 // of all surveys, the older ones for less

	fresh   int // calls of this survey
	began   time.Duration
	last    *use // whose call has not ended
	entered time.Duration
}

// use is a team's use of a point.
type use struct {
	key            Key
	bytes          int     // of the latest call
	recent         [8]int  // the latest sizes that were new
	repeats        float64 // the share of the latest calls whose size was not new
	calls, seconds float64 // of all surveys, the older ones for less
	freshCalls     int
	freshTime      time.Duration

	point   *point  // nil until it is needed
	running string  // the choice that the team has
	period  float64 // seconds from one call to the next, in the latest block
	trying  float64 // seconds that its blocks have lasted

	periods, latencies trend
}

func (s *survey) enter(key Key, bytes int, now time.Duration) {
	if s.leave(now); s.fresh == 0 {
		s.began = now
	}
	if s.fresh++; key == (Key{}) {
		return
	}
	i := slices.IndexFunc(s.uses, func(u *use) bool { return u.key == key })
	if i < 0 {
		i, s.uses = len(s.uses), append(s.uses, &use{key: key})
	}
	s.last, s.entered = s.uses[i], now
	s.last.note(bytes)
}

func (u *use) note(bytes int) {
	const weight = 1.0 / 16
	u.bytes, u.repeats = bytes, (1-weight)*u.repeats
	u.freshCalls++
	for _, old := range u.recent {
		if max(bytes-old, old-bytes) <= max(bytes/256, 64) { // which takes the same time
			u.repeats += weight
			return
		}
	}
	copy(u.recent[1:], u.recent[:])
	u.recent[0] = bytes
}

func (s *survey) leave(now time.Duration) {
	if s.last != nil {
		s.last.freshTime += now - s.entered
		s.last = nil
	}
}

// end adds this survey to the older ones.
func (s *survey) end() {
	const kept = 0.75
	if s.fresh == 0 {
		return
	}
	s.calls, s.fresh = kept*s.calls+float64(s.fresh), 0
	for _, u := range s.uses {
		u.calls, u.seconds = kept*u.calls+float64(u.freshCalls), kept*u.seconds+u.freshTime.Seconds()
		u.freshCalls, u.freshTime = 0, 0
	}
}

// active reports whether the program still makes such calls, with sizes that repeat. Otherwise two
// windows would differ by their sizes more than by their choices.
func (u *use) active() bool { return u.calls > 1.5 && u.repeats > min(u.calls/64, 0.5) }

// trend tells when a time has become clearly longer than it was at first.
type trend struct {
	reference    float64
	values, slow int
}

// inARow is how many surveys set a trend's reference, and how many must exceed it.
const inARow = 3

func (t *trend) exceeds(value, factor float64) bool {
	switch t.values++; {
	case t.values <= inARow:
		t.reference += value / inARow
	case value > factor*t.reference:
		t.slow++
	default:
		t.slow = 0
	}
	return t.slow >= inARow
}
