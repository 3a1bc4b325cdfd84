package kernel

import (
	"bytes"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"unsafe"
)

const (
	lineBytes = 64
	sentinel  = 0xA5
)

// guarded is a range at a chosen distance from a cache line, between sentinels.
type guarded struct {
	memory     []byte
	start, end int
}

func newGuarded(content []byte, misalignment int) guarded {
	memory := bytes.Repeat([]byte{sentinel}, len(content)+4*lineBytes)
	start := int(-uintptr(unsafe.Pointer(&memory[0]))%lineBytes) + lineBytes + misalignment
	copy(memory[start:], content)
	return guarded{memory, start, start + len(content)}
}

func (g guarded) pointer() unsafe.Pointer { return unsafe.Pointer(&g.memory[g.start]) }
func (g guarded) content() []byte         { return g.memory[g.start:g.end] }

func (g guarded) intact() bool {
	outside := slices.Concat(g.memory[:g.start], g.memory[g.end:])
	return bytes.Count(outside, []byte{sentinel}) == len(outside)
}

func bytesOf[T any](values []T) []byte {
	return elements[byte](unsafe.Pointer(unsafe.SliceData(values)), len(values)*int(unsafe.Sizeof(values[0])))
}

// draw mixes random bits with the values that kernels get wrong.
func draw[T any](random *rand.Rand, n int, awkward []T) []T {
	values := make([]T, n)
	raw := bytesOf(values)
	for i := range raw {
		raw[i] = byte(random.Uint32())
	}
	for i := range values {
		if random.IntN(2) == 0 {
			values[i] = awkward[random.IntN(len(awkward))]
		}
	}
	return values
}

// sameBits compares floats of the given size, taking all NaNs as equal; or integers, for any other type.
func sameBits(t Type, got, want []byte) bool {
	g, w := unsafe.Pointer(unsafe.SliceData(got)), unsafe.Pointer(unsafe.SliceData(want))
	switch t.part() {
	case Float16, BFloat16:
		return slices.EqualFunc(elements[uint16](g, len(got)), elements[uint16](w, len(want)), references[t].same)
	case Float32:
		return slices.EqualFunc(elements[float32](g, len(got)), elements[float32](w, len(want)), sameFloat)
	case Float64:
		return slices.EqualFunc(elements[float64](g, len(got)), elements[float64](w, len(want)), sameFloat)
	}
	return bytes.Equal(got, want)
}

func sameFloat[T float32 | float64](x, y T) bool {
	a, b := float64(x), float64(y)
	return math.Float64bits(a) == math.Float64bits(b) || math.IsNaN(a) && math.IsNaN(b)
}

func lengths() []int {
	if testing.Short() {
		return []int{0, 16, 64, 144}
	}
	return []int{0, 1, 2, 4, 8, 16, 48, 63, 64, 65, 72, 80, 127, 128, 144, 200, 256, 2064}
}

func checkType[T number](t *testing.T, awkward []T, loops map[Op]func(x, y T) T) {
	elem, _ := TypeOf(reflect.TypeFor[T]())
	checkAs(t, elem, awkward, loops)
}

func checkAs[T number](t *testing.T, elem Type, awkward []T, loops map[Op]func(x, y T) T) {
	if elem >= Float32 {
		loops[Average] = loops[Sum]
	}
	for op := range Op(ops) {
		t.Run(elem.String()+"/"+op.String(), func(t *testing.T) {
			cached, streaming := Lookup(op, elem)
			if applies := loops[op] != nil; applies != (cached != nil) || applies != (streaming != nil) {
				t.Fatalf("the operator applies: %v, but Lookup disagrees", applies)
			}
			if cached == nil {
				return
			}
			random := rand.New(rand.NewPCG(uint64(elem), uint64(op)))
			for _, length := range lengths() {
				n := length / int(unsafe.Sizeof(awkward[0]))
				x, y, want := draw(random, n, awkward), draw(random, n, awkward), make([]T, n)
				for i := range want {
					want[i] = loops[op](x[i], y[i])
				}
				for _, reduce := range []Reducer{cached, streaming} {
					checkAlignments(t, reduce, elem, int(unsafe.Alignof(awkward[0])), bytesOf(x), bytesOf(y), bytesOf(want))
				}
			}
		})
	}
}

