package engine

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"
)

// Request is a started call. It runs after the team's earlier calls, on whichever goroutine starts,
// tests or waits for one of them, or else in the background.
type Request struct {
	team     *Team
	err      error
	channel  chan struct{} // nil unless its rank has asked for it
	done     bool
	attended bool // its rank has tested or waited for it
	blocks   bool // it is left to Wait and the background, whose waits see failures and deadlocks
}

// queue holds a team's started calls. Its mutex guards their requests too.
type queue struct {
	sync.Mutex
	calls      []queued
	next       int       // the first that is not done
	current    queued    // a copy of that one, while the queue is unlocked
	running    bool      // some goroutine is in the executor
	stopped    sync.Cond // running has become false
	background bool      // that goroutine exists
	channels   int       // that are yet to be closed
	entries    int       // how often the rank has started a call
	unused     []Request // they are allocated in batches, since one by one they cost a fifth of a short call
}

type queued struct {
	call    Call
	request *Request
}

// backgroundPause is how long the background stays away from a rank that advances its own calls.
const backgroundPause = 500 * time.Microsecond

// busyEntries is how many calls a rank starts during that pause if it computes next to nothing between them.
const busyEntries = 32

var errOperatorExited = errors.New("an operator ended its goroutine")

// Start begins a call, and runs it as far as it can go at once. It reports the mistakes that this rank
// can see by itself, which finish the team.
func (t *Team) Start(c *Call) (*Request, error) {
	if !t.healthy() {
		return nil, t.failure()
	}
	if t.started == nil {
		t.issued = t.calls
	}
	t.issued++
	q := &t.queue
	q.Lock()
	defer q.Unlock()
	if err := t.checkEarly(c); err != nil {
		return nil, t.failCall(c, t.issued, fmt.Errorf("rank %d: %w", t.rank, err))
	}
	if q.stopped.L == nil {
		q.stopped.L = q
	}
	if len(q.unused) == 0 {
		q.unused = make([]Request, 16)
	}
	r := &q.unused[0]
	r.team, r.blocks, q.unused = t, !t.maySuspend(), q.unused[1:]
	t.started, q.calls = r, append(q.calls, queued{*c, r})
	q.entries++
	t.advance(r, starting)
	if !r.done && !q.background {
		q.background = true
		go t.advanceInBackground(q.entries)
	}
	return r, nil
}

// checkEarly needs the queue locked, since the plans belong to whoever is running.
func (t *Team) checkEarly(c *Call) error {
	if !t.queue.running && c.Lists == nil {
		if p := t.cache.recent[c.hash()]; p != nil && p.key.equal(&c.key) {
			return nil
		}
	}
	if c.is(Variable) && c.Collective.Rooted() && c.Root != t.rank {
		return t.checkSettings(c) // the counts are yet to come
	}
	return t.check(c)
}

// maySuspend reports whether a call is sure to make no other within it, which could not be resumed.
func (t *Team) maySuspend() bool {
	return !t.owner.checking
}

// Wait returns when the call is done.
func (r *Request) Wait() error {
	q := &r.team.queue
	q.Lock()
	defer q.Unlock()
	r.attend()
	r.finish()
	return r.err
}

// attend advances the call for as long as no wait lasts more than a moment.
func (r *Request) attend() {
	if r.attended = true; r.team.spinning {
		r.team.advance(r, spinning)
	}
}

func (r *Request) finish() {
	for r.team.advance(r, blocking); !r.done; r.team.advance(r, blocking) {
		r.team.queue.stopped.Wait()
	}
}

// Closed is the channel of a request that is done.
var Closed = func() <-chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()

// Done gives a channel that is closed when the call is done.
func (r *Request) Done() <-chan struct{} {
	q := &r.team.queue
	q.Lock()
	defer q.Unlock()
	if r.channel != nil {
		return r.channel
	}
	if r.attend(); r.done {
		return Closed
	}
	r.channel = make(chan struct{})
	if q.channels++; q.channels == 1 {
		go q.finishWatched()
	}
	return r.channel
}

