package engine

import (
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/plan/schedule"
	"github.com/tutti-hpc/tutti/internal/runtime/transport"
)

// A payload for another host is put into its slot there, or into an eager buffer that the receiver has
// granted. Failing that, the sender stages it and the receiver gets it, at the cost of a round trip.
// The receiver then grants buffers that would have done, if its quota allows. It grants those for a
// link's first call beforehand.

// grant names a link's eager buffers: the address of the first, and their class in the low bits.
type grant uint64

// grantAt gives no grant for class 0.
func grantAt(at transport.Addr, class int) grant {
	if class == 0 {
		return 0
	}
	return grant(at) + grant(class)
}

func (g grant) bytes() int {
	if g == 0 {
		return 0
	}
	return shortestBuffer << (g % line)
}

func (g grant) buffer(slot int) transport.Addr {
	return transport.Addr(g - g%line).Plus(slot * g.bytes())
}

// shortestGrant keeps a link whose messages grow from leaving many small grants behind.
const shortestGrant = 4 << 10

func (t *Team) reserveInterNode(s *step, bytes int) (err error) {
	l := s.link
	if l.peerAt == 0 {
		if err := t.findChannel(l); err != nil {
			return err
		}
	}
	switch g := grant(l.channel.grant.Load()); {
	case !s.needsBuffer(bytes):
		t.outgoingAt = l.nextAt() + schedule.HeaderBytes
	case s.Place == schedule.Eager && bytes <= g.bytes():
		t.outgoingAt = g.buffer(l.Slot)
		t.draft.address = t.outgoingAt
	default:
		t.staging, _, err = t.owner.store.take(bytes, 1, false)
	}
	return err
}

// put adds to the payload of the message that is reserved for another host.
func (t *Team) put(offset int, data []byte) {
	if t.staging.at != 0 {
		copy(bytesAt(unsafe.Add(t.staging.memory, offset), len(data)), data)
	} else {
		t.pieces = append(t.pieces, transport.Piece{At: t.outgoingAt.Plus(offset), Data: data})
	}
}

func (t *Team) signalInterNode(l *link, place schedule.Place) error {
	at := l.nextAt()
	l.Send(place)
	t.pieces = append(t.pieces, transport.Piece{At: at.Plus(headerOffset), Data: bytesAt(unsafe.Pointer(&t.draft), int(unsafe.Sizeof(t.draft)))})
	err := t.endpoint.Signal(l.rank, t.pieces, at, l.Sent)
	clear(t.pieces)
	t.pieces = t.pieces[:0]
	return err
}

// receiveInterNode finds a payload that is not in its slot.
func (t *Team) receiveInterNode(l *link, h *header, bytes int) (_ unsafe.Pointer, err error) {
	if h.place&staged == 0 {
		memory, err := t.endpoint.View(t.endpoint.Rank(), h.address, bytes)
		return start(memory), err
	}
	if h.place == schedule.Eager|staged && bytes > l.granted.bytes() {
		if err := t.grantBuffers(l, bytes); err != nil {
			return nil, err
		}
	}
	if l.heldBuffer, _, err = t.owner.store.take(bytes, 1, false); err != nil {
		return nil, err
	}
	t.pieces = append(t.pieces, transport.Piece{At: h.address, Data: bytesAt(l.heldBuffer.memory, bytes)})
	err = t.endpoint.Get(l.rank, t.pieces)
	if t.pieces = t.pieces[:0]; err != nil {
		return nil, err
	}
	return l.heldBuffer.memory, t.endpoint.Signal(l.rank, nil, h.address-line, 0) // it has no readers left
}

// grantBuffers gives the peer eager buffers. Earlier ones, which it may still be using, stay with the team.
func (t *Team) grantBuffers(l *link, bytes int) error {
	class, size := t.takeGrant(bytes)
	if size == 0 {
		return nil
	}
	b, err := t.alloc(size)
	if err != nil {
		return err
	}
	l.granted = grantAt(b.at, class)
	return t.endpoint.Signal(l.rank, nil, l.peerAt.Plus(grantOffset), uint64(l.granted))
}

// takeGrant gives the class and the total size of eager buffers for a payload, or zeros if they pass the quota.
func (t *Team) takeGrant(bytes int) (class, size int) {
	class = classOf(max(bytes, shortestGrant))
	size = schedule.EagerSlots * shortestBuffer << class
	if !takeQuota(&t.owner.store.grants, size, grantQuota) {
		return 0, 0
	}
	t.grantBytes += size
	return class, size
}

// eagerPayloads gives, by peer, the longest payload that a schedule awaits, if no slot could take it.
func eagerPayloads(s *schedule.Schedule) map[int32]int {
	longest := map[int32]int{}
	for _, l := range s.Loops {
		for i := range l.Steps {
			if step := &l.Steps[i]; step.Acquire == schedule.Wait && min(step.Len, s.Segment) > schedule.InlineBytes {
				longest[step.Peer] = max(longest[step.Peer], min(step.Len, s.Segment))
			}
		}
	}
	return longest
}

// receiveInto is receive, with direct placement: the network reads a payload that has not yet come straight into dst.
func (t *Team) receiveInto(dst unsafe.Pointer, wanted digest, l *link, bytes int) (unsafe.Pointer, error) {
	network, ok := t.endpoint.(transport.DirectPlacer)
	if !ok || bytes > l.granted.bytes() || !network.PlaceDirectly(l.rank, transport.Piece{At: l.granted.buffer(l.PeerSlot), Data: bytesAt(dst, bytes)}) {
		return t.receive(wanted, l, bytes)
	}
	payload, err := t.receive(wanted, l, bytes)
	if network.EndPlacement(l.rank) {
		payload = dst
	}
	return payload, err
}
