package rma

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/fnv"

	"github.com/tutti-hpc/tutti/internal/runtime/transport"
)

// A vote is what a rank says in a collective call: a digest of the call, whether its share has
// failed, and as much as fits of the failure or else of the call.
type vote []byte

const (
	voteSize = 256
	failedAt = 8
	textAt   = 9
)

func newVote(call string, failure error) vote {
	b := make(vote, voteSize)
	digest := fnv.New64a()
	digest.Write([]byte(call))
	binary.LittleEndian.PutUint64(b, digest.Sum64())
	if failure != nil {
		b[failedAt] = 1
		call = failure.Error()
	}
	copy(b[textAt:], call)
	return b
}

func (b vote) digest() uint64 { return binary.LittleEndian.Uint64(b) }
func (b vote) failed() bool   { return b[failedAt] != 0 }
func (b vote) String() string { return string(bytes.TrimRight(b[textAt:], "\x00")) }

// rankFailure is one rank's failed share of a collective call, which fails the call on all ranks.
type rankFailure struct {
	rank  int
	cause string
}

func (f rankFailure) Error() string { return fmt.Sprintf("on rank %d: %s", f.rank, f.cause) }

// agree is a barrier that succeeds on all ranks or on none. It fails if they describe different
// calls, or if any of them brings a failure. Neither ends the job.
func (r *Runtime) agree(call string, failure error) error {
	all := make([]byte, r.Size*voteSize)
	if err := r.world.AllGather(all, newVote(call, failure)); err != nil {
		return err
	}
	of := func(rank int) vote { return all[rank*voteSize:][:voteSize] }
	for rank := range r.Size {
		if of(rank).failed() {
			return rankFailure{rank, of(rank).String()}
		}
	}
	for rank := range r.Size {
		if of(rank).digest() != of(0).digest() {
			return transport.Classify(ErrMismatch, rank, fmt.Errorf("%w: rank %d called %s, but rank 0 called %s; all ranks must make the same call",
				ErrMismatch, rank, of(rank), of(0)))
		}
	}
	return nil
}
