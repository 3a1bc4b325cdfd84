package engine

import (
	"sync/atomic"
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/plan/schedule"
	"github.com/tutti-hpc/tutti/internal/runtime/kernel"
)

// claim takes a buffer that several peers on this host will read.
func (t *Team) claim(s *step, bytes int) (_ unsafe.Pointer, err error) {
	t.claimed, t.warm, err = t.owner.store.take(bytes, int(s.Readers), false)
	return t.claimed.memory, err
}

// reserve waits until the next message to a peer may be written, and gives the room for its payload.
func (t *Team) reserve(s *step, bytes int) (_ unsafe.Pointer, err error) {
	l := s.link
	if needs := l.Needs(s.Place); l.Acked < needs {
		if err := t.awaitCredit(l, needs); err != nil {
			return nil, err
		}
	}
	t.staging.at = 0
	switch {
	case l.interNode():
		return nil, t.reserveInterNode(s, bytes)
	case s.needsBuffer(bytes):
		err = t.stage(l, bytes)
		return t.staging.memory, err
	}
	return unsafe.Add(unsafe.Pointer(l.next()), schedule.HeaderBytes), nil
}

// needsBuffer reports whether the message that a step reserves has a payload that its slot cannot take.
func (s *step) needsBuffer(bytes int) bool {
	return s.Place == schedule.Eager || s.link.out.stride == narrowSlot && s.Place == schedule.Inline &&
		bytes > narrowPayload && (s.Move != schedule.None || s.Release == schedule.None)
}

func (t *Team) awaitCredit(l *link, needs uint64) (err error) {
	credit := &l.channel.credit.Uint64
	if !t.spin(credit, needs) {
		err = t.await(credit, needs, l)
	}
	l.distance.credit = credit.Load()
	l.Ack(l.distance.credit)
	return err
}

// credited reports whether the peer has consumed so many messages.
func (l *link) credited(needs uint64) bool {
	return l.Acked >= needs || l.channel.credit.Load() >= needs
}

func (t *Team) signal(p *plan, s *step, offset int) error {
	l, h := s.link, &t.draft
	if !l.interNode() {
		h = &l.next().header
	}
	place := s.Place
	switch {
	case place == schedule.Pool:
		h.address, h.owner, place = t.claimed.at, t.claimed.owner, place|staged
	case place == schedule.User:
		h.address = t.exposed[s.A.Space].at.Plus(offset)
	case t.staging.at != 0:
		h.address, h.owner, place = t.staging.at, t.staging.owner, place|staged
	}
	h.digest, h.call, h.ack, h.description, h.place = s.digest, uint32(t.calls), uint16(l.Consumed), p.published, place
	if l.interNode() {
		return t.signalInterNode(l, s.Place)
	}
	number := &l.next().number
	l.Send(s.Place)
	t.raise(number, l.Sent)
	t.wake(l)
	if place == schedule.Inline && s.Len > line && l.out.stride == wideSlot {
		l.prepare(min(s.Len, schedule.InlineBytes))
	}
	return nil
}

// prepare takes the lines that another inline payload would be written to, while the peer reads this
// one. It leaves the line of the flag, which the peer polls.
func (l *link) prepare(bytes int) {
	kernel.PrefetchForWrite(unsafe.Add(unsafe.Pointer(l.next()), line), bytes+schedule.HeaderBytes-line)
}

// raise stores a counter that a peer waits for. A fenced store stalls until the peer's core has given up
// the line. Without the fence, a peer that falls asleep in that very instant is not woken, and sees
// the counter when its patience runs out; ranks with cores of their own sleep too seldom for that to count.
func (t *Team) raise(counter *atomic.Uint64, value uint64) {
	if t.spinning {
		storeInOrder(counter, value)
	} else {
		counter.Store(value)
	}
}

// storeInOrder is a store that others see after the earlier ones, but which later loads may overtake.
func storeInOrder(word *atomic.Uint64, value uint64) {
	if storesKeepOrder {
		*(*uint64)(unsafe.Pointer(word)) = value
	} else {
		word.Store(value)
	}
}

func (t *Team) wake(l *link) {
	if l.sleepers.Load() != 0 {
		t.endpoint.Wake(l.rank)
	}
}

// arrived reports whether the peer's next message has.
func (t *Team) arrived(l *link) bool {
	if l.peerAt == 0 && (!t.knows(l) || t.findChannel(l) != nil) {
		return false
	}
	return l.in.slot(l.Consumed+1).number.Load() > l.Consumed
}

// receive waits for the peer's next message, checks that it is of this call, and finds its payload.
func (t *Team) receive(wanted digest, l *link, bytes int) (unsafe.Pointer, error) {
	if l.peerAt == 0 {
		if err := t.findChannel(l); err != nil {
			return nil, err
		}
	}
	number := l.Consumed + 1
	slot := l.in.slot(number)
	if !t.spin(&slot.number, number) {
		if err := t.await(&slot.number, number, l); err != nil {
			return nil, err
		}
	}
	if slot.digest.differs(wanted) || slot.call != uint32(t.calls) {
		return nil, t.mismatch(l.peer, &slot.header, wanted)
	}
	// An ack is at most a few rings behind, so its low bits tell the rest.
	l.Ack(l.Sent - uint64(uint16(l.Sent)-slot.ack))
	switch l.held = slot.place; {
	case l.held == schedule.Inline:
		return unsafe.Add(unsafe.Pointer(slot), schedule.HeaderBytes), nil
	case l.interNode():
		return t.receiveInterNode(l, &slot.header, bytes)
	case l.held == schedule.User:
		memory, err := t.endpoint.View(l.rank, slot.address, bytes)
		return start(memory), err
	}
	return t.findBuffer(l, &slot.header, bytes)
}

// consume is done with the message last waited for, and gives credit if that is due or forced.
func (t *Team) consume(l *link, force bool) error {
	switch {
	case l.held&staged == 0:
	case l.held == schedule.Pool|staged || l.interNode():
		l.heldBuffer.readers().Add(^uint64(0))
	default:
		t.recycle(l.heldBuffer, l.heldBytes)
	}
	switch due := l.Consume(l.held &^ staged); {
	case !due && !force:
	case l.interNode():
		return t.endpoint.Signal(l.rank, nil, l.peerAt, l.Consumed)
	default:
		t.raise(l.outCredit, l.Consumed)
		t.wake(l)
	}
	return nil
}
