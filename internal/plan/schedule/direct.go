package schedule

import (
	"slices"

	"github.com/tutti-hpc/tutti/internal/plan/pattern"
)

// In the direct protocols one end of a message, the owner, lets the other read or write its buffer:
// the sender for a get, the receiver for a put. The owner announces that it is ready, and the visitor
// acknowledges that it is done. NoSync drops either notice where the owner's pattern allows, which
// both ends work out alike from that pattern.
type visit struct {
	announced, acknowledged bool
	at                      Ref // where the visitor goes unannounced
}

// planVisit plans the visit to a part of the owner's program.
func (l *lowering) planVisit(owner int, program *pattern.Program, p part) visit {
	v := visit{announced: true, acknowledged: true}
	call := l.call
	if !call.Symmetric || call.Counts != nil || !l.contiguous(p.blocks()) {
		return v
	}
	if call.Sync.Out == NoSync {
		v.acknowledged = l.conflicts(owner, program, p, +1)
	}
	// In place, a put would land on input that is yet to be saved, and a single share lies at
	// another offset on each rank.
	entangled := call.InPlace && (p.Kind == pattern.Write || l.wide[pattern.In] != l.wide[pattern.Out])
	if call.Sync.In == NoSync && !entangled {
		v.announced = l.conflicts(owner, program, p, -1)
		v.at = l.ref(p.Data[p.lo])
		v.at.Space += PeerIn
	}
	return v
}

// conflicts reports whether the owner, in the part's round or on the given side of it in time, does
// anything to the part's blocks that must be ordered with the visit.
func (l *lowering) conflicts(owner int, program *pattern.Program, p part, side int) bool {
	for i := range program.Moves {
		move := &program.Moves[i]
		if move == p.Move || move.Round.Compare(p.Round) == -side {
			continue
		}
		put := p.Kind == pattern.Write
		if (put || move.Kind == pattern.Write) && l.overlap(owner, move.Data, p.blocks()) {
			return true
		}
		reads := func(s pattern.Source) bool { return l.overlap(owner, s.Buffer, p.blocks()) }
		if put && slices.ContainsFunc(move.Sources, reads) {
			return true
		}
	}
	return false
}

// overlap reports whether any of the blocks shares memory with a contiguous stretch.
func (l *lowering) overlap(owner int, blocks, stretch pattern.Buffer) bool {
	first := l.home(stretch[0], owner)
	return slices.ContainsFunc(blocks, func(b pattern.Block) bool {
		b = l.home(b, owner)
		return b.Space == first.Space && b.Index >= first.Index && b.Index < first.Index+int32(len(stretch))
	})
}

// visitPeer plans this rank's visit to the other end of its part, which is a move of the given kind.
func (l *lowering) visitPeer(p part, peer int, kind pattern.Kind) visit {
	if sync := l.call.Sync; !l.call.Symmetric || sync.In != NoSync && sync.Out != NoSync {
		return visit{announced: true, acknowledged: true}
	}
	return l.planVisit(peer, l.programOf(peer), l.otherEnd(p, peer, kind))
}

func (l *lowering) programOf(peer int) *pattern.Program {
	if l.programs == nil {
		l.programs = map[int]*pattern.Program{}
	}
	if l.programs[peer] == nil {
		callContext := l.call.CallContext
		if callContext.Rank = peer; l.call.Graph != nil {
			callContext.Graph = l.call.Graph.SeenFrom(peer, l.call.Rank)
		}
		l.programs[peer] = l.choice.Algorithm.Build(callContext, l.choice.Params)
	}
	return l.programs[peer]
}

// otherEnd finds the peer's half of a message. For a faulty pattern that has none, it makes one up
// that allows nothing direct, and leaves the fault to the verifier.
func (l *lowering) otherEnd(p part, peer int, kind pattern.Kind) part {
	nth := slices.Index(messages(l.program, p.Round, p.Kind, peer), p.Move)
	theirs := messages(l.programOf(peer), p.Round, kind, l.call.Rank)
	if nth < len(theirs) && len(theirs[nth].Data) == len(p.Data) {
		p.Move = theirs[nth]
	} else {
		p.Move = &pattern.Move{Data: slices.Repeat(pattern.Buffer{{Space: pattern.Temp}}, len(p.Data))}
	}
	return p
}

