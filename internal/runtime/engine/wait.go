package engine

import (
	"fmt"
	"sync/atomic"
	"time"

	"github.com/tutti-hpc/tutti/internal/runtime/kernel"
	"github.com/tutti-hpc/tutti/internal/runtime/transport"
	"github.com/tutti-hpc/tutti/internal/runtime/watch"
)

const (
	// spins is how often a rank with a core of its own looks at a word before it calls the transport.
	spins = 200

	// closedGrace lets a rank whose deferred calls closed the team get out with its own error.
	closedGrace = 50 // times watch.FirstCheck
)

// spin reports whether a counter reaches a value within a moment.
func (t *Team) spin(counter *atomic.Uint64, value uint64) bool {
	for looks := 0; counter.Load() < value; looks++ {
		if !t.spinning || looks == spins {
			return false
		}
		kernel.Pause()
	}
	return true
}

// await waits until a counter that the link's peer writes has reached a value.
func (t *Team) await(counter *atomic.Uint64, value uint64, l *link) error {
	for seen := counter.Load(); seen < value; seen = counter.Load() {
		t.trace.Wait()
		err := t.endpoint.Await(counter, seen, l.rank, watch.FirstCheck)
		if err == nil && counter.Load() == seen {
			err = t.watch(counter, seen, l)
		}
		if err != nil && counter.Load() < value {
			return err
		}
	}
	return nil
}

// watch hands a wait that lasts to the watcher, with the causes that are certain to make it endless.
// The peer's memory for this team is safe to read, since this rank has not closed the team.
func (t *Team) watch(counter *atomic.Uint64, seen uint64, l *link) error {
	var closedSince time.Time
	return t.endpoint.Watch(transport.Wait{
		Word: counter, Old: seen, Writer: l.rank, EndsOnRetire: true,
		Purpose: fmt.Sprintf("in %s of %v", t.currentCall(), t),
		Check: func() error {
			if err := t.failure(); err != nil {
				return err
			}
			if closedSince.IsZero() && t.readWord(l.peer, closedOffset) != 0 {
				closedSince = time.Now()
			}
			if err := t.compareRun(l.peer, t.runs); err != nil {
				return err
			}
			if !closedSince.IsZero() && time.Since(closedSince) > closedGrace*watch.FirstCheck {
				return t.differs(l.peer, fmt.Errorf("rank %d waits for rank %d, but rank %[2]d has closed the team after call %d; %s",
					t.rank, l.peer, t.readWord(l.peer, callsOffset), advice))
			}
			return nil
		},
	})
}
