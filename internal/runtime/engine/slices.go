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

// sliceLists are two lists, each of which stands for its slices end to end.
type sliceLists struct {
	in, out []slice
	elem    int    // bytes
	hash    uint64 // of where the slices lie
}

// BindSlices makes a call an allreduce of two lists of slices, which it keeps in lists until it is done.
func BindSlices[T any](c *Call, lists *Lists, dst, src [][]T) *Call {
	s := &lists.slices
	s.in, s.out, s.elem = *(*[]slice)(unsafe.Pointer(&src)), *(*[]slice)(unsafe.Pointer(&dst)), int(unsafe.Sizeof(dst[0][0]))
	c.elem, c.Collective, c.Flags, c.Lists = (*T)(nil), pattern.AllReduce, c.Flags|sliced, lists
	c.OutLen, s.hash = lengthAndHash(s.out, uint64(uintptr(typeWord(c.elem))))
	if c.InLen = c.OutLen; unsafe.SliceData(src) != unsafe.SliceData(dst) || len(src) != len(dst) {
		c.InLen, s.hash = lengthAndHash(s.in, s.hash+1)
	}
	return c
}

func lengthAndHash(list []slice, hash uint64) (length int, _ uint64) {
	for i := range list {
		length += list[i].len
		hash = hash*golden + (uint64(uintptr(list[i].data)) + uint64(list[i].len)*fnvPrime)
	}
	return length, hash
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
	lists := &c.Lists.slices
	s.in.list, s.out.list, s.bucket.In, s.bucket.Out, lists.in, lists.out = nil, nil, nil, nil, nil, nil // the caller's memory may be collected
	return t.leave(c)
}

func (t *Team) beginSlices(c *Call) error {
	s, lists := &t.slicing, &c.Lists.slices
	if err := t.checkSlices(c); err != nil {
		return err
	}
	s.entering, s.buckets, s.left = c.Sync.In == schedule.AllSync, 1, c.InLen
	if bytes := min(t.Size()*bucketBytesPerRank, longestBucket); c.InLen*lists.elem > bytes {
		s.buckets += (c.InLen - 1) / max(bytes/lists.elem, 1)
	}
	s.in.reset(lists.in, lists.elem)
	s.out.reset(lists.out, lists.elem)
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
	count := s.left
	if s.buckets > 1 {
		count /= s.buckets
	}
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

func (c *cursor) reset(list []slice, elem int) { c.list, c.elem, c.offset = list, elem, 0 }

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

// move packs or unpacks a whole bucket. It copies short slices itself, since a call would take longer.
func (c *cursor) move(bucket []byte, packing bool) {
	list, offset, elem := c.list, c.offset, c.elem
	for i, at := 0, 0; at < len(bucket); i, offset = i+1, 0 {
		n := list[i].len*elem - offset
		if n == 0 {
			continue
		}
		if n >= len(bucket)-at {
			n = len(bucket) - at
			c.list, c.offset = list[i:], offset+n
		}
		dst, src := unsafe.Add(list[i].data, offset), unsafe.Add(start(bucket), at)
		if at += n; packing {
			dst, src = src, dst
		}
		switch {
		case n > 64 || n < 4:
			copy(bytesAt(dst, n), bytesAt(src, n))
		case n > 32:
			copyEnds[[16]byte](dst, src, 32)
			copyEnds[[16]byte](unsafe.Add(dst, n-32), unsafe.Add(src, n-32), 32)
		case n >= 16:
			copyEnds[[16]byte](dst, src, n)
		case n >= 8:
			copyEnds[[8]byte](dst, src, n)
		default:
			copyEnds[[4]byte](dst, src, n)
		}
	}
}

// copyEnds copies n bytes that are one to two words, as the first word and the last.
func copyEnds[Word any](dst, src unsafe.Pointer, n int) {
	last := n - int(unsafe.Sizeof(*(*Word)(dst)))
	*(*Word)(dst) = *(*Word)(src)
	*(*Word)(unsafe.Add(dst, last)) = *(*Word)(unsafe.Add(src, last))
}

// checkSlices also refuses lists in which one bucket's result could overwrite another's source or result.
// That takes a sort, so it remembers the calls that have passed.
func (t *Team) checkSlices(c *Call) error {
	lists := &c.Lists.slices
	h := lists.hash*golden + uint64(c.Flags)<<16 + uint64(c.Sync.In)<<8 + uint64(c.Sync.Out)
	passed := &t.slicing.passed[h*golden>>59]
	if *passed == h {
		return nil
	}
	if err := t.check(c); err != nil {
		return err
	}
	switch a, b, found := collision(lists.extents()); {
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

// extents lists the slices of dst, and the parts of src that are not reduced in place.
func (s *sliceLists) extents() []extent {
	all, elem := make([]extent, 0, len(s.out)+len(s.in)), s.elem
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
