package model

import (
	"math"
	"time"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
)

// Estimate is close to what Simulate gives, less the barriers of a sync mode. The first segment
// takes the sum of its rounds, and each further one as long as the busiest rank needs for it.
func (s *Sketch) Estimate(h *Hardware, at choice.Point, c schedule.Choice) float64 {
	e := s.estimator(h, at, h.resolveStores(c))
	first, lightest, heaviest := 0.0, math.Inf(1), 0.0
	for i := range s.rounds {
		r := &s.rounds[i]
		seconds := e.round(r)
		first += r.times * seconds
		if r.sends() > 0 {
			lightest, heaviest = min(lightest, seconds), max(heaviest, seconds)
		}
	}
	if s.unseen > 0 && !math.IsInf(lightest, 1) {
		first += float64(s.unseen) * lightest
	}
	period := first
	if e.segments > 1 && (c.Algorithm.Pipelined || !s.turns) {
		period = e.period(s)
		if c.Near.Direct() && at.Hosts < at.Ranks { // owner and visitor take turns
			period = max(period, heaviest+e.nearLatency)
		}
	}
	return e.call + first + (e.segments-1)*period
}

// Effort predicts the processor time of Simulate on a current x86-64 core.
func (s *Sketch) Effort(h *Hardware, at choice.Point, c schedule.Choice) time.Duration {
	const perRank, perChunk, perBlock, perBuiltBlock, perChunkRun = 3000, 1500, 250, 4, 200 // nanoseconds
	e := s.estimator(h, at, c)
	chunks, blocks := 0.0, s.mean.copied
	for _, f := range [...]flow{s.mean.sent[intraNode], s.mean.sent[interNode], s.mean.received[intraNode], s.mean.received[interNode]} {
		chunks, blocks = chunks+e.chunks(f), blocks+f.blocks
	}
	rank := perRank + chunks*(perChunk+e.segments*perChunkRun) + blocks*perBlock + s.built*perBuiltBlock
	return time.Duration(min(float64(s.ranks)*rank, math.MaxInt64/2))
}

type estimator struct {
	*prices
	choice   schedule.Choice
	segment  float64
	block    float64 // bytes in one segment
	segments float64

	perHost, inSocket, inDomain, inCache, onCard float64 // ranks
	fabricShare                                  float64
}

func (s *Sketch) estimator(h *Hardware, at choice.Point, c schedule.Choice) estimator {
	segment := s.longestPushed
	if !c.Near.Networked() {
		segment = s.longestPulled
	}
	if c.Segment > 0 {
		segment = min(segment, c.Segment)
	}
	if c.Near == schedule.ProtoInline && at.Hosts < at.Ranks || c.Far == schedule.ProtoInline && at.Hosts > 1 {
		segment = min(segment, schedule.InlineBytes)
	}
	if at.Collective == pattern.Barrier {
		at.Bytes = 0
	}
	block := float64(at.Bytes) / float64(s.blocks)
	segments := max(math.Ceil(block/float64(segment)), 1)
	n, ranks := &h.Node, ranksPerHost(at.Case)
	return estimator{
		newPrices(h, at), c, float64(segment), block / segments, segments,
		float64(ranks), n.sharers(ranks, n.Sockets), n.sharers(ranks, n.NUMADomains), n.sharers(ranks, n.CacheGroups), n.sharers(ranks, h.Network.Cards),
		h.Network.sharePerByte(),
	}
}

func (e *estimator) chunks(f flow) float64 {
	if f.blocks*e.block <= f.messages*e.segment {
		return f.messages
	}
	return f.messages * math.Ceil(f.blocks/f.messages/math.Floor(e.segment/e.block))
}

// A stage is a core or a port that some chunks pass through.
type stage struct{ seconds, chunks float64 }

// inSeries is the time for chunks to pass through stages that work at the same time.
func inSeries(stages ...stage) (seconds float64) {
	slowest := 0.0
	for _, s := range stages {
		each := s.seconds / max(s.chunks, 1)
		seconds, slowest = seconds+each, max(slowest, s.seconds-each)
	}
	return seconds + slowest
}