// messages lists a round's moves of one kind that involve the peer and have any blocks.
func messages(program *pattern.Program, round pattern.Round, kind pattern.Kind, peer int) (moves []*pattern.Move) {
	from := func(s pattern.Source) bool { return s.Peer == peer }
	for i := range program.Moves {
		move := &program.Moves[i]
		if move.Round == round && move.Kind == kind && len(move.Data) > 0 &&
			(slices.Contains(move.Peers, peer) || slices.ContainsFunc(move.Sources, from)) {
			moves = append(moves, move)
		}
	}
	return moves
}

// puttable reports whether a part is a plain receive into one stretch of Out.
func (l *lowering) puttable(p part) bool {
	return p.Kind == pattern.Write && len(p.Sources) == 1 && remote(p.Sources[0]) && l.contiguous(p.blocks())
}

// lands reports whether the sender writes this rank's part itself.
func (l *lowering) lands(p part) bool {
	return l.puttable(p) && l.protocol(p.Sources[0].Peer) == ProtoPut
}

func (l *lowering) offerLanding(w *wave, p part) {
	l.exposes = true
	if l.planVisit(l.call.Rank, l.program, p).announced {
		w.add(offering, point(p.Sources[0].Peer, p.bytes, User, l.ref(p.Data[p.lo])))
	}
	l.each(p.chunk, func(i, _, _ int) { l.wrote(p.Data[i], w, -1) })
}

func (l *lowering) awaitLanding(w *wave, p part) {
	if l.planVisit(l.call.Rank, l.program, p).acknowledged {
		w.add(working, awaitNotice(p.Sources[0].Peer, p.bytes))
	}
}

// sendDirect sends by a put or a get. It reports false if the data must be staged for the get.
func (l *lowering) sendDirect(w *wave, p part, peer int, wave []part) bool {
	if l.protocol(peer) == ProtoPut && l.puttable(l.otherEnd(p, peer, pattern.Write)) {
		l.put(w, p, peer)
		return true
	}
	v := l.planVisit(l.call.Rank, l.program, p)
	if v.acknowledged {
		w.add(finishing, awaitNotice(peer, p.bytes))
	}
	if v.announced && !l.steady(p, wave) {
		return false
	}
	l.exposes = true
	if v.announced {
		w.add(sending, point(peer, p.bytes, User, l.ref(p.Data[p.lo])))
	}
	return true
}

func (l *lowering) put(w *wave, p part, peer int) {
	v := l.visitPeer(p, peer, pattern.Write)
	mover := Step{Move: Copy, Peer: int32(peer), Stream: l.choice.Store&StreamResult != 0}
	if v.announced {
		w.add(sending, wait(peer, p.bytes, Incoming))
		l.stage(w, p, mover, Ref{Space: Incoming})
		w.add(sending, credit(peer, p.bytes))
	} else {
		l.stage(w, p, mover, v.at)
	}
	if v.acknowledged {
		w.add(sending, notice(peer, p.bytes))
	}
}

// steady reports whether a part is one stretch of the user's memory that holds what is to be sent,
// and goes on holding it to the end of the wave.
func (l *lowering) steady(p part, wave []part) bool {
	if !l.contiguous(p.blocks()) {
		return false
	}
	for _, b := range p.blocks() {
		if _, spoiler := l.history(b, p.Round); spoiler != nil {
			return false
		}
	}
	return !slices.ContainsFunc(wave, func(other part) bool {
		return other.Kind == pattern.Write && !l.idle(other) && l.overlap(l.call.Rank, other.blocks(), p.blocks())
	})
}

// idle reports whether a Write only copies blocks onto themselves.
func (l *lowering) idle(p part) bool {
	same := func(a, b pattern.Block) bool { return l.home(a, l.call.Rank) == l.home(b, l.call.Rank) }
	return len(p.Sources) == 1 && slices.EqualFunc(p.Data, p.Sources[0].Buffer, same)
}
