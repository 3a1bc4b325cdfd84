// Train fits a small neural network by data-parallel gradient descent. Each rank has a share of the
// samples, and one call averages all the ranks' gradients.
//
//	go run ./examples/train
//	tutti run -n 2 -- ./train -steps 2000
package main

import (
	"context"
	"flag"
	"fmt"
	"log"

	"github.com/tutti-hpc/tutti/coll"
	"github.com/tutti-hpc/tutti/pgas"
)

const samplesPerRank, learningRate = 64, 0.1

func main() {
	ranks := flag.Int("ranks", 0, "goroutine ranks, 0 for one per core; a launcher overrides it")
	steps := flag.Int("steps", 500, "steps of gradient descent")
	flag.Parse()
	err := pgas.Run(context.Background(), func(r *pgas.Rank) error {
		team, err := coll.World(r)
		if err != nil {
			return err
		}
		loss, err := train(team, newNetwork(), samplesOf(team.Rank()), *steps)
		if err == nil && team.Rank() == 0 {
			fmt.Printf("mean squared error after %d steps on %d ranks: %.5f\n", *steps, team.Size(), loss)
		}
		return err
	}, pgas.Ranks(*ranks))
	if err != nil {
		log.Fatal(err)
	}
}

// train gives the last loss. All ranks get the same bits from an allreduce, so their networks never drift apart.
func train(team *coll.Team, net network, samples []sample, steps int) (float32, error) {
	for step := 0; ; step++ {
		gradient, own := net.gradient(samples)
		loss := []float32{own}
		tensors := append(gradient.tensors(), loss)
		if err := coll.AllReduceSlices(team, tensors, tensors, coll.Average); err != nil || step >= steps {
			return loss[0], err
		}
		net.descend(gradient)
	}
}
