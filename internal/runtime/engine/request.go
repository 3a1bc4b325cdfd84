package engine

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

// Request is a started call. It runs after the team's earlier calls, on whichever goroutine starts,
// tests or waits for one of them, or else in the background.
type Request struct {
	team   *Team
	number uint64 // among the team's started calls, from 1
}

// queue holds a team's started calls that are not done. They end in order, and after one has failed all do,
// so a few counters tell the state of every request. While the queue is empty the executor is the rank's
// alone, and a call that ends within Start takes no lock: that would wait for its signals to leave the core.
type queue struct {
	started, finished atomic.Uint64
	failed            atomic.Uint64 // the first that has, or 0
	err               error         // of that one

	sync.Mutex
	calls      []queued
	next       int       // the first that is not done
	current    Call      // a copy of that one, while the queue is unlocked
	running    bool      // some goroutine is in the executor
	stopped    sync.Cond // running has become false
	attended   uint64    // the latest that the rank has tested or waited for
	overdue    uint64    // those up to it are left to Wait and the background, whose waits see failures and deadlocks
	background bool      // that goroutine exists
	channels   int       // that are yet to be closed
}

type queued struct {
	call    Call
	channel chan struct{} // nil unless the rank has asked for it
}

// startingSpins is how often Start looks for peers that are in step, which takes less than waking the background.
const startingSpins = 24

var errOperatorExited = errors.New("an operator ended its goroutine")

// Start begins a call, and runs it as far as it can go at once. It reports the mistakes that this rank
// can see by itself, which finish the team.
func (t *Team) Start(c *Call) (Request, error) {
	if !t.healthy() {
		return Request{}, t.failure()
	}
	q := &t.queue
	r := Request{t, q.started.Load() + 1}
	idle := q.finished.Load()+1 == r.number
	if idle {
		t.issued = t.calls
	}
	t.issued++
	if !idle || t.owner.checking {
		return r, t.enqueue(c, r.number)
	}
	if err := t.checkEarly(c, true); err != nil {
		return Request{}, err
	}
	if t.execution.looks = 0; t.spinning {
		t.execution.looks = startingSpins
	}
	if err := t.attempt(c, starting, sliceBytes); !suspends(err) {
		storeInOrder(&q.started, r.number)
		q.finish(err)
		return r, nil
	}
	q.Lock()
	t.push(c, r.number)
	t.ensureBackground()
	q.Unlock()
	return r, nil
}

// enqueue starts a call that has to wait its turn.
func (t *Team) enqueue(c *Call, number uint64) error {
	q := &t.queue
	q.Lock()
	defer q.Unlock()
	if err := t.checkEarly(c, !q.running); err != nil {
		return err
	}
	if t.push(c, number); t.owner.checking {
		q.overdue = number // it makes another call within it, which could not be resumed
	}
	t.advance(number, starting)
	t.ensureBackground()
	return nil
}

func (t *Team) push(c *Call, number uint64) {
	q := &t.queue
	if q.stopped.L == nil {
		q.stopped.L = q
	}
	t.pending, q.calls = true, append(q.calls, queued{call: *c})
	storeInOrder(&q.started, number)
}

// checkEarly may use the plans only if no other goroutine is running a call.
func (t *Team) checkEarly(c *Call, ownsPlans bool) (err error) {
	if ownsPlans && c.Lists == nil {
		if p := t.cache.recent[c.hash()]; p != nil && p.key.equal(&c.key) {
			return nil
		}
	}
	if c.is(Variable) && c.Collective.Rooted() && c.Root != t.rank {
		err = t.checkSettings(c) // the counts are yet to come
	} else {
		err = t.check(c)
	}
	if err != nil {
		return t.failCall(c, t.issued, fmt.Errorf("rank %d: %w", t.rank, err))
	}
	return nil
}

// attempt runs a call until it ends or is suspended. It may do so on a goroutine that is not the rank's.
func (t *Team) attempt(c *Call, pace pace, budget int) (err error) {
	e, returned := &t.execution, false
	e.pace, e.budget = pace, budget
	defer func() {
		if e.pace, e.suspended = blocking, suspends(err); !returned {
			_ = t.failCall(c, t.calls, errOperatorExited) // or later calls would run after half of this one
		}
	}()
	err, returned = t.owner.Guard(func() error { return t.do(c) }), true
	return err
}

// finish ends the earliest call that is not done. That may give the executor back to the rank.
func (q *queue) finish(err error) {
	number := q.finished.Load() + 1
	if err != nil && q.failed.Load() == 0 {
		q.err = err
		q.failed.Store(number)
	}
	storeInOrder(&q.finished, number)
}

