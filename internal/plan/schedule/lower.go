package schedule

import (
	"fmt"
	"slices"

	"github.com/tutti-hpc/tutti/internal/plan/pattern"
)

// SegmentBytes is the length of a call's segments. It depends only on what all ranks share.
func SegmentBytes(call *Call, c Choice) int {
	longest, elem := call.Slot, max(call.Elem, 1)
	switch {
	case longest != 0:
	case call.Graph != nil:
		longest = segmentFor(call.Graph.Degree)
	default:
		longest = LongestSegment(call.Layout, c)
	}
	if c.Algorithm.Collective.Reduces() {
		longest = max(longest, elem)
	}
	segment := longest
	if c.Segment > 0 {
		segment = min(segment, c.Segment)
	}
	hosts := len(call.Layout.Hosts)
	if c.Near == ProtoInline && hosts < call.Layout.Size() || c.Far == ProtoInline && hosts > 1 {
		segment = min(segment, InlineBytes)
	}
	return min(max(segment/elem, 1)*elem, longest)
}

func (t *Template) addBarrier(call *Call, mode Mode) error {
	if mode != AllSync {
		return nil
	}
	callContext := pattern.CallContext{Layout: call.Layout, Rank: call.Rank}
	return t.add(&Call{CallContext: callContext}, Choice{Algorithm: call.Barrier, Params: call.Barrier.Defaults()})
}

// lowering turns one rank's program into waves, and those into a loop.
//
// A wave holds the n-th chunk of every move of a round. A message is in the same wave at both ends,
// all ranks take the waves in the same order, and within one a rank sends before it receives. So a
// rank only ever waits for what belongs to the same wave or an earlier one, and none can deadlock.
type lowering struct {
	geometry
	choice   Choice
	segment  int
	program  *pattern.Program
	waves    []*wave
	parts    []part
	saved    []pattern.Block            // for each temporary after the pattern's own, the block that it saves
	writes   map[pattern.Block][]*write // by home
	programs map[int]*pattern.Program   // of peers, for the direct protocols
	exposes  bool
}

// The parts of a wave, in order.
const (
	saving = iota
	offering
	granting
	sending
	working
	finishing
	phases
)

type wave struct {
	round pattern.Round
	lag   int32 // in a pipeline, the segments by which it is behind the first
	nth   int32 // and its place among the waves of its round
	steps [phases][]Step
	part  int // the one being lowered
}

// add appends steps. Until they are opened, those that move nothing name their part in the offset of B.
func (w *wave) add(phase int, steps ...Step) {
	for _, step := range steps {
		if step.Move == None {
			step.B.Offset = w.part
		}
		w.steps[phase] = append(w.steps[phase], step)
	}
}

// part is one chunk of a move.
type part struct {
	*pattern.Move
	chunk
	first bool // the move's first chunk
	total int  // bytes of the whole move
	index int  // in lowering.parts
}

func (p part) blocks() pattern.Buffer { return p.Data[p.lo:p.hi] }

func (t *Template) add(call *Call, c Choice) error {
	program := c.Algorithm.Build(call.CallContext, c.Params)
	l := lowering{geometry: newGeometry(call, c, program), choice: c, segment: t.segment, program: program}
	for moves := program.Moves; len(moves) > 0; {
		n := 1
		for n < len(moves) && moves[n].Round == moves[0].Round {
			n++
		}
		if err := l.lowerRound(moves[:n]); err != nil {
			return fmt.Errorf("%s, rank %d, round %v: %w", c.Algorithm.Name, call.Rank, moves[0].Round, err)
		}
		moves = moves[n:]
	}
	loop := l.loop()
	var tempAt []int
	if len(l.temps) > 0 {
		tempAt, t.TempBytes = l.placeTemps(loop.Steps)
	}
	t.open(&l, l.fuse(l.coalesce(loop.Steps)), tempAt)
	t.exposes = t.exposes || l.exposes
	return nil
}

func (l *lowering) lowerRound(moves []pattern.Move) error {
	var waves [][]part
	for i := range moves {
		move := &moves[i]
		if err := l.check(move); err != nil {
			return err
		}
		chunks, total := l.cut(move.Data, l.segment), 0
		if move.Kind == pattern.Notify || move.Kind == pattern.Await {
			chunks = []chunk{{bytes: 1}}
		}
		for _, c := range chunks {
			total += c.bytes
		}
		for n, c := range chunks {
			if n == len(waves) {
				waves = append(waves, nil)
			}
			p := part{move, c, n == 0, total, len(l.parts)}
			waves[n], l.parts = append(waves[n], p), append(l.parts, p)
		}
	}
	for _, parts := range waves {
		l.lowerWave(parts)
	}
	return nil
}

// check catches the mistakes of a pattern that would otherwise reach outside a buffer.
func (l *lowering) check(move *pattern.Move) error {
	peers := slices.Clone(move.Peers)
	for _, source := range move.Sources {
		if source.Peer != pattern.Local {
			peers = append(peers, source.Peer)
			continue
		}
		if len(move.Data) != len(source.Buffer) {
			return fmt.Errorf("blocks %v and %v differ in shape", move.Data, source.Buffer)
		}
	}
	for _, peer := range peers {
		if peer == l.call.Rank || peer < 0 || peer >= l.call.Layout.Size() {
			return fmt.Errorf("rank %d is not a peer", peer)
		}
	}
	return nil
}

// lowerWave visits the moves in the order in which they touch memory, as hazards require.
func (l *lowering) lowerWave(parts []part) {
	w := &wave{round: parts[0].Round}
	l.waves = append(l.waves, w)
	for _, p := range parts {
		if w.part = p.index; l.lands(p) {
			l.offerLanding(w, p)
		}
	}
	for _, p := range parts {
		switch w.part = p.index; p.Kind {
		case pattern.Send:
			l.send(w, p, parts)
		case pattern.Notify:
			for _, peer := range p.Peers {
				w.add(sending, notice(peer, 1))
			}
		}
	}
	// Local work comes first, while the messages are on their way.
	for _, p := range parts {
		if p.Kind == pattern.Write && !slices.ContainsFunc(p.Sources, remote) {
			l.fold(w, p)
		}
	}
	for _, p := range parts {
		switch w.part = p.index; {
		case p.Kind == pattern.Await:
			for _, peer := range p.Peers {
				w.add(working, awaitNotice(peer, 1))
			}
		case l.lands(p):
			l.awaitLanding(w, p)
		case slices.ContainsFunc(p.Sources, remote):
			l.fold(w, p)
		}
	}
}

func remote(s pattern.Source) bool { return s.Peer != pattern.Local }
