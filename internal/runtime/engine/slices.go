package engine

import (
	"fmt"
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
)

// A list of slices is reduced a bucket at a time, so that it is packed, reduced and unpacked within the
// cache, and needs no second copy in memory. Buckets grow with the team, whose algorithms cut them into shares.
const (
	bucketBytesPerRank = 128 << 10
	longestBucket      = 32 << 20
)

// Slices are two lists, each of which stands for its slices end to end.
type Slices struct{ in, out []slice }

// BindSlices makes a call an allreduce of lists, which its Lists must then hold.
func BindSlices[T any](c *Call, dst, src [][]T) Slices {
	s := Slices{*(*[]slice)(unsafe.Pointer(&src)), *(*[]slice)(unsafe.Pointer(&dst))}
	c.elem, c.Collective, c.Flags, c.OutLen = (*T)(nil), pattern.AllReduce, c.Flags|sliced, totalLen(s.out)
	if c.InLen = c.OutLen; !s.oneList() {
		c.InLen = totalLen(s.in)
	}
	return s
}

func (s *Slices) oneList() bool {
	return unsafe.SliceData(s.in) == unsafe.SliceData(s.out) && len(s.in) == len(s.out)
}

func totalLen(list []slice) (n int) {
	for i := range list {
		n += list[i].len
	}
	return n
}

// slicing is how far a call on lists has come.
type slicing struct {
	entering      bool // AllSync's first barrier is yet to end
	buckets, left int  // the latter in elements
	in, out       cursor
	bucket        Call
	unpacks       bool
	passed        [32]uint64 // the hashes of calls that have been checked
}

func (t *Team) runSlices(c *Call) error {
	s := &t.slicing
	if !t.execution.suspended {
		if err := t.beginSlices(c); err != nil {
			return fmt.Errorf("rank %d: %w", t.rank, err)
		}
	}
	if s.entering {
		if err := t.run(&Call{}); err != nil {
			return err
		}
		s.entering = false
	}
	for ; s.buckets > 0; s.buckets-- {
		if !t.execution.suspended {
			t.fillBucket(c)
		}
		if err := t.runBucket(&s.bucket); err != nil {
			return err
		}
		if s.unpacks {
			s.out.move(t.packing.in, false)
		}
	}
	s.in, s.out, s.bucket, c.Lists.Slices = cursor{}, cursor{}, Call{}, Slices{} // the caller's memory may be collected
	return t.leave(c)
}

func (t *Team) beginSlices(c *Call) error {
	s, lists, elem := &t.slicing, &c.Lists.Slices, c.elemBytes()
	if err := t.checkSlices(c); err != nil {
		return err
	}
	most := max(min(t.Size()*bucketBytesPerRank, longestBucket)/max(elem, 1), 1)
	s.entering, s.buckets, s.left = c.Sync.In == schedule.AllSync, max(c.InLen-1, 0)/most+1, c.InLen
	s.in, s.out = cursor{list: lists.in, elem: elem}, cursor{list: lists.out, elem: elem}
	s.bucket.key = c.key
	if s.bucket.Sync = (schedule.Sync{}); s.buckets > 1 {
		s.bucket.perm = uint64(c.InLen) // or ranks whose counts differ could agree on some buckets
	}
	return nil
}

// fillBucket binds the next bucket. A side on which it lies within one slice needs no copy.
func (t *Team) fillBucket(c *Call) {
	s, b := &t.slicing, &t.slicing.bucket
	b.Forced, b.Flags = c.Forced, c.Flags&^Symmetric
	count := s.left / s.buckets
	bytes := count * s.in.elem
	s.left, b.InLen, b.OutLen, b.In, b.Out, b.shift = s.left-count, count, count, s.in.take(bytes), s.out.take(bytes), 0
	if b.In == nil {
		s.in.move(sized(&t.packing.in, bytes), true)
		b.In = start(t.packing.in)
	}
	if s.unpacks = b.Out == nil; s.unpacks {
		b.Out = start(sized(&t.packing.in, bytes))
	}
	if b.In == b.Out && bytes > 0 {
		b.shift = 1
	}
}

// runBucket lets a learning team time and choose for the bucket, which is what the choice will run on.
func (t *Team) runBucket(b *Call) error {
	if t.learning != nil && t.learns(b) {
		return t.runLearning(b)
	}
	return t.run(b)
}

// cursor is a place in a list.
type cursor struct {
	list         []slice // from the slice that it is in
	elem, offset int     // bytes
}

// inSlice steps to a slice that has bytes left, of which there must be one, and gives their number.
func (c *cursor) inSlice() int {
	for c.offset == c.list[0].len*c.elem {
		c.list, c.offset = c.list[1:], 0
	}
	return c.list[0].len*c.elem - c.offset
}

// take passes over so many bytes and gives their address, if one slice holds them all.
func (c *cursor) take(bytes int) unsafe.Pointer {
	if bytes == 0 || bytes > c.inSlice() {
		return nil
	}
	c.offset += bytes
	return unsafe.Add(c.list[0].data, c.offset-bytes)
}

// move packs or unpacks a whole bucket.
func (c *cursor) move(bucket []byte, packing bool) {
	list, offset, elem := c.list, c.offset, c.elem
	for i := 0; len(bucket) > 0; i, offset = i+1, 0 {
		var n int
		if own := bytesAt(list[i].data, list[i].len*elem)[offset:]; packing {
			n = copy(bucket, own)
		} else {
			n = copy(own, bucket)
		}
		if bucket = bucket[n:]; len(bucket) == 0 {
			c.list, c.offset = list[i:], offset+n
		}
	}
}

// checkSlices also refuses lists in which one bucket's result could overwrite another's source or result.
// That takes a sort, so it remembers the calls that have passed.
func (t *Team) checkSlices(c *Call) error {
	lists := &c.Lists.Slices
	h := hashSlices(hashList([]int{int(uintptr(typeWord(c.elem))), int(c.Sync.In), int(c.Sync.Out), c.InLen}), lists.out)
	if !lists.oneList() {
		h = hashSlices(h+1, lists.in)
	}
	passed := &t.slicing.passed[h*golden>>59]
	if *passed == h {
		return nil
	}
	if err := t.check(c); err != nil {
		return err
	}
	switch a, b, found := collision(lists.extents(c.elemBytes())); {
	case !found:
		*passed = h
		return nil
	case b.written:
		return fmt.Errorf("slices %d and %d of dst overlap", min(a.share, b.share), max(a.share, b.share))
	default:
		return fmt.Errorf("slice %d of dst overlaps slice %d of src; they must lie apart, or be the same memory at the same place in both lists",
			a.share, b.share)
	}
}

func hashSlices(h uint64, list []slice) uint64 {
	for i := range list {
		h = (h+uint64(uintptr(list[i].data)))*golden + uint64(list[i].len)*fnvPrime
	}
	return h
}

// extents lists the slices of dst, and the parts of src that are not reduced in place.
func (s *Slices) extents(elem int) []extent {
	all := make([]extent, 0, len(s.out)+len(s.in))
	add := func(data unsafe.Pointer, bytes, index int, written bool) {
		if at := int(uintptr(data)); bytes > 0 {
			all = append(all, extent{at, at + bytes, int32(index), written})
		}
	}
	in := cursor{list: s.in, elem: elem}
	for i, out := range s.out {
		add(out.data, out.len*elem, i, true)
		for at := 0; at < out.len*elem; {
			n := min(out.len*elem-at, in.inSlice())
			if source := in.take(n); source != unsafe.Add(out.data, at) {
				add(source, n, len(s.in)-len(in.list), false)
			}
			at += n
		}
	}
	return all
}
