package engine

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/stats"
	"github.com/tutti-hpc/tutti/internal/runtime/launch"
	"github.com/tutti-hpc/tutti/internal/runtime/transport"
)

// BenchmarkTracedAgainstUntraced loops over calls of 1 KiB on two goroutine ranks, in turns on two new teams.
func BenchmarkTracedAgainstUntraced(b *testing.B) {
	for _, collective := range []pattern.Collective{pattern.AllReduce, pattern.Broadcast} {
		b.Run(collective.String(), func(b *testing.B) {
			b.Setenv("TUTTI_TRACE", filepath.Join(b.TempDir(), "trace"))
			err := launch.Local(b.Context(), 2, func(endpoint transport.Endpoint) error {
				r, err := Open(b.Context(), endpoint)
				var ratios, plain []float64
				for turn := 0; turn <= b.N/(2*loopCalls) && err == nil; turn++ {
					var seconds [2]float64
					for i := 0; i < 2 && err == nil; i++ {
						traced := (turn + i) % 2
						seconds[traced], err = timeLoop(r, collective, traced == 1)
					}
					ratios, plain = append(ratios, seconds[1]/seconds[0]), append(plain, seconds[0])
				}
				if err != nil {
					return err
				} else if endpoint.Rank() == 0 {
					b.ReportMetric(stats.Median(plain)*1e9/loopCalls, "ns/op")
					b.ReportMetric(stats.Median(ratios), "traced/untraced")
				}
				return r.Close(b.Context())
			})
			if err != nil {
				b.Fatal(err)
			}
		})
	}
}

const loopCalls = 10_000

func timeLoop(r *Rank, collective pattern.Collective, traced bool) (float64, error) {
	team, err := r.World().Dup(Config{})
	if err != nil {
		return 0, err
	} else if !traced {
		team.Untrace()
	}
	dst, src := make([]float64, 128), make([]float64, 128)
	began := time.Now()
	for i := 0; i < loopCalls && err == nil; i++ {
		var c Call
		if c.Collective = collective; collective.Reduces() {
			c.Operator = sumOperator
			Bind(&c, dst, src)
		} else {
			c.Root = i % 2
			Bind(&c, dst, nil)
		}
		err = team.Do(&c)
	}
	seconds := time.Since(began).Seconds()
	if err != nil {
		return 0, err
	}
	return seconds, team.Close()
}
