package rma

import (
	"cmp"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tutti-hpc/tutti/internal/runtime/transport"
)

// pendingSet holds the work that a flush must complete: running requests, and batches with a queue.
type pendingSet struct {
	count atomic.Int32
	mutex sync.Mutex
	work  map[completer]int // to the peer concerned, or transport.AllPeers

	timing atomic.Bool // startLater's timer is running
}

// unattended is how long a request that has been sent waits for a caller, before it gets a goroutine.
const unattended = time.Millisecond

type completer interface{ Wait() error }

func (p *pendingSet) add(work completer, peer int) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.work == nil {
		p.work = map[completer]int{}
	}
	p.work[work] = peer
	p.count.Store(int32(len(p.work)))
}

func (p *pendingSet) remove(work completer) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	delete(p.work, work)
	p.count.Store(int32(len(p.work)))
}

// startLater sees to it that requests finish, or fail, though nobody waits for them.
func (p *pendingSet) startLater() {
	if p.timing.Swap(true) {
		return
	}
	time.AfterFunc(unattended, func() {
		p.timing.Store(false)
		p.mutex.Lock()
		defer p.mutex.Unlock()
		for work := range p.work {
			if q, ok := work.(*Request); ok {
				q.start()
			}
		}
	})
}

func (p *pendingSet) complete(peer int) (err error) {
	if p.count.Load() == 0 {
		return nil
	}
	var due []completer
	p.mutex.Lock()
	for work, to := range p.work {
		if to == peer || to == transport.AllPeers || peer == transport.AllPeers {
			due = append(due, work)
		}
	}
	p.mutex.Unlock()
	for _, work := range due {
		err = cmp.Or(err, work.Wait())
	}
	return err
}

// Request is work that runs in the background. A nil one has finished.
type Request struct {
	runtime *Runtime
	work    func() error
	claimed atomic.Bool // some goroutine runs the work
	done    chan struct{}
	err     error
}

// newRequest notes work that concerns the peer. The first to wait for it runs it.
func (r *Runtime) newRequest(peer int, work func() error) *Request {
	q := &Request{runtime: r, work: work, done: make(chan struct{})}
	r.pending.add(q, peer)
	return q
}

// start gives the work a goroutine, unless it is running.
func (q *Request) start() *Request {
	if q != nil && !q.claimed.Swap(true) {
		go q.run()
	}
	return q
}

func (q *Request) run() {
	if err := q.work(); err != nil {
		q.err = q.runtime.abort(err) // nobody may ever wait for it
	}
	q.work = nil
	q.runtime.pending.remove(q)
	close(q.done)
}

// StartMove is Move in the background. It finishes when the data has landed.
func (b *Block) StartMove(kind Kind, peer, offset int, data []byte) *Request {
	r := b.Runtime
	if finish := r.sendAtOnce(kind, peer, transport.Piece{At: b.addr(offset), Data: data}); finish != nil {
		q := r.newRequest(peer, finish)
		r.pending.startLater()
		return q
	}
	direct := *b
	direct.far = r.endpoint
	return r.newRequest(peer, func() error {
		if err := direct.Move(kind, peer, offset, data); err != nil || kind == Get {
			return err
		}
		return r.endpoint.Flush(peer)
	}).start()
}

// sendAtOnce spares a short transfer the waking of two threads, which takes longer than its round trip.
func (r *Runtime) sendAtOnce(kind Kind, peer int, piece transport.Piece) (finish func() error) {
	switch {
	case r.starter == nil || len(piece.Data) == 0:
	case kind == Get:
		return r.starter.StartGet(peer, piece)
	case kind == Put:
		return r.starter.StartPut(peer, piece)
	}
	return nil
}

// Wait returns the work's error when it has finished.
func (q *Request) Wait() error {
	if q == nil {
		return nil
	}
	if !q.claimed.Swap(true) {
		q.run()
	}
	<-q.done
	return q.err
}

// Test reports whether the work has finished.
func (q *Request) Test() (bool, error) {
	if q == nil {
		return true, nil
	}
	select {
	case <-q.start().done:
		return true, q.err
	default:
		return false, nil
	}
}
