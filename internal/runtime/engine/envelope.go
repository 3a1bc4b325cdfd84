package engine

import (
	"cmp"
	"fmt"
	"math/bits"
	"reflect"
	"slices"
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
)

// An envelope has a share's count, and the share itself if it fits. Envelopes are all as long, so they travel by
// an ordinary collective, and a second call follows only for the shares that did not fit. They also say how long
// their senders' shares are, from which all ranks work out the same room for the next call.

// label starts an envelope: the count, and below that the bytes of the sender's longest and mean share.
type label uint64

const (
	labelBytes   = 8
	sizeBits     = 13
	mostSize     = 1<<sizeBits - 1 // stands for all that are longer
	mostCount    = 1<<(64-2*sizeBits) - 1
	mostEnclosed = 2 << 10 // past it, a second call costs less than two more copies
	freePadding  = 2 << 10 // in all of a rank's envelopes
	roomMemory   = 16      // calls
)

func (l label) count() int   { return int(l >> (2 * sizeBits)) }
func (l label) longest() int { return int(l >> sizeBits & mostSize) }
func (l label) mean() int    { return int(l & mostSize) }

// room is the bytes that the envelopes of one collective enclose.
type room struct{ bytes, lately, calls int }

// observe grows at once to what a call has wanted, and shrinks once no recent one has.
// Means is the sum of so many senders' mean shares.
func (r *room) observe(longest, means, senders, ranks int) {
	if longest <= mostEnclosed && (longest*senders-2*means)*(ranks-1) <= freePadding*senders {
		wanted := roundUp(longest, 1<<max(bits.Len(uint(longest))-3, 3))
		r.bytes, r.lately = max(r.bytes, wanted), max(r.lately, wanted)
	}
	if r.calls++; r.calls == roomMemory {
		*r = room{bytes: r.lately}
	}
}

// envelopes are a team's.
type envelopes struct {
	rooms   [pattern.Exchange + 1]room
	room    int    // of the current call; negative if it encloses nothing
	elem    int    // bytes
	counts  []int  // that have arrived
	in, out shares // that did not fit
	rest    Lists  // those, as the second call takes them
	more    bool   // some have not: in a gather, of those that this rank knows
	call    uint64

	// What Append gives back.
	appended slice
	arrived  []int
}

// packing holds the two buffers in which a call's data is put together and taken apart.
type packing struct{ in, out []byte }

func sized[T any](buffer *[]T, n int) []T {
	if n > cap(*buffer) {
		*buffer = slices.Grow((*buffer)[:0], n)
	}
	*buffer = (*buffer)[:n]
	return *buffer
}

// plain reports whether the caller has left it to the engine how a call runs.
func (k *key) plain() bool {
	return (k.Forced == nil || k.is(selected)) && k.Sync == schedule.Sync{} && !k.is(Symmetric)
}

// runEnveloped runs a broadcast, gather, allgather or exchange whose counts are not known to all.
func (t *Team) runEnveloped(c *Call) error {
	e := &t.envelopes
	if e.call != t.calls { // or else it was suspended in the rest
		if err := t.sendEnvelopes(c); err != nil {
			return err
		}
		if err := t.openEnvelopes(c); err != nil {
			return err
		}
		e.call = t.calls
	}
	if !e.more {
		return nil
	}
	return t.runRest(c)
}

