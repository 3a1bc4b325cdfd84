package endpoint

import (
	"math"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/tutti-hpc/tutti/internal/runtime/kernel"
	"github.com/tutti-hpc/tutti/internal/runtime/transport"
)

// A wait has three stages. Spinning answers soonest, but only if the writer has a core of its own.
// Yielding lets the writer run at the cost of a context switch. Sleeping costs nothing while it lasts,
// and ten times a yield to begin and end.
const (
	spinFor      = 20 * time.Microsecond
	loadsPerLook = 128 // between looks at the clock

	// progressEvery is the longest sleep between calls of the progress function. Where ranks take turns
	// on a core, a wait yields for as long before the first call: the function may yield too.
	progressEvery = 100 * time.Microsecond
)

// wait is one call of Await.
type wait struct {
	word   *atomic.Uint64
	old    uint64
	writer int
}

func (w wait) over() bool { return w.word.Load() != w.old }

// Await implements transport.Endpoint.
func (e *Endpoint) Await(word *atomic.Uint64, old uint64, writer int, timeout time.Duration) error {
	w := wait{word, old, writer}
	if err := e.Err(); err != nil || w.over() {
		return err
	}
	if !e.policy.oversubscribed && !e.sharing.Load() && e.spin(w) {
		return nil
	}
	now := e.policy.arrive(e.host.Worked())
	deadline := forever
	if timeout > 0 && timeout < forever-now {
		deadline = now + timeout
	}
	// A caller that comes back after its time limit ran out is in a long wait, and should stay idle. But one
	// with a progress function and a core of its own never does: each sleep would hold up those who need it.
	stayAwake := e.progress != nil && !e.policy.oversubscribed
	if e.policy.stalled.Load() == word && !stayAwake {
		return e.sleep(w, deadline)
	}
	patience, apart := e.policy.slowYield, e.keepApart(writer, now)
	if apart {
		patience, now = patienceApart, e.hold(w, min(now+holdFor, deadline))
	}
	if stayAwake {
		patience = forever
	}
	if !w.over() && e.policy.mayYield(now) {
		now = e.yield(w, now, patience, deadline)
	}
	if w.over() {
		e.policy.leave(now)
		return nil
	}
	if apart && !e.policy.mayYield(now) && e.config.Processes && e.progress == nil {
		defer pin().release() // or the writer's ring would draw this rank over to the writer's core
	}
	return e.sleep(w, deadline)
}

// spin reports whether the wait ended within spinFor.
func (e *Endpoint) spin(w wait) bool {
	poll := e.network != nil && !e.near(w.writer)
	for start := time.Duration(0); ; {
		switch {
		case poll:
			e.network.Poll(w.writer)
		case e.progress != nil:
			e.progress()
		default:
			for looks := 0; looks < loadsPerLook && !w.over(); looks++ {
				kernel.Pause()
			}
		}
		if w.over() {
			return true
		}
		if now := clock(); start == 0 {
			start = now
		} else if now-start > spinFor {
			return false
		}
	}
}

// yield offers the core to others until the wait is over or sleep is the better way. It returns the time.
func (e *Endpoint) yield(w wait, now, patience, deadline time.Duration) time.Duration {
	if e.near(w.writer) {
		w.writer = transport.AllPeers
	}
	e.affinity.restore(now)
	for start := now; now-start < patience && now < deadline; {
		if e.network != nil && e.network.Poll(w.writer) {
			start = now // a long message may be on its way
		}
		if w.over() {
			break
		}
		if e.progress != nil && (!e.policy.oversubscribed || now-start > progressEvery) {
			e.progress()
			if now = clock(); w.over() {
				break
			}
		}
		after, rest := e.timedYield(now, now-start)
		if e.policy.byOwnShare { // a sleeper costs each packet two wakings, so the other ranks' turns do not count
			start += max(after-now-2*turn, 0)
		}
		if now = after; rest {
			break
		}
	}
	return now
}

// timedYield yields once, and tells the policy if that was slow. It reports whether the rank should rather sleep.
func (e *Endpoint) timedYield(now, waited time.Duration) (after time.Duration, rest bool) {
	worked := e.host.Worked()
	before := mark{now, time.Duration(worked.Load())}
	e.yieldOnce(waited)
	switch after = clock(); {
	case after-now <= e.policy.slowYield:
		return after, false
	case e.policy.byOwnShare:
		return after, e.policy.noteShare(mark{after, processTime()})
	}
	e.policy.noteSlowYield(before, mark{after, time.Duration(worked.Load())})
	return after, true
}

// yieldOnce asks the scheduler that holds the other ranks to run them. The other scheduler is asked
// only where it may be in the way: Gosched wakes a thread whenever Go has a processor to spare.
func (e *Endpoint) yieldOnce(waited time.Duration) {
	if !e.config.Processes || e.policy.oneProcessor {
		runtime.Gosched()
	}
	if e.config.Processes || waited > 2*spinFor {
		yieldThread()
	}
}

func (e *Endpoint) sleep(w wait, deadline time.Duration) error {
	if e.network != nil {
		e.network.Rest()
	}
	doorbell := e.host.Doorbell(e.localRanks[e.Rank()])
	for {
		rings := doorbell.Rings.Load()
		raise(&doorbell.Sleepers, w.writer)
		now := clock()
		if err := e.Err(); err != nil || w.over() || now >= deadline {
			e.policy.leave(now)
			e.policy.noteStall(w)
			return err
		}
		limit := time.Duration(0)
		if deadline != forever {
			limit = deadline - now
		}
		if e.progress != nil {
			e.progress()
			limit = min(deadline-now, progressEvery)
		}
		e.host.Sleep(rings, limit)
		if w.over() { // without raising Sleepers again, which would cost the next writer a ring
			e.policy.leave(clock())
			e.policy.noteStall(w)
			return nil
		}
	}
}

// SetProgress implements transport.Endpoint.
func (e *Endpoint) SetProgress(progress func()) { e.progress = progress }

// anyWriter in Sleepers asks to be woken by all. Other values are one more than the only rank to do so.
const anyWriter = math.MaxUint32

// raise says whose writes are worth waking for. In a flat pattern, all others' would be for nothing.
func raise(sleepers *atomic.Uint32, writer int) {
	if only := uint32(writer) + 1; writer == transport.AllPeers || !sleepers.CompareAndSwap(0, only) && sleepers.Load() != only {
		sleepers.Store(anyWriter)
	}
}

// Poll implements transport.Endpoint.
func (e *Endpoint) Poll(writer int) {
	switch {
	case e.network != nil && !e.near(writer) && e.network.Poll(writer):
	case e.policy.oversubscribed:
		e.yieldOnce(0)
	case e.policy.oneProcessor:
		runtime.Gosched()
	}
}

// Sleepers implements transport.Endpoint.
func (e *Endpoint) Sleepers(peer int) *atomic.Uint32 {
	return &e.host.Doorbell(e.localRanks[peer]).Sleepers
}

// Wake implements transport.Endpoint.
func (e *Endpoint) Wake(peer int) {
	sleepers := e.Sleepers(peer)
	awaited := sleepers.Load()
	if awaited == 0 || awaited != anyWriter && awaited != uint32(e.Rank())+1 && peer != e.Rank() {
		return // a rank wakes itself on behalf of the network and of its handler
	}
	// Clearing the word spares later writers the ring while the sleeper waits for a core.
	if sleepers.Swap(0) != 0 {
		e.host.Ring(e.localRanks[peer])
	}
}
