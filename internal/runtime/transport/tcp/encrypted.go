package tcp

import (
	"crypto/tls"
	"errors"
	"net"
	"os"
	"sync"
)

const (
	recordBytes = 16 << 10 // the most that a record of TLS holds
	batchBytes  = 64 << 10 // are encrypted for one system call
	readsInTurn = 16       // system calls for one link, before others have their turn
)

// encrypted is TLS over a socket that never blocks.
type encrypted struct {
	conn     *tls.Conn
	carrier  carrier
	gathered []byte // short parts, so that they share a record
	batch    int    // how many bytes the carrier's unsent ones stand for
}

// carrier is what TLS reads and writes: a connection during the handshake, and then a link's socket.
type carrier struct {
	net.Conn
	socket *socket
	reads  int // that it may still make

	mu     sync.Mutex // a reader may write too, an alert
	unsent []byte
	sent   int
	parts  [1][]byte
}

// Read gives a timeout when there is nothing more for now, which is the one error that TLS can go on after.
func (c *carrier) Read(b []byte) (int, error) {
	if c.socket == nil {
		return c.Conn.Read(b)
	} else if c.reads == 0 {
		return 0, os.ErrDeadlineExceeded
	}
	n, err := c.socket.read(nil, b)
	if c.reads--; n < len(b) {
		c.reads = 0
	}
	if n == 0 && err == nil {
		err = os.ErrDeadlineExceeded
	}
	return n, err
}

func (c *carrier) Write(b []byte) (int, error) {
	if c.socket == nil {
		return c.Conn.Write(b)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unsent = append(c.unsent, b...)
	return len(b), nil
}

// read gives what has arrived, a record at a time. The socket shows nothing of what TLS has buffered,
// so the caller must go on until it gets 0.
func (e *encrypted) read(direct, buffer []byte) (int, error) {
	if len(direct) > 0 {
		buffer = direct
	}
	n, err := e.conn.Read(buffer)
	if n > 0 || errors.Is(err, os.ErrDeadlineExceeded) { // any other error comes again
		return n, nil
	}
	return 0, err
}

// write counts bytes as written only once the socket has taken them. Until then it must be given the same.
func (e *encrypted) write(parts [][]byte) (written int, err error) {
	for c, skip := &e.carrier, 0; ; {
		if skip += e.batch; e.batch == 0 {
			for len(parts) > 0 && skip >= len(parts[0]) {
				parts, skip = parts[1:], skip-len(parts[0])
			}
			if len(parts) == 0 {
				return written, nil
			} else if err := e.seal(parts, skip); err != nil {
				return written, err
			}
			continue
		}
		n, err := c.flush()
		if err != nil || n > 0 {
			return written, err
		}
		written, e.batch = written+e.batch, 0
	}
}

// seal encrypts a batch, from so many bytes into the first part.
func (e *encrypted) seal(parts [][]byte, skip int) (err error) {
	emit := func(b []byte) {
		if len(b) > 0 && err == nil {
			_, err = e.conn.Write(b)
		}
	}
	for _, part := range parts {
		part, skip = part[skip:], 0
		part = part[:min(len(part), batchBytes-e.batch)]
		e.batch += len(part)
		if len(e.gathered)+len(part) > recordBytes {
			emit(e.gathered)
			e.gathered = e.gathered[:0]
		}
		if len(part) > recordBytes {
			emit(part)
		} else {
			e.gathered = append(e.gathered, part...)
		}
	}
	emit(e.gathered)
	e.gathered = e.gathered[:0]
	return err
}

// flush returns how many bytes are left.
func (c *carrier) flush() (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.parts[0] = c.unsent[c.sent:]
	n, err := c.socket.write(c.parts[:])
	if c.sent += n; c.sent == len(c.unsent) {
		c.unsent, c.sent = c.unsent[:0], 0
	}
	return len(c.unsent) - c.sent, err
}
