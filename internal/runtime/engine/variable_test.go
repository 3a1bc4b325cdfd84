package engine

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/registry"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
)

// spread lays shares out in a random order with random gaps, or else end to end.
func spread(random *rand.Rand, counts []int) (displs []int, length int, listed []int) {
	order, gaps := random.Perm(len(counts)), random.IntN(4)
	if gaps == 0 {
		slices.Sort(order)
	}
	displs = make([]int, len(counts))
	for _, rank := range order {
		displs[rank] = length + random.IntN(max(gaps, 1))
		length = displs[rank] + counts[rank]
	}
	if gaps == 0 {
		return displs, length, nil
	}
	return displs, length, displs
}

// runDisplaced makes one call with random counts, and compares all of dst, gaps included.
func runDisplaced(team *Team, chosen *schedule.Choice, shared, own *rand.Rand) error {
	collective, size, me := chosen.Algorithm.Collective, team.Size(), team.Rank()
	root, matrix, inPlace := shared.IntN(size), make([]int, size*size), own.IntN(2) == 0
	for i := range matrix {
		matrix[i] = shared.IntN(1 << shared.IntN(9))
	}
	// A rank's own buffer is the only share in its list, unless the buffer is wide.
	side := func(wide bool, count func(peer int) int, value func(peer int) int) (buffer []int, counts, displs []int) {
		for peer := range size {
			counts = append(counts, count(peer))
		}
		starts, length, displs := spread(own, counts)
		buffer = slices.Repeat([]int{-1}, length)
		for peer, n := range counts {
			for i := range n {
				buffer[starts[peer]+i] = value(peer)<<16 + i
			}
		}
		if !wide {
			return buffer[starts[me]:][:counts[me]], counts, nil
		}
		return buffer, counts, displs
	}
	sent, received := func(peer int) int { return peer }, func(peer int) int { return peer }
	if collective == pattern.Exchange {
		sent, received = func(to int) int { return me*size + to }, func(from int) int { return from*size + me }
	}
	src, counts, displs := side(collective.WideIn(), func(peer int) int { return matrix[sent(peer)] }, sent)
	want, outCounts, outDispls := side(collective.WideOut(), func(peer int) int { return matrix[received(peer)] }, received)
	dst, lists := slices.Repeat([]int{-1}, len(want)), Lists{Counts: counts, Displs: displs}
	switch {
	case collective == pattern.Exchange:
		lists.OutCounts, lists.OutDispls = outCounts, outDispls
	case collective.WideOut():
		if lists.Displs = outDispls; inPlace {
			at := (&shares{counts, outDispls}).start(me, 0)
			src = append(dst[at:at], src...)
		}
	}
	var c Call
	if c.Collective, c.Forced = collective, chosen; collective.Rooted() {
		c.Root = root
	}
	Bind(&c, dst, src)
	if err := team.Do(c.With(&lists)); err != nil {
		return err
	}
	if (collective != pattern.Gather || me == root) && !slices.Equal(dst, want) {
		return fmt.Errorf("%s %s: rank %d has a wrong result with %+v", collective, chosen, me, lists)
	}
	return nil
}

func TestDisplacedSharesLandInPlaceAndGapsAreKept(t *testing.T) {
	onRanks(t, 5, func(r *Rank) error {
		shared, own := rand.New(rand.NewPCG(1, 2)), rand.New(rand.NewPCG(3, uint64(r.endpoint.Rank())))
		for _, collective := range []pattern.Collective{pattern.Gather, pattern.Scatter, pattern.AllGather, pattern.Exchange} {
			for _, a := range registry.For(collective) {
				for near := range schedule.Protocol(len(schedule.ProtocolNames)) {
					chosen := &schedule.Choice{Algorithm: a, Params: a.Defaults(), Near: near, Segment: 1024 * shared.IntN(2)}
					for i := 0; i < 4 && a.Check(r.world.layout, chosen.Params) == nil; i++ {
						if err := runDisplaced(r.world, chosen, shared, own); err != nil {
							return err
						}
					}
				}
			}
		}
		return nil
	})
}