// round is the time of a rank's own work and waiting, unless a part that ranks share takes longer. Ranks
// drift apart as they queue for that part, so their own time then adds only once in a series of like rounds.
func (e *estimator) round(r *round) float64 {
	own := e.alone(r, r.load)
	if near, far := r.sent[intraNode].messages, r.sent[interNode].messages; r.duplex && !r.mixed && near > 0 && far > 0 {
		// Some ranks talk within their host and others beyond. Round a ring, delays add up and only work does not.
		within, beyond := e.alone(r, r.only(intraNode)), e.alone(r, r.only(interNode))
		if own = max(within, beyond); r.times >= longSeries {
			share := min(r.mean.sent.messages/far, 1)
			own = max(within+share*(beyond-within), beyond-e.flight(r, r.only(interNode)))
		}
	}
	shared := e.shared(r.mean)
	return max(own, shared+(own-min(e.port(r.load).seconds, shared, own))/(r.times*e.segments))
}

const longSeries = 16 // rounds

// only leaves out the messages of the other distance.
func (l load) only(distance int) load {
	l.sent[1-distance], l.received[1-distance] = flow{}, flow{}
	if distance == interNode {
		l.pooled = flow{}
	}
	return l
}

// alone is the time of a round for ranks that share nothing but memory.
func (e *estimator) alone(r *round, l load) float64 {
	sharers := max(e.inDomain*r.busy, 1)
	send, receive, port, flight := e.sending(l, sharers), e.receiving(l, sharers), e.port(l), e.flight(r, l)
	handshake := e.handshake(l, flight)
	if !r.duplex {
		return handshake + flight + inSeries(send, port, receive)
	}
	waves := send.chunks / l.sends()
	core := stage{(send.seconds + receive.seconds) / waves, l.sends()}
	return handshake + waves*(flight+inSeries(core, stage{port.seconds / waves, port.chunks / waves}))
}

// handshake is one segment's share of the rendezvous of long two-sided messages.
func (e *estimator) handshake(l load, flight float64) (seconds float64) {
	for distance, protocol := range [...]schedule.Protocol{intraNode: e.choice.Near, interNode: e.choice.Far} {
		f, overhead := l.sent[distance], [...]float64{e.nearOverhead, e.farOverhead}[distance]
		if protocol == schedule.ProtoTwoSided && f.blocks*e.block*e.segments > f.messages*float64(schedule.EagerLimit(distance == intraNode)) {
			seconds = max(seconds, 2*flight) + 4*f.messages*overhead
		}
	}
	return seconds / e.segments
}

// shared is the time of the busiest part that ranks share, when each of them has this demand.
func (e *estimator) shared(d demand) float64 {
	return max(
		e.onCard*max(e.card(d.sent).seconds, e.card(d.received).seconds),
		e.perHost*d.fabric*e.block*e.fabricShare,
		e.inCache*d.cacheLink*e.block*e.cacheLinkPerByte,
		e.inSocket*d.socketLink*e.block*e.socketLinkPerByte)
}

func (e *estimator) period(s *Sketch) (seconds float64) {
	for _, total := range s.totals {
		core := e.sending(total, 1).seconds + e.receiving(total, 1).seconds
		seconds = max(seconds, core, e.port(total).seconds)
	}
	for i := range s.rounds {
		window := float64(schedule.EagerSlots - 1)
		if e.block <= schedule.InlineBytes && e.choice.Far == schedule.ProtoInline {
			window = schedule.RingSlots / 2
		}
		seconds = max(seconds, 2*e.flight(&s.rounds[i], s.rounds[i].load)/window)
	}
	contended := e.sending(s.mean, e.inDomain).seconds + e.receiving(s.mean, e.inDomain).seconds
	return max(seconds, contended, e.shared(s.demand))
}

