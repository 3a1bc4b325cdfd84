package coll_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/tutti-hpc/tutti/coll"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/pgas"
)

// callAppending makes the trial's call without its counts, into memory that is large enough on odd ranks only.
func (c trial) callAppending(team *coll.Team, dst, src []uint64) (err error) {
	me, counts, wanted := team.Rank(), make([]int, c.ranks), c.shares(team.Rank(), true)
	got := append(make([]uint64, 0, 1+me%2*len(dst)), sentinel)
	switch c.collective {
	case pattern.Gather:
		if got, err = coll.AppendGather(team, got, src, counts, c.root, c.opts...); me != c.root {
			dst, wanted = nil, make([]int, c.ranks)
		}
	case pattern.AllGather:
		got, err = coll.AppendAllGather(team, got, src, counts, c.opts...)
	default:
		got, err = coll.AppendExchange(team, got, src, counts, c.shares(me, false), c.opts...)
	}
	if err == nil && (len(got) != 1+len(dst) || got[0] != sentinel || !slices.Equal(counts, wanted)) {
		return fmt.Errorf("rank %d has %d elements after %x, with counts %v", me, len(got)-1, got[0], counts)
	}
	copy(dst, got[1:])
	return err
}

func TestAppendingOverTheSourceLeavesItAlone(t *testing.T) {
	runJob(t, "local", 3, func(_ *pgas.Rank, team *coll.Team) error {
		for _, n := range []int{1, 1000} {
			me := int64(team.Rank())
			keys, counts := slices.Repeat([]int64{me}, 3*n), []int{n, n, n}
			got, err := coll.AppendExchange(team, keys[:0], keys, counts, counts)
			if err != nil || !slices.Equal(slices.Compact(got), []int64{0, 1, 2}) || !slices.Equal(slices.Compact(keys), []int64{me}) {
				return fmt.Errorf("%d each: %w", n, errors.Join(err, errors.New("a wrong result")))
			}
		}
		return nil
	})
}

func TestDisplacementsPlaceEachShare(t *testing.T) {
	for _, ranks := range []int{3, largeTeam} {
		runJob(t, "local", ranks, func(_ *pgas.Rank, team *coll.Team) error {
			// Shares lie in reverse order at the even elements. The odd ones, in the same slice, are what is sent.
			me, ones, even, odd := team.Rank(), slices.Repeat([]int{1}, ranks), make([]int, ranks), make([]int, ranks)
			all, exchanged, gathered := make([]int, 2*ranks), make([]int, 2*ranks), slices.Repeat([]int{-1}, 2*ranks)
			for peer := range ranks {
				even[peer], odd[peer] = 2*(ranks-1-peer), 2*peer+1
				all[odd[peer]] = 100*me + peer
				exchanged[odd[peer]], exchanged[even[peer]], gathered[even[peer]] = 100*me+peer, 100*peer+me, peer
			}
			own, shared, atRoot := []int{0}, slices.Repeat([]int{-1}, 2*ranks), slices.Repeat([]int{-1}, 2*ranks)
			request, err := coll.StartExchangeV(team, all, all, ones, ones, coll.Displacements(even, odd))
			if err = errors.Join(err, request.Wait(),
				coll.AllGatherV(team, shared, []int{me}, ones, coll.Displacements(even, nil)),
				coll.GatherV(team, atRoot, []int{me}, ones, 1, coll.Displacements(even, nil)),
				coll.ScatterV(team, own, all, ones, 1, coll.Displacements(nil, odd)),
			); err != nil {
				return err
			}
			if !slices.Equal(all, exchanged) || !slices.Equal(shared, gathered) || me == 1 && !slices.Equal(atRoot, gathered) || own[0] != 100+me {
				return fmt.Errorf("rank %d has %v, %v, %v and %v", me, all, shared, atRoot, own)
			}
			return nil
		})
	}
}

type mistake struct {
	want string
	call func(team *coll.Team) error
}

// expectMistakes has each of three ranks find a mistake's cause, in its call or else in a barrier after that.
func expectMistakes(t *testing.T, mistakes []mistake) {
	onTransports(t, func(t *testing.T, transport string) {
		runJob(t, transport, 3, func(_ *pgas.Rank, world *coll.Team) error {
			for i := 0; i < len(mistakes) && world.Size() == 3; i++ {
				team, err := world.Dup()
				if err != nil {
					return err
				}
				if err = mistakes[i].call(team); err == nil {
					err = coll.Barrier(team)
				}
				if err := mentions(err, mistakes[i].want); err != nil {
					return err
				}
			}
			return nil
		})
	})
}

func second[T any](_ T, err error) error { return err }

