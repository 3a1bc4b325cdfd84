package coll_test

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/tutti-hpc/tutti/coll"
	"github.com/tutti-hpc/tutti/pgas"
)

// BenchmarkPeakMemory reports the process's peak resident memory once goroutine ranks have run an
// allreduce. The peak never falls, so run it alone, with -benchtime 1x; the cases are in rising order.
func BenchmarkPeakMemory(b *testing.B) {
	for _, job := range []struct{ ranks, bytes int }{{64, 8}, {64, 1 << 20}, {1024, 8}} {
		b.Run(fmt.Sprint(job.ranks, "/", job.bytes), func(b *testing.B) {
			err := pgas.Run(b.Context(), withWorld(func(_ *pgas.Rank, team *coll.Team) error {
				x := make([]float64, job.bytes/8)
				return coll.AllReduce(team, x, x, coll.Sum)
			}), pgas.Ranks(job.ranks))
			if err != nil {
				b.Fatal(err)
			}
			var usage syscall.Rusage
			if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
				b.Fatal(err)
			}
			b.ReportMetric(float64(usage.Maxrss)/1024, "MiB")
		})
	}
}
