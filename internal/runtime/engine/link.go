package engine

import (
	"sync/atomic"
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/plan/schedule"
	"github.com/tutti-hpc/tutti/internal/runtime/transport"
)

// link is this rank's side of its traffic with one member of a team.
type link struct {
	schedule.Link
	in, out   ring // without memory until the peer's channel is known, if they lie there
	channel   *channel
	sleepers  *atomic.Uint32 // the peer's; nil if it is on another host
	outCredit *atomic.Uint64 // likewise
	distance  distance
	placed    *store // in the peer's NUMA domain, if that is another

	// Of the message last waited for.
	held       schedule.Place
	heldBuffer buffer
	heldBytes  int

	member
	peer    int            // in the team
	peerAt  transport.Addr // its channel; 0 until that is known
	granted grant          // to it
}

// ring is where one end's messages lie.
type ring struct {
	slots  unsafe.Pointer
	stride int
}

func (r *ring) offset(message uint64) int { return int(message%schedule.RingSlots) * r.stride }

func (r *ring) slot(message uint64) *slot { return (*slot)(unsafe.Add(r.slots, r.offset(message))) }

func (l *link) interNode() bool { return l.sleepers == nil }

// next is the slot that the next message takes to a peer on this host.
func (l *link) next() *slot { return l.out.slot(l.Sent + 1) }

// nextAt is the address of the slot that the next message takes on another host.
func (l *link) nextAt() transport.Addr {
	return l.peerAt + transport.Addr(channelBytes+l.out.offset(l.Sent+1))
}

// The low bits of a directory's entry describe the channel.
const (
	wideRing   = 1 // its slots have room for all inline payloads
	grantShift = 1 // above that, the class of the eager buffers that follow its ring, or 0
)

// connect gives the link to a peer. On first use it makes this rank's channel, and tells the peer where.
// A peer on another host that is about to send an eager payload of so many bytes gets its buffers with it.
func (t *Team) connect(peer, expected int) (*link, error) {
	if l := t.links[peer]; l != nil {
		return l, nil
	}
	store, own, mark := &t.owner.store, ring{stride: narrowSlot}, uint64(0)
	if takeQuota(&store.rings, schedule.RingSlots*wideSlot, ringQuota) {
		own.stride, mark = wideSlot, wideRing
		t.ringBytes += schedule.RingSlots * wideSlot
	}
	ringEnd, class, granted := channelBytes+schedule.RingSlots*own.stride, 0, 0
	if expected > 0 && !t.layout.Near(t.rank, peer) {
		class, granted = t.takeGrant(expected)
	}
	b, err := t.alloc(ringEnd + granted)
	if err != nil {
		return nil, err
	}
	l := &link{member: t.members[peer], peer: peer, channel: (*channel)(b.memory)}
	own.slots = unsafe.Add(b.memory, channelBytes)
	if !b.zeroed {
		clear(bytesAt(b.memory, channelBytes))
		for i := range uint64(schedule.RingSlots) {
			*(*uint64)(unsafe.Add(own.slots, own.offset(i))) = 0
		}
	}
	if t.layout.Near(t.rank, peer) {
		l.out, l.sleepers = own, t.endpoint.Sleepers(l.rank)
		if l.placed, err = store.placedFor(l.rank); err != nil {
			return nil, err
		}
	} else {
		l.in, l.granted = own, grantAt(b.at.Plus(ringEnd), class)
	}
	if t.links == nil {
		t.links = map[int]*link{}
	}
	t.links[peer] = l
	return l, t.endpoint.Signal(l.rank, nil, l.at(directoryOffset(t.rank)), uint64(b.at)|uint64(class)<<grantShift|mark)
}

// alloc gives a block that is freed with the team.
func (t *Team) alloc(bytes int) (block, error) {
	b, err := t.owner.store.alloc(bytes)
	if err == nil {
		t.blocks = append(t.blocks, b)
	}
	return b, err
}

func (t *Team) directory(peer int) *atomic.Uint64 {
	return (*atomic.Uint64)(unsafe.Add(unsafe.Pointer(t.control), directoryOffset(peer)))
}

// knows reports whether the peer's channel can be found without waiting.
func (t *Team) knows(l *link) bool { return l.peerAt != 0 || t.directory(l.peer).Load() != 0 }

// findChannel waits until the peer has made its channel.
func (t *Team) findChannel(l *link) error {
	entry := t.directory(l.peer)
	if !t.spin(entry, 1) {
		if err := t.await(entry, 1, l); err != nil {
			return err
		}
	}
	at, theirs := transport.Addr(entry.Load()&^(line-1)), ring{stride: narrowSlot}
	if entry.Load()&wideRing != 0 {
		theirs.stride = wideSlot
	}
	if l.interNode() {
		l.peerAt, l.out = at, theirs
		// Any later grant answers a message, so none has come yet.
		class := int(entry.Load() % line >> grantShift)
		l.channel.grant.Store(uint64(grantAt(at.Plus(channelBytes+schedule.RingSlots*theirs.stride), class)))
		return nil
	}
	memory, err := t.endpoint.View(l.rank, at, channelBytes+schedule.RingSlots*theirs.stride)
	if err == nil {
		theirs.slots = start(memory[channelBytes:])
		l.peerAt, l.in, l.outCredit = at, theirs, &(*channel)(start(memory)).credit.Uint64
	}
	return err
}

// fence waits until all that this rank has sent to other hosts has landed, credits included.
func (t *Team) fence() error {
	for _, l := range t.links {
		if l.interNode() {
			if _, err := t.load(l.rank, l.control); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *Team) load(rank int, at transport.Addr) (uint64, error) {
	return t.endpoint.Fetch(rank, transport.Update{At: at, Op: transport.Load, Bytes: 8})
}
