package coll_test

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tutti-hpc/tutti/coll"
	"github.com/tutti-hpc/tutti/internal/plan/learn"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/pgas"
)

// cut copies a vector into slices of random lengths, some empty and some longer than a bucket.
func cut(random *rand.Rand, all []uint64) (list [][]uint64) {
	for longest := []int{3, 500, 150_000}[random.IntN(3)]; len(all) > 0; longest += longest / 2 {
		n := min(random.IntN(longest), len(all))
		list, all = append(list, slices.Clone(all[:n])), all[n:]
	}
	return append(list, nil)
}

func TestSlicesAreReducedAsOneVector(t *testing.T) {
	onTransports(t, func(t *testing.T, transport string) {
		runJob(t, transport, 3, func(_ *pgas.Rank, team *coll.Team) error {
			random := rand.New(rand.NewPCG(1, uint64(team.Rank()))) // each rank cuts, and waits, in its own way
			options := []coll.Option{{}, coll.Sync(coll.AllSync, coll.AllSync), coll.Symmetric(), using("allreduce", "flat,push"), coll.Reproducible()}
			for i := range 24 {
				c := trial{collective: pattern.AllReduce, ranks: 3, count: []int{0, 1, 70, 3000, 49_152, 110_003}[i%6], ordered: i%4 == 1, salt: uint64(i)}
				src := cut(random, c.input(team.Rank()))
				dst, option := src, options[i%len(options)]
				if random.IntN(2) == 0 {
					dst = cut(random, make([]uint64, c.count))
				}
				var err error
				var request *coll.Request
				if random.IntN(2) == 0 {
					err = coll.AllReduceSlices(team, dst, src, c.op(), option)
				} else if request, err = coll.StartAllReduceSlices(team, dst, src, c.op(), option); err == nil {
					err = testUntilDone(request)
				}
				if err == nil && !slices.Equal(slices.Concat(dst...), c.fold(3)) {
					err = errors.New("wrong result")
				}
				if err != nil {
					return fmt.Errorf("%v: %w", c, err)
				}
			}
			return coll.AllReduceSlices(team, [][]struct{}{{{}}}, [][]struct{}{nil, {{}}}, coll.NewOp(func(_, _, _ []struct{}) {}))
		})
	})
}

// Short slices are copied in several ways, none of which may touch the bytes between them.
func TestSlicesOfEveryShortLength(t *testing.T) {
	runJob(t, "local", 2, func(_ *pgas.Rank, team *coll.Team) error {
		memory := make([]uint8, 3000)
		for i := range memory {
			memory[i] = uint8(i%127 + 1)
		}
		want, list := slices.Clone(memory), [][]uint8{}
		for n, at := 0, 1; n <= 70; n, at = n+1, at+n+1 {
			list = append(list, memory[at:at+n])
			for i := range n {
				want[at+i] *= 2
			}
		}
		if err := coll.AllReduceSlices(team, list, list, coll.Sum); err != nil || slices.Equal(memory, want) {
			return err
		}
		return fmt.Errorf("got %v, want %v", memory, want)
	})
}

func TestSlicesMayBeInPlaceInPart(t *testing.T) {
	runJob(t, "local", 2, func(_ *pgas.Rank, team *coll.Team) error {
		x, y, z := []float32{1, 2, 3}, []float32{4}, []float32{0, 0}
		err := coll.AllReduceSlices(team, [][]float32{x[:1], x[1:], z}, [][]float32{x, y, y}, coll.Sum)
		if got := fmt.Sprint(x, y, z); err == nil && got != "[2 4 6] [4] [8 8]" {
			return fmt.Errorf("got %s", got)
		}
		return err
	})
}

