// Package coll provides collective operations on teams of ranks, on ordinary Go slices.
//
// Every rank of a team makes the same calls in the same order. Destinations come before sources, as
// in copy. An element may be of any type that holds no pointers.
//
// # Buffers
//
// A share is one rank's part of a buffer that has a part for every rank; shares lie in rank order.
// Lengths must be exact. An argument that matters only at the root is ignored elsewhere, and may be
// nil. To work in place, pass the same slice as dst and src or, where only one of them has a share
// for every rank, pass this rank's share of it as the other. Any other overlap is an error.
//
// # Errors
//
// An error finishes the team: the current and later calls of all its ranks fail with the first cause.
// Ranks that disagree on a call get an error that names them and both values. If none of them reads
// a message from another in that call, the error comes from pgas.Run when the job ends; with
// TUTTI_CHECK=1 it always comes from the call. To tell causes apart, see [pgas.ErrRankFailed] and [pgas.RankError].
//
// # Speed
//
// Each call runs the algorithm that the team's [Table] names for its size, or a built-in default.
// The tutti command makes tables. A repeated call allocates nothing, unless it is started or is over a
// distributed array.
package coll
