//go:build ofi && cgo

package ofi

import (
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti-hpc/tutti/internal/runtime/transport"
	"github.com/tutti-hpc/tutti/internal/runtime/watch"
)

// A provider may move data only while its target calls it, and tells nobody when a word changes.
// So the background calls it, and wakes the rank's sleepers, at a pace that slows while nothing
// happens. A rank whose operation does not complete rings a doorbell, over the control network, to quicken it.
const (
	spinTime      = 50 * time.Microsecond
	shortestPause = 20 * time.Microsecond
	longestPause  = 8 * time.Millisecond
	alertTime     = 2 * time.Millisecond   // of shortest pauses, after a ring or a Rest
	longestLap    = 100 * time.Millisecond // beyond which the process is taken to have been suspended
	// causeDelay is how long a provider's error waits for the control network to name a better cause.
	causeDelay = 500 * time.Millisecond
)

// slots tracks the operations in flight.
type slots struct {
	free []int
	uses [slotCount]slotUse
	// events counts completions and messages. Once the provider has reported an error, it is no longer driven.
	events uint64
	broken bool
}

type slotUse struct {
	peer *peer
	verb verb
	into []byte // takes what a read has left in the slot
}

func (s *slots) init() {
	for slot := range slotCount {
		s.free = append(s.free, slot)
	}
}

// start begins an operation as soon as there is a slot for it and the provider takes it.
// If it is copied, the slot's memory stands in for its local memory.
func (n *network) start(p *peer, op operation, copied bool) error {
	return n.await(p, func() bool { return n.tryStart(p, op, copied) })
}

// tryStart needs the lock.
func (n *network) tryStart(p *peer, op operation, copied bool) bool {
	s := &n.slots
	if len(s.free) == 0 || s.broken {
		return false
	}
	slot, use := s.free[len(s.free)-1], slotUse{peer: p, verb: op.verb}
	if data := op.local; copied {
		if op.local = n.fabric.slot(slot)[:len(data)]; op.verb == read {
			use.into = data
		} else {
			copy(op.local, data)
		}
	}
	op.peer = p.handle
	if err := n.fabric.start(slot, op); err != nil {
		if !errors.Is(err, errBusy) {
			n.breakDown(p, err)
		}
		return false
	}
	s.free, s.uses[slot] = s.free[:len(s.free)-1], use
	if op.verb != send {
		p.transfers.Add(1)
	}
	return true
}

// finished implements events, under the lock.
func (n *network) finished(slot int) {
	s := &n.slots
	use := &s.uses[slot]
	copy(use.into, n.fabric.slot(slot))
	if use.verb != send {
		use.peer.transfers.Add(-1)
	}
	*use, s.free = slotUse{}, append(s.free, slot)
	s.events++
}

// awaitZero waits for one of the peer's counts to fall to zero.
func (n *network) awaitZero(p *peer, count *atomic.Int32) error {
	if count.Load() == 0 {
		return n.err()
	}
	return n.await(p, func() bool { return count.Load() == 0 })
}

// await drives the provider until done, which it calls under the lock, reports true.
func (n *network) await(p *peer, done func() bool) error {
	var silence watch.Stopwatch
	var rung time.Time
	for {
		over, moved, err := n.attempt(done)
		if over || err != nil {
			return err
		}
		if moved {
			silence = watch.Stopwatch{}
		}
		waited := silence.Lap(longestLap)
		switch {
		case waited < spinTime:
			continue
		case n.timeout > 0 && waited > n.timeout:
			_ = n.fail(transport.TimedOut(n.Rank, p.rank, n.timeout))
		case time.Since(rung) > max(alertTime/2, waited/8):
			rung = time.Now()
			n.ringDoorbell(p.rank)
		}
		fineSleep(min(max(shortestPause, waited/64), longestPause))
	}
}

// attempt sees the job's end under the lock, so that nothing is written to a failed call's memory.
func (n *network) attempt(done func() bool) (over, moved bool, err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if err := n.err(); err != nil {
		return false, false, err
	}
	if done() {
		return true, false, nil
	}
	return false, n.progress(), nil
}

// progress needs the lock, and reports whether an operation completed or a message came.
func (n *network) progress() bool {
	s := &n.slots
	if s.broken || n.err() != nil {
		return false
	}
	before := s.events
	slot, err := n.fabric.progress(n)
	if err != nil && slot >= 0 {
		n.breakDown(s.uses[slot].peer, err)
	} else if err != nil {
		n.breakDown(nil, err)
	}
	n.startAnswers()
	return s.events != before
}

func (n *network) breakDown(p *peer, err error) {
	n.slots.broken = true
	if p != nil {
		err = transport.Failed(p.rank, fmt.Errorf("cannot reach rank %d: %w", p.rank, err))
	}
	err = fmt.Errorf("rank %d, on the provider %s: %w", n.Rank, n.offer.provider, err)
	time.AfterFunc(causeDelay, func() { _ = n.fail(transport.Failed(n.Rank, err)) })
}

func (n *network) ringDoorbell(rank int) {
	_ = n.control.Signal(rank, nil, directory.At(doorbellAt), 0) // a failure ends the job by itself
}

// fineSleep is finer than time.Sleep, which rounds up to a millisecond in an idle process.
func fineSleep(d time.Duration) {
	runtime.Gosched()
	if d >= time.Millisecond {
		time.Sleep(d)
		return
	}
	limit := unix.NsecToTimeval(d.Nanoseconds())
	_, _ = unix.Select(0, nil, nil, nil, &limit)
}

func (n *network) Poll(int) bool {
	if !n.polled.Load() {
		n.polled.Store(true)
	}
	if !n.mu.TryLock() {
		return false
	}
	defer n.mu.Unlock()
	return n.progress()
}

func (n *network) Rest() {
	n.polled.Store(false)
	n.wakeBackground()
}

func (n *network) wakeBackground() {
	select {
	case n.work <- struct{}{}:
	default:
	}
}

func (n *network) background() {
	active, alarm := time.Now(), time.NewTimer(0)
	for n.err() == nil {
		n.mu.Lock()
		moved := n.progress()
		n.mu.Unlock()
		n.Target.Wake()
		if moved {
			active = time.Now()
		}
		idle := time.Since(active)
		if !n.polled.Swap(false) && idle < alertTime {
			fineSleep(shortestPause)
			continue
		}
		alarm.Reset(min(max(time.Millisecond, idle/8), longestPause))
		select {
		case <-n.work:
			active = time.Now()
		case <-alarm.C:
		case <-n.alive.Done():
		}
	}
}
