package tcp

import (
	"errors"
	"slices"

	"github.com/tutti-hpc/tutti/internal/runtime/transport/auth"
)

// acceptsInTurn keeps a flood of connections from holding the network's lock.
const acceptsInTurn = 64

// accept takes new connections, within the limits that package auth sets for strangers.
func (n *network) accept() {
	for i := 0; i < acceptsInTurn && n.listener.watched; i++ {
		s, ok, err := n.listener.socket.accept()
		failedBefore := n.acceptFailed
		switch n.acceptFailed = err != nil; {
		case err != nil && failedBefore:
			n.unwatch(n.listener)
			n.failSoon(n.cannotHold(err))
		case err != nil: // strangers may hold the last open files
			n.pauseAccepting()
		case !ok:
			return
		default:
			h := &handshake{socket: s}
			h.expect(auth.GreetingBytes, (*network).takeGreeting)
			n.after(&h.alarm, handshakeTime, func() { n.drop(h, nil) })
			n.unproven = append(n.unproven, h)
			if n.advance(h); len(n.unproven) == auth.MaxUnproven {
				n.pauseAccepting()
			}
		}
	}
}

// pauseAccepting drops all unproven connections after the grace, unless there are fewer by then.
func (n *network) pauseAccepting() {
	n.unwatch(n.listener)
	n.after(&n.listener.alarm, auth.Grace, func() {
		for _, h := range slices.Clone(n.unproven) {
			n.advance(h) // this process may have been off its core
		}
		if !n.listener.watched {
			late := n.unproven
			n.unproven = nil
			for _, h := range late {
				n.drop(h, nil)
			}
			n.resumeAccepting()
		}
	})
}

func (n *network) resumeAccepting() {
	n.listener.alarm.stop()
	n.listener.watched = true
	if err := n.handshakes.add(&n.listener.socket, n.listener, false); err != nil {
		n.failSoon(n.cannotHold(err))
	}
}

// proven is for a connection that has been greeted or has failed.
func (n *network) proven(h *handshake) {
	paused := len(n.unproven) == auth.MaxUnproven && !n.listener.watched
	if n.unproven = without(n.unproven, h); paused && len(n.unproven) < auth.MaxUnproven {
		n.resumeAccepting()
	}
}

func without(list []*handshake, h *handshake) []*handshake {
	return slices.DeleteFunc(list, func(other *handshake) bool { return other == h })
}

func (n *network) takeGreeting(h *handshake, greeting []byte) error {
	session, challenge, err := n.key.TakeGreeting(greeting, n.Rank)
	if err = errors.Join(err, h.send(challenge)); err == nil {
		n.proven(h)
		h.session = session
		h.expect(auth.ProofBytes, (*network).takeProof)
	}
	return err
}

func (n *network) takeProof(h *handshake, proof []byte) error {
	switch peer := h.session.From(); {
	case h.session.TakeProof(proof) != nil || peer == n.Rank || uint(peer) >= uint(n.Size):
		return auth.ErrStranger
	case n.tls != nil:
		n.encryptAndInstall(h)
	case n.claim(peer):
		n.install(peer, n.release(h), nil, []byte{kept})
	default:
		_ = h.send([]byte{refused}) // a dialer that misses it dials again
		n.drop(h, nil)
	}
	return nil
}

// The listener's verdicts.
const (
	refused = iota
	kept
)
