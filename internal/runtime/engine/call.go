package engine

import (
	"math/bits"
	"reflect"
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
)

// Call is one collective call. It is made anew each time, so it is small.
type Call struct {
	key
	In, Out unsafe.Pointer // a broadcast has only Out
	Lists   *Lists         // for a permutation and the variable-count forms
}

// Lists are the arguments that have an entry for each rank.
type Lists struct {
	Counts    []int // in an exchange, those of In
	OutCounts []int // of a variable-count exchange
	Perm      []int

	// Displs and OutDispls, if not nil, give the element at which each share of Counts and OutCounts
	// starts. A rank that has no wide buffer needs none, and ranks need not agree on having them.
	// What lies between the shares is never touched, so it may hold the other buffer.
	Displs, OutDispls []int

	// Halo has the edges of a halo exchange. Counts and displacements, if there are any, are by edge,
	// and stand in for its faces.
	Halo  *Halo
	graph *pattern.Graph

	slices sliceLists // stand in for the buffers of an allreduce

	// What an exchange of counts has taught.
	tempCounts []int
	longest    int
}

// key is what decides a call's plan.
type key struct {
	elem          any // a nil pointer to the element type
	Operator      *Operator
	Forced        *schedule.Choice
	InLen, OutLen int // elements
	Root          int
	shift         int    // if the buffers overlap: how many bytes In lies after Out, times two, plus one
	perm          uint64 // the hash of the permutation, or the count of a list of slices that takes several buckets
	Collective    pattern.Collective
	Sync          schedule.Sync
	Flags         Flags
}

// Flags are a call's yes-or-no settings.
type Flags uint16

// The flags.
const (
	Variable Flags = 1 << iota // the variable-count form
	Symmetric
	Reproducible
	Displaced // the caller has given displacements, which must keep the shares apart
	internal  // it carries the counts of a variable-count call
	setup     // the runtime makes it, for an array or a team
	selected  // its forced choice is the selector's
	announced // its messages give their own counts
	sparse    // but their ends have compared them, and send no empty ones
	appends   // it finds its counts, and makes room for them
	packed    // its buffers are bytes, in which its elements lie
	sliced    // its buffers are lists of slices, or a bucket of them

	// Only a form has these.
	inPlace
	displaced
)

func (k *key) is(flag Flags) bool { return k.Flags&flag != 0 }

// equal is ==, spelt out: the compiler's takes several calls, and a tenth of a short collective.
func (k *key) equal(o *key) bool {
	return typeWord(k.elem) == typeWord(o.elem) && k.Operator == o.Operator && k.Forced == o.Forced &&
		k.InLen == o.InLen && k.OutLen == o.OutLen && k.Root == o.Root && k.shift == o.shift && k.perm == o.perm &&
		k.Collective == o.Collective && k.Sync.In == o.Sync.In && k.Sync.Out == o.Sync.Out && k.Flags == o.Flags
}

func typeWord(v any) unsafe.Pointer { return *(*unsafe.Pointer)(unsafe.Pointer(&v)) }

// Bind sets a call's buffers.
func Bind[T any](c *Call, dst, src []T) {
	c.elem = (*T)(nil)
	c.Out, c.OutLen = unsafe.Pointer(unsafe.SliceData(dst)), len(dst)
	c.In, c.InLen = unsafe.Pointer(unsafe.SliceData(src)), len(src)
	size, shift := int(unsafe.Sizeof(dst[0])), int(uintptr(c.In)-uintptr(c.Out))
	if shift < len(dst)*size && -shift < len(src)*size {
		c.shift = shift<<1 | 1
	}
}

// Element stands for an element type, for a caller that has only bytes.
type Element struct {
	pointer any
	shift   uint8 // its size is two to this power: a division would take a twentieth of a short call
}

// ElementOf gives the element type T, whose size is a power of two. Calls that do not reduce need only byte.
func ElementOf[T any]() Element {
	return Element{(*T)(nil), uint8(bits.TrailingZeros(uint(reflect.TypeFor[T]().Size())))}
}

// BindBytes is Bind for buffers that hold whole elements.
func (c *Call) BindBytes(elem Element, dst, src []byte) {
	Bind(c, dst, src)
	c.elem, c.OutLen, c.InLen = elem.pointer, len(dst)>>elem.shift, len(src)>>elem.shift
}

func (k *key) elemType() reflect.Type {
	if k.elem == nil {
		return reflect.TypeFor[struct{}]()
	}
	return reflect.TypeOf(k.elem).Elem()
}

func (k *key) elemBytes() int {
	if k.is(packed) {
		return 1
	}
	return int(k.elemType().Size())
}

// sharesCounts reports whether all ranks of a variable-count call hold the same list.
func (k *key) sharesCounts() bool {
	return k.is(Variable) && !k.is(announced) && k.Collective != pattern.Exchange && k.Collective != pattern.Halo
}

// loose reports whether peers may count on this rank's buffers being just like their own.
func (k *key) loose() bool {
	return k.is(Symmetric) && !k.is(Variable) && (k.Sync.In == schedule.NoSync || k.Sync.Out == schedule.NoSync)
}

// uses says which buffers a rank must pass.
func (k *key) uses(rank int) (in, out bool) {
	switch c := k.Collective; {
	case c == pattern.Barrier:
		return false, false
	case c == pattern.Broadcast:
		return false, true
	case k.loose():
		return true, true
	case c == pattern.Scatter:
		return rank == k.Root, true
	case c == pattern.Reduce || c == pattern.Gather:
		return true, rank == k.Root
	case c == pattern.ExScan:
		return true, rank != 0
	}
	return true, true
}

// overlap reports whether the buffers that a rank uses share memory, and how far In lies after Out.
func (k *key) overlap(rank int) (shift int, shared bool) {
	in, out := k.uses(rank)
	return k.shift >> 1, k.shift != 0 && in && out && k.InLen > 0 && k.OutLen > 0
}

// With gives the call lists: a permutation, or else the counts that make it the variable-count form.
func (c *Call) With(lists *Lists) *Call {
	if c.Lists = lists; c.Collective != pattern.Permute {
		c.Flags |= Variable
	}
	return c
}

func (k *key) name() string {
	switch {
	case k.is(setup):
		return "set-up of an array, event or team"
	case k.is(internal):
		return k.Collective.String() + " of the counts"
	case k.is(sliced):
		return k.Collective.String() + " of slices"
	case k.is(appends):
		return "unknown-count " + k.Collective.String()
	case k.is(Variable) && k.Collective != pattern.Halo:
		return "variable-count " + k.Collective.String()
	}
	return k.Collective.String()
}
