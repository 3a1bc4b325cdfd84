// Package tcp carries one-sided operations over TCP streams.
//
// Two ranks share one link, which opens on first use. Each direction of a link is a stream of records,
// and an operation is a few records written by one system call. A call is an operation that waits for
// responses; they come back in the order asked. A short put or accumulate waits up to a millisecond for
// the next record on its link, and shares that record's system call.
//
// A collective's links open side by side. Each rank also has one to its parent in a binomial tree, along
// which failures spread.
//
// A collective's message, or a strided or batched put, is one system call up to 1 MiB, 1,000 long pieces or
// 64 KiB of short ones. Pieces up to 2 KiB are packed. Longer ones are written from the caller's memory, and
// only their first 17 KiB are buffered on arrival. A full socket holds the sender back.
//
// The sockets are kept out of Go's poller, whose threads would otherwise be woken by every packet.
// A rank that waits reads them itself, through Poll. When nobody does, a background goroutine takes over.
// Whoever reads never waits to write, and whoever waits to write keeps reading, so links cannot deadlock.
package tcp
