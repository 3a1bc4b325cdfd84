package kernel

import (
	"math"
	"unsafe"
)

var plainDividers = [types]func(dst, src unsafe.Pointer, bytes int, by float64){
	Float32: divide[float32], Float64: divide[float64], Float16: float16.divide, BFloat16: bfloat16.divide,
}

// Divide sets any number of floats or complex numbers to those of src, divided. The ranges are the
// same or do not overlap.
func Divide(t Type, dst, src unsafe.Pointer, bytes int, by float64) {
	t = t.part()
	done, body := 0, bytes&^(line-1)
	if vector := vectorScalers[t]; vector != nil {
		operand, divides := by, true
		if math.Float64bits(by)<<12 == 0 { // a power of two, whose reciprocal is exact
			operand, divides = 1/by, false
		}
		for ; done < body; done = min(done+longestLoop, body) {
			vector(byteAt(dst, done), byteAt(src, done), min(longestLoop, body-done), operand, divides)
		}
	}
	if done < bytes {
		plainDividers[t](unsafe.Add(dst, done), unsafe.Add(src, done), bytes-done, by)
	}
}

func divide[T float32 | float64](dst, src unsafe.Pointer, bytes int, by float64) {
	z, x := elements[T](dst, bytes), elements[T](src, bytes)
	for i := range z {
		z[i] = x[i] / T(by)
	}
}
