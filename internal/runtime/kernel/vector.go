package kernel

import "unsafe"

const (
	line = 64 // bytes in a cache line

	// longestLoop bounds one call of a vector loop, which cannot be preempted.
	longestLoop = 256 << 10
)

// These take a positive number of whole lines. To stream, dst must start on one.
type (
	vectorLoop   func(dst, a, b *byte, bytes int, stream bool)
	vectorScaler func(dst, src *byte, bytes int, by float64, divide bool) // or else it multiplies
)

var vectorLoops, vectorScalers = processorLoops()

// accelerate gives whole lines to the vector loop, and what is left at the ends to plain.
func accelerate(op Op, t Type, plain Reducer) (cached, streaming Reducer) {
	vector := vectorLoops[t][op]
	if vector == nil {
		return plain, plain
	}
	cached = func(dst, a, b unsafe.Pointer, bytes int) {
		if bytes < line {
			plain(dst, a, b, bytes)
			return
		}
		body := bytes &^ (line - 1)
		vector((*byte)(dst), (*byte)(a), (*byte)(b), body, false)
		if body < bytes {
			plain(unsafe.Add(dst, body), unsafe.Add(a, body), unsafe.Add(b, body), bytes-body)
		}
	}
	streaming = func(dst, a, b unsafe.Pointer, bytes int) {
		head, end := wholeLines(dst, bytes)
		if end <= head {
			cached(dst, a, b, bytes)
			return
		}
		plain(dst, a, b, head)
		if end < bytes {
			plain(unsafe.Add(dst, end), unsafe.Add(a, end), unsafe.Add(b, end), bytes-end)
		}
		vector(byteAt(dst, head), byteAt(a, head), byteAt(b, head), end-head, true)
	}
	return cached, streaming
}

// wholeLines gives the offsets between which the range covers whole cache lines.
func wholeLines(p unsafe.Pointer, bytes int) (start, end int) {
	start = int(-uintptr(p) % line)
	return start, start + (bytes-start)&^(line-1)
}

func byteAt(p unsafe.Pointer, offset int) *byte { return (*byte)(unsafe.Add(p, offset)) }
