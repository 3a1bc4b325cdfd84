package kernel

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"unsafe"
)

// reference is a 16-bit float as IEEE 754 defines it, worked out in float64 with no tricks of bits.
type reference struct {
	Type
	halfFormat
	fraction int       // bits
	values   []float64 // of the bit patterns from 0 to infinity's, for which the next power of two stands
}

func newReference(t Type, format halfFormat, fraction int) *reference {
	r, top := &reference{Type: t, halfFormat: format, fraction: fraction}, 1<<(15-fraction)-1
	for bits := range top<<fraction + 1 {
		exponent, significand := bits>>fraction, bits%(1<<fraction)
		if exponent > 0 {
			significand += 1 << fraction
		}
		r.values = append(r.values, math.Ldexp(float64(significand), max(exponent, 1)-top/2-fraction))
	}
	return r
}

var references = map[Type]*reference{Float16: newReference(Float16, float16, 10), BFloat16: newReference(BFloat16, bfloat16, 7)}

func (r *reference) value(bits uint16) float64 {
	sign := 1 - 2*float64(bits>>15)
	switch magnitude, infinity := int(bits&0x7fff), len(r.values)-1; {
	case magnitude > infinity:
		return math.NaN()
	case magnitude == infinity:
		return math.Inf(int(sign))
	default:
		return sign * r.values[magnitude]
	}
}

func (r *reference) nearest(x float64) uint16 {
	if math.IsNaN(x) {
		return 0x7fff
	}
	size := min(math.Abs(x), r.values[len(r.values)-1])
	at, exact := slices.BinarySearch(r.values, size)
	if !exact {
		if middle := (r.values[at-1] + r.values[at]) / 2; size < middle || size == middle && at%2 == 1 {
			at--
		}
	}
	if math.Signbit(x) {
		at += 0x8000
	}
	return uint16(at)
}

func (r *reference) same(x, y uint16) bool { return sameFloat(r.value(x), r.value(y)) }

func everyHalf() (all []uint16) {
	for bits := range 1 << 16 {
		all = append(all, uint16(bits))
	}
	return all
}

// Rounding changes only at the midpoints between values, so this tries each of those and its neighbours.
func TestHalfConversions(t *testing.T) {
	for _, r := range references {
		infinity := float32(math.Inf(1))
		inputs := []float32{infinity, math.MaxFloat32, math.SmallestNonzeroFloat32, math.Float32frombits(0x7f800001), math.Float32frombits(0x7fffffff)}
		for i, value := range r.values[1:] {
			middle := float32((r.values[i] + value) / 2)
			inputs = append(inputs, float32(value), middle, math.Nextafter32(middle, 0), math.Nextafter32(middle, infinity))
		}
		for _, size := range inputs {
			for _, x := range []float32{size, -size} {
				if got, want := r.round(x), r.nearest(float64(x)); !r.same(got, want) {
					t.Fatalf("%v: %g rounds to %#x, not %#x", r.Type, x, got, want)
				}
			}
		}
		for _, bits := range everyHalf() {
			if got := float64(r.widen(bits)); !sameFloat(got, r.value(bits)) {
				t.Fatalf("%v: %#x is %g, not %g", r.Type, bits, r.value(bits), got)
			}
		}
	}
}

func (r *reference) loops() map[Op]func(x, y uint16) uint16 {
	loops := map[Op]func(x, y uint16) uint16{}
	for op, exact := range withOrder[float64]() {
		loops[op] = func(x, y uint16) uint16 { return r.nearest(exact(r.value(x), r.value(y))) }
	}
	return loops
}

func (r *reference) awkward() (values []uint16) {
	infinity, normal := uint16(len(r.values)-1), uint16(1)<<r.fraction
	for _, bits := range []uint16{0, 1, normal - 1, normal, r.nearest(0.5), r.nearest(1), infinity - 1, infinity, infinity + 1, 0x7fff} {
		values = append(values, bits, bits|0x8000)
	}
	return values
}

// Every value meets an awkward or a random one, and one near itself, with which sums are often ties.
func TestHalfReducersRoundToNearestEven(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, r := range references {
		x := slices.Repeat(everyHalf(), 2)
		y, got := draw(random, len(x), r.awkward()), make([]uint16, len(x))
		for i := range len(x) / 2 {
			y[i] = x[i] + uint16(random.IntN(16<<r.fraction)) ^ uint16(random.IntN(2)<<15)
		}
		for op, loop := range r.loops() {
			vector, _ := Lookup(op, r.Type)
			for name, reduce := range map[string]Reducer{"vector": vector, "plain": plain[r.Type][op]} {
				reduce(unsafe.Pointer(&got[0]), unsafe.Pointer(&x[0]), unsafe.Pointer(&y[0]), 2*len(x))
				for i := range x {
					if want := loop(x[i], y[i]); !r.same(got[i], want) {
						t.Fatalf("%s %v of the %vs %#x and %#x is %#x, not %#x", name, op, r.Type, x[i], y[i], got[i], want)
					}
				}
			}
		}
	}
}

func checkDivide[T any](t *testing.T, elem Type, awkward []T, divide func(x T, by float64) T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, by := range []float64{1, 3, 4, 0.75, 100} {
		for _, length := range append(lengths(), longestLoop+80) {
			if length > longestLoop && by != 3 {
				continue
			}
			x := draw(random, length/int(unsafe.Sizeof(awkward[0])), awkward)
			want, src := slices.Clone(x), newGuarded(bytesOf(x), 8)
			for i := range want {
				want[i] = divide(x[i], by)
			}
			for _, dst := range []guarded{newGuarded(bytesOf(x), 24), src} {
				if Divide(elem, dst.pointer(), src.pointer(), len(bytesOf(x)), by); !sameBits(elem, dst.content(), bytesOf(want)) || !dst.intact() {
					t.Fatalf("%d bytes of %v divided by %v are wrong", length, elem, by)
				}
			}
		}
	}
}

func TestDivide(t *testing.T) {
	checkDivide(t, Float32, []float32{0, 1, math.MaxFloat32}, func(x float32, by float64) float32 { return x / float32(by) })
	checkDivide(t, Float64, []float64{0, math.Inf(-1), 1e-320}, func(x, by float64) float64 { return x / by })
	checkDivide(t, Complex128, []complex128{1i}, func(x complex128, by float64) complex128 { return complex(real(x)/by, imag(x)/by) })
	for _, r := range references {
		checkDivide(t, r.Type, r.awkward(), func(x uint16, by float64) uint16 { return r.nearest(r.value(x) / by) })
	}
}

type (
	libraryFloat16  uint16
	libraryBFloat16 struct{ bits uint16 }
	fixedPoint      uint16
	level           uint16
)

func (h libraryFloat16) Float32() float32   { return float32(references[Float16].value(uint16(h))) }
func (h *libraryBFloat16) Float32() float32 { return float32(references[BFloat16].value(h.bits)) }
func (f fixedPoint) Float32() float32       { return float32(f) / 0x3c00 }
func (l level) Float32() float32            { return []float32{0, 0.5, 1}[l] }

func TestHalvesAreKnownByTheirValues(t *testing.T) {
	for value, want := range map[any]Type{libraryFloat16(0): Float16, libraryBFloat16{0}: BFloat16, fixedPoint(0): Uint16, level(0): Uint16} {
		if got, ok := TypeOf(reflect.TypeOf(value)); !ok || got != want {
			t.Errorf("%T is taken for %v, not %v", value, got, want)
		}
	}
}
