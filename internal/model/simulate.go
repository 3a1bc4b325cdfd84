package model

import (
	"context"
	"fmt"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
)

// Simulate gives the seconds from when all ranks enter a call together until the last one leaves.
func Simulate(ctx context.Context, h *Hardware, at choice.Point, c schedule.Choice) (float64, error) {
	placed := h.place(at.Ranks, at.Hosts)
	if err := choice.Legal(c, at.Case, placed.Layout); err != nil {
		return 0, err
	}
	programs, err := compile(ctx, callAt(at, placed.Layout), h.resolveStores(c))
	if err != nil {
		return 0, err
	}
	return newSimulation(h, at, placed, programs).run(ctx)
}

// CheckPoint says why a point is beyond the model.
func CheckPoint(at choice.Point) error {
	if at.Hosts < 1 || at.Hosts > at.Ranks || at.Ranks > choice.MaxRanks || at.Bytes < 0 || at.Bytes > choice.MaxBytes {
		return fmt.Errorf("cannot simulate %d bytes with %d ranks on %d hosts", at.Bytes, at.Ranks, at.Hosts)
	}
	return nil
}

// A simulation lets each rank run ahead on its own clock. Ranks take turns, in order of time, only
// for what they share: a host's memory, inner links and cards.
type simulation struct {
	*prices
	ranks  []rank
	links  []link
	events eventQueue
	placed placement
	fabric fabric
	routes []resource // by link of the fabric
}

type rank struct {
	program
	id, host   int32
	tick, next int // the place in loops[0]
	clock      float64
	nextSend   float64 // the end of the gap after the last far message
	awaited    int32   // the link on which it is blocked, or none
	pooled     place   // of the payload in the slot last claimed

	outgoing sendBuffer
	incoming [2]place
	senders  [2]boundaries // between it and the writer of each

	contended                                         bool // its host has other ranks
	memory, cacheLink, socketLink, sending, receiving *resource
}

// sendBuffer is what a Claim or Reserve gave, and what has been written there.
type sendBuffer struct {
	far, pool bool
	lies      place
	bytes     int
}

func newSimulation(h *Hardware, at choice.Point, layout placement, programs []program) *simulation {
	s := &simulation{prices: newPrices(h, at), ranks: make([]rank, at.Ranks), placed: layout, fabric: newFabric(h.Network, at.Hosts)}
	s.routes = make([]resource, s.fabric.links)
	memory, cacheLink, socketLink := layout.resources(h.Node.NUMADomains), layout.resources(h.Node.CacheGroups), layout.resources(h.Node.Sockets)
	sending, receiving := layout.resources(h.Network.Cards), layout.resources(h.Network.Cards)
	owners := join(programs)
	s.links = make([]link, len(owners))
	for i, owner := range owners {
		a, b := int(owner), int(owners[i^1])
		if s.links[i] = (link{owner: owner, far: !layout.Near(a, b)}); !s.links[i].far {
			s.links[i].crosses = layout.between(a, b)
		}
	}
	for i, p := range programs {
		s.ranks[i] = rank{
			program: p, id: int32(i), host: int32(layout.HostOf[i]), clock: s.call, awaited: none,
			contended: len(layout.Hosts[layout.HostOf[i]]) > 1,
			memory:    memory(i), cacheLink: cacheLink(i), socketLink: socketLink(i), sending: sending(i), receiving: receiving(i),
		}
		s.resume(&s.ranks[i])
	}
	return s
}

func (s *simulation) resume(r *rank) {
	s.events.push(event{message: message{time: r.clock}, rank: r.id})
}

func (s *simulation) run(ctx context.Context) (seconds float64, err error) {
	for n := 0; len(s.events) > 0; n++ {
		if n%1024 == 0 && ctx.Err() != nil {
			return 0, context.Cause(ctx)
		}
		if e := s.events.pop(); e.rank == none {
			s.arrive(e.link, e.message)
		} else {
			s.advance(&s.ranks[e.rank])
		}
	}
	for i := range s.ranks {
		r := &s.ranks[i]
		if r.awaited != none {
			return 0, fmt.Errorf("deadlock: rank %d waits for rank %d", i, s.links[r.awaited^1].owner)
		}
		seconds = max(seconds, r.clock+float64(r.lent)*s.lent)
	}
	return seconds, nil
}

