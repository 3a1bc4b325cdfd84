package engine

import (
	"fmt"
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/runtime/transport"
)

// Closing waits for nobody, since a rank that defers it may be on its way out with an error. The first
// member counts those that have closed, and the last to do so tells all that their memory is unused.

// ErrClosed is the error of a call on a closed team.
var ErrClosed = transport.Closed("the team is closed")

const (
	closersOffset = int(unsafe.Offsetof(control{}.closers))
	closedOffset  = int(unsafe.Offsetof(control{}.closed))
	unusedOffset  = int(unsafe.Offsetof(control{}.unused))
)

// Close ends this rank's part in the team. A failed team keeps its memory until the job ends, since
// peers may still be writing there.
func (t *Team) Close() error {
	t.drain()
	if t.closed.Load() {
		return nil
	} else if err := t.failure(); err != nil {
		return err
	}
	t.releaseKept()
	if err := t.withdraw(); err != nil {
		return t.Fail(fmt.Errorf("closing a team: %w", err))
	}
	t.cache, t.temp, t.links, t.packing = cache{}, nil, nil, packing{}
	t.Untrace()
	t.end(ErrClosed)
	t.closed.Store(true)
	t.owner.freeClosed(t)
	return nil
}

// finishCalls follows this rank's last call on the team.
func (t *Team) finishCalls() error {
	t.control.calls.Store(t.calls)
	t.control.checksum.Store(t.checksum)
	return t.fence()
}

// withdraw is the last time that this rank touches its peers' memory for the team.
func (t *Team) withdraw() error {
	if err := t.finishCalls(); err != nil {
		return err
	}
	t.control.closed.Store(1)
	first, own := t.members[0], t.checksum<<32+1
	earlier, err := t.endpoint.Fetch(first.rank, transport.Update{At: first.at(closersOffset), Op: transport.Add, Bytes: 8, Operand: own})
	if err != nil || earlier != own*uint64(t.Size()-1) { // some are yet to close it, or the audit is to explain their calls
		return err
	}
	if err := t.tellAll(unusedOffset, 1); err != nil {
		return err
	}
	return t.endpoint.Flush(transport.AllPeers)
}

// freeClosed queues a team that this rank has closed, and frees some of those that all members have.
func (r *Rank) freeClosed(closed *Team) {
	const looks = 4 // more than one, so that the queue shrinks
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = append(r.closed, closed)
	for range min(looks, len(r.closed)) {
		t := r.closed[0]
		r.closed[0], r.closed = nil, r.closed[1:]
		if t.control.unused.Load() == 0 {
			r.closed = append(r.closed, t)
		} else {
			r.free(t)
		}
	}
}

// free gives back the memory of a team that no peer will touch. The rank must be locked.
func (r *Rank) free(t *Team) {
	delete(r.teams, t)
	r.store.free(t.blocks...)
	r.store.rings.Add(-int64(t.ringBytes))
	r.store.grants.Add(-int64(t.grantBytes))
	t.blocks = nil
}
