package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tutti-hpc/tutti/coll"
	"github.com/tutti-hpc/tutti/internal/runtime/launch/launchtest"
	"github.com/tutti-hpc/tutti/pgas"
)

// keysOf gives rank 0 none, and repeats many.
func keysOf(rank, scale int) (keys []float64) {
	random := rand.New(rand.NewPCG(1, uint64(rank)))
	for range rank * scale {
		keys = append(keys, float64(random.IntN(scale)))
	}
	return keys
}

func compareWithSerial(r *pgas.Rank) error {
	team, err := coll.World(r)
	for _, scale := range []int{0, 1, 20_000} {
		var own, got, want []float64
		if err == nil {
			own, err = sampleSort(team, keysOf(team.Rank(), scale))
		}
		if err == nil {
			got, err = coll.AppendAllGather(team, nil, own, nil)
		}
		for rank := range team.Size() {
			want = append(want, keysOf(rank, scale)...)
		}
		if slices.Sort(want); err == nil && (!slices.Equal(got, want) || scale > 1 && len(own) > len(want)*2/3) {
			return fmt.Errorf("the order is wrong or uneven: rank %d has %d of %d keys", team.Rank(), len(own), len(want))
		}
	}
	return err
}

func TestKeysEndUpAsASerialSortHasThem(t *testing.T) {
	for _, transport := range []string{"local", "shm", "tcp"} {
		t.Run(transport, func(t *testing.T) {
			launchtest.Run(t, transport, 3, func(ctx context.Context) error { return pgas.Run(ctx, compareWithSerial, pgas.Ranks(3)) })
		})
	}
}
