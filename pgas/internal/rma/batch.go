package rma

import (
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/tutti-hpc/tutti/internal/runtime/transport"
)

// A queue is sent when it holds this many bytes, each operation counting a header besides its data.
const (
	queueLimit = 64 << 10
	headerSize = 16
)

// Batch is a port that holds operations back, and sends those to one peer in few messages.
type Batch struct {
	runtime *Runtime

	mutex  sync.Mutex
	queues map[int]*queue // by peer; nil while nothing was queued since the last Start
	last   *Request       // the last Start, which later operations must not overtake
}

// queue is one peer's operations in order. Neighbours of one kind share a message.
type queue struct {
	messages []message
	copies   []byte // the sources of puts and accumulates
	size     int
}

// NewBatch returns an empty batch.
func (r *Runtime) NewBatch() *Batch { return &Batch{runtime: r} }

// Via is the block with its far operations going through the batch.
// If they belong to different ranks, it is a block that fails every check.
func (b *Block) Via(batch *Batch) Block {
	if batch == nil || batch.runtime != b.Runtime {
		return Block{}
	}
	via := *b
	via.far = batch
	return via
}

// Put queues a put.
func (b *Batch) Put(peer int, pieces []transport.Piece, then []transport.Update) error {
	return b.add(peer, message{Put, pieces, then})
}

// Get queues a get.
func (b *Batch) Get(peer int, pieces []transport.Piece) error {
	return b.add(peer, message{kind: Get, pieces: pieces})
}

// Accumulate queues an accumulate.
func (b *Batch) Accumulate(peer int, pieces []transport.Piece, number transport.Number) error {
	return b.add(peer, message{kind: Adding(number), pieces: pieces})
}

// Fetch cannot wait, so it sends the peer's queue ahead of itself.
func (b *Batch) Fetch(peer int, update transport.Update) (uint64, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if err := b.sendNow(peer); err != nil {
		return 0, err
	}
	return b.runtime.endpoint.Fetch(peer, update)
}

func (b *Batch) add(peer int, m message) error {
	size := headerSize * (len(m.pieces) + len(m.updates))
	for _, piece := range m.pieces {
		size += len(piece.Data)
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	q := b.queue(peer)
	if q.size+size > queueLimit {
		if err := b.sendNow(peer); err != nil {
			return err
		}
	}
	if size > queueLimit { // too large to gain from company, so not worth a copy
		return m.send(b.runtime.endpoint, peer)
	}
	q.add(m)
	q.size += size
	return nil
}

func (b *Batch) queue(peer int) *queue {
	if b.queues == nil {
		b.queues = map[int]*queue{}
		b.runtime.pending.add(b, transport.AllPeers)
	}
	q := b.queues[peer]
	if q == nil {
		q = new(queue)
		b.queues[peer] = q
	}
	return q
}

func (b *Batch) sendNow(peer int) error {
	if err := b.last.Wait(); err != nil {
		return err
	}
	return b.queue(peer).send(b.runtime.endpoint, peer)
}

// Start sends all queues in the background. The request finishes when everything has landed.
func (b *Batch) Start() *Request { return b.request().start() }

func (b *Batch) request() *Request {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	queues, previous, r := b.queues, b.last, b.runtime
	if queues == nil {
		return previous
	}
	b.queues = nil
	b.last = r.newRequest(transport.AllPeers, func() error {
		if err := previous.Wait(); err != nil {
			return err
		}
		var peers errgroup.Group
		for peer, q := range queues {
			land := func() error {
				if err := q.send(r.endpoint, peer); err != nil {
					return err
				}
				return r.endpoint.Flush(peer)
			}
			if len(queues) == 1 {
				return land()
			}
			peers.Go(land)
		}
		return peers.Wait()
	})
	r.pending.remove(b)
	return b.last
}

// Wait sends all queues, and returns when everything has landed.
func (b *Batch) Wait() error { return b.request().Wait() }

// Err is why the batch's job has ended, or nil.
func (b *Batch) Err() error { return b.runtime.Err() }

func (q *queue) add(m message) {
	last := q.open(m)
	for _, piece := range m.pieces {
		if m.kind != Get {
			// If this moves the copies, earlier pieces keep the old ones.
			q.copies = append(q.copies, piece.Data...)
			piece.Data = q.copies[len(q.copies)-len(piece.Data):]
		}
		last.pieces = append(last.pieces, piece)
	}
	last.updates = append(last.updates, m.updates...)
}

// open finds the message that m can join. Updates follow all pieces of theirs, so no piece may join after one.
func (q *queue) open(m message) *message {
	n := len(q.messages)
	if n > 0 {
		if last := &q.messages[n-1]; last.kind == m.kind && (len(last.updates) == 0 || len(m.pieces) == 0) {
			return last
		}
	}
	if n < cap(q.messages) {
		q.messages = q.messages[:n+1] // an emptied message, with its room
	} else {
		q.messages = append(q.messages, message{})
	}
	q.messages[n].kind = m.kind
	return &q.messages[n]
}

func (q *queue) send(via port, peer int) (err error) {
	for i := range q.messages {
		if err == nil {
			err = q.messages[i].send(via, peer)
		}
		q.messages[i].reset()
	}
	q.messages, q.copies, q.size = q.messages[:0], q.copies[:0], 0
	return err
}
