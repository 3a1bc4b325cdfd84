package coll_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tutti-hpc/tutti/coll"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/pgas"
)

// randomCounts gives each pair of ranks up to most elements, and so many pairs in eight none.
func randomCounts(random *rand.Rand, ranks, most, empty int) (counts [][]int) {
	for range ranks {
		row := make([]int, ranks)
		for i := range row {
			if random.IntN(8) >= empty {
				row[i] = random.IntN(1 + most>>random.IntN(4))
			}
		}
		counts = append(counts, row)
	}
	return counts
}

// The options stay the same, so these calls bind a few recipes over and over.
func TestChangingCountsEqualTheModel(t *testing.T) {
	forced := map[pattern.Collective]coll.Option{
		pattern.AllReduce: using("allreduce", "rabenseifner,push,segment=2KiB"), pattern.Exchange: using("exchange", "bruck,push,segment=2KiB"),
		pattern.Gather: using("gather", "k-nomial,pull"), pattern.AllGather: using("allgather", "bruck,inline"),
	}
	onTransports(t, func(t *testing.T, transport string) {
		runJob(t, transport, 5, func(_ *pgas.Rank, team *coll.Team) error {
			random := rand.New(rand.NewPCG(1, 2))
			for _, collective := range pattern.Collectives() {
				for i := range 60 {
					most := []int{6, 100, 100, 1500}[i%4]
					c := trial{collective: collective, ranks: team.Size(), root: 1, count: random.IntN(most), inPlace: 0b110, salt: uint64(i)}
					if c.perm = random.Perm(c.ranks); (collective.WideIn() || collective.WideOut()) && i%3 > 0 {
						c.counts = randomCounts(random, c.ranks, most, i%7)
						c.appends = collective.WideOut() && i%5 < 2
					}
					if i >= 30 {
						c.opts = []coll.Option{forced[collective]}
					}
					if err := c.run(team, nil); err != nil {
						return err
					}
				}
			}
			return nil
		})
	})
}

// A team of this size sends its counts first.
const largeTeam = 34