// A bucket is never symmetric, so learning must not try get or put on it between processes.
func TestALearningTeamChoosesForTheBucket(t *testing.T) {
	defer learn.Hurry()()
	file := sharedFile(t)
	t.Setenv(fileVariable, file)
	t.Setenv("TUTTI_LEARN", file)
	runJob(t, "shm", 2, func(r *pgas.Rank, team *coll.Team) error {
		array, err := pgas.Alloc[int64](r, 5000)
		if err != nil {
			return err
		}
		var ran []string
		for x, call := array.Local(), int64(0); call < 200; call++ {
			copy(x, slices.Repeat([]int64{call}, len(x)))
			list := [][]int64{x[:7], x[7:]}
			if err := cmp.Or(coll.AllReduceSlices(team, list, list, coll.Sum, coll.Symmetric()), allAre("the list", x, 2*call)); err != nil {
				return err
			}
			ran = append(ran, team.LastChoice().String())
		}
		if distinct(ran) < 2 {
			return fmt.Errorf("only %s has run", ran[0])
		}
		return nil
	})
}

func TestMistakesInListsOfSlices(t *testing.T) {
	type list = [][]int64
	for want, lists := range map[string]func(team *coll.Team, x []int64) (dst, src list){
		"dst has 3 elements and must have 4":     func(_ *coll.Team, x []int64) (dst, src list) { return list{x[:3]}, list{x[:2], x[2:4]} },
		"slices 0 and 2 of dst overlap":          func(_ *coll.Team, x []int64) (dst, src list) { l := list{x[:2], x[5:], x[1:3]}; return l, l },
		"slice 0 of dst overlaps slice 1 of src": func(_ *coll.Team, x []int64) (dst, src list) { return list{x[:2], x[4:6]}, list{x[6:8], x[:2]} },
		"count 98304": func(team *coll.Team, _ []int64) (dst, src list) { // whole buckets on both ranks
			l := list{ints(pick(team, 2, 3) << 15)}
			return l, l
		},
	} {
		failJob(t, "local", 2, []string{"allreduce of slices", want}, func(_ *pgas.Rank, team *coll.Team) error {
			x := ints(9)
			if err := coll.AllReduceSlices(team, list{x}, list{x}, coll.Sum); err != nil {
				return errors.New("a right call has failed")
			}
			dst, src := lists(team, x)
			return coll.AllReduceSlices(team, dst, src, coll.Sum)
		})
	}
}

func TestARepeatedCallOnSlicesAllocatesNothing(t *testing.T) {
	runJob(t, "local", 1, func(_ *pgas.Rank, team *coll.Team) (err error) {
		list := [][]float32{make([]float32, 5), make([]float32, 100_000), make([]float32, 7)}
		if n := testing.AllocsPerRun(10, func() { err = coll.AllReduceSlices(team, list, list, coll.Average) }); n > 0 {
			return fmt.Errorf("%v allocations", n)
		}
		return err
	})
}

// BenchmarkSlicesAgainstABucket sets one call on a list against packing it by hand.
func BenchmarkSlicesAgainstABucket(b *testing.B) {
	for _, shape := range [][2]int{{4, 4}, {16, 16}, {64, 40}, {4096, 1}, {4096, 4}, {160, 400}, {400, 40_000}} {
		b.Run(fmt.Sprintf("slices=%d/floats=%d", shape[0], shape[1]), func(b *testing.B) {
			inTurns(b, []string{"packed", "slices"}, func(_ *pgas.Rank, team *coll.Team) ([]func() error, error) {
				list := make([][]float32, shape[0])
				for i := range list {
					list[i] = make([]float32, shape[1])
				}
				bucket := slices.Concat(list...)
				return []func() error{
					func() error {
						rest := bucket
						for _, x := range list {
							rest = rest[copy(rest, x):]
						}
						err := coll.AllReduce(team, bucket, bucket, coll.Sum)
						rest = bucket
						for _, x := range list {
							rest = rest[copy(x, rest):]
						}
						return err
					},
					func() error { return coll.AllReduceSlices(team, list, list, coll.Sum) },
				}, nil
			})
		})
	}
}
