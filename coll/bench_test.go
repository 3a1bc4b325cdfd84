package coll_test

import (
	"encoding/binary"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tutti-hpc/tutti/coll"
	"github.com/tutti-hpc/tutti/pgas"
)

// These benchmarks run two goroutine ranks. "tutti bench" times processes.

// inTurns runs each of the loops on both ranks, in turns so that drift meets them alike, and reports
// the time of one pass of each, and its ratio to that of the first.
func inTurns(b *testing.B, names []string, loops func(r *pgas.Rank, team *coll.Team) ([]func() error, error)) {
	const turns = 20
	passes := b.N/turns + 1
	spent := make([]time.Duration, len(names))
	err := pgas.Run(b.Context(), withWorld(func(r *pgas.Rank, team *coll.Team) error {
		bodies, err := loops(r, team)
		for turn := 0; turn < turns*len(bodies) && err == nil; turn++ {
			which := turn % len(bodies)
			err = coll.Barrier(team)
			began := time.Now()
			for i := 0; i < passes && err == nil; i++ {
				err = bodies[which]()
			}
			if team.Rank() == 0 {
				spent[which] += time.Since(began)
			}
		}
		return err
	}), pgas.Ranks(2))
	if err != nil {
		b.Fatal(err)
	}
	b.ReportMetric(0, "ns/op")
	for i, name := range names {
		b.ReportMetric(float64(spent[i])/float64(turns*passes), name+"-ns")
		if i > 0 {
			b.ReportMetric(float64(spent[i])/float64(spent[0]), name+"/"+names[0])
		}
	}
}

func BenchmarkAllReduceAgainstAFlagSwap(b *testing.B) {
	flags := new([64]atomic.Uint64)
	inTurns(b, []string{"allreduce", "swap"}, func(_ *pgas.Rank, team *coll.Team) ([]func() error, error) {
		dst, src := []float64{0}, []float64{1}
		own, other := &flags[32*team.Rank()], &flags[32-32*team.Rank()]
		tick := own.Load()
		return []func() error{
			func() error { return coll.AllReduce(team, dst, src, coll.Sum) },
			func() error {
				tick++
				own.Store(tick)
				for other.Load() < tick {
				}
				return nil
			},
		}, nil
	})
}

// BenchmarkStartedAgainstBlocking finishes each short allreduce at once, so it shows what starting one costs.
func BenchmarkStartedAgainstBlocking(b *testing.B) {
	inTurns(b, []string{"blocking", "wait", "test"}, func(_ *pgas.Rank, team *coll.Team) ([]func() error, error) {
		x := make([]float64, 128)
		return []func() error{
			func() error { return coll.AllReduce(team, x, x, coll.Sum) },
			func() error {
				request, err := coll.StartAllReduce(team, x, x, coll.Sum)
				if err != nil {
					return err
				}
				return request.Wait()
			},
			func() error {
				request, err := coll.StartAllReduce(team, x, x, coll.Sum)
				if err != nil {
					return err
				}
				return testUntilDone(request)
			},
		}, nil
	})
}

// summing gives a loop that sums so many bytes. Subnormal numbers would slow some processors.
func summing[T float32 | coll.Float16 | coll.BFloat16](team *coll.Team, one T, bytes int) func() error {
	src := slices.Repeat([]T{one}, bytes/binary.Size(one))
	dst := slices.Clone(src)
	return func() error { return coll.AllReduce(team, dst, src, coll.Sum) }
}

func BenchmarkHalvesAgainstFloat32(b *testing.B) {
	for _, bytes := range []int{8, 1 << 10, 64 << 10, 1 << 20, 16 << 20} {
		b.Run(fmt.Sprint(bytes), func(b *testing.B) {
			inTurns(b, []string{"float32", "float16", "bfloat16"}, func(_ *pgas.Rank, team *coll.Team) ([]func() error, error) {
				return []func() error{
					summing(team, float32(1), bytes), summing(team, coll.NewFloat16(1), bytes), summing(team, coll.NewBFloat16(1), bytes),
				}, nil
			})
		})
	}
}

func touch(x []float64) {
	for i := 0; i < len(x); i += 8 {
		x[i]++
	}
}

func addInto(dst, a, b []float64) {
	for i := range dst {
		dst[i] = a[i] + b[i]
	}
}

// BenchmarkAllReduceAgainstPlainGo sets tutti against swapping slices over channels, and against
// forking goroutines that each sum half of the vector for both.
func BenchmarkAllReduceAgainstPlainGo(b *testing.B) {
	for _, bytes := range []int{8, 1 << 10, 64 << 10, 1 << 20} {
		b.Run(fmt.Sprint(bytes), func(b *testing.B) {
			n := bytes / 8
			dsts, srcs := [2][]float64{make([]float64, n, n+16), make([]float64, n, n+16)}, [2][]float64{make([]float64, n, n+16), make([]float64, n, n+16)}
			channels := [2]chan []float64{make(chan []float64, 1), make(chan []float64, 1)}
			fork := func(work func(rank int)) {
				var group sync.WaitGroup
				group.Go(func() { work(1) })
				work(0)
				group.Wait()
			}
			inTurns(b, []string{"tutti", "channels", "waitgroup"}, func(_ *pgas.Rank, team *coll.Team) ([]func() error, error) {
				rank := team.Rank()
				dst, src := dsts[rank], srcs[rank]
				return []func() error{
					func() error {
						touch(src)
						defer touch(dst)
						return coll.AllReduce(team, dst, src, coll.Sum)
					},
					func() error {
						touch(src)
						channels[1-rank] <- src
						addInto(dst, src, <-channels[rank])
						channels[1-rank] <- nil
						<-channels[rank]
						touch(dst)
						return nil
					},
					func() error {
						if rank == 0 {
							fork(func(rank int) { touch(dsts[rank]); touch(srcs[rank]) })
							fork(func(rank int) {
								lo, hi := rank*n/2, (rank+1)*n/2
								addInto(dsts[0][lo:hi], srcs[0][lo:hi], srcs[1][lo:hi])
								copy(dsts[1][lo:hi], dsts[0][lo:hi])
							})
						}
						return nil
					},
				}, nil
			})
		})
	}
}

// BenchmarkOverlap has the ranks compute for 200 µs and 0 µs by turns around each allreduce. A blocking
// call makes both wait for the busy one each time; a started call lets the idle one get on.
func BenchmarkOverlap(b *testing.B) {
	const work = 200 * time.Microsecond
	inTurns(b, []string{"work", "blocking", "started"}, func(_ *pgas.Rank, team *coll.Team) ([]func() error, error) {
		x := make([]float64, 1024)
		var request *coll.Request
		compute := func(half int) {
			for began := time.Now(); half == team.Rank() && time.Since(began) < work; {
			}
		}
		pass := func(call func() error) func() error {
			return func() (err error) {
				for half := 0; half < 2 && err == nil; half++ {
					compute(half)
					err = call()
				}
				return err
			}
		}
		return []func() error{
			pass(func() error { return nil }),
			pass(func() error { return coll.AllReduce(team, x, x, coll.Sum) }),
			pass(func() (err error) {
				if request != nil {
					err = request.Wait()
				}
				if err == nil {
					request, err = coll.StartAllReduce(team, x, x, coll.Sum)
				}
				return err
			}),
		}, nil
	})
}
