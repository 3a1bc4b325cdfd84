package coll

import (
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
	"github.com/tutti-hpc/tutti/internal/runtime/engine"
)

// Option is a setting of one call. All ranks must pass the same ones. The zero Option sets nothing.
type Option struct {
	forced   *schedule.Choice
	sync     schedule.Sync
	hasSync  bool
	flags    engine.Flags
	dst, src list // displacements
}

// Using forces a choice. If it cannot run, the call fails; nothing else runs in its place.
func Using(c Choice) Option { return Option{forced: c.orEmpty()} }

// Mode is how far a call synchronises the ranks on entry or on exit, as in UPC.
type Mode uint8

const (
	// MySync, the default, touches a rank's buffers only once it has entered the call,
	// and returns when its own buffers are done with.
	MySync = Mode(schedule.MySync)
	// NoSync on entry promises that all ranks' buffers are ready as soon as any rank enters. On exit
	// it promises to leave them alone until after the next barrier. It needs [Symmetric] buffers that
	// every rank passes, root or not, and otherwise acts as MySync.
	NoSync = Mode(schedule.NoSync)
	// AllSync touches nothing until all ranks have entered, or returns only when all are done.
	AllSync = Mode(schedule.AllSync)
)

// Sync sets the modes on entry and on exit.
func Sync(entry, exit Mode) Option {
	return Option{sync: schedule.Sync{In: schedule.Mode(entry), Out: schedule.Mode(exit)}, hasSync: true}
}

// Symmetric declares that all ranks pass the same ranges of arrays from pgas.Alloc.
// Ranks on one host can then work straight on each other's buffers.
func Symmetric() Option { return Option{flags: engine.Symmetric} }

// Reproducible makes a reduction give the same bits for a given team size, whatever the table,
// transport, root, length or timing. Reduce and ReduceScatter then give the bits of AllReduce.
// It cannot be joined with [Using].
func Reproducible() Option { return Option{flags: engine.Reproducible} }

func apply(c *engine.Call, opts []Option) *engine.Call {
	for i := range opts {
		o := &opts[i]
		if o.forced != nil {
			c.Forced = o.forced
		}
		if o.hasSync {
			c.Sync = o.sync
		}
		c.Flags |= o.flags
	}
	return c
}
