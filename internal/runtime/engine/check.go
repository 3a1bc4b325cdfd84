package engine

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
	"github.com/tutti-hpc/tutti/internal/runtime/kernel"
)

// maxElemBytes is the largest element of a reduction.
const maxElemBytes = 16 << 20

// check finds the caller's mistakes.
func (t *Team) check(c *Call) error {
	err := t.checkSettings(c)
	if err == nil && c.Collective != pattern.Barrier {
		_, err = t.checkBuffers(c, t.count(c))
	}
	return err
}

func (t *Team) checkSettings(c *Call) error {
	switch {
	case c.Sync.In > schedule.AllSync || c.Sync.Out > schedule.AllSync:
		return errors.New("the sync modes must be MySync, NoSync or AllSync")
	case c.is(Displaced) && (!c.is(Variable) || c.Collective.Reduces()):
		return errDisplaced
	case c.Collective == pattern.Barrier:
		return nil
	case c.Root < 0 || c.Root >= t.Size():
		return fmt.Errorf("root %d is not in the team, whose ranks are 0 to %d", c.Root, t.Size()-1)
	case kernel.HasPointers(c.elemType()):
		return fmt.Errorf("the element type %v holds pointers, which mean nothing on another rank", c.elemType())
	case c.Collective.Reduces() && c.elemBytes() > maxElemBytes:
		return fmt.Errorf("an element of %d bytes is more than the %d that a reduction takes", c.elemBytes(), maxElemBytes)
	case c.Collective == pattern.Permute:
		return checkPermutation(c.Lists.Perm, t.Size())
	}
	return nil
}

func checkPermutation(perm []int, ranks int) error {
	if len(perm) != ranks {
		return fmt.Errorf("the permutation has %d entries for %d ranks", len(perm), ranks)
	}
	seen := make([]bool, ranks)
	for _, target := range perm {
		if target < 0 || target >= ranks || seen[target] {
			return fmt.Errorf("the permutation %s must name each rank from 0 to %d once", brief(perm), ranks-1)
		}
		seen[target] = true
	}
	return nil
}

func checkCounts(counts []int, ranks int) error {
	if len(counts) != ranks {
		return fmt.Errorf("there are %d counts for %d ranks", len(counts), ranks)
	}
	most := math.MaxInt >> bits.Len(uint(ranks))
	for rank, n := range counts {
		if n < 0 || n > most {
			return fmt.Errorf("the count for rank %d is %d", rank, n)
		}
	}
	return nil
}

// count is the elements of the vector or of a share, as the narrow buffer tells.
func (t *Team) count(c *Call) int {
	switch {
	case c.Collective == pattern.Exchange:
		return c.InLen / t.Size()
	case c.Collective == pattern.Broadcast || c.Collective.WideIn():
		return c.OutLen
	}
	return c.InLen
}

// checkBuffers checks a call's lengths and lists, and reports whether it works in place.
func (t *Team) checkBuffers(c *Call, count int) (same bool, err error) {
	var in, out shares
	wideIn, wideOut := c.Collective.WideIn(), c.Collective.WideOut()
	switch {
	case c.Collective == pattern.Halo && c.Lists.graph == nil:
		return false, c.Lists.Halo.check(c)
	case c.Collective == pattern.Halo:
		return false, c.Lists.checkLoops(t.rank)
	case c.is(Variable) && c.Collective == pattern.Exchange:
		in, out = shares{c.Lists.Counts, c.Lists.Displs}, shares{c.Lists.OutCounts, c.Lists.OutDispls}
		err = cmp.Or(checkCounts(in.counts, t.Size()), checkCounts(out.counts, t.Size()))
		if err == nil && in.counts[t.rank] != out.counts[t.rank] {
			err = unexpectedCount(t.rank, in.counts[t.rank], t.rank, out.counts[t.rank])
		}
	case c.is(Variable) && c.Lists.OutDispls != nil:
		return false, errDisplaced
	case c.is(Variable):
		in, out = shares{c.Lists.Counts, c.Lists.Displs}, shares{c.Lists.Counts, c.Lists.Displs}
		if err = checkCounts(in.counts, t.Size()); err == nil {
			count = in.counts[t.rank]
		}
	case c.Collective == pattern.Exchange && c.InLen != count*t.Size():
		err = fmt.Errorf("src has %d elements, which %d ranks cannot share equally", c.InLen, t.Size())
	}
	usesIn, usesOut := c.uses(t.rank)
	if err == nil && usesIn {
		err = t.checkLength("src", c.InLen, count, wideIn, &in)
	}
	if err == nil && usesOut {
		err = t.checkLength("dst", c.OutLen, count, wideOut, &out)
	}
	shift, shared := c.overlap(t.rank)
	switch {
	case err != nil:
		return false, err
	case !shared:
	case wideIn == wideOut:
		same = shift == 0 && slices.Equal(in.counts, out.counts) && slices.Equal(in.displs, out.displs)
	case wideOut:
		same = shift == out.start(t.rank, count)*c.elemBytes()
	default:
		same = shift == -in.start(t.rank, count)*c.elemBytes()
	}
	switch {
	case c.is(Displaced):
		return same, t.checkApart(c, in, out, same)
	case !shared || same || in.displs != nil || out.displs != nil:
		return same, nil
	case wideIn == wideOut:
		return false, errors.New("dst and src overlap in part; they must be apart, or the same memory with the same counts")
	case wideOut:
		return false, errors.New("dst and src overlap; src must lie apart from dst, or be this rank's share of it")
	}
	return false, errors.New("dst and src overlap; dst must lie apart from src, or be this rank's share of it")
}

// shares describes a wide buffer. Without counts its shares are equal, and without displs they lie end to end.
type shares struct{ counts, displs []int }

func (s *shares) start(rank, count int) int {
	switch {
	case s.displs != nil:
		return s.displs[rank]
	case s.counts != nil:
		return sum(s.counts[:rank])
	}
	return rank * count
}

func (t *Team) checkLength(name string, length, count int, wide bool, s *shares) error {
	switch {
	case wide && s.displs != nil:
		return checkDispls(name, length, s)
	case wide:
		count = s.start(t.Size(), count)
	}
	if length != count {
		return fmt.Errorf("%s has %d elements and must have %d", name, length, count)
	}
	return nil
}

func checkDispls(name string, length int, s *shares) error {
	if len(s.displs) != len(s.counts) {
		return fmt.Errorf("there are %d displacements for %d ranks", len(s.displs), len(s.counts))
	}
	for rank, at := range s.displs {
		if n := s.counts[rank]; n > 0 && (at < 0 || at > length-n) {
			return fmt.Errorf("%s has %d elements, and the share for rank %d has %d from element %d", name, length, rank, n, at)
		}
	}
	return nil
}

func sum(values []int) (total int) {
	for _, v := range values {
		total += v
	}
	return total
}
