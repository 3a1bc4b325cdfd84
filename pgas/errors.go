package pgas

import (
	"github.com/tutti-hpc/tutti/internal/runtime/transport"
	"github.com/tutti-hpc/tutti/pgas/internal/rma"
)

// Errors to test for with [errors.Is]. None of them ends the job.
var (
	// ErrRange means a rank, offset, length, stride or count that is out of range.
	ErrRange = rma.ErrRange
	// ErrFreed means the use of an array, event or mutex after Free.
	ErrFreed = rma.ErrFreed
	// ErrHeapFull means that an allocation passes the heap's limit, or some rank's memory. All ranks get it.
	ErrHeapFull = rma.ErrHeapFull
	// ErrClosed means the use of a team after Close, or of a rank or what it made after its job has ended well.
	ErrClosed = transport.ErrUsedClosed
)

// Why a job that has started, or a team of package coll, fails. [errors.Is] finds them on every rank, as it does
// context.Canceled and context.DeadlineExceeded. Of any other error, only the text reaches another process.
var (
	// ErrRankFailed means that a rank has died, panicked or returned an error, or made a mistake in a call on a team.
	ErrRankFailed = transport.ErrRankFailed
	// ErrMismatch means that ranks differ in their collective calls. If they differ only in what they
	// allocate or free, or in a new team's table, all of them get it and the job goes on.
	ErrMismatch = transport.ErrMismatch
	// ErrTimeout means that a rank has waited for as long as TUTTI_TIMEOUT allows.
	ErrTimeout = transport.ErrTimeout
)

// RankError is what [errors.As] finds in an error that is [ErrRankFailed], [ErrMismatch] or [ErrTimeout].
type RankError interface {
	error
	// Rank is the [Rank.ID] of the rank that failed, of one of two that disagree, or of the one that is
	// late. It is -1 if the wait that timed out was for any rank.
	Rank() int
}
