package tcp

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/tutti-hpc/tutti/internal/runtime/transport"
	"github.com/tutti-hpc/tutti/internal/runtime/transport/auth"
)

const (
	// redials is how often a rank dials again, after pauses that double, a peer that hung up on it.
	redials = 10

	// A peer's next address is tried as well when one has been silent for so long. That leaves time for a
	// lost packet, so that chance does not put a link on a slower network.
	connectPatience = 1500 * time.Millisecond
	shortPatience   = 100 * time.Millisecond // once some address has proved silent
	answerPatience  = 5 * time.Second        // once it has connected

	// firstConnectTime limits connecting at start-up. Later a network may be down for a while, as under any link.
	firstConnectTime = 20 * time.Second
)

var errHungUp = errors.New("it did not answer as that rank of this version of tutti")

// dial looks for an address at which the peer itself answers, trying them as in RFC 8305.
func (n *network) dial(o *opening) {
	o.delayed = false
	o.untried, o.failure = n.candidates(o.peer)
	n.tryNext(o)
}

// tryNext goes on to the next address. After the last has failed, it dials again or gives up.
func (n *network) tryNext(o *opening) {
	switch o.alarm.stop(); {
	case len(o.untried) > 0:
		h := &handshake{opening: o, address: o.untried[0]}
		h.session, h.greeting = n.key.NewGreeting(n.Rank, o.peer)
		o.untried = o.untried[1:]
		n.tryNextAfter(o, n.patience)
		n.connect(h)
	case len(o.attempts) > 0 || n.err() != nil:
	case errors.Is(o.failure, errHungUp) && o.redials < redials:
		n.after(&o.alarm, auth.Grace<<o.redials, func() { n.dial(o) })
		o.redials++
	case errors.Is(o.failure, syscall.EMFILE):
		n.failSoon(n.cannotHold(syscall.EMFILE))
	default: // the peer may have gone because the job has failed, and then the first cause is on its way
		n.after(&o.alarm, abortGrace, func() {
			n.failSoon(transport.Failed(o.peer, fmt.Errorf("%s, which has %v, cannot connect to %s %w; unless that rank has died, choose the network "+
				"with TUTTI_INTERFACE and ports that no firewall blocks with TUTTI_PORTS", n.name(n.Rank), n.interfaces, n.name(o.peer), o.failure)))
		})
	}
}

func (n *network) tryNextAfter(o *opening, patience time.Duration) {
	if len(o.untried) > 0 {
		n.after(&o.alarm, patience, func() { n.tryNext(o) })
	}
}

func (n *network) connect(h *handshake) {
	var err error
	if h.socket, err = connectTo(h.address); err != nil {
		n.attemptFailed(h, err)
		return
	}
	h.opening.attempts = append(h.opening.attempts, h)
	if !n.started.Load() {
		n.after(&h.alarm, firstConnectTime, func() { n.drop(h, os.ErrDeadlineExceeded) })
	}
	n.advance(h)
}

func (n *network) attemptFailed(h *handshake, err error) {
	o := h.opening
	if o.accepted {
		return
	} else if h.greeting == nil && !errors.Is(err, auth.ErrStranger) {
		err = fmt.Errorf("%w (%w)", errHungUp, err)
	}
	if err = fmt.Errorf("at %v: %w", h.address, err); o.failure != nil {
		err = fmt.Errorf("%w, or %w", o.failure, err)
	}
	o.failure = err
	n.tryNext(o)
}

// stopDialing drops all attempts but one, which may be nil.
func (n *network) stopDialing(o *opening, but *handshake) {
	o.alarm.stop()
	o.untried, o.failure = nil, nil
	for _, h := range slices.Clone(o.attempts) {
		if h != but {
			n.drop(h, nil)
		}
	}
}

// greet sends the greeting, if the socket has connected.
func (n *network) greet(h *handshake) error {
	if sent, err := h.socket.writeFirst(h.greeting); err != nil || !sent {
		return err
	}
	h.greeting = nil
	h.alarm.stop()
	n.unwatch(h) // for room to write
	n.tryNextAfter(h.opening, answerPatience)
	h.expect(auth.ChallengeBytes, (*network).takeChallenge)
	return nil
}

func (n *network) takeChallenge(h *handshake, challenge []byte) error {
	if err := h.session.TakeChallenge(challenge); err != nil {
		return err
	} else if len(h.opening.attempts) > 1 {
		n.patience = shortPatience
	}
	n.stopDialing(h.opening, h)
	if err := h.send(h.session.Proof()); err != nil {
		return err
	} else if h.expect(1, (*network).takeVerdict); n.tls != nil {
		n.encryptAndInstall(h)
	}
	return nil
}

func (n *network) takeVerdict(h *handshake, verdict []byte) error {
	if verdict[0] == refused {
		n.drop(h, nil)
	} else {
		n.install(h.opening.peer, n.release(h), nil, nil)
	}
	return nil
}

func (n *network) name(rank int) string {
	if n.HostName == nil {
		return fmt.Sprint("rank ", rank)
	}
	return fmt.Sprintf("rank %d on %s", rank, n.HostName(rank))
}

// candidates lists a peer's addresses, best first. Those that another host shares with this one lead back here.
func (n *network) candidates(peer int) (addresses []netip.AddrPort, err error) {
	for text := range strings.SplitSeq(n.addresses[peer], ",") {
		address, err := netip.ParseAddrPort(text)
		if err != nil {
			return nil, fmt.Errorf("at %q, which is no tcp address", text)
		}
		addresses = append(addresses, address)
	}
	foreign := slices.DeleteFunc(slices.Clone(addresses), func(a netip.AddrPort) bool { return n.interfaceAt(a.Addr()) >= 0 })
	if len(foreign) > 0 {
		return foreign, nil
	}
	return addresses, nil
}
