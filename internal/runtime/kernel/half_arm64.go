//go:build !race && !purego

package kernel

// Only the 16-bit floats have vector loops here, since their plain ones convert in software. None streams.
func processorLoops() (loops [types][ops]vectorLoop, scalers [types]vectorScaler) {
	loops[Float16] = [ops]vectorLoop{sumFloat16, productFloat16, minFloat16, maxFloat16}
	loops[BFloat16] = [ops]vectorLoop{sumBFloat16, productBFloat16, minBFloat16, maxBFloat16}
	scalers[Float16], scalers[BFloat16] = scaleFloat16, scaleBFloat16
	return loops, scalers
}

//go:noescape
func sumFloat16(dst, a, b *byte, bytes int, stream bool)

//go:noescape
func productFloat16(dst, a, b *byte, bytes int, stream bool)

//go:noescape
func minFloat16(dst, a, b *byte, bytes int, stream bool)

//go:noescape
func maxFloat16(dst, a, b *byte, bytes int, stream bool)

//go:noescape
func scaleFloat16(dst, src *byte, bytes int, by float64, divide bool)

//go:noescape
func sumBFloat16(dst, a, b *byte, bytes int, stream bool)

//go:noescape
func productBFloat16(dst, a, b *byte, bytes int, stream bool)

//go:noescape
func minBFloat16(dst, a, b *byte, bytes int, stream bool)

//go:noescape
func maxBFloat16(dst, a, b *byte, bytes int, stream bool)

//go:noescape
func scaleBFloat16(dst, src *byte, bytes int, by float64, divide bool)
