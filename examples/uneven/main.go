// Command uneven is a loop whose ranks reach each allreduce at different times, as those of real programs do.
// Run it with TUTTI_LEARN set, and it finds the choice that suits that.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"time"

	"github.com/tutti-hpc/tutti/coll"
	"github.com/tutti-hpc/tutti/pgas"
)

type settings struct{ steps, length, work int }

func main() {
	var s settings
	ranks := flag.Int("ranks", 0, "goroutine ranks, 0 for one per core; a launcher overrides it")
	flag.IntVar(&s.steps, "steps", 10_000, "allreduces")
	flag.IntVar(&s.length, "length", 4096, "numbers in each")
	flag.IntVar(&s.work, "work", 2, "passes over them in a step, at most; the last rank makes as many more")
	flag.Parse()
	err := pgas.Run(context.Background(), func(r *pgas.Rank) error { return run(r, os.Stdout, s) }, pgas.Ranks(*ranks))
	if err != nil {
		log.Fatal(err)
	}
}

func run(r *pgas.Rank, out io.Writer, s settings) error {
	if min(s.steps, s.length, s.work) < 1 {
		return fmt.Errorf("-steps, -length and -work must be at least 1, not %d, %d and %d", s.steps, s.length, s.work)
	}
	start := time.Now()
	team, err := coll.World(r)
	if err != nil {
		return err
	}
	random := rand.New(rand.NewPCG(1, uint64(r.ID())))
	own, total := make([]float64, s.length), make([]float64, s.length)
	for step := range s.steps {
		passes := 1 + random.IntN(s.work)
		if r.ID() == r.Size()-1 {
			passes += s.work
		}
		for range passes {
			for i := range own {
				own[i] = total[i]/float64(r.Size()) + 1
			}
		}
		if err := coll.AllReduce(team, total, own, coll.Sum); err != nil {
			return err
		}
		if got, want := total[step%s.length], float64(r.Size()*(step+1)); got != want {
			return fmt.Errorf("step %d gives %v, not %v", step, got, want)
		}
	}
	if r.ID() == 0 {
		fmt.Fprintf(out, "%d steps in %v, allreduce by %v\n", s.steps, time.Since(start).Round(10*time.Microsecond), team.LastChoice())
	}
	return nil
}
