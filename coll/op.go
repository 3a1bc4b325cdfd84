package coll

import (
	"fmt"
	"path"
	"reflect"
	"runtime"
	"strings"
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/runtime/engine"
	"github.com/tutti-hpc/tutti/internal/runtime/kernel"
)

// Op is an associative operator on T. Pass one of this package's by its bare name, as in coll.Sum,
// or make one with [NewOp].
type Op[T any] func() Operator[T]

// Operator is what an [Op] stands for. Programs have no need to handle one.
type Operator[T any] struct {
	operator *engine.Operator
}

type (
	integer interface {
		~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~uintptr
	}
	ordered interface{ integer | ~float32 | ~float64 }
	number  interface {
		ordered | ~complex64 | ~complex128
	}
	logical    interface{ integer | ~bool }
	fractional interface {
		~uint16 | ~float32 | ~float64 | ~complex64 | ~complex128
	}
)

var builtins = [...]engine.Operator{
	{Builtin: kernel.Sum}, {Builtin: kernel.Product}, {Builtin: kernel.Min}, {Builtin: kernel.Max},
	{Builtin: kernel.And}, {Builtin: kernel.Or}, {Builtin: kernel.Xor},
	{Builtin: kernel.LogicalAnd}, {Builtin: kernel.LogicalOr}, {Builtin: kernel.LogicalXor}, {Builtin: kernel.Average},
}

func custom[T any](op engine.Custom) Operator[T] { return Operator[T]{&engine.Operator{Custom: op}} }

// Sum adds integers, floats or complex numbers.
func Sum[T number]() Operator[T] { return Operator[T]{&builtins[kernel.Sum]} }

// Average is [Sum], divided by the number of operands, so in a scan it is the running mean. It overflows
// where Sum does. It takes floats, also 16-bit ones, and complex numbers; on any other uint16 the call fails.
func Average[T fractional]() Operator[T] { return Operator[T]{&builtins[kernel.Average]} }

// Product multiplies integers, floats or complex numbers.
func Product[T number]() Operator[T] { return Operator[T]{&builtins[kernel.Product]} }

// Min takes the least integer or float. Like Go's min, it gives NaN if any is NaN, and puts -0 below 0.
func Min[T ordered]() Operator[T] { return Operator[T]{&builtins[kernel.Min]} }

// Max takes the greatest integer or float. Like Go's max, it gives NaN if any is NaN, and puts -0 below 0.
func Max[T ordered]() Operator[T] { return Operator[T]{&builtins[kernel.Max]} }

// And is the bitwise and of integers.
func And[T integer]() Operator[T] { return Operator[T]{&builtins[kernel.And]} }

// Or is the bitwise or of integers.
func Or[T integer]() Operator[T] { return Operator[T]{&builtins[kernel.Or]} }

// Xor is the bitwise exclusive or of integers.
func Xor[T integer]() Operator[T] { return Operator[T]{&builtins[kernel.Xor]} }

// LogicalAnd is true where all operands are. The logical operators take bools, and integers as MPI does:
// all but 0 are true, and two combine to 0 or 1.
func LogicalAnd[T logical]() Operator[T] { return Operator[T]{&builtins[kernel.LogicalAnd]} }

// LogicalOr is true where any operand is.
func LogicalOr[T logical]() Operator[T] { return Operator[T]{&builtins[kernel.LogicalOr]} }

// LogicalXor is true where an odd number of operands are.
func LogicalXor[T logical]() Operator[T] { return Operator[T]{&builtins[kernel.LogicalXor]} }

// NewOp makes an operator of a function that sets each dst[i] to a[i] combined with b[i]. The three
// slices have the same length, dst may be the same slice as a or b, and f must not keep them.
// It is applied in rank order, with a from the lower ranks, unless it is declared [Op.Commutative].
// Make it once: each new operator has its calls planned anew.
func NewOp[T any](f func(dst, a, b []T)) Op[T] {
	if f == nil {
		return nil
	}
	op := custom[T](&function[T]{f})
	op.operator.Function = functionName(f)
	return func() Operator[T] { return op }
}

// Commutative declares that the order of operands does not matter, which allows faster algorithms.
func (op Op[T]) Commutative() Op[T] {
	inner := op.resolve()
	if !inner.Ordered() {
		return op
	}
	outer := custom[T](commutative{inner.Custom})
	outer.operator.Function = inner.Function
	return func() Operator[T] { return outer }
}

func (op Op[T]) resolve() *engine.Operator {
	if op == nil {
		return nil
	}
	return op().operator
}

type function[T any] struct{ apply func(dst, a, b []T) }

func (f *function[T]) Commutative() bool { return false }

func (f *function[T]) String() string { return "from NewOp" }

// functionName names a function alike wherever it is used, or gives "". The compiler names a closure
// after each place that it is inlined into, so that goes by its line. It also wraps method values and
// generic functions, and a wrapper tells nothing certain of what it calls.
func functionName(f any) string {
	code := runtime.FuncForPC(reflect.ValueOf(f).Pointer())
	name := code.Name()
	if strings.HasSuffix(name, "-fm") || strings.Contains(name, "[...]") {
		return ""
	}
	file, line := code.FileLine(code.Entry())
	return fmt.Sprintf("at %s:%d", path.Base(file), line)
}

func (f *function[T]) Reduce(dst, a, b unsafe.Pointer, bytes int) {
	f.apply(elements[T](dst, bytes), elements[T](a, bytes), elements[T](b, bytes))
}

type commutative struct{ engine.Custom }

func (c commutative) Commutative() bool { return true }
func (c commutative) String() string    { return "commutative " + c.Custom.String() }

func elements[T any](p unsafe.Pointer, bytes int) []T {
	var elem T
	return unsafe.Slice((*T)(p), bytes/int(unsafe.Sizeof(elem)))
}
