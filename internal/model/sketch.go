package model

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
)

const (
	smallTeam    = 16 // is sketched from all its ranks
	typicalRanks = 8  // are drawn at random to stand for the majority in a larger one
)

// flow counts the messages of one direction and distance.
type flow struct{ messages, blocks float64 }

func (f *flow) add(blocks int) { f.messages, f.blocks = f.messages+1, f.blocks+float64(blocks) }

const (
	intraNode = iota
	interNode
)

// load is one rank's work, in blocks.
type load struct {
	sent, received [2]flow // by distance
	pooled         flow    // the near sends, counted once however many peers each has
	copied         float64 // within the rank
	reduced        float64
	original       float64 // sent from In, and not passed on from the cache
}

func (l load) merged(other load, by func(x, y float64) float64) load {
	flows := func(x, y flow) flow { return flow{by(x.messages, y.messages), by(x.blocks, y.blocks)} }
	for distance := range 2 {
		l.sent[distance] = flows(l.sent[distance], other.sent[distance])
		l.received[distance] = flows(l.received[distance], other.received[distance])
	}
	l.pooled, l.copied, l.reduced = flows(l.pooled, other.pooled), by(l.copied, other.copied), by(l.reduced, other.reduced)
	l.original = by(l.original, other.original)
	return l
}

func plus(x, y float64) float64   { return x + y }
func larger(x, y float64) float64 { return max(x, y) }

func (l load) sends() float64 { return l.sent[intraNode].messages + l.sent[interNode].messages }
func (l load) receives() float64 {
	return l.received[intraNode].messages + l.received[interNode].messages
}

// demand is what a rank asks of the parts that it shares with others, in blocks.
type demand struct {
	sent, received                flow    // through its card
	fabric, cacheLink, socketLink float64 // received
}

func (d *demand) add(other demand, weight float64) {
	d.sent.messages, d.sent.blocks = d.sent.messages+weight*other.sent.messages, d.sent.blocks+weight*other.sent.blocks
	d.received.messages += weight * other.received.messages
	d.received.blocks += weight * other.received.blocks
	d.fabric, d.cacheLink = d.fabric+weight*other.fabric, d.cacheLink+weight*other.cacheLink
	d.socketLink += weight * other.socketLink
}

// shape is the most that any sampled rank does in a round.
type shape struct {
	load
	duplex bool // some rank both sends and receives
	mixed  bool // some rank sends, or receives, both within its host and beyond
}

// round stands for all rounds of one shape, and has their means.
type round struct {
	shape
	times        float64
	busy         float64 // the share of all ranks that work
	hops, levels float64 // on the longest way between hosts, and within one
	mean         demand  // over the ranks
}

// A Sketch is a pattern on a layout, summarized from a few of its ranks. It holds for every size and protocol.
type Sketch struct {
	ranks, blocks int // blocks in a share

	longestPushed, longestPulled int // segment

	rounds []round
	unseen int     // rounds that the algorithm states, and no sampled rank has a part in
	totals []load  // of the sampled ranks, without repeats
	mean   load    // of the typical ones
	demand demand  // likewise
	built  float64 // blocks that a rank's pattern lists, on average
	turns  bool    // some rank waits for a message after it has sent one
}

// NewSketch sketches an algorithm in a case.
func NewSketch(ctx context.Context, h *Hardware, at choice.Case, a *pattern.Algorithm, params pattern.Params) (*Sketch, error) {
	placed := h.place(at.Ranks, at.Hosts)
	layout := placed.Layout
	if err := a.Check(layout, params); err != nil {
		return nil, err
	}
	s := &Sketch{ranks: at.Ranks, blocks: a.BlocksPerShare(layout, params)}
	s.longestPushed = schedule.LongestSegment(layout, schedule.Choice{Algorithm: a, Params: params, Near: schedule.ProtoPush})
	s.longestPulled = schedule.LongestSegment(layout, schedule.Choice{Algorithm: a, Params: params, Near: schedule.ProtoPull})
	callContext, f := callAt(choice.Point{Case: at}, layout).CallContext, newFabric(h.Network, at.Hosts)
	rounds := map[pattern.Round]*round{}
	for _, sample := range samples(layout) {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		callContext.Rank = sample.rank
		s.addRank(rounds, roundsOf(a.Build(callContext, params), sample.rank, placed, &f), sample.weight)
	}
	s.built = float64(s.blocks) * footprint(choice.Point{Case: at, Bytes: 1})
	if at.Ranks > smallTeam {
		s.unseen, _ = a.Cost.Of(layout, params)
	}
	for _, key := range slices.SortedFunc(maps.Keys(rounds), pattern.Round.Compare) {
		s.addRound(*rounds[key])
	}
	return s, nil
}

type sample struct {
	rank   int
	weight float64 // the share of the team that it stands for
}

