// Package pattern is the vocabulary in which algorithms are written.
//
// A pattern is a pure function that says which blocks one rank moves in which round. It sees no
// memory, length, transport or clock. Its rules:
//
//   - A send and its receive are in the same round, and list blocks of the same lengths.
//   - The moves of a round are concurrent: all read what was there before the round, and no two
//     write the same block.
//   - One rank sends another at most MaxMessages messages in a round. They match in the order listed.
//   - In is never written, and may share memory with Out: lowering saves what would be lost.
//   - A pattern that forwards the shares of an exchange writes each temporary once, so that
//     variable counts can be learnt by running it on the counts.
//   - A halo exchange knows only its own edges, so what it does with a peer depends on those between the two.
//   - A pattern has at least two ranks. A group of one just copies In to Out, and so does a team of
//     one, except in a barrier, an exclusive scan or a halo exchange.
package pattern

import "slices"

// MaxMessages is the most messages from one rank to another in one round.
const MaxMessages = 3

// Func is a pattern.
type Func func(p *Builder)

// Builder collects the moves of one rank. Inside a nested pattern, all its fields are the group's.
type Builder struct {
	Rank, Size, Root int
	In, Out          Buffer  // where a rank lacks one of them, it still serves as a shape for Temp
	Layout           *Layout // nil inside a nested pattern
	Perm             []int   // for Permute: rank i's share goes to Perm[i]
	Targets, Sources []int   // for Halo: the other end of each edge. The n-th to a rank is its n-th from this one

	algorithm *Algorithm
	params    Params
	program   *Program
	inTeam    func(rank int) int // nil where ranks here are team ranks
	round     Round
	depth     int
}

// Ahead is the rank d places after this one, round the team.
func (p *Builder) Ahead(d int) int { return ((p.Rank+d)%p.Size + p.Size) % p.Size }

// Behind is the rank d places before this one, round the team.
func (p *Builder) Behind(d int) int { return p.Ahead(-d) }

// Span lists n ranks from first onwards, round the team.
func (p *Builder) Span(first, n int) []int {
	ranks := make([]int, n)
	for i := range ranks {
		ranks[i] = (first + i) % p.Size
	}
	return ranks
}

// Others lists every other rank, starting with the next so that no rank is everyone's first.
func (p *Builder) Others() []int { return p.Span(p.Rank+1, p.Size-1) }

// Share is the part of b that belongs to a rank.
func (p *Builder) Share(b Buffer, rank int) Buffer { return b.Part(rank, p.Size) }

// Param is the value of one of the algorithm's declared parameters.
func (p *Builder) Param(name string) int {
	i := p.algorithm.ParamIndex(name)
	if i < 0 {
		panic("the pattern reads the parameter " + name + ", which its algorithm does not declare")
	}
	return p.params[i]
}

// Temp makes a new private buffer with the shape of like.
func (p *Builder) Temp(like Buffer) Buffer {
	first := len(p.program.Temps)
	for _, block := range like {
		if block.Space == Temp {
			block = p.program.Temps[block.Index]
		}
		p.program.Temps = append(p.program.Temps, block)
	}
	return blocksOf(Temp, first, len(like))
}

// Send sends src to each of the peers.
func (p *Builder) Send(src Buffer, peers ...int) Move {
	return Move{Kind: Send, Data: src, Peers: p.teamRanks(peers)}
}

// Recv receives dst from a peer.
func (p *Builder) Recv(dst Buffer, peer int) Move { return p.Combine(dst, p.From(peer)) }

// Copy copies within this rank. Copying a block onto itself costs nothing.
func (p *Builder) Copy(dst, src Buffer) Move { return p.Combine(dst, src) }

// Combine sets dst to the operands folded from the left. It takes one message at most from each peer.
func (p *Builder) Combine(dst Buffer, operands ...Operand) Move {
	sources := make([]Source, len(operands))
	for i, operand := range operands {
		sources[i] = operand.source()
	}
	return Move{Kind: Write, Data: dst, Sources: sources}
}

