package engine

import (
	"bytes"
	"cmp"
	"fmt"
	"runtime"
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/runtime/transport"
)

const (
	failedByOffset = int(unsafe.Offsetof(control{}.failedBy))
	visitingOffset = int(unsafe.Offsetof(control{}.visiting))
	causeOffset    = int(unsafe.Offsetof(control{}.cause))

	causeBytes = 2048
)

// healthy is the quick form of failure.
func (t *Team) healthy() bool {
	return !t.finished.Load() && t.control.failedBy.Load() == 0 && !t.ended.Load()
}

// failure is the first cause of the team's end, or nil.
func (t *Team) failure() error {
	if t.healthy() && t.endpoint.Err() == nil {
		return nil
	}
	return t.Fail(nil)
}

// Fail finishes the team on all its ranks, unless it is finished already, and returns the first cause.
func (t *Team) Fail(cause error) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.cause == nil {
		t.cause = t.firstCause(cause)
		t.finished.Store(true)
		if t == t.owner.world {
			t.endpoint.Abort(t.cause)
		}
	}
	return t.cause
}

// firstCause lets the team's first member decide which of several failures came first.
func (t *Team) firstCause(cause error) error {
	if err := t.endpoint.Err(); err != nil {
		return err
	}
	first := t.control.failedBy.Load()
	if first == 0 {
		cause = transport.Failed(t.endpoint.Rank(), cause)
		if text, err := t.owner.store.alloc(causeBytes); err == nil {
			writeText(bytesAt(text.memory, causeBytes), transport.EncodeCause(t.endpoint.Rank(), cause))
			t.control.cause.Store(uint64(text.at))
		}
		self, judge := uint64(t.rank+1), t.members[0]
		earlier, err := t.endpoint.Fetch(judge.rank, transport.Update{At: judge.at(failedByOffset), Op: transport.CompareSwap, Bytes: 8, Operand: self})
		if err != nil || earlier == 0 {
			t.announce(self)
			return cause
		}
		first = earlier
	}
	failed := t.JobRank(int(first - 1))
	cause = fmt.Errorf("rank %d has failed, with no memory left to say why", first-1)
	if at := t.readWord(int(first-1), causeOffset); at != 0 {
		cause = transport.DecodeCause(t.readText(failed, transport.Addr(at), causeBytes))
	}
	return cmp.Or(t.endpoint.Err(), transport.Failed(failed, cause))
}

// announce tells all members who failed first. One that cannot be told has ended, or the job has.
func (t *Team) announce(first uint64) { _ = t.tellAll(failedByOffset, first) }

// tellAll sets a control word on every member that it can reach, and returns the first error.
func (t *Team) tellAll(offset int, value uint64) (err error) {
	for _, m := range t.members {
		err = cmp.Or(err, t.endpoint.Put(m.rank, nil, []transport.Update{
			{At: m.at(offset), Op: transport.Swap, Bytes: 8, Operand: value},
		}))
	}
	return err
}

// awaitVisitors returns once no goroutine rank of a failed team can touch this rank's buffers.
// A visitor raises its flag before it looks for a failure, so one that comes later stays away.
func (t *Team) awaitVisitors() {
	if first := t.readWord(0, failedByOffset); first != 0 {
		t.announce(first)
	}
	for _, m := range t.members {
		flag, err := t.endpoint.View(m.rank, m.at(visitingOffset), line)
		for err == nil && (*word)(start(flag)).Load() != 0 {
			runtime.Gosched()
		}
	}
}

func writeText(dst []byte, text string) { clear(dst[copy(dst, text):]) }

func textOf(padded []byte) string { return string(bytes.TrimRight(padded, "\x00")) }

// readText gives "" for a text that cannot be read: the transport reports the loss.
func (t *Team) readText(rank int, at transport.Addr, size int) string {
	text := make([]byte, size)
	if t.endpoint.Get(rank, []transport.Piece{{At: at, Data: text}}) != nil {
		return ""
	}
	return textOf(text)
}

// readWord likewise reads a word of a member's control block.
func (t *Team) readWord(peer, offset int) uint64 {
	value, _ := t.load(t.members[peer].rank, t.members[peer].at(offset))
	return value
}
