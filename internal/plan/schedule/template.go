package schedule

import (
	"fmt"
	"math"
	"math/bits"
	"slices"
	"sort"

	"github.com/tutti-hpc/tutti/internal/plan/pattern"
)

// Template is a schedule whose lengths and offsets are open, so that it serves a range of counts.
//
// It is lowered as if every block had one nominal length, which no real block exceeds. That settles
// which blocks travel together and which steps are joined. Bind then fits the steps to a call's counts,
// which can only shorten them. A template is read-only.
type Template struct {
	// Least and Most bound the Call.Longest of the calls that it serves.
	Least, Most int
	// TempBytes is the most that any of them needs.
	TempBytes int
	Steps     int // likewise

	loops     [][]openStep
	temps     []openTemp   // a step names a block by its place in these,
	blocks    []openBlock  // or, counting on, in these
	declared  int          // how many temporaries are the pattern's own
	whole     []wholeShare // by step, if the template Fits
	wide      [2]bool      // by pattern.In and pattern.Out
	perShare  int
	segment   int
	store     Store
	exposes   bool
	announced bool
	sparse    bool
}

type openStep struct {
	Step
	length   []run    // nil for a notice, whose length is fixed
	refs     [3]int32 // the blocks at which Dst, A and B start, or one of the two marks
	protocol Protocol
}

const (
	unchanged int32 = -1 - iota // the ref is unused, or is the start of a payload
	following                   // it follows the payload's previous piece
)

// run is a stretch of memory, from the start of one block to the end of another.
type run struct{ first, last int32 }

type openBlock struct {
	share, part int
	space       pattern.Space
	wide        bool
}

type openTemp struct {
	like  int32 // the block whose length it has
	depth int32 // the most generations that it needs; 0 if no step uses it
}

// NewTemplate lowers one rank's part in a call and those like it. The choice must be legal for the call.
func NewTemplate(call Call, c Choice) (*Template, error) {
	t := &Template{
		segment: SegmentBytes(&call, c), perShare: c.Algorithm.BlocksPerShare(call.Layout, c.Params),
		store: c.Store, announced: call.Announced, sparse: call.Sparse,
	}
	if t.perShare < 1 {
		return nil, fmt.Errorf("%s cuts the data into %d blocks", c.Algorithm.Name, t.perShare)
	}
	call.Count = t.setRange(&call) * t.perShare
	if err := t.addBarrier(&call, call.Sync.In); err != nil {
		return nil, err
	}
	if err := t.add(&call, c); err != nil {
		return nil, err
	}
	if err := t.addBarrier(&call, call.Sync.Out); err != nil {
		return nil, err
	}
	t.whole = t.findWholeShares()
	return t, nil
}

// setRange gives the elements in a nominal block: the longest real one, rounded up, but not across the
// length of a segment. All ranks of a call arrive at the same.
func (t *Template) setRange(call *Call) int {
	fit := t.segment / max(call.Elem, 1)
	if call.Announced {
		t.Most = math.MaxInt
		return fit + 1
	}
	significant := 3 // bits, so that a message holds nearly as many blocks as would fit
	if call.Counts != nil {
		significant = 1
	}
	nominal := func(block int) int {
		unit := 1 << max(bits.Len(uint(block))-significant, 0)
		rounded := (block + unit - 1) / unit * unit
		if block <= fit {
			return min(rounded, fit)
		}
		return rounded
	}
	block := nominal((call.Longest() + t.perShare - 1) / t.perShare)
	shortest := sort.Search(block, func(b int) bool { return nominal(b) == block })
	t.Least, t.Most = max((shortest-1)*t.perShare+1, 0), block*t.perShare
	return block
}

// opener turns the nominal lengths and offsets of lowered steps back into blocks.
type opener struct {
	*Template
	*lowering
	known  map[pattern.Block]int32
	used   []int // the temporaries that have a place, in its order
	tempAt []int
}

