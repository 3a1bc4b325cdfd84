package kernel

import (
	"slices"
	"testing"
	"unsafe"
)

func checkAdd[T int32 | int64 | float32 | float64](t *testing.T, of Type) {
	size := int(unsafe.Sizeof(T(0)))
	for _, bytes := range []int{0, 8, 248, 256, 264, 1000, 16 << 10, 16<<10 + 8, 2*longestLoop + 72} {
		n := bytes / size
		got, src := make([]T, n+2), make([]T, n+1)
		for i := range src {
			got[i], src[i] = T(i%1000), T(-3*(i%77)-1)
		}
		want := slices.Clone(got)
		for i := range n {
			want[1+i] += src[i]
		}
		if Add(of, unsafe.Pointer(&got[1]), unsafe.Pointer(&src[0]), bytes); !slices.Equal(got, want) {
			t.Errorf("%d bytes of %T were added wrongly", bytes, T(0))
		}
	}
}

func TestAddAtEveryLoopsLimits(t *testing.T) {
	checkAdd[int32](t, Int32)
	checkAdd[int64](t, Int64)
	checkAdd[float32](t, Float32)
	checkAdd[float64](t, Float64)
}
