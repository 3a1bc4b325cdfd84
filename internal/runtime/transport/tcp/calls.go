package tcp

import (
	"errors"
	"fmt"
	"time"

	"github.com/tutti-hpc/tutti/internal/runtime/watch"
)

// These bound the responses that a rank queues for a peer.
const (
	maxCalls    = 16   // open on one link
	maxRequests = 4096 // in one call
)

// call is an operation that waits for responses.
type call struct {
	into     [][]byte // where each response goes
	received int
	word     [8]byte       // room for a fetched value
	covers   uint64        // the link's writes that have landed once this is answered
	done     chan struct{} // gets a token after the last response
}

// calls matches a link's responses to their requests.
type calls struct {
	free    chan *call // holds nil for each that has yet to be needed
	open    chan *call // in the order sent
	current *call      // the reader's
}

func (cs *calls) init() {
	cs.free, cs.open = make(chan *call, maxCalls), make(chan *call, maxCalls)
	for range maxCalls {
		cs.free <- nil
	}
}

func (cs *calls) destination(length int) ([]byte, error) {
	if cs.current == nil {
		select {
		case cs.current = <-cs.open:
		default:
			return nil, errors.New("a response came with no request")
		}
	}
	into := cs.current.into[cs.current.received]
	if len(into) != length {
		return nil, fmt.Errorf("a response has %d bytes in place of %d", length, len(into))
	}
	return into, nil
}

func (cs *calls) received() {
	c := cs.current
	if c.received++; c.received == len(c.into) {
		cs.current = nil
		c.done <- struct{}{}
	}
}

// newCall waits until the link has room for another call.
func (l *link) newCall() (*call, error) {
	var c *call
	select {
	case c = <-l.calls.free:
	case <-l.readDone:
		return nil, l.whyClosed()
	case <-l.net.ended:
		return nil, l.whyClosed()
	}
	if c == nil {
		c = &call{done: make(chan struct{}, 1)}
	}
	return c, nil
}

func (l *link) release(c *call) {
	clear(c.into)
	c.into, c.received = c.into[:0], 0
	l.calls.free <- c
}

// request sends the records that pack puts in the outbox. For each, pack appends to c.into.
func (l *link) request(pack func(*outbox, *call)) (*call, error) {
	c, err := l.newCall()
	if err != nil {
		return nil, err
	}
	if err := l.begin(); err != nil {
		return nil, err
	}
	pack(&l.out, c)
	c.covers = l.writes.Load()
	l.calls.open <- c
	if err := l.finish(nil); err != nil {
		return nil, l.abandon()
	}
	return c, nil
}

// await waits for all of a call's responses, and returns the fetched value if there is one.
func (l *link) await(c *call) (uint64, error) {
	for heard := time.Now(); len(c.done) == 0; {
		if l.net.Poll(l.peer) {
			heard = time.Now()
		} else if time.Since(heard) > spinTime || !l.net.Target.Yield() {
			break
		}
	}
	if !l.sleep(c) {
		return 0, l.abandon()
	}
	for landed := l.landed.Load(); landed < c.covers && !l.landed.CompareAndSwap(landed, c.covers); {
		landed = l.landed.Load()
	}
	value := wire.Uint64(c.word[:])
	l.release(c)
	return value, nil
}

// sleep reports whether the call was answered.
func (l *link) sleep(c *call) bool {
	select {
	case <-c.done:
		return true
	default:
	}
	l.net.Rest()
	var silence watch.Stopwatch
	for {
		reads := l.reads.Load()
		select {
		case <-c.done:
			return true
		case <-l.readDone:
			if len(c.done) == 0 { // else the response came just before the goodbye
				return false
			}
		case <-l.net.ended:
			return false
		case <-l.net.nextCheck():
			if l.reads.Load() != reads {
				silence = watch.Stopwatch{}
			}
			_ = l.net.checkTimeout(l.peer, &silence)
		}
	}
}

// abandon makes sure that no response is still being read into a failed call's memory.
func (l *link) abandon() error {
	l.readMu.Lock()
	defer l.readMu.Unlock()
	return l.whyClosed()
}
