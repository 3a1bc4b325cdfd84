package calls

import (
	"context"
	"io"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/tutti-hpc/tutti/cli/internal/versus"
	"github.com/tutti-hpc/tutti/coll"
	"github.com/tutti-hpc/tutti/pgas"
)

const (
	leastTime = 4 * time.Millisecond
	lineBytes = 64
)

// Work is tutti's side of the benchmark, as a rank of a launched job or else on goroutines.
// driver/main.c is the same in C.
func Work(ctx context.Context, out io.Writer, ranks int, cases []string) error {
	return pgas.Run(ctx, func(r *pgas.Rank) error {
		team, err := coll.World(r)
		for i := 0; i < len(cases) && err == nil; i++ {
			var seconds float64
			if seconds, err = measure(team, cases[i]); err == nil && r.ID() == 0 {
				versus.Report(out, cases[i], seconds)
			}
		}
		return err
	}, pgas.Ranks(ranks))
}

// measure doubles the turns until the slowest rank has taken leastTime twice, so that a slow start does not count.
func measure(team *coll.Team, text string) (seconds float64, err error) {
	k, bytes, err := parse(text)
	if err != nil {
		return 0, err
	}
	run, err := k.prepare(team, bytes)
	for count, number, long := 2, 0, 0; err == nil; {
		err = coll.Barrier(team)
		start := time.Now()
		for end := number + count; number < end && err == nil; number++ {
			err = run(number)
		}
		elapsed := []time.Duration{time.Since(start)}
		if err == nil {
			err = coll.AllReduce(team, elapsed, elapsed, coll.Max)
		}
		if elapsed[0] < leastTime {
			count, long = 2*count, 0
		} else if long++; long == 2 {
			return elapsed[0].Seconds() / float64(count), err
		}
	}
	return 0, err
}

func bytesOf[T any](s []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(s[0])))
}

// produce writes the first byte of each cache line.
func produce[T any](src []T, number int) {
	for b, i := bytesOf(src), 0; i < len(b); i += lineBytes {
		b[i] = byte(number)
	}
}

var sink atomic.Int64

// consume reads the first byte of each cache line.
func consume[T any](dst []T) {
	sum := 0
	for b, i := bytesOf(dst), 0; i < len(b); i += lineBytes {
		sum += int(b[i])
	}
	if sum < 0 { // never, but the loop must run, and goroutine ranks would fight over a store
		sink.Add(1)
	}
}
