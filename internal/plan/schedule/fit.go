package schedule

import (
	"math"
	"slices"

	"github.com/tutti-hpc/tutti/internal/plan/pattern"
)

// An announced template serves all counts, and each of its steps usually moves one whole share. It is then
// fitted to a call a step at a time, in a fraction of the time that Bind otherwise takes.

// Shares says where the shares of a call's two buffers lie. A buffer that is not wide has one.
type Shares [2][]span // by pattern.In and pattern.Out

// Set places the shares of a buffer of so many elements: at displs, or else end to end. It reports whether any
// differs from before, and whether they fit: within the buffer, and with no displs exactly.
func (s *Shares) Set(space pattern.Space, counts, displs []int, length, elem int) (changed, fit bool) {
	if displs != nil && len(displs) != len(counts) {
		return true, false
	}
	if changed = len(s[space]) != len(counts); changed {
		s[space] = make([]span, len(counts))
	}
	spans, at, differences, negatives := s[space][:len(counts)], 0, 0, 0
	for i, n := range counts {
		if displs != nil {
			if at = 0; n != 0 {
				at = displs[i]
			}
		}
		share := span{at * elem, n * elem}
		differences |= (share.offset ^ spans[i].offset) | (share.length ^ spans[i].length)
		negatives |= n | at | (length - n) | (length - n - at)
		spans[i], at = share, at+n
	}
	return changed || differences != 0, negatives >= 0 && (displs != nil || at == length)
}

// SetOnly is Set for a buffer that is one share.
func (s *Shares) SetOnly(space pattern.Space, bytes int) (changed bool) {
	if changed = len(s[space]) != 1; changed {
		s[space] = make([]span, 1)
	}
	changed = changed || s[space][0] != span{0, bytes}
	s[space][0] = span{0, bytes}
	return changed
}

// wholeShare is the shares of In and Out that a step reads and writes, or -1.
type wholeShare struct{ in, out int32 }

// Fits reports whether Fit can make the template's steps.
func (t *Template) Fits() bool { return t.whole != nil }

// findWholeShares gives nil unless every step copies one share between In, Out and a message's payload.
func (t *Template) findWholeShares() []wholeShare {
	if !t.announced || len(t.loops) != 1 || t.TempBytes > 0 || t.perShare != 1 {
		return nil
	}
	whole := make([]wholeShare, t.Steps)
	for i, o := range t.loops[0] {
		if o.Move != Copy && o.Move != Put || o.Symmetric() || len(o.length) != 1 || o.length[0].first != o.length[0].last ||
			slices.Contains(o.refs[:], following) {
			return nil
		}
		shareOf := func(block int32, space pattern.Space) (int32, bool) {
			if block == unchanged {
				return -1, true
			}
			b := t.blocks[int(block)-len(t.temps)]
			return int32(b.share), b.space == space
		}
		in, reads := shareOf(o.refs[1], pattern.In)
		out, writes := shareOf(o.refs[0], pattern.Out)
		if whole[i] = (wholeShare{in, out}); !reads || !writes || (in < 0 || out < 0) && o.Release == None {
			return nil
		}
	}
	return whole
}

// Fit makes s the template's i-th step for a call, and gives the ticks that it needs: 0 if it is left out, and -1
// if it copies between shares of two lengths.
func (t *Template) Fit(s *Step, i int, shares *Shares) (ticks int) {
	o, whole := &t.loops[0][i], t.whole[i]
	*s = o.Step
	if whole.in >= 0 {
		from := shares[pattern.In][whole.in]
		s.A.Offset, s.Len = from.offset, from.length
	}
	if whole.out >= 0 {
		to := shares[pattern.Out][whole.out]
		if whole.in >= 0 && to.length != s.Len {
			return -1
		}
		s.Dst.Offset, s.Len = to.offset, to.length
	}
	if s.Len == 0 && !t.keepsEmpty(s) {
		return 0
	}
	t.shorten(s, o.protocol, min(s.Len, t.segment))
	return t.ticks(s)
}

// fitLoop is bindLoop for a template that Fits.
func (b *Binder) fitLoop(loop *Loop, t *Template, call *Call) {
	for space, wide := range t.wide {
		counts, displs := call.Counts, call.Displs
		if pattern.Space(space) == pattern.Out && call.OutCounts != nil {
			counts, displs = call.OutCounts, call.OutDispls
		}
		if wide {
			b.shares.Set(pattern.Space(space), counts, displs, math.MaxInt, call.Elem)
		} else {
			b.shares.SetOnly(pattern.Space(space), counts[call.Rank]*call.Elem)
		}
	}
	loop.Steps, loop.Ticks = resize(loop.Steps, t.Steps), 0
	n := 0
	for i := range t.Steps {
		if ticks := t.Fit(&loop.Steps[n], i, &b.shares); ticks > 0 {
			n, loop.Ticks = n+1, max(loop.Ticks, ticks)
		}
	}
	loop.Steps = loop.Steps[:n]
}
