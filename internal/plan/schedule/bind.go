package schedule

import (
	"slices"

	"github.com/tutti-hpc/tutti/internal/plan/pattern"
)

// Lower makes one rank's schedule. The choice must be legal for the call.
func Lower(call Call, c Choice) (*Schedule, error) {
	t, err := NewTemplate(call, c)
	if err != nil {
		return nil, err
	}
	return new(Binder).Bind(t, &call), nil
}

// Binder fits templates to calls. It keeps its memory, so once that is large enough it allocates nothing.
type Binder struct {
	schedule *Schedule
	spans    []span   // by the template's blocks
	starts   [2][]int // by pattern.In and pattern.Out
	shares   Shares
}

// span is where a block lies in its space, in bytes.
type span struct{ offset, length int }

func resize[T any](s []T, n int) []T {
	if n > cap(s) {
		return slices.Grow(s[:cap(s)], n-cap(s))[:n]
	}
	return s[:n]
}

// Bind gives the schedule of a call that the template serves. It lasts until the next Bind.
// Of the call it reads Rank, Elem, Count and the lists of counts and displacements.
func (b *Binder) Bind(t *Template, call *Call) *Schedule {
	if b.schedule == nil {
		b.schedule = new(Schedule)
	}
	s := b.schedule
	s.Segment, s.Exposes, s.Loops = t.segment, t.exposes, resize(s.Loops, len(t.loops))
	if t.Fits() {
		s.TempBytes, s.TempAt = 0, s.TempAt[:0]
		b.fitLoop(&s.Loops[0], t, call)
		return s
	}
	b.spans = resize(b.spans, len(t.temps)+len(t.blocks))
	b.placeBlocks(t, call)
	b.placeTemps(t, call)
	for i, steps := range t.loops {
		b.bindLoop(&s.Loops[i], t, steps)
	}
	return s
}

func (b *Binder) placeBlocks(t *Template, call *Call) {
	var counts, starts [2][]int
	if call.Counts != nil {
		counts[pattern.In], starts[pattern.In] = call.Counts, b.startsOf(pattern.In, call.Counts, call.Displs)
		if counts[pattern.Out], starts[pattern.Out] = counts[pattern.In], starts[pattern.In]; call.OutCounts != nil {
			counts[pattern.Out], starts[pattern.Out] = call.OutCounts, b.startsOf(pattern.Out, call.OutCounts, call.OutDispls)
		}
	}
	spans := b.spans[len(t.temps):]
	for i, block := range t.blocks {
		start, count := block.share*call.Count, call.Count
		switch {
		case call.Counts == nil:
		case block.wide:
			start, count = starts[block.space][block.share], counts[block.space][block.share]
		default:
			start, count = 0, call.Counts[call.Rank]
		}
		if t.perShare > 1 {
			lo, hi := block.part*count/t.perShare, (block.part+1)*count/t.perShare
			start, count = start+lo, hi-lo
		}
		spans[i] = span{start * call.Elem, count * call.Elem}
	}
}

func (b *Binder) startsOf(space pattern.Space, counts, displs []int) []int {
	if displs != nil {
		return displs
	}
	starts, at := resize(b.starts[space], len(counts)), 0
	for i, n := range counts {
		starts[i], at = at, at+n
	}
	b.starts[space] = starts
	return starts
}

// placeTemps packs the temporaries. Each holds one segment, in as many generations as it needs.
func (b *Binder) placeTemps(t *Template, call *Call) {
	s := b.schedule
	s.TempBytes, s.TempAt = 0, s.TempAt[:0]
	for i, temp := range t.temps {
		length, at := b.spans[temp.like].length, -1
		if i < t.declared && call.OutCounts != nil {
			length = call.TempCounts[i] * call.Elem
		}
		if b.spans[i] = (span{s.TempBytes, length}); temp.depth > 0 {
			at = s.TempBytes
			s.TempBytes += min(length, t.segment) * int(temp.depth)
		}
		if i < t.declared {
			s.TempAt = append(s.TempAt, at)
		}
	}
}

// bindLoop leaves out the steps that have nothing to move.
func (b *Binder) bindLoop(loop *Loop, t *Template, open []openStep) {
	var (
		steps    = resize(loop.Steps, len(open))
		n, ticks int
		message  int         // the bytes of the one being written, within a segment
		ends     [Spaces]int // of each payload's previous piece
	)
	for i := range open {
		o, s := &open[i], &steps[n]
		if *s = o.Step; o.length != nil {
			s.Len = 0
			for _, r := range o.length {
				s.Len += b.spans[r.last].offset + b.spans[r.last].length - b.spans[r.first].offset
			}
			b.bindRef(&s.Dst, o.refs[0], s.Len, &ends)
			b.bindRef(&s.A, o.refs[1], s.Len, &ends)
			b.bindRef(&s.B, o.refs[2], s.Len, &ends)
		}
		if s.Len == 0 && !t.keepsEmpty(s) {
			continue
		}
		if s.Acquire == Reserve || s.Acquire == Claim {
			message = min(s.Len, t.segment)
		}
		t.shorten(s, o.protocol, message)
		n, ticks = n+1, max(ticks, t.ticks(s))
	}
	loop.Steps, loop.Ticks = steps[:n], ticks
}

// keepsEmpty reports whether a step with nothing to move stays, and then makes it a notice.
func (t *Template) keepsEmpty(s *Step) bool {
	if !t.announced || t.sparse || s.Release == None {
		return false
	}
	s.Move, s.Len = None, 1
	return true
}

// ticks is how many the loop needs for a step.
func (t *Template) ticks(s *Step) int {
	if s.Len <= t.segment {
		return int(s.Lag) + 1
	}
	return int(s.Lag) + (s.Len+t.segment-1)/t.segment
}

func (b *Binder) bindRef(ref *Ref, block int32, length int, ends *[Spaces]int) {
	switch block {
	case unchanged:
	case following:
		ref.Offset = ends[ref.Space%Spaces]
	default:
		ref.Offset = b.spans[block].offset
	}
	ends[ref.Space%Spaces] = ref.Offset + length
}

// shorten takes back what lowering gave a step only for its nominal length.
func (t *Template) shorten(s *Step, protocol Protocol, message int) {
	if s.Place == Eager {
		if s.Place = placeOf(protocol, message, t.segment); t.announced && message <= announcedInline {
			s.Place = Inline
		}
	}
	if s.Stream && s.Dst.Space == Outgoing && (s.Place == Inline || !t.store.Streams(message)) {
		s.Stream, s.Adaptive = false, false
	}
	s.ForceCredit = s.ForceCredit && s.Len >= LeastAdaptive
	s.Direct = s.Direct && s.Len >= leastDirect
}

// announcedInline is the longest announced message that travels behind its header. No table can say,
// since one call has messages of all lengths.
const announcedInline = 512
