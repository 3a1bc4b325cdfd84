package tcp

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/tutti-hpc/tutti/internal/runtime/transport"
	"github.com/tutti-hpc/tutti/internal/runtime/watch"
)

const (
	maxEarlySignals  = 16
	delayForEachDial = 20 * time.Millisecond
)

// opening is a link on its way. The network's lock guards it.
type opening struct {
	peer    int
	ready   chan struct{} // closed when it is there
	signals []signal      // to go first

	delayed  bool // dialing has yet to begin
	accepted bool // the peer's connection will be the link
	alarm    alarm
	untried  []netip.AddrPort
	attempts []*handshake
	failure  error // of the attempts since the last dial
	redials  int
}

type signal struct {
	flag  transport.Addr
	value uint64
}

// existing is the link to the peer, or nil.
func (n *network) existing(peer int) *link {
	if peer < 0 || peer >= len(n.byPeer) {
		return nil
	}
	return n.byPeer[peer].Load()
}

// link is the link to the peer, which it opens if need be.
func (n *network) link(peer int) (*link, error) {
	if l := n.existing(peer); l != nil {
		return l, nil
	}
	n.mu.Lock()
	o, err := n.startOpening(peer, 0)
	n.mu.Unlock()
	if o == nil {
		return n.existing(peer), err
	}
	n.Rest()
	for silence := new(watch.Stopwatch); ; {
		select {
		case <-o.ready:
			return n.existing(peer), nil
		case <-n.ended:
			return nil, n.err()
		case <-n.nextCheck():
			_ = n.checkTimeout(peer, silence)
		}
	}
}

// signalLater leaves a signal for when the link is there, and reports whether it could. A collective
// begins with a signal to each of its peers, so their links open side by side.
func (n *network) signalLater(peer int, s signal) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	// Such peers are likely to dial too, and of two connections the lower rank's is kept.
	delay := time.Duration(0)
	if peer < n.Rank {
		delay = min(time.Duration(len(n.openings))*delayForEachDial, time.Second)
	}
	o, _ := n.startOpening(peer, delay) // the caller meets any error again
	if o == nil || len(o.signals) == maxEarlySignals {
		return false
	}
	o.signals = append(o.signals, s)
	return true
}

// awaitEarlySignals gives the links that have signals waiting some time to open.
func (n *network) awaitEarlySignals() {
	n.mu.Lock()
	waiting := slices.DeleteFunc(slices.Collect(maps.Values(n.openings)), func(o *opening) bool { return o.signals == nil })
	for _, o := range waiting {
		n.hurry(o)
	}
	n.mu.Unlock()
	deadline := time.Now().Add(goodbyeGrace)
	for _, o := range waiting {
		select {
		case <-o.ready:
		case <-n.ended:
		case <-time.After(time.Until(deadline)):
		}
	}
}

// startOpening dials the peer after the delay, unless a link is on its way. It gives nil if the link is there.
// Like the functions below, it needs the network to be locked.
func (n *network) startOpening(peer int, delay time.Duration) (*opening, error) {
	if peer < 0 || peer >= len(n.addresses) || peer == n.Rank {
		return nil, fmt.Errorf("rank %d has no tcp peer %d", n.Rank, peer)
	} else if err := n.err(); err != nil || n.existing(peer) != nil {
		return nil, err
	}
	o := n.openings[peer]
	if o == nil {
		if o = n.newOpening(peer); delay > 0 {
			n.after(&o.alarm, delay, func() { n.dial(o) })
		}
	}
	if delay == 0 {
		n.hurry(o)
	}
	return o, nil
}

func (n *network) newOpening(peer int) *opening {
	o := &opening{peer: peer, ready: make(chan struct{}), delayed: true}
	n.openings[peer] = o
	return o
}

func (n *network) hurry(o *opening) {
	if o.delayed {
		n.dial(o)
	}
}

// claim decides whether to keep a peer's connection. When two ranks dial each other at once,
// both keep the one that the lower rank made.
func (n *network) claim(peer int) bool {
	o := n.openings[peer]
	if peer > n.Rank && (o != nil || n.existing(peer) != nil) {
		return false
	} else if o == nil {
		o = n.newOpening(peer)
	}
	o.accepted, o.delayed = true, false
	n.stopDialing(o, nil)
	return true
}

// install makes a link of a socket, on which unsent is the rest of the handshake. A failure ends the job.
func (n *network) install(peer int, s socket, encrypted *encrypted, unsent []byte) {
	s.setOptions()
	l, o := newLink(n, peer, s), n.openings[peer]
	l.local, l.out.copied = s.localAddr(), unsent
	if l.encrypted = encrypted; encrypted != nil {
		encrypted.carrier.socket = &l.socket
	}
	if n.existing(peer) != nil {
		s.close()
		n.failSoon(fmt.Errorf("two processes claim to be rank %d", peer))
		return
	}
	for _, s := range o.signals {
		l.out.addWords(header{kind: kindSignal, at: s.flag}, s.value)
	}
	waiting := len(l.out.copied) > 0
	if err := n.progress.sockets.add(&l.socket, l, false); err != nil {
		s.close()
		n.failSoon(n.cannotHold(err))
		return
	}
	links := append(*n.links.Load(), l) // readers of the shorter slice never see the new element
	n.links.Store(&links)
	n.byPeer[peer].Store(l)
	delete(n.openings, peer)
	close(o.ready)
	if n.err() != nil || waiting {
		l.respond()
	}
}

// failSoon calls fail outside the lock.
func (n *network) failSoon(cause error) { n.workers.Go(func() { _ = n.fail(cause) }) }

func (n *network) cannotHold(err error) error {
	return fmt.Errorf("rank %d cannot hold another connection: %w; it needs an open file for each peer it talks to, "+
		"up to %d (see ulimit -n)", n.Rank, err, n.Size-1)
}

// Route implements transport.Network.
func (n *network) Route(peer int) string {
	l := n.existing(peer)
	if l == nil {
		return ""
	} else if i := n.interfaceAt(l.local); i >= 0 {
		return n.interfaces[i].String()
	}
	return l.local.String()
}
