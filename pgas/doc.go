// Package pgas is a one-sided runtime: each rank of a job reads and writes the memory of the others,
// which take no part in it.
//
// [Run] starts the ranks. [Alloc] gives each of them its part of a symmetric [Array], which any rank
// reaches with [Array.Put], [Array.Get], [Accumulate] and atomics such as [FetchAndUpdate]. Ranks keep
// in step with [Rank.Barrier], [Rank.Sync], an [Event], a [Mutex] or [WaitUntil], and run code on each
// other through a [Handler]. The same program runs on goroutines, on processes that share memory, and
// across a network. Package coll adds collective operations.
//
// # Order
//
// A put returns when its source may be reused, and a get when its destination is filled. What one
// goroutine does to one peer takes effect in order, so a post, signal or message never overtakes the
// data put before it. Writes to different peers have no order until a flush, which [Rank.Barrier],
// [Rank.Sync] and [Mutex.Unlock] include. Accesses to one element with no order between them are a data
// race, unless all of them read, all are atomics, or all are accumulates.
//
// # Collective calls
//
// Every rank must call Barrier, Alloc, AllocGlobal, NewEvent, NewMutex, NewHandler and each Free in the
// same order, with the same arguments, and from one goroutine at a time. All other calls are safe for
// concurrent use.
//
// # Errors
//
// A mistake in a call's arguments touches no memory, and the job goes on. The job ends when a rank
// returns an error, panics, dies or times out, or the context is cancelled. Then every current and
// later call, on every rank, fails with the first cause, in which errors.Is and errors.As find
// [ErrRankFailed], [ErrMismatch] or [ErrTimeout], and a [RankError].
package pgas