// finishWatched waits in place of a rank that watches channels, which the background would keep waiting.
func (q *queue) finishWatched() {
	q.Lock()
	defer q.Unlock()
	for q.channels > 0 {
		q.first().finish()
	}
}

// Test advances the call without waiting, and reports whether it is done, and if so its error.
func (r *Request) Test() (done bool, err error) {
	q := &r.team.queue
	q.Lock()
	r.attended = true
	ran := r.team.advance(r, polling)
	done, err = r.done, r.err
	q.Unlock()
	if !done && !ran {
		runtime.Gosched() // whoever has the call may need this processor
	}
	return done, err
}

// advance runs the queue's calls up to r, until one is suspended, and reports whether it ran any. It
// leaves them to a goroutine that is running them already. The queue must be locked.
func (t *Team) advance(r *Request, pace pace) (ran bool) {
	for q, budget := &t.queue, sliceBytes; !r.done && !q.running; budget = t.execution.budget {
		first := q.first()
		if pace != blocking && first.blocks {
			break
		}
		t.execution.pace, t.execution.budget, ran = pace, budget, true
		if t.runFirst(); !first.done {
			break
		}
	}
	return ran
}

// first is the earliest request that is not done, or nil.
func (q *queue) first() *Request {
	if q.next == len(q.calls) {
		return nil
	}
	return q.calls[q.next].request
}

// runFirst runs the first call of the queue. It unlocks that meanwhile only if it may block, since
// doing so costs a quarter of a short call.
func (t *Team) runFirst() {
	q, err, unlocks := &t.queue, errOperatorExited, t.execution.pace == blocking
	first := &q.calls[q.next]
	request := first.request
	if q.running = true; unlocks {
		q.current, first = *first, &q.current // the queue may move
		q.Unlock()
	}
	defer func() {
		if unlocks {
			q.Lock()
			q.current = queued{}
			q.stopped.Broadcast()
		}
		if !suspends(err) {
			request.done, request.err, t.execution.suspended = true, err, false
			if q.dropFirst(); request.channel != nil {
				close(request.channel)
				q.channels--
			}
		}
		q.running, t.execution.pace = false, blocking
	}()
	err = t.owner.Guard(func() error { return t.do(&first.call) })
}

func (q *queue) dropFirst() {
	q.calls[q.next] = queued{}
	switch q.next++; {
	case q.next == len(q.calls):
		q.calls, q.next = q.calls[:0], 0
	case 2*q.next >= cap(q.calls):
		q.calls, q.next = slices.Delete(q.calls, 0, q.next), 0
	}
}

// advanceInBackground runs the calls that their rank has left alone since it had started so many. Waking
// a goroutine costs many short calls, so if the rank turns out to need no help, this one lingers and
// Start wakes no other.
func (t *Team) advanceInBackground(entries int) {
	q := &t.queue
	q.Lock()
	defer q.Unlock()
	for busy := q.entries > entries; ; {
		ran := false
		for r := q.first(); r != nil && !q.running && (r.blocks || !r.attended && !busy); r = q.first() {
			if ran = t.advance(r, blocking); r.attended && !r.blocks {
				break // the rank is back
			}
		}
		if entries = q.entries; !ran || q.first() != nil {
			q.pause()
		}
		if busy = q.entries >= entries+busyEntries; !busy && q.first() == nil {
			q.background = false
			return
		}
	}
}

// pause unlocks the queue for backgroundPause. If one call lasts all that time, it then waits its turn for it.
func (q *queue) pause() {
	r := q.first()
	q.Unlock()
	time.Sleep(backgroundPause)
	q.Lock()
	if r != nil {
		for r.blocks = true; !r.done && q.running; {
			q.stopped.Wait()
		}
	}
}

// drain waits for the team's started calls. Their errors stay with the team.
func (t *Team) drain() {
	if t.started != nil {
		_ = t.started.Wait()
		t.started = nil
	}
}
