// Package rma is the untyped body of package pgas: the symmetric heap, transfers to far ranks,
// synchronisation and active messages. Package pgas documents what its calls promise.
package rma

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tutti-hpc/tutti/internal/runtime/transport"
)

// The kinds of mistake that callers can tell apart.
var (
	ErrRange    = errors.New("out of range")
	ErrFreed    = errors.New("use after free")
	ErrMismatch = transport.ErrMismatch
	ErrHeapFull = errors.New("symmetric heap is full")
)

var errEnded = transport.Closed("the job has ended; a rank and what it made are valid only inside pgas.Run")

// World is the team of all ranks.
type World interface {
	Barrier() error
	AllGather(dst, src []byte) error
}

// Runtime is one rank's state.
type Runtime struct {
	ID, Size int

	endpoint transport.Endpoint
	world    World
	sleepers []*atomic.Uint32    // by rank; nil for a far one
	rows     transport.RowPutter // or nil
	starter  transport.Starter   // or nil
	oneHost  bool
	guarded  bool
	ended    *atomic.Bool
	closed   atomic.Bool

	collective sync.Mutex // held during a collective call; guards the heap
	memory     memory
	control    *Block

	pending  pendingSet
	pairs    pairs
	messages messages
	credits  credits
	held     atomic.Int32  // mutexes
	fence    atomic.Uint32 // changed only for the ordering that an atomic write gives
}

// Words of the control block. Those that are busy have a cache line each.
const (
	guardWord    = 0  // the lock that accumulates take
	repliesWord  = 8  // counts replies to this rank's calls, and returns of credit
	blockedWord  = 9  // one more than the rank whose credit this rank's handler waits for
	firstWaiters = 24 // for each of waiterCounts groups of blocks, the goroutines that wait on one
	firstPair    = 56 // then, for each rank, how often it has named this one in Sync; then each one's creditWord
)

const waiterCounts = firstPair - firstWaiters

// Open starts the runtime, on all ranks together. A heap limit of 0 means none.
func Open(ctx context.Context, endpoint transport.Endpoint, world World, heapLimit int) (*Runtime, error) {
	r := &Runtime{ID: endpoint.Rank(), Size: endpoint.Size(), endpoint: endpoint, world: world, ended: endpoint.Ended()}
	hosts := endpoint.Hosts()
	r.sleepers = make([]*atomic.Uint32, r.Size)
	for peer, host := range hosts {
		if host == hosts[r.ID] {
			r.sleepers[peer] = endpoint.Sleepers(peer)
		}
	}
	r.oneHost = !slices.Contains(r.sleepers, nil)
	r.pairs.with = make([]pair, r.Size)
	r.messages.unconfirmed = make([]atomic.Bool, r.Size)
	r.credits.spent, r.credits.owed = make([]atomic.Int64, r.Size), make([]int, r.Size)
	r.memory.limit = heapLimit
	r.memory.live = map[*allocation]struct{}{}

	words := firstPair + 2*r.Size
	control := &pool{region: transport.FirstHeapRegion, size: words * wordSize}
	if _, err := endpoint.Map(control.region, control.size); err != nil {
		return nil, err
	}
	if err := endpoint.Fence(ctx); err != nil {
		return nil, err
	}
	if err := r.view(control); err != nil {
		return nil, err
	}
	r.control = r.newBlock(control, 0, words, wordSize)
	r.guarded, r.rows, r.starter = endpoint.AddUnder(networkGuard{r}), endpoint.Rows(), endpoint.Starter()
	return r, nil
}

// Near reports whether the peer is a rank that shares memory with this one.
func (r *Runtime) Near(peer int) bool {
	return uint(peer) < uint(len(r.sleepers)) && r.sleepers[peer] != nil
}

// OneHost reports whether all ranks are near.
func (r *Runtime) OneHost() bool { return r.oneHost }

// Err is why the job has ended, or nil.
func (r *Runtime) Err() error {
	if r.ended.Load() || r.closed.Load() {
		return r.whyEnded()
	}
	return nil
}

func (r *Runtime) whyEnded() error {
	if err := r.endpoint.Err(); err != nil && !errors.Is(err, transport.ErrClosed) {
		return err
	}
	return errEnded
}

// CheckPeer is the error, if any, of making the call to the peer now.
func (r *Runtime) CheckPeer(call string, peer int) error {
	if uint(peer) >= uint(r.Size) {
		return fmt.Errorf("%s: rank %d is %w; the job has ranks 0 to %d", call, peer, ErrRange, r.Size-1)
	}
	return r.Err()
}

// Flush completes this rank's transfers to the peer, or to transport.AllPeers.
func (r *Runtime) Flush(peer int) error {
	if err := r.Err(); err != nil {
		return err
	}
	if r.oneHost {
		r.fence.Add(1) // later loads must not overtake earlier stores
		return nil
	}
	if err := r.pending.complete(peer); err != nil {
		return err
	}
	return r.endpoint.Flush(peer)
}

// complete finishes all that this rank has begun: transfers, and the handling of its messages.
func (r *Runtime) complete() error {
	if err := r.Flush(transport.AllPeers); err != nil {
		return err
	}
	return r.confirmMessages()
}

// Barrier completes this rank's work and waits for all ranks to have done so.
func (r *Runtime) Barrier() error {
	if err := r.complete(); err != nil {
		return err
	}
	return r.world.Barrier()
}

// Finish is called when the rank's function has returned nil. The rank still serves its peers.
func (r *Runtime) Finish() error {
	if r.held.Load() > 0 {
		return fmt.Errorf("rank %d returned while it held a mutex; unlock it first", r.ID)
	}
	return r.complete()
}

// Close waits for all background work, so that the transport can unmap the heap.
// The job must have ended, well or badly.
func (r *Runtime) Close() {
	r.closed.Store(true)
	r.closeCredits()
	r.messages.stop()
	_ = r.pending.complete(transport.AllPeers) // it can only repeat the job's error
	r.collective.Lock()
	defer r.collective.Unlock()
	for a := range r.memory.live {
		a.dead.Store(true)
	}
}

// abort ends the job, and returns its first cause.
func (r *Runtime) abort(cause error) error {
	r.endpoint.Abort(cause)
	return r.endpoint.Err()
}
