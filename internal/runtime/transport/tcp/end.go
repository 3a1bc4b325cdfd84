package tcp

import (
	"time"

	"github.com/tutti-hpc/tutti/internal/runtime/transport"
	"github.com/tutti-hpc/tutti/internal/runtime/watch"
)

// How long peers are given to take a last record.
const (
	abortGrace   = 500 * time.Millisecond
	goodbyeGrace = 5 * time.Second
)

var errClosed = transport.Closed("the job has ended")

// ending is why a network stopped, and what it tells its peers.
type ending struct {
	cause    error
	kind     kind
	words    []byte
	deadline time.Time
}

func (n *network) err() error {
	if end := n.ending.Load(); end != nil {
		return end.cause
	}
	return nil
}

// end sends the last record on every link, unless the network has ended before. It never waits.
func (n *network) end(e *ending) {
	if !n.ending.CompareAndSwap(nil, e) {
		return
	}
	close(n.ended)
	for _, l := range *n.links.Load() {
		l.respond()
	}
	n.Rest()
}

func (n *network) Abort(cause error) {
	words := []byte(transport.EncodeCause(n.Rank, cause))
	n.end(&ending{cause, kindAbort, words[:min(len(words), maxBuffered)], time.Now().Add(abortGrace)})
}

// fail ends the job for a reason that the network found, and returns the first cause.
func (n *network) fail(cause error) error {
	if n.err() == nil {
		n.Target.Abort(cause)
		n.Abort(cause)
	}
	return n.err()
}

// nextCheck fires when a wait is due to call checkTimeout, which is never if the job has no timeout.
func (n *network) nextCheck() <-chan time.Time {
	if n.timeout == 0 {
		return nil
	}
	return time.After(checkInterval)
}

// checkTimeout ends the job if the peer has been silent for too long.
func (n *network) checkTimeout(peer int, silence *watch.Stopwatch) error {
	if n.timeout > 0 && silence.Lap(2*checkInterval) > n.timeout {
		return n.fail(transport.TimedOut(n.Rank, peer, n.timeout))
	}
	return nil
}

// Close waits for each peer to close its direction of the link. Closing a socket that still receives
// would reset the connection, and could lose what was last sent.
func (n *network) Close() error {
	n.closeOnce.Do(func() {
		n.startBackground()
		n.awaitEarlySignals()
		n.end(&ending{errClosed, kindGoodbye, nil, time.Now().Add(goodbyeGrace)})
		n.Rest()
		for _, l := range *n.links.Load() {
			select {
			case <-l.readDone:
			case <-time.After(time.Until(n.ending.Load().deadline)):
			}
		}
		n.locked(n.shut)
		n.handshakes.interrupt()
		n.Rest()
		n.progress.sockets.interrupt()
		n.workers.Wait()
		for _, l := range *n.links.Load() {
			l.close()
		}
		n.progress.sockets.close()
		n.closeHandshakes()
	})
	return nil
}

func (n *network) closeHandshakes() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.unproven = nil
	for _, o := range n.openings {
		o.alarm.stop()
	}
	for _, h := range append(n.handshakes.all(), n.listener) {
		if !h.over {
			n.drop(h, nil)
		}
	}
	n.handshakes.close()
}

// close frees the socket once nobody reads or writes it.
func (l *link) close() {
	l.sendMu.Lock()
	defer l.sendMu.Unlock()
	l.readMu.Lock()
	defer l.readMu.Unlock()
	l.writeClosed = true
	l.out.reset()
	l.readClosed.Store(true)
	l.socket.close()
}