func (e *estimator) flight(r *round, l load) float64 {
	seconds, f, protocol := e.nearLatency+r.levels*e.level, l.sent[intraNode], e.choice.Near
	if l.sent[interNode].messages > 0 {
		seconds, f, protocol = e.farLatency+r.hops*e.hop, l.sent[interNode], e.choice.Far
	}
	switch {
	case f.messages == 0:
		return 0
	case protocol.Direct() && f.blocks > 0:
		return seconds * (1 + 1/e.segments) // the notice that the visit is over
	}
	return seconds
}

// port is the busier direction of a card that serves only this load.
func (e *estimator) port(l load) stage {
	out, in := e.card(l.sent[interNode]), e.card(l.received[interNode])
	if in.seconds > out.seconds {
		return in
	}
	return out
}

func (e *estimator) card(f flow) stage {
	chunks := e.chunks(f)
	return stage{(f.blocks*e.block+chunks*schedule.HeaderBytes)*e.portPerByte + chunks*e.message, chunks}
}

// moving is the time to move a flow's bytes while so many ranks share a NUMA domain's memory.
func (e *estimator) moving(f flow, sharers float64, reduce bool, dst, a, b place) float64 {
	if f.blocks == 0 {
		return 0
	}
	chunks := e.chunks(f)
	each := e.move(f.blocks*e.block/chunks, reduce, dst, a, b)
	return chunks * max(each.core, sharers*each.traffic*e.memoryPerByte)
}

func (e *estimator) payload(f flow) place {
	if e.choice.Near.Direct() {
		return e.visited()
	}
	bytes := f.blocks * e.block / max(f.messages, 1)
	return staging(bytes, e.choice.Store.Streams(int(bytes)))
}

// signals is the overhead of one end of a near flow. Some protocols answer each message with another.
func (e *estimator) signals(f flow, answered bool) float64 {
	if answered && f.blocks*e.block > f.messages*tinyBytes {
		return 2 * e.chunks(f) * e.nearOverhead
	}
	return e.chunks(f) * e.nearOverhead
}

func (e *estimator) sending(l load, sharers float64) stage {
	nearby, farChunks := l.sent[intraNode], e.chunks(l.sent[interNode])
	source := e.user
	if 2*l.original < max(nearby.blocks, l.sent[interNode].blocks) {
		source = cached
	}
	seconds := e.signals(nearby, e.choice.Near.Direct()) + e.moving(l.sent[interNode], sharers, false, cached, source, cached)
	if farChunks > 0 {
		seconds += e.farOverhead + (farChunks-1)*max(e.farOverhead, e.gap)
	}
	switch e.choice.Near {
	case schedule.ProtoGet:
		seconds += l.pooled.blocks * e.block * e.lent
	case schedule.ProtoPull:
		seconds += e.moving(l.pooled, sharers, false, e.payload(nearby), source, cached)
	default:
		seconds += e.moving(nearby, sharers, false, e.payload(nearby), source, cached)
	}
	return stage{seconds, e.chunks(nearby) + farChunks}
}

func (e *estimator) receiving(l load, sharers float64) stage {
	nearby, distant := l.received[intraNode], l.received[interNode]
	reduce, result, own := l.reduced > 0, e.user, cached
	if reduce {
		own = e.user
	}
	if e.choice.Store&schedule.StreamResult != 0 {
		result = bypassed
	}
	seconds := e.signals(nearby, !e.choice.Near.Networked()) + e.chunks(distant)*e.farOverhead +
		e.moving(distant, sharers, reduce, result, cached, own) +
		e.moving(flow{1, l.copied}, sharers, false, result, e.user, cached)
	if e.choice.Near == schedule.ProtoPut && !reduce {
		seconds += nearby.blocks * e.block * e.lent
	} else {
		seconds += e.moving(nearby, sharers, reduce, result, e.payload(nearby), own)
	}
	return stage{seconds, e.chunks(nearby) + e.chunks(distant)}
}
