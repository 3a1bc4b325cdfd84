package pgas

import (
	"context"

	"github.com/tutti-hpc/tutti/internal/runtime/engine"
	"github.com/tutti-hpc/tutti/internal/runtime/transport"
	"github.com/tutti-hpc/tutti/pgas/internal/rma"
)

// Rank is one member of a job. It comes from [Run], and is valid until its function returns.
type Rank struct {
	engine  *engine.Rank
	runtime *rma.Runtime
	ctx     context.Context
}

func init() {
	engine.RankOf = func(rank any) *engine.Rank {
		if r, _ := rank.(*Rank); r != nil {
			return r.engine
		}
		return nil
	}
}

// ID is this rank's number, from 0 to Size()-1.
func (r *Rank) ID() int { return r.runtime.ID }

// Size is the number of ranks in the job.
func (r *Rank) Size() int { return r.runtime.Size }

// Context is derived from the one given to [Run]. It also ends when the job fails, on any rank, or ends.
// [context.Cause] then gives the job's first cause, or [ErrClosed].
func (r *Rank) Context() context.Context { return r.ctx }

// Near reports whether the peer shares memory with this rank. Transfers to a near peer are plain
// loads and stores, and [Array.View] works on it. Every rank is near itself.
func (r *Rank) Near(peer int) bool { return r.runtime.Near(peer) }

// Flush waits until this rank's transfers to the peer have landed, started and batched ones included.
func (r *Rank) Flush(peer int) error {
	runtime := r.runtime
	if peer < 0 || peer >= runtime.Size {
		return runtime.CheckPeer("Flush", peer)
	}
	return runtime.Flush(peer)
}

// FlushAll is [Rank.Flush] for all peers.
func (r *Rank) FlushAll() error { return r.runtime.Flush(transport.AllPeers) }

// Barrier waits for all ranks. When it returns, every transfer that any rank began before it has
// landed, and every message that a rank sent before it has been handled.
func (r *Rank) Barrier() error { return r.runtime.Barrier() }

// Sync is a barrier with the listed peers only. It flushes, then waits until each of them has named
// this rank in a Sync as often as this rank has named that peer. A peer listed twice counts once.
// Calls from several goroutines take turns.
func (r *Rank) Sync(peers ...int) error { return r.runtime.Sync(peers) }
