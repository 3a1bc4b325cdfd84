package schedule

import (
	"slices"

	"github.com/tutti-hpc/tutti/internal/plan/pattern"
)

// geometry gives a pattern's blocks their nominal places and lengths.
type geometry struct {
	call       *Call
	perShare   int
	stride     int // blocks from the start of a share to that of the next
	blockBytes int
	wide       [2]bool // by pattern.In and pattern.Out
	temps      []int   // bytes
}

func newGeometry(call *Call, c Choice, program *pattern.Program) geometry {
	collective, perShare := c.Algorithm.Collective, c.Algorithm.BlocksPerShare(call.Layout, c.Params)
	g := geometry{
		call: call, perShare: perShare, stride: perShare, blockBytes: call.Count / perShare * call.Elem,
		wide: [2]bool{collective.WideIn(), collective.WideOut()},
	}
	if collective == pattern.Halo {
		g.wide = [2]bool{true, true}
	}
	if call.Displs != nil || call.OutDispls != nil {
		g.stride++ // a gap keeps steps on two shares from being joined
	}
	g.temps = slices.Repeat([]int{g.blockBytes}, len(program.Temps))
	return g
}

// offset is where a block of In or Out starts.
func (g *geometry) offset(b pattern.Block) int {
	return (int(b.Index)/g.perShare*g.stride + int(b.Index)%g.perShare) * g.blockBytes
}

// home gives one name to two blocks that are the same memory on a rank that works in place.
func (g *geometry) home(b pattern.Block, rank int) pattern.Block {
	own := int32(rank * g.perShare)
	switch {
	case !g.call.InPlace || b.Space == pattern.Temp:
	case g.wide[pattern.In] == g.wide[pattern.Out]:
		b.Space = pattern.Out
	case b.Space == pattern.In && g.wide[pattern.Out]:
		b = pattern.Block{Space: pattern.Out, Index: own + b.Index}
	case b.Space == pattern.Out && g.wide[pattern.In]:
		b = pattern.Block{Space: pattern.In, Index: own + b.Index}
	}
	return b
}

// ref names a block. Until temporaries are placed, the offset of one is its index.
func (g *geometry) ref(b pattern.Block) Ref {
	if b.Space == pattern.Temp {
		return Ref{Space: Temp, Offset: int(b.Index)}
	}
	return Ref{Space: Space(b.Space), Offset: g.offset(b)}
}

// chunk is a range of a move's blocks that travels under one signal: one block of any length,
// or several that together fit a segment.
type chunk struct {
	lo, hi int
	bytes  int
}

// cut packs blocks into chunks. It depends on their number alone, so both ends of a message agree.
func (g *geometry) cut(blocks pattern.Buffer, segment int) (chunks []chunk) {
	for lo := 0; lo < len(blocks) && g.blockBytes > 0; {
		n := min(max(segment/g.blockBytes, 1), len(blocks)-lo)
		chunks, lo = append(chunks, chunk{lo, lo + n, n * g.blockBytes}), lo+n
	}
	return chunks
}

// each visits the chunk's blocks, with their offsets in the payload.
func (g *geometry) each(c chunk, visit func(i, offset, length int)) {
	for i := c.lo; i < c.hi; i++ {
		visit(i, (i-c.lo)*g.blockBytes, g.blockBytes)
	}
}

// contiguous reports whether the blocks are one stretch of In or Out. With variable counts, two shares
// never are: a peer cannot know where they lie.
func (g *geometry) contiguous(blocks pattern.Buffer) bool {
	if g.call.Counts != nil && int(blocks[0].Index)/g.perShare != int(blocks[len(blocks)-1].Index)/g.perShare {
		return false
	}
	for i, b := range blocks {
		if b.Space == pattern.Temp || b.Space != blocks[0].Space || b.Index != blocks[0].Index+int32(i) {
			return false
		}
	}
	return true
}
