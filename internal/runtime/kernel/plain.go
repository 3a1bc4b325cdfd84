package kernel

import "unsafe"

type (
	integer interface {
		int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
	}
	ordered interface{ integer | float32 | float64 }
	number  interface {
		ordered | complex64 | complex128
	}
)

// plain holds the Go version of every reducer.
var plain = [types][ops]Reducer{
	Int8: integerOps[int8](), Int16: integerOps[int16](), Int32: integerOps[int32](), Int64: integerOps[int64](),
	Uint8: integerOps[uint8](), Uint16: integerOps[uint16](), Uint32: integerOps[uint32](), Uint64: integerOps[uint64](),
	Float32: floatOps[float32](), Float64: floatOps[float64](), Float16: float16.ops(), BFloat16: bfloat16.ops(),
	Complex64: {Product: product[complex64]}, Complex128: {Product: product[complex128]}, // their sums are those of floats
}

func integerOps[T integer]() [ops]Reducer {
	return [ops]Reducer{sum[T], product[T], least[T], greatest[T], and[T], or[T], xor[T], logicalAnd[T], logicalOr[T], logicalXor[T]}
}

func floatOps[T float32 | float64]() [ops]Reducer {
	return [ops]Reducer{sum[T], product[T], least[T], greatest[T]}
}

func operands[T any](dst, a, b unsafe.Pointer, bytes int) (z, x, y []T) {
	return elements[T](dst, bytes), elements[T](a, bytes), elements[T](b, bytes)
}

func sum[T number](dst, a, b unsafe.Pointer, bytes int) {
	z, x, y := operands[T](dst, a, b, bytes)
	for i := range z {
		z[i] = x[i] + y[i]
	}
}

func product[T number](dst, a, b unsafe.Pointer, bytes int) {
	z, x, y := operands[T](dst, a, b, bytes)
	for i := range z {
		z[i] = x[i] * y[i]
	}
}

func least[T ordered](dst, a, b unsafe.Pointer, bytes int) {
	z, x, y := operands[T](dst, a, b, bytes)
	for i := range z {
		z[i] = min(x[i], y[i])
	}
}

func greatest[T ordered](dst, a, b unsafe.Pointer, bytes int) {
	z, x, y := operands[T](dst, a, b, bytes)
	for i := range z {
		z[i] = max(x[i], y[i])
	}
}

func and[T integer](dst, a, b unsafe.Pointer, bytes int) {
	z, x, y := operands[T](dst, a, b, bytes)
	for i := range z {
		z[i] = x[i] & y[i]
	}
}

func or[T integer](dst, a, b unsafe.Pointer, bytes int) {
	z, x, y := operands[T](dst, a, b, bytes)
	for i := range z {
		z[i] = x[i] | y[i]
	}
}

func xor[T integer](dst, a, b unsafe.Pointer, bytes int) {
	z, x, y := operands[T](dst, a, b, bytes)
	for i := range z {
		z[i] = x[i] ^ y[i]
	}
}

func truth[T integer](x T) T {
	if x != 0 {
		return 1
	}
	return 0
}

func logicalAnd[T integer](dst, a, b unsafe.Pointer, bytes int) {
	z, x, y := operands[T](dst, a, b, bytes)
	for i := range z {
		z[i] = truth(x[i]) & truth(y[i])
	}
}

func logicalOr[T integer](dst, a, b unsafe.Pointer, bytes int) {
	z, x, y := operands[T](dst, a, b, bytes)
	for i := range z {
		z[i] = truth(x[i]) | truth(y[i])
	}
}

func logicalXor[T integer](dst, a, b unsafe.Pointer, bytes int) {
	z, x, y := operands[T](dst, a, b, bytes)
	for i := range z {
		z[i] = truth(x[i]) ^ truth(y[i])
	}
}
