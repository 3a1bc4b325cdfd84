//go:build linux

package main

// #include "bridge.h"
import "C"

import (
	"sync/atomic"
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/runtime/engine"
	"github.com/tutti-hpc/tutti/internal/runtime/kernel"
)

// reduction is what the engine needs to know of a type and an operator.
type reduction struct {
	element  engine.Element
	operator engine.Operator
}

// moving is for the calls that do not reduce, whose ranks may differ in their types.
var moving = &reduction{element: engine.ElementOf[byte]()}

// reductions keeps one of each, since plans are found by their operator's address.
var reductions [C.MAX_TYPES][C.OPERATIONS]atomic.Pointer[reduction]

// elements are by encoding and size.
var elements = [...]map[C.uint8_t]engine.Element{
	C.SIGNED:   {1: engine.ElementOf[int8](), 2: engine.ElementOf[int16](), 4: engine.ElementOf[int32](), 8: engine.ElementOf[int64]()},
	C.UNSIGNED: {1: engine.ElementOf[uint8](), 2: engine.ElementOf[uint16](), 4: engine.ElementOf[uint32](), 8: engine.ElementOf[uint64]()},
	C.FLOATING: {4: engine.ElementOf[float32](), 8: engine.ElementOf[float64]()},
	C.COMPLEX:  {8: engine.ElementOf[complex64](), 16: engine.ElementOf[complex128]()},
	C.OPAQUE: {
		1: engine.ElementOf[[1]byte](), 2: engine.ElementOf[[2]byte](), 4: engine.ElementOf[[4]byte](),
		8: engine.ElementOf[[8]byte](), 16: engine.ElementOf[[16]byte](), 32: engine.ElementOf[[32]byte](),
	},
}

func reductionOf(how C.struct_reduction) *reduction {
	slot := &reductions[how._type][how.operation]
	if slot.Load() == nil {
		r := &reduction{element: elements[how.encoding][how.element_bytes]}
		if how.encoding == C.OPAQUE || how.operation > C.LXOR {
			r.operator.Custom = mpiOperator(how)
		} else {
			r.operator.Builtin = kernel.Op(how.operation)
		}
		slot.CompareAndSwap(nil, r)
	}
	return slot.Load()
}

// mpiOperator has the MPI combine the elements.
type mpiOperator C.struct_reduction

func (mpiOperator) Commutative() bool { return true }

func (o mpiOperator) String() string {
	return [...]string{"sum", "product", "min", "max", "and", "or", "xor", "logical and", "logical or", "logical xor", "minloc", "maxloc"}[o.operation]
}

func (o mpiOperator) Reduce(dst, a, b unsafe.Pointer, bytes int) {
	C.tutti_mpi_reduce(C.struct_reduction(o), dst, a, b, C.int64_t(bytes))
}