func (q *queue) done(number uint64) bool { return q.finished.Load() >= number }

// result is the error of a call that is done.
func (q *queue) result(number uint64) error {
	if first := q.failed.Load(); first != 0 && first <= number {
		return q.err
	}
	return nil
}

// Valid reports whether the request comes from Start.
func (r Request) Valid() bool { return r.team != nil }

// Wait returns when the call is done.
func (r Request) Wait() error {
	q := &r.team.queue
	if !q.done(r.number) {
		q.Lock()
		defer q.Unlock()
		r.attend()
		r.team.complete(r.number)
	}
	return q.result(r.number)
}

// attend advances the call for as long as no wait lasts more than a moment.
func (r Request) attend() {
	q := &r.team.queue
	if q.attended = max(q.attended, r.number); r.team.spinning {
		r.team.advance(r.number, spinning)
	}
}

// complete runs the queue's calls up to one, or waits for the goroutine that does.
func (t *Team) complete(number uint64) {
	for t.advance(number, blocking); !t.queue.done(number); t.advance(number, blocking) {
		t.queue.stopped.Wait()
	}
}

// Test advances the call without waiting, and reports whether it is done, and if so its error.
func (r Request) Test() (done bool, err error) {
	q := &r.team.queue
	if !q.done(r.number) && !r.poll() {
		runtime.Gosched() // whoever has the call may need this processor
	}
	if !q.done(r.number) {
		return false, nil
	}
	return true, q.result(r.number)
}

func (r Request) poll() (ran bool) {
	q := &r.team.queue
	q.Lock()
	defer q.Unlock()
	q.attended = max(q.attended, r.number)
	return r.team.advance(r.number, polling)
}

// Closed is the channel of a request that is done.
var Closed = func() <-chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()

// Done gives a channel that is closed when the call is done.
func (r Request) Done() <-chan struct{} {
	q := &r.team.queue
	if q.done(r.number) {
		return Closed
	}
	q.Lock()
	defer q.Unlock()
	if r.attend(); q.done(r.number) {
		return Closed
	}
	own := &q.calls[q.next+int(r.number-q.first())]
	if own.channel == nil {
		own.channel = make(chan struct{})
		if q.channels++; q.channels == 1 {
			go r.team.closeChannels()
		}
	}
	return own.channel
}

// advance runs the queue's calls up to one, until one is suspended, and reports whether it ran any. It
// leaves them to a goroutine that is running them already. The queue must be locked.
func (t *Team) advance(number uint64, pace pace) (ran bool) {
	q, budget, ended := &t.queue, sliceBytes, true
	for ; ended && !q.done(number) && !q.running && (pace == blocking || q.first() > q.overdue); ran = true {
		budget, ended = t.runFirst(pace, budget)
	}
	return ran
}

// first is the earliest call that is not done.
func (q *queue) first() uint64 { return q.finished.Load() + 1 }

func (q *queue) empty() bool { return q.next == len(q.calls) }

// runFirst runs the first call of the queue. It unlocks that meanwhile only if it may block, since
// doing so costs a quarter of a short call.
func (t *Team) runFirst(pace pace, budget int) (left int, ended bool) {
	q, err := &t.queue, errOperatorExited
	call := &q.calls[q.next].call
	if t.execution.looks = 0; pace == spinning {
		t.execution.looks = spins
	}
	if q.running = true; pace == blocking {
		q.current, call = *call, &q.current // the queue may move
		q.Unlock()
	}
	defer func() {
		if pace == blocking {
			q.Lock()
			q.current = Call{}
			q.stopped.Broadcast()
		}
		if q.running, left, ended = false, t.execution.budget, !suspends(err); ended {
			q.dropFirst(err)
		}
	}()
	err = t.attempt(call, pace, budget)
	return left, ended
}

func (q *queue) dropFirst(err error) {
	channel := q.calls[q.next].channel
	q.calls[q.next] = queued{}
	switch q.next++; {
	case q.empty():
		q.calls, q.next = q.calls[:0], 0
	case 2*q.next >= cap(q.calls):
		q.calls, q.next = slices.Delete(q.calls, 0, q.next), 0
	}
	if q.finish(err); channel != nil {
		close(channel)
		q.channels--
	}
}

// drain waits for the team's started calls. Their errors stay with the team.
func (t *Team) drain() {
	if t.pending {
		_ = Request{t, t.queue.started.Load()}.Wait()
		t.pending = false
	}
}
