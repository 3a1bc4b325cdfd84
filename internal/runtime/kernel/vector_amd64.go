//go:build !race && !purego

package kernel

import (
	"unsafe"

	"golang.org/x/sys/cpu"
)

//go:generate go run -tags generate ./gen -out avx2_amd64.s -stubs avx2_amd64.go -pkg kernel

const (
	// The built-in copy wins below this length in BenchmarkHandOver.
	minOwnCopy    = 2 << 10
	maxVectorCopy = 16 << 10 // and above this one, unless string copies are fast
)

// fastStrings says that REP MOVSB writes whole lines without first fetching them. Go's copy uses it on
// Intel only. AMD's cores gained that in about the years in which they gained AVX-512.
var fastStrings = cpu.X86.HasERMS && cpu.X86.HasAVX512

func processorLoops() (loops [types][ops]vectorLoop, scalers [types]vectorScaler) {
	if !cpu.X86.HasAVX2 {
		return loops, scalers
	}
	loops = [types][ops]vectorLoop{
		Int8:     {sum8, nil, minInt8, maxInt8, andBits, orBits, xorBits, logicalAnd8, logicalOr8, logicalXor8},
		Uint8:    {sum8, nil, minUint8, maxUint8, andBits, orBits, xorBits, logicalAnd8, logicalOr8, logicalXor8},
		Int16:    {sum16, nil, minInt16, maxInt16, andBits, orBits, xorBits, logicalAnd16, logicalOr16, logicalXor16},
		Uint16:   {sum16, nil, minUint16, maxUint16, andBits, orBits, xorBits, logicalAnd16, logicalOr16, logicalXor16},
		Int32:    {sum32, nil, minInt32, maxInt32, andBits, orBits, xorBits, logicalAnd32, logicalOr32, logicalXor32},
		Uint32:   {sum32, nil, minUint32, maxUint32, andBits, orBits, xorBits, logicalAnd32, logicalOr32, logicalXor32},
		Int64:    {sum64, nil, minInt64, maxInt64, andBits, orBits, xorBits, logicalAnd64, logicalOr64, logicalXor64},
		Uint64:   {sum64, nil, minUint64, maxUint64, andBits, orBits, xorBits, logicalAnd64, logicalOr64, logicalXor64},
		Float32:  {sumFloat32, productFloat32, minFloat32, maxFloat32},
		Float64:  {sumFloat64, productFloat64, minFloat64, maxFloat64},
		BFloat16: {sumBFloat16, productBFloat16, minBFloat16, maxBFloat16},
	}
	scalers = [types]vectorScaler{Float32: scaleFloat32, Float64: scaleFloat64, BFloat16: scaleBFloat16}
	if cpu.X86.HasF16C {
		loops[Float16], scalers[Float16] = [ops]vectorLoop{sumFloat16, productFloat16, minFloat16, maxFloat16}, scaleFloat16
	}
	return loops, scalers
}

// Copy copies between ranges that are the same or do not overlap.
func Copy(dst, src unsafe.Pointer, bytes int) {
	switch {
	case bytes < minOwnCopy:
		plainCopy(dst, src, bytes)
	case fastStrings && !aliased(dst, src):
		// A string copy that ends next to an untouched page takes 80 ns longer on Skylake, so it stops a line short.
		body := bytes - line
		copyString((*byte)(dst), (*byte)(src), body)
		*(*[line]byte)(unsafe.Add(dst, body)) = *(*[line]byte)(unsafe.Add(src, body))
	case bytes <= maxVectorCopy:
		vectorCopy(dst, src, bytes, false)
	default:
		plainCopy(dst, src, bytes)
	}
}

// CopyForPeer is Copy for data that another core is waiting to read. Skylake, the one design with AVX-512
// but not its byte permutes, hands that over sooner from the vector loop.
func CopyForPeer(dst, src unsafe.Pointer, bytes int) {
	if minOwnCopy <= bytes && bytes <= maxVectorCopy && !cpu.X86.HasAVX512VBMI {
		vectorCopy(dst, src, bytes, false)
		return
	}
	Copy(dst, src, bytes)
}

// MostOwnCopy is the longest range that Copy does not leave to Go's copy.
func MostOwnCopy() int {
	if fastStrings {
		return 1 << 30
	}
	return maxVectorCopy
}

// aliased reports whether dst lies just after src in its page, where string copies crawl on some cores.
func aliased(dst, src unsafe.Pointer) bool { return (uintptr(dst)-uintptr(src)-1)%4096 < 31 }

// StreamCopy is Copy with stores that go past the cache, and a store fence after them.
func StreamCopy(dst, src unsafe.Pointer, bytes int) { vectorCopy(dst, src, bytes, true) }

func vectorCopy(dst, src unsafe.Pointer, bytes int, stream bool) {
	head, end := wholeLines(dst, bytes)
	if end <= head || !cpu.X86.HasAVX2 {
		plainCopy(dst, src, bytes)
		return
	}
	plainCopy(dst, src, head)
	if end < bytes {
		plainCopy(unsafe.Add(dst, end), unsafe.Add(src, end), bytes-end)
	}
	copyLines(byteAt(dst, head), byteAt(src, head), end-head, stream)
}

// PrefetchForWrite starts to take a range's cache lines from other cores. It changes no memory.
func PrefetchForWrite(p unsafe.Pointer, bytes int) {
	if cpu.X86.HasAVX2 { // some older CPUs lack the instruction
		ownLines((*byte)(p), bytes)
	}
}

const (
	addBlock     = 256      // bytes that the loops of addCached take at a time
	maxCachedAdd = 16 << 10 // two ranges this long fit in the nearest cache
)

// addCached does the start of a short Add, and returns how many bytes that was.
func addCached(t Type, dst, src unsafe.Pointer, bytes int) int {
	if bytes < addBlock || bytes > maxCachedAdd || !cpu.X86.HasAVX2 {
		return 0
	}
	bytes &^= addBlock - 1
	switch to, from, wide := (*byte)(dst), (*byte)(src), cpu.X86.HasAVX512F; t { // a table would add a wrapper to each call
	case Int32:
		add32(to, from, bytes, wide)
	case Int64:
		add64(to, from, bytes, wide)
	case Float32:
		addFloat32(to, from, bytes, wide)
	case Float64:
		addFloat64(to, from, bytes, wide)
	default:
		return 0
	}
	return bytes
}