func checkAlignments(t *testing.T, reduce Reducer, elem Type, align int, x, y, want []byte) {
	for shift := 0; shift < lineBytes; shift += align {
		for target, name := range []string{"a", "b", "neither"} {
			buffers := []guarded{newGuarded(x, shift), newGuarded(y, 3*shift%lineBytes), newGuarded(x, 5*shift%lineBytes)}
			a, b, dst := buffers[0], buffers[1], buffers[target]
			reduce(dst.pointer(), a.pointer(), b.pointer(), len(x))
			switch {
			case !sameBits(elem, dst.content(), want):
				t.Fatalf("%d bytes, shift %d, dst is %s:\n got %x\nwant %x", len(x), shift, name, dst.content(), want)
			case !dst.intact():
				t.Fatalf("%d bytes, shift %d: wrote outside dst", len(x), shift)
			case target != 0 && !bytes.Equal(a.content(), x), target != 1 && !bytes.Equal(b.content(), y):
				t.Fatalf("%d bytes, shift %d: changed a source", len(x), shift)
			}
		}
	}
}

func arithmetic[T number]() map[Op]func(x, y T) T {
	return map[Op]func(x, y T) T{Sum: func(x, y T) T { return x + y }, Product: func(x, y T) T { return x * y }}
}

func withOrder[T ordered]() map[Op]func(x, y T) T {
	loops := arithmetic[T]()
	loops[Min] = func(x, y T) T { return min(x, y) }
	loops[Max] = func(x, y T) T { return max(x, y) }
	return loops
}

func withBitwise[T integer](loops map[Op]func(x, y T) T) map[Op]func(x, y T) T {
	loops[And] = func(x, y T) T { return x & y }
	loops[Or] = func(x, y T) T { return x | y }
	loops[Xor] = func(x, y T) T { return x ^ y }
	return loops
}

func checkInteger[T integer](t *testing.T) {
	loops, truth := withBitwise(withOrder[T]()), map[bool]T{true: 1}
	loops[LogicalAnd] = func(x, y T) T { return truth[x != 0 && y != 0] }
	loops[LogicalOr] = func(x, y T) T { return truth[x != 0 || y != 0] }
	loops[LogicalXor] = func(x, y T) T { return truth[(x != 0) != (y != 0)] }
	top := T(1) << (8*unsafe.Sizeof(T(0)) - 1)
	checkType(t, []T{0, 1, ^T(0), top, top - 1, top + 1}, loops)
}

func checkFloat[T float32 | float64](t *testing.T) {
	nan, inf := T(math.NaN()), T(math.Inf(1))
	checkType(t, []T{0, T(math.Copysign(0, -1)), 1, -1, nan, -nan, inf, -inf, math.SmallestNonzeroFloat32}, withOrder[T]())
}

func TestReducersEqualPlainLoops(t *testing.T) {
	for _, check := range []func(*testing.T){
		checkInteger[int8], checkInteger[int16], checkInteger[int32], checkInteger[int64],
		checkInteger[uint8], checkInteger[uint16], checkInteger[uint32], checkInteger[uint64],
		checkFloat[float32], checkFloat[float64],
	} {
		check(t)
	}
	checkType(t, []complex64{0, 1i, -1, 2 + 3i}, arithmetic[complex64]())
	checkType(t, []complex128{0, 1i, -1, 2 + 3i}, arithmetic[complex128]())
	for elem, r := range references {
		checkAs(t, elem, r.awkward(), withBitwise(r.loops()))
	}
}

func TestCopies(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for name, run := range map[string]func(dst, src unsafe.Pointer, bytes int){"Copy": Copy, "StreamCopy": StreamCopy} {
		for _, length := range append(lengths(), 511, 512, 513, 2047, 2048, 4099, 70001) {
			want := draw(random, length, []byte{0})
			for shift := range lineBytes {
				dst, src := newGuarded(make([]byte, length), shift), newGuarded(want, 7*shift%lineBytes)
				run(dst.pointer(), src.pointer(), length)
				run(dst.pointer(), dst.pointer(), length)
				if !bytes.Equal(dst.content(), want) || !dst.intact() {
					t.Fatalf("%s of %d bytes at shift %d is wrong", name, length, shift)
				}
			}
		}
	}
}

func TestTypes(t *testing.T) {
	type celsius float32
	type located struct {
		value [2]celsius
		found bool
	}
	for _, test := range []struct {
		value    any
		name     string // empty if it is no number
		pointers bool
	}{
		{celsius(0), "float32", false},
		{uint16(0), "uint16", false},
		{0i, "complex128", false},
		{0, map[uintptr]string{4: "int32", 8: "int64"}[unsafe.Sizeof(0)], false},
		{located{[2]celsius{}, true}, "", false},
		{[0]*int{}, "", false},
		{"", "", true},
		{[]int{}, "", true},
		{unsafe.Pointer(nil), "", true},
		{[1]struct{ A, B any }{}, "", true},
	} {
		goType, name := reflect.TypeOf(test.value), ""
		if elem, ok := TypeOf(goType); ok {
			name = elem.String()
		}
		if pointers := HasPointers(goType); name != test.name || pointers != test.pointers {
			t.Errorf("%v: type %q, pointers %v; want %q, %v", goType, name, pointers, test.name, test.pointers)
		}
	}
}
