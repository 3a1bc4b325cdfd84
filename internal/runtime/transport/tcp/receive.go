package tcp

import (
	"errors"
	"fmt"

	"github.com/tutti-hpc/tutti/internal/runtime/transport"
)

// peerAbort is the cause that a peer gave for the job's end.
type peerAbort struct{ error }

func (a peerAbort) Unwrap() error { return a.error }

// poll reads once, unless another goroutine is doing so, and reports whether anything had arrived.
func (l *link) poll() bool { return l.readMu.TryLock() && l.readAndUnlock() }

func (l *link) readAndUnlock() bool {
	arrived, err := l.readTurn()
	l.in.release()
	changed := l.changed
	l.changed = false
	if err != nil {
		// The cause is in place before anyone can see that the link has ended.
		if !errors.Is(err, ErrLeft) {
			_ = l.net.fail(err)
		}
		l.readClosed.Store(true)
		l.net.progress.sockets.remove(&l.socket)
		close(l.readDone)
		l.socket.closeWrite()
	}
	l.readMu.Unlock()
	if changed {
		l.net.Target.Wake()
	}
	if l.responses.pending.Load() {
		l.respond()
	}
	return arrived
}

// readTurn makes one system call, or under TLS a few. An error means that the stream has ended.
func (l *link) readTurn() (arrived bool, err error) {
	if l.encrypted == nil {
		return l.read()
	}
	l.encrypted.carrier.reads = readsInTurn
	for more := true; more && err == nil; arrived = arrived || more {
		more, err = l.read()
	}
	return arrived, err
}

// read reads once, and acts on what that brings.
func (l *link) read() (arrived bool, err error) {
	if l.readClosed.Load() {
		return false, nil
	}
	var direct, buffer []byte
	if l.net.err() == nil {
		if direct, buffer, err = l.in.space(l); err != nil {
			l.refuse(err)
		}
	}
	ignore := buffer == nil // after the job's end, reading only lets the peer finish writing
	if ignore {
		l.in.buffered = 0
		buffer = l.in.room()
	}
	var n int
	if l.encrypted != nil {
		n, err = l.encrypted.read(direct, buffer)
	} else {
		n, err = l.socket.read(direct, buffer)
	}
	if err != nil {
		return false, l.death(err)
	}
	if n == 0 || ignore {
		return n > 0, nil
	}
	l.reads.Add(1)
	err = l.in.advance(l, n)
	l.endRead()
	if errors.Is(err, ErrLeft) {
		return true, err
	} else if err != nil {
		l.refuse(err)
	}
	return true, nil
}

// refuse ends the job because of a record.
func (l *link) refuse(err error) {
	if _, passedOn := errors.AsType[peerAbort](err); !passedOn {
		err = fmt.Errorf("rank %d refused an operation from rank %d: %w", l.net.Rank, l.peer, err)
	}
	_ = l.net.fail(err)
}

func (l *link) destination(h header) ([]byte, error) {
	switch h.kind {
	case kindPut:
		if l.placement.takes(h) {
			return l.placement.Data, nil
		}
		return l.net.regions.span(h.at, h.length)
	case kindResponse:
		return l.calls.destination(h.length)
	case kindAccumulate, kindRow:
		return l.stage(h.length), nil
	}
	if l.post == nil {
		l.post = make([]byte, h.length)
	}
	return l.post, nil
}

func (l *link) receive(h header, payload []byte) error {
	switch h.kind {
	case kindPut:
		l.placement.done = l.placement.done || l.placement.takes(h)
	case kindSignal:
		_, err := l.apply(transport.Update{At: h.at, Op: transport.Swap, Bytes: 8, Operand: wire.Uint64(payload)})
		if errors.Is(err, errWithdrawn) {
			return nil // a credit that nobody waits for any more
		}
		return err
	case kindUpdate:
		_, err := l.apply(h.update(payload))
		return err
	case kindFetch:
		old, err := l.apply(h.update(payload))
		if err != nil {
			return err
		}
		return l.responses.add(response{fetched: true, value: old})
	case kindAccumulate:
		return l.accumulate(h, payload)
	case kindRow:
		return l.spread(h, payload)
	case kindGet, kindOffer:
		return l.receiveRange(h, int(wire.Uint64(payload)))
	case kindFlush:
		return l.responses.add(response{})
	case kindResponse:
		l.calls.received()
	case kindPost:
		l.post = nil
		l.net.Target.Deliver(l.peer, payload)
	case kindAbort:
		return peerAbort{transport.DecodeCause(string(payload))}
	case kindGoodbye:
		return ErrLeft
	}
	return nil
}

func (l *link) receiveRange(h header, length int) error {
	if _, err := l.net.regions.span(h.at, length); err != nil {
		return err
	}
	if h.kind == kindOffer {
		return l.responses.add(response{})
	}
	if length > maxPayload {
		return fmt.Errorf("a get of %d bytes is longer than a record", length)
	}
	return l.responses.add(response{at: h.at, length: length})
}

func (l *link) apply(u transport.Update) (old uint64, err error) {
	word, err := l.net.regions.span(u.At, int(u.Bytes))
	if err != nil {
		return 0, err
	}
	l.changed = true
	return transport.Apply(word, u)
}
