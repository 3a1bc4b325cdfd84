package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

var errDisplaced = errors.New("displacements are for the buffers of GatherV, ScatterV, AllGatherV and ExchangeV that have a share for each rank")

// extent is a stretch of memory that a call reads or writes, as part of a share.
type extent struct {
	start, end int
	share      int32
	written    bool
}

// collision finds an extent that is written, and another that overlaps it. It sorts them.
func collision(all []extent) (written, other extent, found bool) {
	slices.SortFunc(all, func(a, b extent) int { return cmp.Compare(a.start, b.start) })
	var furthest, furthestWritten *extent
	for i := range all {
		switch e := &all[i]; {
		case furthestWritten != nil && e.start < furthestWritten.end:
			return *furthestWritten, *e, true
		case e.written && furthest != nil && e.start < furthest.end:
			return *e, *furthest, true
		case e.written:
			furthest, furthestWritten = e, e
		case furthest == nil || e.end > furthest.end:
			furthest = e
		}
	}
	return written, other, false
}

// appendExtents adds a buffer's shares, in bytes from an origin.
func (s *shares) appendExtents(all []extent, origin, elem int, written bool) []extent {
	at := 0
	for i, n := range s.counts {
		if s.displs != nil {
			at = s.displs[i]
		}
		if n*elem > 0 {
			all = append(all, extent{origin + at*elem, origin + (at+n)*elem, int32(i), written})
		}
		at += n
	}
	return all
}

func (s *shares) ascending() bool {
	end := 0
	for i, at := range s.displs {
		if n := s.counts[i]; n > 0 && at < end {
			return false
		} else if n > 0 {
			end = at + n
		}
	}
	return true
}

// checkApart refuses displacements by which a share of dst would overwrite another, or one of src.
func (t *Team) checkApart(c *Call, in, out shares, same bool) error {
	if !c.Collective.WideIn() {
		in = shares{counts: []int{c.InLen}}
	}
	if !c.Collective.WideOut() {
		out = shares{counts: []int{c.OutLen}}
	}
	_, writes := c.uses(t.rank)
	shift, shared := c.overlap(t.rank)
	if shared = shared && !same; !writes || !shared && out.ascending() {
		return nil
	}
	var room [2 * mostAnnouncing]extent
	all := out.appendExtents(room[:0], 0, c.elemBytes(), true)
	if shared {
		all = in.appendExtents(all, shift, c.elemBytes(), false)
	}
	switch a, b, found := collision(all); {
	case !found:
		return nil
	case b.written:
		return fmt.Errorf("the shares of ranks %d and %d overlap in dst", min(a.share, b.share), max(a.share, b.share))
	}
	return errors.New("a share of dst overlaps one of src; they must lie apart, or be the same memory with the same counts and displacements")
}
