// Package ofi reaches other ranks through libfabric. It needs cgo and the build tag ofi.
//
// Puts and gets are the provider's RMA. Atomics and accumulates are messages that the target's processor
// applies, since a card's atomics are not atomic with those of the ranks on its host (fi_atomic(3)).
// All else goes over a tcp network beside the fabric, which already proves the job's secret and
// notices deaths: the keys of regions, posted messages, and the cause of an abort.
//
// Providers order their operations differently:
//
//   - On cxi a put that follows another goes at once, and a collective's message is writes, with no wait.
//   - On verbs such a put waits for a read of the earlier one, as a flush does. A message is one send,
//     after writes if it is over 16 KiB, with no wait.
//   - On efa and opx such a put waits for the earlier one, and a message's send waits for its writes.
//
// Pieces from 64 KiB in the symmetric heap, and from 256 KiB elsewhere, move with no copy. Others are
// copied, as is memory that cannot be registered.
package ofi