// runRest moves the shares that did not fit.
func (t *Team) runRest(c *Call) error {
	e := &t.envelopes
	rest := *c
	if rest.Flags, rest.Lists = c.Flags&^(appends|Displaced), &e.rest; c.is(selected) {
		rest.Flags, rest.Forced = rest.Flags&^selected, nil
	}
	switch c.Collective {
	case pattern.Broadcast:
		if t.rank == c.Root {
			rest.Out, rest.OutLen = c.In, c.InLen
		}
		rest.Flags, rest.Lists, rest.InLen, rest.shift = rest.Flags&^Variable, nil, 0, 0
		return t.run(&rest)
	case pattern.Exchange:
		e.rest = Lists{Counts: e.in.counts, Displs: e.in.displs, OutCounts: e.out.counts, OutDispls: e.out.displs}
	default:
		e.rest, rest.InLen = Lists{Counts: e.out.counts, Displs: e.out.displs}, e.in.counts[0]
	}
	if e.room < 0 {
		return t.runListed(&rest)
	}
	if c.Collective == pattern.AllGather {
		return t.run(&rest)
	}
	rest.Flags |= announced | sparse
	return t.runAnnounced(&rest)
}

func (t *Team) sendEnvelopes(c *Call) error {
	e, sent, received := &t.envelopes, 1, 1
	if c.Collective.WideIn() {
		sent = t.Size()
	}
	if _, out := c.uses(t.rank); !out {
		received = 0
	} else if c.Collective.WideOut() {
		received = t.Size()
	}
	switch e.room = e.rooms[c.Collective].bytes; {
	case !c.plain():
		e.room = -1
	case t.Size() <= mostAnnouncing:
		e.room = max(e.room, narrowPayload-labelBytes) // which shares its header's cache line
	}
	length := labelBytes + max(e.room, 0)
	sized(&e.counts, received)
	in, out := sized(&t.packing.in, sent*length), sized(&t.packing.out, received*length)
	if c.Collective == pattern.Broadcast {
		in = out
	}
	if !t.execution.suspended {
		if err := t.checkEnveloped(c); err != nil {
			return fmt.Errorf("rank %d: %w", t.rank, cmp.Or(t.checkSettings(c), err))
		}
		e.elem = c.elemBytes()
		t.enclose(c, in, length)
	}
	var first Call
	first.Collective, first.Root, first.Operator, first.Flags = c.Collective, c.Root, c.Operator, c.Flags&setup|internal|packed
	Bind(&first, out, in)
	first.elem = c.elem
	return t.run(&first)
}

func (t *Team) checkEnveloped(c *Call) (err error) {
	l, arrived := c.Lists, t.envelopes.arrived
	switch _, out := c.uses(t.rank); {
	case uint64(c.InLen) > mostCount:
		return fmt.Errorf("src has %d elements, and may have %d", c.InLen, uint64(mostCount))
	case !c.is(appends):
		_, err = t.checkBuffers(c, 0)
		return err
	case c.is(Displaced):
		return errDisplaced
	case out && arrived != nil && len(arrived) != t.Size():
		return fmt.Errorf("there is room for %d counts, and there are %d ranks", len(arrived), t.Size())
	case c.Collective != pattern.Exchange:
		return nil
	}
	if err := checkCounts(l.Counts, t.Size()); err != nil {
		return err
	}
	return t.checkLength("src", c.InLen, 0, true, &shares{counts: l.Counts})
}

// enclose fills the envelopes, and lists the shares of In that they leave.
func (t *Team) enclose(c *Call, envelopes []byte, length int) {
	e, elem, counts, mean := &t.envelopes, t.envelopes.elem, []int{c.InLen}, c.InLen
	if c.Collective == pattern.Exchange {
		counts, mean = c.Lists.Counts, sum(c.Lists.Counts)
	}
	longest := min(slices.Max(counts)*elem, mostSize)
	if mean *= elem; len(counts) > 1 {
		mean /= len(counts)
	}
	e.more = longest > e.room
	left, starts, at := sized(&e.in.counts, len(counts)), sized(&e.in.displs, len(counts)), 0
	sizes := label(longest<<sizeBits | min(mean, mostSize))
	for i, n := range counts {
		if c.Lists.Displs != nil {
			at = c.Lists.Displs[i]
		}
		envelope := envelopes[i*length:][:length]
		*(*label)(start(envelope)) = label(n)<<(2*sizeBits) | sizes
		if left[i], starts[i] = n, at; n > 0 && n*elem <= e.room {
			left[i] = 0
			copy(envelope[labelBytes:], bytesAt(unsafe.Add(c.In, at*elem), n*elem))
		}
		at += n
	}
}

