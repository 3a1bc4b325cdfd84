package model

import (
	"slices"

	"github.com/tutti-hpc/tutti/internal/plan/schedule"
)

// message is a header, or a credit by itself.
type message struct {
	time     float64
	consumed uint64
	bytes    int32 // on the wire
	signal   bool
	place    schedule.Place
	payload  place
}

// link is one rank's end of its connection to a peer, under the executor's own flow control.
type link struct {
	schedule.Link
	signals, credits []message // delivered, perhaps with times still to come
	credited         uint64    // the last credit delivered
	owner            int32
	far              bool
	crosses          boundaries
	held             schedule.Place // of the last signal taken
}

// take removes a queue's head and keeps its capacity. Flow control keeps the queues short.
func take(queue *[]message) message {
	head := (*queue)[0]
	*queue = slices.Delete(*queue, 0, 1)
	return head
}

// acked reports whether the peer is known to have consumed so many messages. If not, the rank blocks.
func (s *simulation) acked(r *rank, id int32, messages uint64) bool {
	for l := &s.links[id]; l.Acked < messages; {
		if len(l.credits) == 0 {
			r.awaited = id
			return false
		}
		credit := take(&l.credits)
		l.Acked, r.clock = credit.consumed, max(r.clock, credit.time)
	}
	return true
}

func (s *simulation) reserve(r *rank, step *step) bool {
	l := &s.links[step.link]
	if step.place == schedule.Inline || step.place == schedule.Eager {
		r.outgoing = sendBuffer{far: l.far}
	}
	return s.acked(r, step.link, l.Needs(step.place))
}

func (s *simulation) signal(r *rank, step *step) bool {
	l := &s.links[step.link]
	if l.far && !s.inTurn(r) {
		return false
	}
	l.Send(step.place)
	m := message{signal: true, place: step.place}
	switch {
	case l.far:
		m.bytes = int32(r.outgoing.bytes)
	case step.place == schedule.User:
		m.payload = s.visited()
	case step.place == schedule.Pool:
		m.payload = r.pooled
	default:
		m.payload = r.outgoing.lies
	}
	s.send(r, step.link, m)
	return true
}

func (s *simulation) wait(r *rank, step *step) bool {
	l := &s.links[step.link]
	if len(l.signals) == 0 {
		r.awaited = step.link
		return false
	}
	m := take(&l.signals)
	r.clock = max(r.clock, m.time) + s.overhead(l)
	l.held, r.incoming[step.into-schedule.Incoming] = m.place, m.payload
	r.senders[step.into-schedule.Incoming] = l.crosses
	if m.consumed > l.Acked { // the header's credit overtakes those that came before it
		l.Acked = m.consumed
		l.credits = slices.DeleteFunc(l.credits, func(c message) bool { return c.consumed <= l.Acked })
	}
	return true
}

func (s *simulation) credit(r *rank, step *step) bool {
	l := &s.links[step.link]
	after := l.Link
	due := after.Consume(l.held)
	if due && l.far && !s.inTurn(r) {
		return false
	}
	if l.Link = after; due {
		s.send(r, step.link, message{})
	}
	return true
}

func (s *simulation) overhead(l *link) float64 {
	if l.far {
		return s.farOverhead
	}
	return s.nearOverhead
}

// send starts a message on its way: straight to a near peer, or through this rank's card.
func (s *simulation) send(r *rank, id int32, m message) {
	l := &s.links[id]
	m.consumed = l.Consumed
	if !l.far {
		r.clock += s.nearOverhead
		m.time = r.clock + s.nearLatency + l.crosses.count()*s.level
		s.deliver(id^1, m)
		return
	}
	r.clock = max(r.clock, r.nextSend)
	r.clock, r.nextSend = r.clock+s.farOverhead, r.clock+s.gap
	m.bytes += schedule.HeaderBytes
	busy := s.message + float64(m.bytes)*s.portPerByte
	start := r.sending.use(r.clock, busy) - busy
	hops := s.fabric.hops(int(r.host), int(s.ranks[s.links[id^1].owner].host))
	m.time = start + s.farLatency + float64(hops)*s.hop
	s.events.push(event{message: m, rank: none, link: id ^ 1})
}

// arrive passes a message, whose first byte has just come, through the fabric and its receiver's card. It streams
// through all at once, so the busiest decides.
func (s *simulation) arrive(id int32, m message) {
	from, to, first := &s.ranks[s.links[id^1].owner], &s.ranks[s.links[id].owner], m.time
	m.time = to.receiving.use(first, s.message+float64(m.bytes)*s.portPerByte) - s.message
	s.fabric.route(int(from.host), int(to.host), func(link int) {
		m.time = max(m.time, s.routes[link].use(first, float64(m.bytes)*s.fabric.perByte))
	})
	s.deliver(id, m)
}

func (s *simulation) deliver(id int32, m message) {
	l := &s.links[id]
	if m.signal {
		l.signals = append(l.signals, m)
	}
	if m.consumed > l.credited {
		l.credited, l.credits = m.consumed, append(l.credits, m)
	}
	if r := &s.ranks[l.owner]; r.awaited == id {
		r.awaited = none
		s.resume(r)
	}
}
