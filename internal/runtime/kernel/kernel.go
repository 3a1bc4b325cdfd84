// Package kernel holds the loops that touch every byte of a collective: reductions and copies.
//
// Each has a Go version. On x86-64 with AVX2, outside race builds, vector versions take over, as they
// do on arm64 for 16-bit floats. They give the same bits, except for the sign and payload of a NaN. Vector
// loops cannot be preempted, so callers keep each call to a segment or less.
//
// The vector loops prefetch 1 KiB ahead, and only short accumulates use AVX-512. With ERMS and AVX-512, a
// copy from 2 KiB is one REP MOVSB, which need not fetch the lines that it writes.
package kernel

import "unsafe"

// Op is a built-in operator.
type Op uint8

// Min and Max behave as Go's built-ins: any NaN gives NaN, and -0 is less than +0.
const (
	Sum Op = iota
	Product
	Min
	Max
	And
	Or
	Xor
	LogicalAnd // these take any integer but 0 for true, and give 0 or 1
	LogicalOr
	LogicalXor
	Average // reduces as Sum does, and leaves the caller to Divide
	ops     = iota
)

var opNames = [ops]string{"sum", "product", "min", "max", "and", "or", "xor", "logical and", "logical or", "logical xor", "average"}

func (op Op) String() string { return opNames[op] }

// Reducer sets each element of dst to those of a and b, combined. Dst may be a or b, but must not
// overlap them otherwise. All three may have any alignment that the element type allows.
type Reducer func(dst, a, b unsafe.Pointer, bytes int)

// Lookup gives the reducers of an operator on a type, or nil if it does not apply to the type.
// The streaming one writes past the cache where it can, and ends with a store fence.
func Lookup(op Op, t Type) (cached, streaming Reducer) {
	if op >= ops || t >= types {
		return nil, nil
	}
	if op == Average && plainDividers[t.part()] != nil {
		op = Sum
	}
	if And <= op && op <= Xor && (t == Float16 || t == BFloat16) { // only one that is declared as uint16 can come here
		t = Uint16
	}
	if op == Sum {
		t = t.part()
	}
	return accelerate(op, t, plain[t][op])
}

func elements[T any](p unsafe.Pointer, bytes int) []T {
	return unsafe.Slice((*T)(p), uintptr(bytes)/unsafe.Sizeof(*new(T)))
}

func plainCopy(dst, src unsafe.Pointer, bytes int) {
	copy(elements[byte](dst, bytes), elements[byte](src, bytes))
}
