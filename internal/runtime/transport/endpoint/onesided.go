package endpoint

import (
	"fmt"
	"runtime"

	"github.com/tutti-hpc/tutti/internal/runtime/transport"
)

// route tells whether an operation on the peer goes through the network, or why it cannot go at all.
func (e *Endpoint) route(peer int) (isFar bool, err error) {
	if uint(peer) >= uint(len(e.localRanks)) {
		return false, fmt.Errorf("there is no rank %d in a job of %d", peer, len(e.localRanks))
	}
	return e.localRanks[peer] == far, e.host.Err()
}

// firstCause replaces the network's account of a failure with the job's, if it has one.
func (e *Endpoint) firstCause(err error) error {
	if err != nil && e.Err() != nil {
		return e.Err()
	}
	return err
}

// Put implements transport.OneSided.
func (e *Endpoint) Put(peer int, pieces []transport.Piece, then []transport.Update) error {
	if isFar, err := e.route(peer); err != nil {
		return err
	} else if isFar {
		return e.firstCause(e.network.Put(peer, pieces, then))
	}
	if err := e.write(peer, pieces); err != nil || len(then) == 0 {
		return err
	}
	defer e.Wake(peer)
	for _, update := range then {
		if _, err := e.apply(peer, update); err != nil {
			return err
		}
	}
	return nil
}

// Signal implements transport.Endpoint.
func (e *Endpoint) Signal(peer int, pieces []transport.Piece, flag transport.Addr, value uint64) error {
	if isFar, err := e.route(peer); err != nil {
		return err
	} else if isFar {
		return e.firstCause(e.network.Signal(peer, pieces, flag, value))
	}
	if err := e.write(peer, pieces); err != nil {
		return err
	}
	_, err := e.apply(peer, transport.Update{At: flag, Op: transport.Swap, Bytes: 8, Operand: value})
	e.Wake(peer)
	return err
}

// Get implements transport.OneSided.
func (e *Endpoint) Get(peer int, pieces []transport.Piece) error {
	if isFar, err := e.route(peer); err != nil {
		return err
	} else if isFar {
		return e.firstCause(e.network.Get(peer, pieces))
	}
	for _, piece := range pieces {
		memory, err := e.View(peer, piece.At, len(piece.Data))
		if err != nil {
			return err
		}
		copy(piece.Data, memory)
	}
	return e.Err() // a peer that failed meanwhile may have freed what was read
}

// Accumulate implements transport.OneSided.
func (e *Endpoint) Accumulate(peer int, pieces []transport.Piece, number transport.Number) error {
	if isFar, err := e.route(peer); err != nil {
		return err
	} else if isFar {
		return e.firstCause(e.network.Accumulate(peer, pieces, number))
	}
	for _, piece := range pieces {
		memory, err := e.View(peer, piece.At, len(piece.Data))
		if err != nil {
			return err
		}
		if err := transport.AddInto(memory, piece.Data, number); err != nil {
			return err
		}
	}
	return nil
}

// AddUnder implements transport.Endpoint.
func (e *Endpoint) AddUnder(guard transport.Guard) bool {
	adder, ok := e.network.(transport.GuardedAdder)
	if ok {
		adder.AddUnder(guard)
	}
	return ok || e.network == nil
}

// Rows implements transport.Endpoint.
func (e *Endpoint) Rows() transport.RowPutter {
	if network, ok := e.network.(transport.RowPutter); ok {
		return rowPutter{e, network}
	}
	return nil
}

type rowPutter struct {
	e       *Endpoint
	network transport.RowPutter
}

func (p rowPutter) PutRow(peer int, row transport.Row) error {
	if _, err := p.e.route(peer); err != nil {
		return err
	}
	return p.e.firstCause(p.network.PutRow(peer, row))
}

// Starter implements transport.Endpoint.
func (e *Endpoint) Starter() transport.Starter {
	starter, _ := e.network.(transport.Starter)
	return starter
}

// Fetch implements transport.OneSided.
func (e *Endpoint) Fetch(peer int, update transport.Update) (uint64, error) {
	if isFar, err := e.route(peer); err != nil {
		return 0, err
	} else if isFar {
		old, err := e.network.Fetch(peer, update)
		return old, e.firstCause(err)
	}
	old, err := e.apply(peer, update)
	if update.Op != transport.Load {
		e.Wake(peer)
	}
	return old, err
}

// Post implements transport.OneSided.
func (e *Endpoint) Post(peer int, message []byte) error {
	if len(message) > transport.MaxPost {
		return fmt.Errorf("cannot post %d bytes: the limit is %d", len(message), transport.MaxPost)
	}
	if isFar, err := e.route(peer); err != nil {
		return err
	} else if isFar {
		return e.firstCause(e.network.Post(peer, message))
	}
	return e.host.Post(e.localRanks[peer], message)
}

// Flush implements transport.OneSided.
func (e *Endpoint) Flush(peer int) error {
	e.order.Add(1) // near writes have landed once they have left the processor's store buffer
	if peer == transport.AllPeers {
		if e.network == nil || e.Err() != nil {
			return e.Err()
		}
	} else if isFar, err := e.route(peer); err != nil || !isFar {
		return err
	}
	return e.firstCause(e.network.Flush(peer))
}

func (e *Endpoint) write(peer int, pieces []transport.Piece) error {
	for _, piece := range pieces {
		memory, err := e.View(peer, piece.At, len(piece.Data))
		if err != nil {
			return err
		}
		copy(memory, piece.Data)
	}
	if runtime.GOARCH != "amd64" {
		e.order.Add(1) // other processors may let a later put overtake this one
	}
	return nil
}

func (e *Endpoint) apply(peer int, update transport.Update) (uint64, error) {
	word, err := e.View(peer, update.At, int(update.Bytes))
	if err != nil {
		return 0, err
	}
	return transport.Apply(word, update)
}