func TestMistakenCountsAndDisplacementsAreNamed(t *testing.T) {
	twos, apart := []int{2, 2, 2}, []int{4, 2, 0}
	expectMistakes(t, []mistake{
		{"rank 1: the shares of ranks 0 and 2 overlap in dst", func(t *coll.Team) error {
			return coll.AllGatherV(t, ints(6), ints(2), twos, coll.Displacements(pick(t, apart, []int{1, 4, 0}), nil))
		}},
		{"rank 1: a share of dst overlaps one of src", func(t *coll.Team) error {
			x := ints(12)
			return coll.ExchangeV(t, x, x, twos, twos, coll.Displacements(apart, []int{pick(t, 6, 5), 8, 10}))
		}},
		{"dst has 5 elements, and the share for rank 0 has 2 from element 4", func(t *coll.Team) error {
			return coll.GatherV(t, ints(5), ints(2), twos, 2, coll.Displacements(apart, nil))
		}},
		{"there are 2 displacements for 3 ranks", func(t *coll.Team) error {
			return coll.ScatterV(t, ints(2), ints(6), twos, 0, coll.Displacements(nil, apart[1:]))
		}},
		{"displacements are for", func(t *coll.Team) error {
			return coll.AllGatherV(t, ints(6), ints(2), twos, coll.Displacements(nil, apart))
		}},
		{"displacements are for", func(t *coll.Team) error { return coll.AllGather(t, ints(6), ints(2), coll.Displacements(apart, nil)) }},
		{"rank 1 sends 3 elements to rank 0, which expects 2", func(t *coll.Team) error {
			return coll.GatherV(t, ints(6), ints(pick(t, 2, 3)), twos, 0)
		}},
		{"rank 0 sends 2 elements to rank 1, which expects 0", func(t *coll.Team) error {
			return coll.ScatterV(t, ints(pick(t, 2, 0)), ints(6), twos, 0)
		}},
		{"rank 1: src has 5 elements and must have 6", func(t *coll.Team) error {
			return second(coll.AppendExchange(t, nil, ints(pick(t, 6, 5)), nil, twos))
		}},
		{"room for 2 counts", func(t *coll.Team) error { return second(coll.AppendAllGather(t, nil, ints(1), make([]int, 2))) }},
		{"root 3 is not in the team", func(t *coll.Team) error { return second(coll.AppendGather(t, nil, ints(1), nil, 3)) }},
		{"holds pointers", func(t *coll.Team) error { return second(coll.AppendAllGather(t, nil, []string{"a"}, nil)) }},
		{"type float64", func(t *coll.Team) error {
			if t.Rank() == 1 {
				return second(coll.AppendAllGather(t, nil, []float64{1}, nil))
			}
			return second(coll.AppendAllGather(t, nil, ints(1), nil))
		}},
	})
}

// Such a call has a plan already, which checks the lists by itself.
func TestMistakesAfterARightCallAreNamed(t *testing.T) {
	twos, apart := []int{2, 2, 2}, []int{4, 2, 0}
	exchange := func(want string, dstLen, srcLen int, gets, sends, places []int) mistake {
		return mistake{want, func(t *coll.Team) error {
			return errors.Join(coll.ExchangeV(t, ints(6), ints(6), twos, twos, coll.Displacements(apart, nil)),
				coll.ExchangeV(t, ints(dstLen), ints(srcLen), gets, sends, coll.Displacements(places, nil)))
		}}
	}
	gather := func(want string, dstLen, srcLen int, counts []int) mistake {
		return mistake{want, func(t *coll.Team) error {
			return errors.Join(coll.GatherV(t, ints(6), ints(2), twos, 0), coll.GatherV(t, ints(dstLen), ints(srcLen), counts, 0))
		}}
	}
	expectMistakes(t, []mistake{
		exchange("src has 7 elements and must have 6", 6, 7, twos, twos, apart),
		exchange("dst has 5 elements, and the share for rank 0", 5, 6, twos, twos, apart),
		exchange("has 2 from element -1", 6, 6, twos, twos, []int{4, 2, -1}),
		exchange("overlap in dst", 6, 6, twos, twos, []int{4, 1, 0}),
		exchange("there are 2 displacements", 6, 6, twos, twos, apart[1:]),
		exchange("there are 2 counts", 6, 4, twos, twos[1:], apart),
		exchange("the count for rank 1 is -1", 6, 6, twos, []int{4, -1, 3}, apart),
		exchange("sends 1 elements to rank", 6, 3, twos, []int{1, 1, 1}, apart),
		gather("dst has 7 elements and must have 6", 7, 2, twos),
		gather("there are 4 counts", 6, 2, []int{2, 2, 2, 0}),
		gather("src has 2 elements and must have 1", 5, 2, []int{1, 2, 2}),
	})
}
