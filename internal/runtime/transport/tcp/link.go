package tcp

import (
	"errors"
	"fmt"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tutti-hpc/tutti/internal/runtime/transport"
	"github.com/tutti-hpc/tutti/internal/runtime/watch"
)

const (
	// spinTime is how long a rank polls for a response, or for room to write, before it sleeps.
	spinTime = 100 * time.Microsecond
	// checkInterval is how often a sleeping rank looks for the job's end and its timeout.
	checkInterval = 50 * time.Millisecond
	// holdTime is the longest that a short write waits for another record to share its system call.
	holdTime = time.Millisecond
	// maxHeld is the longest write that is copied so that it can wait.
	maxHeld = 8 << 10
)

// link is the connection to one peer.
type link struct {
	net       *network
	peer      int
	socket    socket
	local     netip.Addr
	encrypted *encrypted // nil without TLS

	sendMu      sync.Mutex // taken before readMu
	out         outbox
	writeClosed bool          // nothing more may be sent: a write was given up, or the last record is packed
	writes      atomic.Uint64 // counts the operations that Flush waits for
	landed      atomic.Uint64 // how many of them are known to have landed
	holding     atomic.Bool   // holdTimer is running
	holdTimer   *time.Timer

	readMu     sync.Mutex
	in         inbox
	placement  placement
	post       []byte          // the posted message that is arriving
	staging    *staging        // nil unless a record needs it
	guard      transport.Guard // held since the first accumulate of this read, or nil
	changed    bool            // a word has changed since the target was last woken
	reads      atomic.Uint64
	readClosed atomic.Bool   // the stream from the peer has ended
	readDone   chan struct{} // closed when readClosed is set

	calls     calls
	responses responseQueue
}

func newLink(n *network, peer int, s socket) *link {
	l := &link{net: n, peer: peer, socket: s, readDone: make(chan struct{})}
	l.calls.init()
	return l
}

// quiesce waits for whoever is reading or writing.
func (l *link) quiesce() {
	l.sendMu.Lock()
	defer l.sendMu.Unlock()
	l.readMu.Lock()
	defer l.readMu.Unlock()
}

// begin takes the right to send, which finish gives back.
func (l *link) begin() error {
	l.sendMu.Lock()
	if l.writeClosed || l.readClosed.Load() || l.net.err() != nil {
		l.sendMu.Unlock()
		return l.whyClosed()
	}
	return nil
}

// finish writes the outbox, unless filling it gave an error.
func (l *link) finish(err error) error {
	if err == nil {
		err = l.write(spinTime)
	}
	l.sendMu.Unlock()
	return err
}

// hold is finish for a write that nobody can be waiting for. Unless it is long, it stays in the outbox, and
// goes with the next record: often a flush or a signal, which then costs no system call of its own.
func (l *link) hold(err error) error {
	if err != nil || l.out.lent > 0 || l.out.full() {
		return l.finish(err)
	}
	switch {
	case l.holding.Swap(true):
	case l.holdTimer == nil:
		l.holdTimer = time.AfterFunc(holdTime, func() {
			l.holding.Store(false)
			l.respond() // which sends all that the outbox has
		})
	default:
		l.holdTimer.Reset(holdTime)
	}
	l.sendMu.Unlock()
	return nil
}

// makeRoom writes the outbox if it is full. A long operation ends here when the job does.
func (l *link) makeRoom() error {
	if !l.out.full() {
		return nil
	}
	if err := l.write(spinTime); err != nil {
		return err
	}
	return l.net.err()
}

// write empties the outbox. While the socket is full it reads instead, for up to spin, and then
// sleeps and leaves the reading to the background.
func (l *link) write(spin time.Duration) error {
	var stalled time.Time
	var silence watch.Stopwatch
	for {
		n, err := l.writeOnce()
		if err != nil {
			return l.giveUp(l.lost(err))
		}
		if l.out.advance(n) {
			return nil
		}
		if n > 0 || stalled.IsZero() {
			stalled, silence = time.Now(), watch.Stopwatch{}
		}
		if spin > 0 && (l.net.Poll(l.peer) || time.Since(stalled) < spin && l.net.Target.Yield()) {
			continue
		}
		if err := l.awaitRoom(&silence); err != nil {
			return l.giveUp(err)
		}
	}
}

// writeOnce writes as much of the outbox as there is room for.
func (l *link) writeOnce() (int, error) {
	if l.encrypted != nil {
		return l.encrypted.write(l.out.unsent())
	}
	return l.socket.write(l.out.unsent())
}

func (l *link) awaitRoom(silence *watch.Stopwatch) error {
	// A record that has begun is given time to end, so that the cause of an abort can follow it.
	if end := l.net.ending.Load(); end != nil && time.Now().After(end.deadline) {
		return end.cause
	}
	if err := l.net.checkTimeout(l.peer, silence); err != nil {
		return err
	}
	l.net.Rest()
	l.socket.awaitRoom(checkInterval)
	return nil
}

func (l *link) giveUp(err error) error {
	l.writeClosed = true
	l.out.reset()
	return err
}

// lost explains a failed write. The peer's last words, if it had any, say more than the error does.
func (l *link) lost(err error) error {
	for l.readMu.Lock(); l.readAndUnlock(); l.readMu.Lock() {
	}
	if !l.readClosed.Load() {
		_ = l.net.fail(l.death(err))
	}
	return l.whyClosed()
}

func (l *link) death(err error) error {
	return transport.Failed(l.peer, fmt.Errorf("rank %d has died or cannot be reached: rank %d lost its connection to it (%w)", l.peer, l.net.Rank, err))
}

// ErrLeft is in the error of an operation on a rank that has closed in good order.
var ErrLeft = errors.New("has already left the job")

func (l *link) whyClosed() error {
	if err := l.net.err(); err != nil {
		return err
	}
	return fmt.Errorf("rank %d %w", l.peer, ErrLeft)
}