func TestVariableCountsInALargeTeam(t *testing.T) {
	runJob(t, "local", largeTeam, func(_ *pgas.Rank, team *coll.Team) error {
		random := rand.New(rand.NewPCG(3, 4))
		for i, shape := range [][2]int{{0, 0}, {2, 0}, {2, 6}, {9, 0}, {9, 0}, {40, 0}, {2000, 7}} {
			for _, collective := range []pattern.Collective{pattern.Exchange, pattern.Gather, pattern.AllGather} {
				c := trial{collective: collective, ranks: team.Size(), root: i, counts: randomCounts(random, team.Size(), shape[0], shape[1])}
				dst, src, check := c.prepare(team.Rank(), nil)
				request, err := c.start(team, dst, src)
				if c.appends = true; err == nil {
					err = errors.Join(request.Wait(), check(), c.run(team, nil))
				}
				if err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func TestExchangedCountsThatDifferAreNamed(t *testing.T) {
	for _, c := range []struct{ ranks, from, sent, expected int }{
		{3, 2, 7, 0}, {3, 2, 0, 255}, {3, 2, 510, 255}, {3, 2, 70_000, 9}, {3, 2, 9, 70_000}, {3, 1, 4, 5}, {largeTeam, 2, 3, 0},
	} {
		want := fmt.Sprintf("rank %d sends %d elements to rank 1, which expects %d", c.from, c.sent, c.expected)
		failJob(t, "local", c.ranks, []string{want}, func(_ *pgas.Rank, team *coll.Team) error {
			sends, gets := make([]int, c.ranks), make([]int, c.ranks)
			if team.Rank() == c.from {
				sends[1] = c.sent
			}
			if team.Rank() == 1 {
				gets[c.from] = c.expected
			}
			return coll.ExchangeV(team, ints(total(gets)), ints(total(sends)), gets, sends)
		})
	}
}

func TestGatheredCountsThatDifferAreNamed(t *testing.T) {
	failJob(t, "local", 3, []string{"counts [5 6 7]", "counts [6 6 6]"}, func(_ *pgas.Rank, team *coll.Team) error {
		return coll.AllGatherV(team, ints(18), ints(pick(team, 5+team.Rank(), 6)), pick(team, []int{5, 6, 7}, []int{6, 6, 6}))
	})
}

// changing makes calls whose counts follow from a step, as in a particle code.
type changing struct {
	team        *coll.Team
	dst, src    []int64
	sends, gets []int
	most        int
}

func newChanging(team *coll.Team, most int) *changing {
	size := team.Size()
	return &changing{team, ints(most * size), ints(most * size), make([]int, size), make([]int, size), most}
}

// count lies above half of the most, so that all steps move about as much.
func (c *changing) count(step, from, to int) int {
	return c.most - int(uint64(step*64+from*8+to+1)*0x9e3779b97f4a7c15>>32*uint64(c.most)>>33)
}

func (c *changing) exchangeV(step int) error {
	for peer := range c.sends {
		c.sends[peer], c.gets[peer] = c.count(step, c.team.Rank(), peer), c.count(step, peer, c.team.Rank())
	}
	return coll.ExchangeV(c.team, c.dst[:total(c.gets)], c.src[:total(c.sends)], c.gets, c.sends)
}

func (c *changing) appendExchange(step int) error {
	for peer := range c.sends {
		c.sends[peer] = c.count(step, c.team.Rank(), peer)
	}
	_, err := coll.AppendExchange(c.team, c.dst[:0], c.src[:total(c.sends)], c.gets, c.sends)
	return err
}

func (c *changing) shares(step int) (all, own []int64) {
	for peer := range c.gets {
		c.gets[peer] = c.count(step, peer, 0)
	}
	return c.dst[:total(c.gets)], c.src[:c.gets[c.team.Rank()]]
}

func (c *changing) allGatherV(step int) error {
	all, own := c.shares(step)
	return coll.AllGatherV(c.team, all, own, c.gets)
}

func (c *changing) gatherV(step int) error {
	all, own := c.shares(step)
	return coll.GatherV(c.team, all, own, c.gets, 0)
}

func (c *changing) allReduce(step int) error {
	n := c.count(step, 0, 0)
	return coll.AllReduce(c.team, c.dst[:n], c.src[:n], coll.Sum)
}

func TestChangingCountsAllocateNothingOnceWarm(t *testing.T) {
	runJob(t, "shm", 3, func(_ *pgas.Rank, team *coll.Team) error {
		c, step := newChanging(team, 1000), 0
		var errs [5]error
		allocations := fewestAllocations(1, func() { // after a run to warm up
			for range 200 {
				step++
				errs = [...]error{c.exchangeV(step), c.allGatherV(step), c.gatherV(step), c.allReduce(step), c.appendExchange(step)}
			}
		})
		if allocations > 40 { // a long wait makes a few, and so does a rare count
			return fmt.Errorf("%v allocations in 1000 calls", allocations)
		}
		return errors.Join(errs[:]...)
	})
}

func BenchmarkChangingAgainstRepeatedCounts(b *testing.B) {
	for _, call := range []struct {
		name string
		make func(*changing, int) error
	}{{"exchangev", (*changing).exchangeV}, {"allgatherv", (*changing).allGatherV}, {"allreduce", (*changing).allReduce}} {
		for _, most := range []int{16, 128, 8192} {
			b.Run(fmt.Sprint(call.name, "/", 8*most), func(b *testing.B) {
				inTurns(b, []string{"repeated", "changing"}, func(_ *pgas.Rank, team *coll.Team) ([]func() error, error) {
					c, step := newChanging(team, most), 0
					return []func() error{
						func() error { return call.make(c, 3) }, // whose counts are middling
						func() error { step++; return call.make(c, step) },
					}, nil
				})
			})
		}
	}
}

func BenchmarkExchangeVAgainstExchange(b *testing.B) {
	for _, bytes := range []int{8, 256, 1 << 10, 8 << 10, 64 << 10, 1 << 20} {
		b.Run(fmt.Sprint(bytes), func(b *testing.B) {
			inTurns(b, []string{"exchange", "exchangev"}, func(_ *pgas.Rank, team *coll.Team) ([]func() error, error) {
				counts := slices.Repeat([]int{bytes / 8}, team.Size())
				dst, src := make([]float64, total(counts)), make([]float64, total(counts))
				return []func() error{
					func() error { touch(src); defer touch(dst); return coll.Exchange(team, dst, src) },
					func() error { touch(src); defer touch(dst); return coll.ExchangeV(team, dst, src, counts, counts) },
				}, nil
			})
		})
	}
}

// BenchmarkTeamAgainstACall makes a team, reduces one number on it and closes it.
func BenchmarkTeamAgainstACall(b *testing.B) {
	inTurns(b, []string{"call", "dup", "split"}, func(_ *pgas.Rank, world *coll.Team) ([]func() error, error) {
		x := ints(1)
		use := func(team *coll.Team, err error) error {
			if err != nil {
				return err
			}
			return errors.Join(coll.AllReduce(team, x, x, coll.Sum), team.Close())
		}
		return []func() error{
			func() error { return coll.AllReduce(world, x, x, coll.Sum) },
			func() error { return use(world.Dup()) },
			func() error { return use(world.Split(0, -world.Rank())) },
		}, nil
	})
}
