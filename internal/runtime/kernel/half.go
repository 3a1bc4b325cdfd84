package kernel

import (
	"math"
	"reflect"
	"sync"
	"unsafe"
)

// WidenFloat16 gives the value of an IEEE 754 binary16.
func WidenFloat16(h uint16) float32 {
	sign, magnitude := uint32(h&0x8000)<<16, uint32(h&0x7fff)
	switch {
	case magnitude >= 0x7c00: // infinite, or NaN
		return math.Float32frombits(sign | 0x7f800000 | magnitude<<13)
	case magnitude < 0x400: // subnormal
		return math.Float32frombits(sign | math.Float32bits(float32(magnitude)*0x1p-24))
	}
	return math.Float32frombits(sign | (magnitude<<13 + exponentShift))
}

// exponentShift is the difference between the biases of float32 and float16, in a float32's bits.
const exponentShift = (127 - 15) << 23

// RoundFloat16 gives the nearest binary16, and of two the even one.
func RoundFloat16(f float32) uint16 {
	bits := math.Float32bits(f)
	sign, magnitude := uint16(bits>>16)&0x8000, bits&0x7fffffff
	switch value := math.Float32frombits(magnitude); {
	case value != value:
		return sign | 0x7e00 | uint16(magnitude>>13)&0x3ff
	case value >= 1<<16:
		return sign | 0x7c00
	case value < 0x1p-14: // beside 0.5, a float32 has a subnormal's precision, so the sum does the rounding
		return sign | uint16(math.Float32bits(value+0.5))
	}
	return sign | roundOff(magnitude-exponentShift, 13)
}

// WidenBFloat16 gives the value of a bfloat16, which is the upper half of a float32.
func WidenBFloat16(h uint16) float32 { return math.Float32frombits(uint32(h) << 16) }

// RoundBFloat16 gives the nearest bfloat16, and of two the even one.
func RoundBFloat16(f float32) uint16 {
	if f != f {
		return uint16(math.Float32bits(f)>>16) | 0x40
	}
	return roundOff(math.Float32bits(f), 16)
}

// roundOff drops a float's n lowest bits. A carry goes into the exponent, up to that of infinity.
func roundOff(bits uint32, n uint) uint16 { return uint16((bits + 1<<(n-1) - 1 + bits>>n&1) >> n) }

// halfFormat is a 16-bit float. Its operations are those of float32, rounded once.
type halfFormat struct {
	widen func(uint16) float32
	round func(float32) uint16
}

var float16, bfloat16 = halfFormat{WidenFloat16, RoundFloat16}, halfFormat{WidenBFloat16, RoundBFloat16}

func (h halfFormat) ops() (reducers [ops]Reducer) {
	for _, op := range []Op{Sum, Product, Min, Max} {
		reducers[op] = func(dst, a, b unsafe.Pointer, bytes int) { h.reduce(op, dst, a, b, bytes) }
	}
	return reducers
}

func (h halfFormat) reduce(op Op, dst, a, b unsafe.Pointer, bytes int) {
	z, x, y := operands[uint16](dst, a, b, bytes)
	for i := range z {
		switch x, y := h.widen(x[i]), h.widen(y[i]); op {
		case Sum:
			z[i] = h.round(x + y)
		case Product:
			z[i] = h.round(x * y)
		case Min:
			z[i] = h.round(min(x, y))
		default:
			z[i] = h.round(max(x, y))
		}
	}
}

func (h halfFormat) divide(dst, src unsafe.Pointer, bytes int, by float64) {
	z, x := elements[uint16](dst, bytes), elements[uint16](src, bytes)
	for i := range z {
		z[i] = h.round(h.widen(x[i]) / float32(by))
	}
}

// Widener gives the function that reads a type's bits if it is a 16-bit float, and else nil.
func Widener(t reflect.Type) func(uint16) float32 {
	switch half, _ := halfOf(t); half {
	case Float16:
		return WidenFloat16
	case BFloat16:
		return WidenBFloat16
	}
	return nil
}

// halves remembers what halfOf has found for each type.
var halves sync.Map

// halfOf knows a 16-bit float by how its method Float32 reads some bits. Libraries declare theirs as uint16,
// which would otherwise be added as integers.
func halfOf(t reflect.Type) (Type, bool) {
	if t.Size() != 2 || t.PkgPath() == "" {
		return 0, false
	}
	found, known := halves.Load(t)
	if !known {
		switch value := reflect.New(t); {
		case float16.reads(value):
			found = Float16
		case bfloat16.reads(value):
			found = BFloat16
		}
		halves.Store(t, found)
	}
	half, ok := found.(Type)
	return half, ok
}

func (h halfFormat) reads(pointer reflect.Value) (alike bool) {
	value, ok := pointer.Interface().(interface{ Float32() float32 })
	if !ok {
		return false
	}
	defer func() { _ = recover() }() // another kind of type need not take all bits
	for _, bits := range []uint16{0x3c00, 0x3f80, 0xc155} {
		if *(*uint16)(pointer.UnsafePointer()) = bits; value.Float32() != h.widen(bits) {
			return false
		}
	}
	return true
}