// Merge combines own with a message from each of the peers, all in rank order.
func (p *Builder) Merge(dst, own Buffer, peers ...int) Move {
	operands := make([]Operand, 0, len(peers)+1)
	for _, peer := range slices.Sorted(slices.Values(peers)) {
		operands = append(operands, p.From(peer))
	}
	before := 0
	for _, peer := range peers {
		if peer < p.Rank {
			before++
		}
	}
	return p.Combine(dst, slices.Insert(operands, before, Operand(own))...)
}

// From is the message that a peer sends in this round, as an operand of Combine.
func (p *Builder) From(peer int) Operand { return Source{Peer: p.teamRank(peer)} }

// Notify signals each of the peers, with no data.
func (p *Builder) Notify(peers ...int) Move { return Move{Kind: Notify, Peers: p.teamRanks(peers)} }

// Await waits for a Notify from each of the peers.
func (p *Builder) Await(peers ...int) Move { return Move{Kind: Await, Peers: p.teamRanks(peers)} }

// Sub is a pattern to run inside another, on some of its ranks and a window of its buffers.
type Sub struct {
	Pattern Func
	Group   []int // its ranks, in its own order; nil for all
	Spread  int   // in place of Group: so many ranks, of which the i-th is i·Size/Spread
	Root    int   // a place in Group
	In, Out Buffer
}

// Run is the move that runs a nested pattern. However many rounds that has, it fills one round here,
// so ranks outside the group, and groups of other sizes, stay in step. Patterns nest three deep.
func (p *Builder) Run(sub Sub) Move { return Move{Kind: nested, sub: &sub} }

// Then runs a pattern on other buffers as the next rounds of this one. Those must be as many on every rank.
func (p *Builder) Then(next Func, out, in Buffer) {
	phase := *p
	phase.Out, phase.In = out, in
	next(&phase)
	p.round = phase.round
}

// Round makes the moves in the current round and goes on to the next.
func (p *Builder) Round(moves ...Move) {
	p.At(0, moves...)
	p.Skip(1)
}

// Skip lets n rounds pass.
func (p *Builder) Skip(n int) { p.round[p.depth] += int32(n) }

// At makes the moves so many rounds after the current one, which stays current.
func (p *Builder) At(later int, moves ...Move) {
	round := p.round
	round[p.depth] += int32(later)
	for _, move := range moves {
		move.Round = round
		switch {
		case move.Kind == nested:
			p.runNested(move.sub, round)
		case !move.idle():
			p.program.Moves = append(p.program.Moves, move)
		}
	}
}

func (p *Builder) runNested(sub *Sub, round Round) {
	inner := *p
	inner.Root, inner.In, inner.Out, inner.Layout = sub.Root, sub.In, sub.Out, nil
	inner.round, inner.depth = round, p.depth+1
	switch {
	case sub.Group != nil:
		inner.Rank, inner.Size = slices.Index(sub.Group, p.Rank), len(sub.Group)
		inner.inTeam = func(rank int) int { return p.teamRank(sub.Group[rank]) }
	case sub.Spread != 0:
		inner.Rank, inner.Size = (p.Rank*sub.Spread+p.Size-1)/p.Size, sub.Spread
		inner.inTeam = func(rank int) int { return p.teamRank(rank * p.Size / sub.Spread) }
		if inner.Rank*p.Size/sub.Spread != p.Rank {
			return
		}
	}
	if inner.Rank >= 0 {
		inner.run(sub.Pattern)
	}
}

func (p *Builder) run(pattern Func) {
	switch c := p.algorithm.Collective; {
	case p.Size > 1 || c == Halo && p.depth == 0:
		pattern(p)
	case c != Barrier && (c != ExScan || p.depth > 0):
		p.Round(p.Copy(p.Out, p.In))
	}
}

func (p *Builder) teamRank(rank int) int {
	if p.inTeam == nil {
		return rank
	}
	return p.inTeam(rank)
}

func (p *Builder) teamRanks(ranks []int) []int {
	mapped := make([]int, len(ranks))
	for i, rank := range ranks {
		mapped[i] = p.teamRank(rank)
	}
	return mapped
}
