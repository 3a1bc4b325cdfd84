package engine

import "time"

// backgroundPause is how long the background stays away from a rank that advances its own calls.
const backgroundPause = 500 * time.Microsecond

// busyStarts is how many calls a rank starts during that pause if it computes next to nothing between them.
const busyStarts = 32

// ensureBackground sees to it that the queue's calls go on without their rank. The queue must be locked.
func (t *Team) ensureBackground() {
	if q := &t.queue; !q.empty() && !q.background {
		q.background = true
		go t.advanceInBackground(q.started.Load())
	}
}

// advanceInBackground runs the calls that their rank has left alone since it had started so many. Waking
// a goroutine costs many short calls, so if the rank turns out to need no help, this one lingers and
// Start wakes no other.
func (t *Team) advanceInBackground(started uint64) {
	q := &t.queue
	q.Lock()
	defer q.Unlock()
	for busy := q.started.Load() > started; ; busy = false {
		ran := false
		for first := q.first(); !q.empty() && !q.running && (first <= q.overdue || first > q.attended && !busy); first = q.first() {
			if ran = t.advance(first, blocking); first <= q.attended && first > q.overdue {
				break // the rank is back
			}
		}
		if !ran || !q.empty() {
			q.pause()
		}
		if q.empty() {
			q.background = false
			return
		}
	}
}

// pause unlocks the queue until the rank has not been busy for backgroundPause: a lock that two want
// would cost it system calls. If one call lasts all that time, pause then waits its turn for it.
func (q *queue) pause() {
	var started, first uint64
	q.Unlock()
	for busy := true; busy; busy = q.started.Load() >= started+busyStarts && q.done(first) {
		started, first = q.started.Load(), q.first()
		time.Sleep(backgroundPause)
	}
	q.Lock()
	if first <= started {
		for q.overdue = max(q.overdue, first); !q.done(first) && q.running; {
			q.stopped.Wait()
		}
	}
}

// closeChannels waits in place of a rank that watches channels, which the background might keep waiting.
func (t *Team) closeChannels() {
	q := &t.queue
	q.Lock()
	defer q.Unlock()
	for q.channels > 0 {
		t.complete(q.first())
	}
}
