package tcp

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"io"
	"net/netip"
	"time"

	"github.com/tutti-hpc/tutti/internal/runtime/transport/auth"
)

// A connection opens with the handshake of package auth, then that of TLS if the job has it, and then the
// listener's verdict on whether it keeps the connection.
//
// One goroutine advances all handshakes, under the network's lock. A goroutine for each, on package net, would
// double the processor time of a connection.

// protocol changes whenever the handshake or the records do.
var protocol = [8]byte{'t', 'u', 't', 't', 'i', 0, 0, 4}

const handshakeTime = time.Minute

// handshake is a connection that is not yet a link.
type handshake struct {
	socket  socket
	watched bool
	over    bool // the socket is closed or handed on
	alarm   alarm
	session auth.Session

	// Of a dialer.
	opening  *opening
	address  netip.AddrPort
	greeting []byte // nil once it has connected

	buffer  [auth.GreetingBytes]byte
	awaited []byte // the part of it that the next message will take
	arrived int
	next    func(n *network, h *handshake, message []byte) error
}

func (h *handshake) expect(bytes int, next func(*network, *handshake, []byte) error) {
	h.awaited, h.arrived, h.next = h.buffer[:bytes], 0, next
}

// send needs no queue, since a new socket has room for a whole handshake.
func (h *handshake) send(message []byte) error {
	n, err := h.socket.write([][]byte{message})
	if err == nil && n < len(message) {
		return io.ErrShortWrite
	}
	return err
}

func (n *network) serveHandshakes() {
	var list readyList[*handshake]
	for n.open.Err() == nil {
		ready := n.handshakes.wait(&list)
		n.mu.Lock()
		for _, h := range ready {
			if h == n.listener {
				n.accept()
			} else {
				n.advance(h)
			}
		}
		n.mu.Unlock()
	}
}

// advance takes a handshake's next step, if it can without waiting.
func (n *network) advance(h *handshake) {
	var err error
	switch {
	case h.over:
		return
	case h.greeting != nil:
		err = n.greet(h)
	default:
		var got int
		got, err = h.socket.read(nil, h.awaited[h.arrived:])
		if h.arrived += got; h.arrived == len(h.awaited) {
			err = h.next(n, h, h.awaited)
		}
	}
	if err == nil && !h.over && !h.watched {
		h.watched, err = true, n.handshakes.add(&h.socket, h, h.greeting != nil)
	}
	if err != nil {
		n.drop(h, err)
	}
}

func (n *network) unwatch(h *handshake) {
	if h.watched {
		h.watched = false
		n.handshakes.remove(&h.socket)
	}
}

// release ends a handshake, and gives its socket.
func (n *network) release(h *handshake) socket {
	h.over = true
	h.alarm.stop()
	n.unwatch(h)
	n.proven(h)
	if o := h.opening; o != nil {
		o.attempts = without(o.attempts, h)
	}
	return h.socket
}

// drop closes a handshake's socket. With a cause, a dialer goes on to its next try.
func (n *network) drop(h *handshake, cause error) {
	s := n.release(h)
	s.close()
	if cause != nil && h.opening != nil {
		n.attemptFailed(h, cause)
	}
}

// encryptAndInstall leaves the rest of a handshake to a goroutine, since that of package tls blocks.
func (n *network) encryptAndInstall(h *handshake) {
	s := n.release(h)
	n.workers.Go(func() {
		if err := n.finishEncrypted(h, s); err != nil && h.opening != nil {
			n.locked(func() { n.attemptFailed(h, err) })
		}
	})
}

func (n *network) finishEncrypted(h *handshake, s socket) error {
	conn, err := s.attach()
	if err != nil {
		_ = n.fail(n.cannotHold(err))
		return nil
	}
	defer conn.Close()
	defer context.AfterFunc(n.open, func() { conn.Close() })()
	e := &encrypted{carrier: carrier{Conn: conn}}
	finish := func() { n.installIfClaimed(h.session.From(), s, e) }
	if h.opening != nil {
		wanted := false
		if e.conn, err = h.session.Encrypt(&e.carrier, n.tls, tls.Client); err == nil {
			err = binary.Read(conn, wire, &wanted)
		}
		if !wanted {
			return err
		}
		finish = func() { n.install(h.opening.peer, s, e, nil) }
	} else {
		_ = conn.SetDeadline(time.Now().Add(handshakeTime))
		if e.conn, err = h.session.Encrypt(&e.carrier, n.tls, tls.Server); err != nil {
			return err
		}
	}
	if s, err = detach(conn); err != nil {
		_ = n.fail(n.cannotHold(err))
	} else if !n.locked(finish) {
		s.close()
	}
	return nil
}

// installIfClaimed gives the verdict on an encrypted connection. The link is made under the same lock, so
// that a dialer which has heard the verdict also hears this rank's goodbye or abort.
func (n *network) installIfClaimed(peer int, s socket, e *encrypted) {
	if !n.claim(peer) {
		_, _ = s.write([][]byte{{refused}}) // a dialer that misses it dials again
		s.close()
		return
	}
	_, _ = s.write([][]byte{{kept}}) // if that fails, the peer has died, and the link will show it
	n.install(peer, s, e, nil)
}

// locked calls f under the network's lock, unless the network is shut.
func (n *network) locked(f func()) (called bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if called = n.open.Err() == nil; called {
		f()
	}
	return called
}

// alarm is a timer whose function runs under the network's lock, and never once it is stopped or set anew.
type alarm struct{ timer *time.Timer }

func (n *network) after(a *alarm, delay time.Duration, f func()) {
	a.stop()
	var timer *time.Timer
	timer = time.AfterFunc(delay, func() {
		n.locked(func() {
			if a.timer == timer {
				a.timer = nil
				f()
			}
		})
	})
	a.timer = timer
}

func (a *alarm) stop() {
	if a.timer != nil {
		a.timer.Stop()
		a.timer = nil
	}
}