// advance runs a rank's steps until one has to wait.
func (s *simulation) advance(r *rank) {
	for ; len(r.loops) > 0; r.loops, r.tick = r.loops[1:], 0 {
		for l := &r.loops[0]; r.tick < l.ticks; r.tick, r.next = r.tick+1, 0 {
			for ; r.next < len(l.steps); r.next++ {
				step := &l.steps[r.next]
				clipped := schedule.Step{Lag: step.lag, Len: step.length}
				if _, bytes := clipped.Clip(r.tick, r.segment); bytes > 0 && !s.perform(r, step, bytes) {
					return
				}
			}
		}
	}
}

// perform reports whether the step is done. If not, it has seen to it that the rank is resumed.
func (s *simulation) perform(r *rank, step *step, bytes int) bool {
	switch step.op {
	case schedule.Claim:
		r.outgoing = sendBuffer{pool: true}
		return true
	case schedule.Reserve:
		return s.reserve(r, step)
	case schedule.Signal:
		return s.signal(r, step)
	case schedule.Wait:
		return s.wait(r, step)
	case schedule.Credit:
		return s.credit(r, step)
	}
	return s.work(r, step, bytes)
}

// inTurn reports whether the rank may use its host's shared parts now: whether nothing is due earlier.
func (s *simulation) inTurn(r *rank) bool {
	if !r.contended || len(s.events) == 0 || r.clock <= s.events[0].time {
		return true
	}
	s.resume(r)
	return false
}

func (s *simulation) work(r *rank, step *step, bytes int) bool {
	reduce, b := step.op == schedule.Reduce, cached
	if reduce {
		b = s.source(r, step.b)
	}
	dst := s.destination(r, step, bytes)
	cost := s.move(float64(bytes), reduce, dst, s.source(r, step.a), b)
	done := r.clock + cost.core
	crossed := s.crossed(r, step, step.dst) | s.crossed(r, step, step.a) | s.crossed(r, step, step.b)
	if (cost.traffic > 0 || crossed != 0) && !s.inTurn(r) {
		return false
	}
	if cost.traffic > 0 {
		done = max(done, r.memory.use(r.clock, cost.traffic*s.memoryPerByte))
	}
	if crossed&otherCache != 0 {
		done = max(done, r.cacheLink.use(r.clock, float64(bytes)*s.cacheLinkPerByte))
	}
	if crossed&otherSocket != 0 {
		done = max(done, r.socketLink.use(r.clock, float64(bytes)*s.socketLinkPerByte))
	}
	if step.dst == schedule.Outgoing {
		r.outgoing.bytes += bytes
		r.outgoing.lies = dst
		if r.outgoing.pool {
			r.pooled = dst
		}
	}
	r.clock = done
	return true
}

// crossed gives the boundaries between a rank and the core that last had an operand.
func (s *simulation) crossed(r *rank, step *step, space schedule.Space) boundaries {
	switch space {
	case schedule.PeerIn, schedule.PeerOut:
		return s.placed.between(int(r.id), int(step.link))
	case schedule.Incoming, schedule.Incoming2:
		return r.senders[space-schedule.Incoming]
	}
	return 0
}

// source takes Out and the temporaries to be cached: they were written within the same segment.
func (s *simulation) source(r *rank, space schedule.Space) place {
	switch space {
	case schedule.In:
		return s.user
	case schedule.PeerIn, schedule.PeerOut:
		return s.visited()
	case schedule.Incoming, schedule.Incoming2:
		return r.incoming[space-schedule.Incoming]
	}
	return cached
}

func (s *simulation) destination(r *rank, step *step, bytes int) place {
	switch {
	case step.dst == schedule.Temp, step.dst == schedule.Outgoing && r.outgoing.far:
		return cached
	case step.dst == schedule.Outgoing:
		return staging(float64(r.outgoing.bytes+bytes), step.stream)
	case step.stream:
		return bypassed
	case step.dst != schedule.Out:
		return s.visited()
	case step.a == schedule.Out || step.b == schedule.Out:
		return cached
	}
	return s.user
}
