package engine

import (
	"cmp"
	"fmt"
	"math/bits"
	"strings"
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/runtime/transport"
)

// Ranks that disagree on a call are found in four ways, of which only the last costs the call anything.
//
//  1. A message's header has another digest than its receiver's call.
//  2. A wait that lasts reads what the awaited rank ran in the same place.
//  3. When the job ends, each rank compares a checksum of all its calls with a neighbour's.
//  4. With TUTTI_CHECK, ranks compare descriptions before every call.

const (
	advice = "all ranks must make the same calls, in the same order, with the same arguments"

	historyLength  = 64
	historyOffset  = int(unsafe.Offsetof(control{}.history))
	callsOffset    = int(unsafe.Offsetof(control{}.calls))
	checksumOffset = int(unsafe.Offsetof(control{}.checksum))
)

// record is an entry of a team's history: the low bits of the run's number, a description's index,
// and the digest. A run is one plan's; a call may have several.
type record uint64

func (r record) of(run uint64) bool { return r != 0 && uint64(r)>>40 == run&(1<<24-1) }
func (r record) description() uint8 { return uint8(r >> 32) }
func (r record) digest() digest     { return digest(r) }

// enter starts a run.
func (t *Team) enter(p *plan) {
	if t.published[p.published%descriptions] != p {
		t.publish(p)
	}
	if t.current = p; p.key.is(sparse) { // the run before it has stood for the call, and some ranks skip this one
		return
	}
	t.runs++
	t.addToChecksum(uint64(p.digest &^ functionBits))
	storeInOrder(&t.control.history[t.runs%historyLength], t.runs<<40|uint64(p.published)<<32|uint64(p.digest))
}

func (t *Team) addToChecksum(value uint64) {
	t.checksum = bits.RotateLeft64((t.checksum^value)*fnvPrime, 32)
}

// differs marks an error as a mismatch with a member.
func (t *Team) differs(member int, err error) error {
	return transport.Classify(transport.ErrMismatch, t.JobRank(member), err)
}

// disagreement names the first fact in which two ranks' descriptions differ.
func (t *Team) disagreement(rank int, description string, other int, otherDescription string) error {
	ours, theirs := strings.Split(description, separator), strings.Split(otherDescription, separator)
	for i := range min(len(ours), len(theirs)) {
		if ours[i] != theirs[i] {
			description, otherDescription = ours[i], theirs[i]
			break
		}
	}
	return t.differs(other, fmt.Errorf("rank %d has %s, rank %d has %s; %s", rank, description, other, otherDescription, advice))
}

// mismatch explains a header that belongs to another call than the current one.
func (t *Team) mismatch(peer int, h *header, wanted digest) error {
	theirs := t.readDescription(peer, h.description, h.digest)
	if p := t.current; h.call == uint32(t.calls) {
		if p.key.is(announced) && theirs == p.description[:min(len(p.description), textBytes)] {
			return t.differs(peer, unexpectedCount(peer, p.digest.countIn(h.digest)/p.elem, t.rank, p.digest.countIn(wanted)/p.elem))
		}
		return t.disagreement(t.rank, p.describe(), peer, theirs)
	}
	return t.differs(peer, fmt.Errorf("rank %d is in %s, but rank %d sent it data of call %d (%s); %s",
		t.rank, t.currentCall(), peer, h.call, inWords(theirs), advice))
}

// compareRun reports a recent run in which a peer is known to have done something else.
func (t *Team) compareRun(peer int, run uint64) error {
	ours, theirs := record(t.control.history[run%historyLength].Load()), record(t.readWord(peer, historyOffset+8*int(run%historyLength)))
	if !theirs.of(run) || !ours.digest().differs(theirs.digest()) {
		return nil
	}
	return t.disagreement(t.rank, t.readDescription(t.rank, ours.description(), ours.digest()),
		peer, t.readDescription(peer, theirs.description(), theirs.digest()))
}

// audit reports a disagreement that no call has met. All members must have made their last call.
func (t *Team) audit() error {
	parent := max(t.rank-1, 0) / 4 // as in the fence, whose connections are open
	if t.control.unused.Load() != 0 || t.readWord(parent, checksumOffset) == t.checksum {
		return nil
	}
	for run := max(t.runs, historyLength) - historyLength + 1; run <= t.runs; run++ {
		if err := t.compareRun(parent, run); err != nil {
			return fmt.Errorf("%v: %w", t, err)
		}
	}
	what := fmt.Sprintf("ranks %d and %d made different calls, or passed different parts of symmetric arrays", parent, t.rank)
	if calls := t.readWord(parent, callsOffset); calls != t.calls {
		what = fmt.Sprintf("rank %d ended after call %d, and rank %d after %s", parent, calls, t.rank, t.currentCall())
	}
	return cmp.Or(t.endpoint.Err(), t.differs(parent, fmt.Errorf("%v: %s; %s, and %s=1 names the first that differs", t, what, advice, checkVariable)))
}

// checkCall compares a call's description among all ranks, before it touches any data.
func (t *Team) checkCall(p *plan) error {
	var own [2 * textBytes]byte
	description := p.describe()
	if p.key.loose() {
		facts, function, named := strings.Cut(description, functionFact)
		src, dst := t.symmetricBuffers(p)
		description = fmt.Sprintf("%s; src at %v; dst at %v", facts, src, dst)
		if named {
			description += functionFact + function
		}
	}
	writeText(own[:], description)
	all, err := gather(t, own)
	t.current = p
	for rank := 1; rank < len(all) && err == nil; rank++ {
		if first, other := textOf(all[0][:]), textOf(all[rank][:]); digestOf(first).differs(digestOf(other)) {
			err = t.disagreement(0, first, rank, other)
		}
	}
	return err
}