// openEnvelopes checks the counts that have arrived, or makes room for them. It delivers what was
// enclosed, and lists the rest.
func (t *Team) openEnvelopes(c *Call) error {
	e, elem, length := &t.envelopes, t.envelopes.elem, labelBytes+max(t.envelopes.room, 0)
	counts, longest, means := e.counts, 0, 0
	for i := range counts {
		l := *(*label)(start(t.packing.out[i*length:]))
		counts[i], longest, means = l.count(), max(longest, l.longest()), means+l.mean()
		if !c.is(appends) && counts[i] != c.Lists.OutCounts[i] {
			return t.differs(i, unexpectedCount(i, counts[i], t.rank, c.Lists.OutCounts[i]))
		}
	}
	if c.Collective == pattern.Gather {
		e.more = e.more || longest > e.room || t.owner.checking || t.trace != nil // which go by all ranks' calls
	} else {
		e.more = longest > e.room
		e.rooms[c.Collective].observe(longest, means, len(counts), t.Size())
	}
	if c.Collective == pattern.Broadcast && t.rank == c.Root {
		counts = nil
	}
	if c.is(appends) {
		e.appended.grow(c, sum(counts), elem)
		copy(e.arrived, counts)
	}
	left, starts, at := sized(&e.out.counts, len(counts)), sized(&e.out.displs, len(counts)), 0
	for i, n := range counts {
		if c.Lists.OutDispls != nil {
			at = c.Lists.OutDispls[i]
		}
		if left[i], starts[i] = n, at; n > 0 && n*elem <= e.room {
			left[i] = 0
			copy(bytesAt(unsafe.Add(c.Out, at*elem), n*elem), t.packing.out[i*length+labelBytes:])
		}
		at += n
	}
	return nil
}

// slice is one of a call's element type.
type slice struct {
	data     unsafe.Pointer
	len, cap int
}

// grow adds so many elements, and makes them the call's Out. It moves if they would overwrite In.
func (s *slice) grow(c *Call, n, elem int) {
	shift := int(uintptr(c.In)-uintptr(s.data)) - s.len*elem
	if n > s.cap-s.len || n > 0 && shift < n*elem && -shift < c.InLen*elem && c.InLen > 0 {
		old, total := bytesAt(s.data, s.len*elem), s.len+n
		if s.cap = total + total/8; s.len > 0 {
			s.cap = max(s.cap, 2*s.len)
		}
		s.data = reflect.MakeSlice(reflect.SliceOf(c.elemType()), s.cap, s.cap).UnsafePointer()
		copy(bytesAt(s.data, len(old)), old)
	}
	if c.Out, c.OutLen, c.shift = nil, n, 0; n > 0 {
		c.Out = unsafe.Add(s.data, s.len*elem)
	}
	s.len += n
}

// Append makes a call whose counts only their senders know, and appends to dst what arrives.
// Arrived, unless it is nil, gets the counts. The call's buffers must be bound.
func Append[T any](t *Team, c *Call, dst []T, arrived, counts []int) ([]T, error) {
	c.Flags |= appends
	t.drain()
	e := &t.envelopes
	t.NewLists().Counts, e.appended, e.arrived = counts, sliceOf(dst), arrived
	err := t.do(c.With(&t.lists))
	grown := e.appended
	if e.appended, e.arrived = (slice{}), nil; err != nil {
		return dst, err
	}
	return elementsOf[T](grown), nil
}

func sliceOf[T any](s []T) slice { return slice{unsafe.Pointer(unsafe.SliceData(s)), len(s), cap(s)} }

func elementsOf[T any](s slice) []T { return unsafe.Slice((*T)(s.data), s.cap)[:s.len] }