// open adds a lowered loop, whose temporaries lie at the given offsets.
func (t *Template) open(l *lowering, steps []Step, tempAt []int) {
	o := opener{Template: t, lowering: l, tempAt: tempAt, known: map[pattern.Block]int32{}}
	if t.wide = l.wide; len(l.temps) > 0 {
		o.openTemps()
	}
	opened := make([]openStep, len(steps))
	for i := range steps {
		o.openStep(&opened[i], &steps[i])
	}
	t.loops, t.Steps = append(t.loops, opened), t.Steps+len(opened)
}

func (o *opener) openTemps() {
	t, end := o.Template, o.TempBytes
	t.temps, t.declared = make([]openTemp, len(o.tempAt)), len(o.program.Temps)
	for i, like := range slices.Backward(slices.Concat(o.program.Temps, o.saved)) {
		if t.temps[i].like = o.index(like); o.tempAt[i] >= 0 {
			t.temps[i].depth = int32((end - o.tempAt[i]) / min(o.blockBytes, t.segment))
			o.used, end = append(o.used, i), o.tempAt[i]
		}
	}
	slices.Reverse(o.used)
}

func (o *opener) openStep(s *openStep, from *Step) {
	*s = openStep{Step: *from, refs: [3]int32{unchanged, unchanged, unchanged}}
	if s.Place == Eager {
		s.protocol = o.protocol(int(s.Peer))
	}
	if s.Move == None {
		if p := o.parts[s.B.Offset]; len(p.Data) > 0 && s.Len == p.bytes {
			s.length = o.runs(p.blocks())
		}
		if s.B.Offset = 0; s.Place == User {
			s.refs[1] = o.blockAt(s.A.Space, s.A.Offset)
		}
		return
	}
	for i, ref := range [...]Ref{s.Dst, s.A, s.B} {
		switch {
		case i == 2 && s.Move != Reduce:
		case ref.Space <= Temp:
			s.refs[i] = o.blockAt(ref.Space, ref.Offset)
			if s.length == nil {
				s.length = []run{{s.refs[i], o.blockAt(ref.Space, ref.Offset+s.Len-o.blockBytes)}}
			}
		case ref.Offset > 0:
			s.refs[i] = following
		}
	}
}

// runs joins the neighbours among the blocks of a message.
func (o *opener) runs(blocks pattern.Buffer) (runs []run) {
	for len(blocks) > 0 {
		n := 1
		for n < len(blocks) && o.adjoin(blocks[n-1], blocks[n]) {
			n++
		}
		runs, blocks = append(runs, run{o.index(blocks[0]), o.index(blocks[n-1])}), blocks[n:]
	}
	return runs
}

func (o *opener) adjoin(a, b pattern.Block) bool {
	return a.Space == b.Space && a.Index+1 == b.Index && (a.Space == pattern.Temp || o.offset(a)+o.blockBytes == o.offset(b))
}

// blockAt is the block that starts at a nominal offset.
func (o *opener) blockAt(space Space, offset int) int32 {
	if space == Temp {
		i, _ := slices.BinarySearchFunc(o.used, offset, func(temp, offset int) int { return o.tempAt[temp] - offset })
		return int32(o.used[i])
	}
	if space.AtPeer() {
		space -= PeerIn
	}
	perShare, n := o.perShare, offset/o.blockBytes
	return o.index(pattern.Block{Space: pattern.Space(space), Index: int32(n/o.stride*perShare + n%o.stride)})
}

func (o *opener) index(b pattern.Block) int32 {
	if b.Space == pattern.Temp {
		return b.Index
	}
	t := o.Template
	i, ok := o.known[b]
	if !ok {
		i = int32(len(t.temps) + len(t.blocks))
		o.known[b] = i
		t.blocks = append(t.blocks, openBlock{int(b.Index) / t.perShare, int(b.Index) % t.perShare, b.Space, t.wide[b.Space]})
	}
	return i
}
