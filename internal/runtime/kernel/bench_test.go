package kernel

import (
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"
)

var benchSizes = []int{8, 64, 1 << 10, 4 << 10, 16 << 10, 64 << 10, 256 << 10}

func buffer(bytes int) unsafe.Pointer { return newGuarded(make([]byte, bytes), 0).pointer() }

func BenchmarkSumFloat64(b *testing.B) {
	cached, streaming := Lookup(Sum, Float64)
	for _, size := range benchSizes {
		dst, x, y := buffer(size), buffer(size), buffer(size)
		run := func(name string, reduce Reducer) {
			b.Run(fmt.Sprintf("bytes=%d/kernel=%s", size, name), func(b *testing.B) {
				b.SetBytes(int64(size))
				for b.Loop() {
					reduce(dst, x, y, size)
				}
			})
		}
		run("go", plain[Float64][Sum])
		run("cached", cached)
		run("streaming", streaming)
	}
}

// BenchmarkHalvesAgainstFloat32 sums as many bytes of each type, in turns, and reports the ratios of their times.
func BenchmarkHalvesAgainstFloat32(b *testing.B) {
	for _, size := range []int{1 << 10, 8 << 10, 64 << 10, 256 << 10, 4 << 20} {
		b.Run(fmt.Sprintf("bytes=%d", size), func(b *testing.B) {
			ones := unsafe.Pointer(&slices.Repeat([]uint16{0x3c00}, size/2)[0]) // normal numbers in every type
			dst, x, y := buffer(size), buffer(size), buffer(size)
			Copy(x, ones, size)
			Copy(y, ones, size)
			spent := map[Type]time.Duration{}
			for b.Loop() {
				for _, t := range []Type{Float32, Float16, BFloat16} {
					sum, _ := Lookup(Sum, t)
					began := time.Now()
					for range 16 << 20 / size {
						sum(dst, x, y, size)
					}
					spent[t] += time.Since(began)
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(b.N)*(16<<20)/float64(spent[Float32]), "float32-GB/s")
			for _, t := range []Type{Float16, BFloat16} {
				b.ReportMetric(float64(spent[t])/float64(spent[Float32]), t.String()+"/float32")
			}
		})
	}
}

type copier func(dst, src unsafe.Pointer, bytes int)

// BenchmarkHandOver has two cores swap buffers through staging, as two ranks do.
func BenchmarkHandOver(b *testing.B) {
	if runtime.GOMAXPROCS(0) < 2 {
		b.Skip("needs two cores")
	}
	for _, size := range benchSizes {
		run := func(name string, write, read copier) {
			b.Run(fmt.Sprintf("bytes=%d/kernel=%s", size, name), func(b *testing.B) { handOver(b.N, size, write, read) })
		}
		run("go", plainCopy, plainCopy)
		run("cached", Copy, Copy)
		run("streaming", StreamCopy, Copy)
	}
}

func handOver(swaps, size int, write, read copier) {
	const slots = 4
	var sides [2]struct {
		staging [slots]unsafe.Pointer
		_       [2 * lineBytes]byte
		staged  atomic.Int64
		_       [2 * lineBytes]byte
	}
	for i := range 2 * slots {
		sides[i/slots].staging[i%slots] = buffer(size)
	}
	var group sync.WaitGroup
	for i := range sides {
		mine, theirs, in, out := &sides[i], &sides[1-i], buffer(size), buffer(size)
		group.Go(func() {
			for swap := range int64(swaps) {
				write(mine.staging[swap%slots], in, size)
				mine.staged.Store(swap + 1)
				for theirs.staged.Load() <= swap {
				}
				read(out, theirs.staging[swap%slots], size)
			}
		})
	}
	group.Wait()
}
