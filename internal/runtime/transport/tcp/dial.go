package tcp

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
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

func (n *network) dial(peer int) {
	err := n.tryDial(peer)
	for try := 0; try < redials && errors.Is(err, errHungUp) && n.err() == nil; try++ {
		select {
		case <-n.ended:
		case <-time.After(auth.Grace << try):
			err = n.tryDial(peer)
		}
	}
	if err == nil {
		return
	}
	// The peer may have gone because the job has failed, and then the first cause is on its way.
	select {
	case <-n.ended:
	case <-time.After(abortGrace):
		_ = n.fail(transport.Failed(peer, fmt.Errorf("%s, which has %v, cannot connect to %s %w; unless that rank has died, choose the network "+
			"with TUTTI_INTERFACE and ports that no firewall blocks with TUTTI_PORTS", n.name(n.Rank), n.interfaces, n.name(peer), err)))
	}
}

func (n *network) name(rank int) string {
	if n.HostName == nil {
		return fmt.Sprint("rank ", rank)
	}
	return fmt.Sprintf("rank %d on %s", rank, n.HostName(rank))
}

// attempt is a call to one of a peer's addresses.
type attempt struct {
	address netip.AddrPort
	conn    net.Conn
	session auth.Session
	err     error
}

func (a attempt) failure(err error) error { return fmt.Errorf("at %v: %w", a.address, err) }

func (n *network) tryDial(peer int) error {
	a, err := n.reach(peer)
	if err != nil {
		return err
	}
	defer a.conn.Close()
	defer context.AfterFunc(n.open, func() { a.conn.Close() })()
	var encrypted *encrypted
	wanted := false
	if err = a.session.Prove(a.conn); err == nil {
		encrypted, err = n.encrypt(a.conn, a.session, tls.Client)
	}
	if err == nil {
		err = binary.Read(a.conn, wire, &wanted)
	}
	if err != nil {
		return a.failure(fmt.Errorf("%w (%w)", errHungUp, err))
	} else if !wanted {
		return nil
	} else if err := n.install(peer, a.conn, encrypted); err != nil {
		return a.failure(err)
	}
	return nil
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

// reach finds an address at which the peer itself answers, trying them as in RFC 8305.
func (n *network) reach(peer int) (won attempt, err error) {
	untried, err := n.candidates(peer)
	if err != nil {
		return won, err
	}
	ctx, cancel := context.WithCancel(n.open)
	defer cancel()
	done, connected, open := make(chan attempt), make(chan struct{}, len(untried)), 0
	for next := time.NewTimer(0); open > 0 || won.conn == nil && len(untried) > 0; {
		select {
		case <-next.C:
			if len(untried) > 0 && won.conn == nil {
				address := untried[0]
				go func() { done <- n.greet(ctx, peer, address, connected) }()
				untried, open = untried[1:], open+1
				next.Reset(time.Duration(n.patience.Load()))
			}
		case <-connected:
			next.Reset(answerPatience)
		case a := <-done:
			switch open--; {
			case a.err == nil && won.conn != nil:
				a.conn.Close()
			case a.err == nil:
				won = a
				cancel()
			case won.conn != nil:
				n.patience.Store(int64(shortPatience))
			case err == nil:
				err = a.failure(a.err)
			default:
				err = fmt.Errorf("%w, or %w", err, a.failure(a.err))
			}
			next.Reset(0)
		}
	}
	if won.conn != nil {
		return won, nil
	}
	return won, err
}

func (n *network) greet(ctx context.Context, peer int, address netip.AddrPort, connected chan<- struct{}) attempt {
	a, dialer := attempt{address: address}, net.Dialer{}
	if !n.started.Load() {
		dialer.Timeout = firstConnectTime
	}
	dialer.SetMultipathTCP(false)
	conn, err := dialer.DialContext(ctx, "tcp", address.String())
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		err = failure.Err // without the address again
	}
	if a.err = err; err != nil {
		return a
	}
	connected <- struct{}{}
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	a.session, a.err = n.key.Greet(conn, n.Rank, peer)
	if !stop() {
		a.err = ctx.Err()
	} else if a.err != nil && !errors.Is(a.err, auth.ErrStranger) {
		a.err = fmt.Errorf("%w (%w)", errHungUp, a.err)
	}
	if a.conn = conn; a.err != nil {
		conn.Close()
	}
	return a
}
