// Sort is a sample sort: the ranks agree on splitters, and each sends every other the keys in its range.
// No rank knows how many keys it will get.
//
//	go run ./examples/sort
//	tutti run -n 2 -- ./sort -keys 5000000
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"slices"

	"github.com/tutti-hpc/tutti/coll"
	"github.com/tutti-hpc/tutti/pgas"
)

const samplesPerRank = 64

func main() {
	ranks := flag.Int("ranks", 0, "goroutine ranks, 0 for one per core; a launcher overrides it")
	count := flag.Uint("keys", 1_000_000, "keys that each rank starts with")
	flag.Parse()
	err := pgas.Run(context.Background(), func(r *pgas.Rank) error {
		team, err := coll.World(r)
		if err != nil {
			return err
		}
		keys := make([]float64, *count)
		for i := range keys {
			keys[i] = rand.NormFloat64()
		}
		if keys, err = sampleSort(team, keys); err != nil {
			return err
		}
		lines, err := coll.GatherValues(team, describe(keys), 0)
		for rank, line := range lines {
			fmt.Println("rank", rank, "has", line)
		}
		return err
	}, pgas.Ranks(*ranks))
	if err != nil {
		log.Fatal(err)
	}
}

// sampleSort gives each rank a part of all the keys, in order.
func sampleSort(team *coll.Team, keys []float64) ([]float64, error) {
	slices.Sort(keys)
	var own []float64
	for i := 0; i < len(keys); i += len(keys)/samplesPerRank + 1 {
		own = append(own, keys[i])
	}
	samples, err := coll.AppendAllGather(team, nil, own, nil)
	if err != nil || len(samples) == 0 {
		return nil, err
	}
	slices.Sort(samples)

	counts, rest := make([]int, team.Size()), keys
	for rank := range team.Size() - 1 {
		counts[rank], _ = slices.BinarySearch(rest, samples[(rank+1)*len(samples)/team.Size()])
		rest = rest[counts[rank]:]
	}
	counts[team.Size()-1] = len(rest)
	keys, err = coll.AppendExchange(team, nil, keys, nil, counts)
	slices.Sort(keys)
	return keys, err
}

func describe(keys []float64) string {
	if len(keys) == 0 {
		return "no keys"
	}
	return fmt.Sprintf("%d keys, from %.4f to %.4f", len(keys), keys[0], keys[len(keys)-1])
}