// samples gives all ranks of a small team. In a larger one it draws from the first ranks of the hosts, which tend
// to lead, and from the rest, and adds those that tend to be special.
func samples(layout *pattern.Layout) (all []sample) {
	size, hosts := layout.Size(), len(layout.Hosts)
	add := func(rank int, weight float64) {
		if i := slices.IndexFunc(all, func(s sample) bool { return s.rank == rank }); i >= 0 {
			all[i].weight += weight
		} else {
			all = append(all, sample{rank, weight})
		}
	}
	if size <= smallTeam {
		for rank := range size {
			add(rank, 1/float64(size))
		}
		return all
	}
	random, perHost := rand.New(rand.NewPCG(1, 1)), size/hosts
	for _, stratum := range [...]struct{ from, to, draws int }{{0, 1, max(4, typicalRanks/perHost)}, {1, 4, 2}, {4, perHost, typicalRanks}} {
		n, width := stratum.draws, min(stratum.to, perHost)-stratum.from
		for i, place := range random.Perm(n) {
			if width > 0 {
				host := layout.Hosts[(i*hosts+random.IntN(hosts))/n]
				add(host[stratum.from+(place*width+random.IntN(width))/n], float64(width)/float64(perHost*n))
			}
		}
	}
	for _, rank := range []int{0, 1, size / 2, size - 1, layout.Hosts[hosts-1][0], layout.Hosts[min(1, hosts-1)][0]} {
		add(rank, 0)
	}
	return all
}

type numberedRound struct {
	number pattern.Round
	round
}

// roundsOf gives one rank's rounds, each with its own demand as the mean.
func roundsOf(program *pattern.Program, rank int, placed placement, f *fabric) (rounds []numberedRound) {
	for i := range program.Moves {
		move := &program.Moves[i]
		if len(rounds) == 0 || rounds[len(rounds)-1].number != move.Round {
			rounds = append(rounds, numberedRound{number: move.Round})
		}
		r, received := &rounds[len(rounds)-1], 0.0
		if move.Kind == pattern.Write {
			received = float64(len(move.Data))
		}
		r.addMove(move, func(peer int) int {
			if !placed.Near(rank, peer) {
				from, to := placed.HostOf[peer], placed.HostOf[rank]
				r.hops = max(r.hops, float64(f.hops(from, to)))
				r.mean.fabric += received * float64(f.route(from, to, func(int) {}))
				return interNode
			}
			crossed := placed.between(rank, peer)
			r.levels = max(r.levels, crossed.count())
			r.mean.cacheLink += received * (crossed & otherCache).count()
			r.mean.socketLink += received * (crossed & otherSocket).count()
			return intraNode
		})
		r.mean.sent, r.mean.received = r.sent[interNode], r.received[interNode]
	}
	return rounds
}

func (l *load) addMove(move *pattern.Move, distance func(peer int) int) {
	blocks := len(move.Data)
	if blocks == 0 && (move.Kind == pattern.Send || move.Kind == pattern.Write) {
		return
	}
	flows, nearBefore := &l.sent, l.sent[intraNode]
	if move.Kind == pattern.Await {
		flows = &l.received
	}
	for _, peer := range move.Peers {
		flows[distance(peer)].add(blocks)
	}
	if move.Kind == pattern.Send && move.Data[0].Space == pattern.In {
		l.original += float64(blocks * len(move.Peers))
	}
	if l.sent[intraNode] != nearBefore {
		l.pooled.add(blocks)
	}
	for _, source := range move.Sources {
		switch {
		case source.Peer != pattern.Local:
			l.received[distance(source.Peer)].add(blocks)
		case len(move.Sources) == 1 && source.Buffer[0] != move.Data[0]:
			l.copied += float64(blocks)
		}
	}
	l.reduced += float64(blocks * max(len(move.Sources)-1, 0))
}

func (s *Sketch) addRank(all map[pattern.Round]*round, own []numberedRound, weight float64) {
	var total load
	for _, mine := range own {
		total = total.merged(mine.load, plus)
		s.turns = s.turns || total.sends() > 0 && mine.receives() > 0
		r := all[mine.number]
		if r == nil {
			r = &round{}
			all[mine.number] = r
		}
		r.load, r.hops = r.merged(mine.load, larger), max(r.hops, mine.hops)
		r.duplex = r.duplex || mine.sends() > 0 && mine.receives() > 0
		r.busy += weight
		r.levels = max(r.levels, mine.levels)
		r.mixed = r.mixed || mine.sent[intraNode].messages*mine.sent[interNode].messages > 0 ||
			mine.received[intraNode].messages*mine.received[interNode].messages > 0
		r.mean.add(mine.mean, weight)
		s.demand.add(mine.mean, weight)
	}
	if !slices.Contains(s.totals, total) {
		s.totals = append(s.totals, total)
	}
	s.mean = s.mean.merged(total, func(mean, own float64) float64 { return mean + weight*own })
}

func (s *Sketch) addRound(r round) {
	if r.sends()+r.receives() > 0 {
		s.unseen = max(s.unseen-1, 0)
	}
	// A message has two ends, even if only one of them was sampled.
	one := func(f flow) flow { return flow{min(f.messages, 1), f.blocks / max(f.messages, 1)} }
	for distance := range 2 {
		if r.sent[distance].messages == 0 {
			r.sent[distance] = one(r.received[distance])
		} else if r.received[distance].messages == 0 {
			r.received[distance] = one(r.sent[distance])
		}
	}
	if r.pooled.messages == 0 {
		r.pooled = r.sent[intraNode]
	}
	i := slices.IndexFunc(s.rounds, func(known round) bool { return known.shape == r.shape })
	if i < 0 {
		i, s.rounds = len(s.rounds), append(s.rounds, round{shape: r.shape})
	}
	all := &s.rounds[i]
	all.times++
	step := 1 / all.times
	all.busy, all.hops, all.levels = all.busy+step*(r.busy-all.busy), all.hops+step*(r.hops-all.hops), all.levels+step*(r.levels-all.levels)
	r.mean.add(all.mean, -1)
	all.mean.add(r.mean, step)
}
