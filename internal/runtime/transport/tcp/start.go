package tcp

import "github.com/tutti-hpc/tutti/internal/runtime/transport"

// StartGet implements transport.Starter.
func (n *network) StartGet(peer int, piece transport.Piece) func() error {
	if len(piece.Data) > maxPayload {
		return nil
	}
	return n.start(peer, func(_ *link, out *outbox, c *call) {
		out.addWords(header{kind: kindGet, at: piece.At}, uint64(len(piece.Data)))
		c.into = append(c.into, piece.Data)
	})
}

// StartPut implements transport.Starter.
func (n *network) StartPut(peer int, piece transport.Piece) func() error {
	if len(piece.Data) > maxHeld || uint64(len(piece.Data)) > n.eager {
		return nil
	}
	return n.start(peer, func(l *link, out *outbox, c *call) {
		l.writes.Add(1)
		out.add(header{kind: kindPut, at: piece.At}, piece.Data)
		out.add(header{kind: kindFlush}, nil)
		c.into = append(c.into, nil)
	})
}

// start sends a call if the link is open and idle. It leaves half of the calls to those who wait for theirs.
func (n *network) start(peer int, pack func(*link, *outbox, *call)) func() error {
	l := n.existing(peer)
	if l == nil || len(l.calls.free) <= maxCalls/2 || !l.sendMu.TryLock() {
		return nil
	}
	l.sendMu.Unlock()
	c, err := l.request(func(out *outbox, c *call) { pack(l, out, c) })
	return func() error {
		if err == nil {
			_, err = l.await(c)
		}
		return err
	}
}
