package coll_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tutti-hpc/tutti/algorithms"
	"github.com/tutti-hpc/tutti/coll"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
	"github.com/tutti-hpc/tutti/internal/runtime/engine"
	"github.com/tutti-hpc/tutti/pgas"
)

// layoutOf is the layout of a team that was made from the world.
func layoutOf(r *pgas.Rank, world, team *coll.Team) *pattern.Layout {
	labels := make([]int, team.Size())
	for i := range labels {
		rank, _ := team.Translate(i, world)
		labels[i] = engine.RankOf(r).Endpoint().Hosts()[rank]
	}
	return pattern.NewLayout(labels)
}

func direct(protocol string) bool { return protocol == "get" || protocol == "put" }

func TestEveryAlgorithmAndProtocolEqualsTheModel(t *testing.T) {
	onTransports(t, func(t *testing.T, transport string) {
		sizes, protocols := []int{1, 2, 3, 4, 5, 6, 7, 8, 9}, schedule.ProtocolNames
		if transport != "local" && transport != "shm" {
			sizes, protocols = []int{2, 5}, []string{"push", "inline", "two-sided"}
		}
		if transport == "shm" && !soaking() {
			sizes = []int{2, 3, 5, 8}
		}
		if testing.Short() {
			sizes = []int{3, 4}
		}
		if transport == "mixed" { // a host of three ranks and one of two
			sizes, protocols = []int{5}, []string{"inline", "pull"}
		}
		for _, ranks := range sizes {
			t.Run(strconv.Itoa(ranks), func(t *testing.T) {
				runJob(t, transport, ranks, func(r *pgas.Rank, team *coll.Team) error {
					return runCatalog(r, team, protocols, transport != "local")
				})
			})
		}
	})
}

func runCatalog(r *pgas.Rank, team *coll.Team, protocols []string, processes bool) error {
	const segment = 40 // bytes: five elements, just more than travels beside a flag
	ranks, random := team.Size(), rand.New(rand.NewPCG(1, 2))
	symmetric, err := pgas.Alloc[uint64](r, 1<<14)
	if err != nil {
		return err
	}
	for _, a := range algorithms.All() {
		if a.Check(layoutOf(r, team, team), a.Defaults()) != nil {
			continue
		}
		for _, protocol := range protocols {
			c := trial{collective: a.Collective, ranks: ranks, ordered: !a.Reorders}
			c.note = fmt.Sprintf("%s,%s,segment=%d", a.Name, protocol, segment)
			c.opts = []coll.Option{using(a.Collective.String(), c.note)}
			var room []uint64
			if processes && direct(protocol) {
				c.opts, room, c.dense = append(c.opts, coll.Symmetric()), symmetric.Local(), true
			}
			severalSegments := 12*a.BlocksPerShare(layoutOf(r, team, team), a.Defaults()) + 1
			for _, c.count = range []int{0, 1, ranks - 1, ranks + 1, severalSegments} {
				for _, c.root = range rootsToTry(a.Collective, ranks, random) {
					c.inPlace, c.salt, c.perm = random.Uint64(), random.Uint64(), random.Perm(ranks)
					if err := c.run(team, room); err != nil {
						return err
					}
				}
			}
		}
	}
	return nil
}

// rootsToTry is every root of a small team, and otherwise one at random: the verifier proves them all.
func rootsToTry(collective pattern.Collective, ranks int, random *rand.Rand) []int {
	switch {
	case !collective.Rooted():
		return []int{0}
	case soaking() || ranks <= 4 && !testing.Short():
		return random.Perm(ranks)
	}
	return []int{random.IntN(ranks)}
}

func soaking() bool { return os.Getenv("TUTTI_TEST_SOAK") != "" }

// randomTrial draws a call of any form, with a forced choice half of the time.
func randomTrial(random *rand.Rand, layout *pattern.Layout, protocols []string) trial {
	ranks := layout.Size()
	a := algorithms.All()[random.IntN(len(algorithms.All()))]
	count := func() int { return random.IntN(1 << random.IntN(13)) }
	c := trial{
		collective: a.Collective, ranks: ranks, root: random.IntN(ranks), count: count(), perm: random.Perm(ranks),
		ordered: !a.Reorders && random.IntN(2) == 0, inPlace: random.Uint64(), salt: random.Uint64(),
	}
	if (a.Collective.WideIn() || a.Collective.WideOut()) && random.IntN(2) == 0 {
		for range ranks {
			row := make([]int, ranks)
			for i := range row {
				row[i] = count()
			}
			c.counts = append(c.counts, row)
		}
		c.appends = a.Collective.WideOut() && random.IntN(2) == 0
	}
	if random.IntN(3) > 0 {
		c.opts = []coll.Option{coll.Sync(coll.Mode(random.IntN(3)), coll.Mode(random.IntN(3)))}
	}
	params := a.Defaults()
	words := []string{a.Name, protocols[random.IntN(len(protocols))], schedule.StoreNames[random.IntN(len(schedule.StoreNames))]}
	for i, param := range a.Params {
		params[i] = param.Try[random.IntN(len(param.Try))]
		words = append(words, fmt.Sprintf("%s=%d", param.Name, params[i]))
	}
	if random.IntN(2) == 0 && a.Check(layout, params) == nil {
		c.note = strings.Join(append(words, fmt.Sprintf("segment=%d", 256<<random.IntN(8))), ",")
		c.opts = append(c.opts, using(a.Collective.String(), c.note))
	}
	return c
}

func TestRandomSequencesOnSeveralTeams(t *testing.T) {
	calls := 1500
	if testing.Short() {
		calls = 300
	}
	onTransports(t, func(t *testing.T, transport string) {
		protocols := slices.DeleteFunc(slices.Clone(schedule.ProtocolNames), func(name string) bool {
			return transport != "local" && direct(name)
		})
		runJob(t, transport, 7, func(r *pgas.Rank, world *coll.Team) error {
			return runSequence(r, world, protocols, calls)
		})
	})
}

func runSequence(r *pgas.Rank, world *coll.Team, protocols []string, calls int) error {
	reversed, err := world.Split(0, -world.Rank())
	if err != nil {
		return err
	}
	half, err := reversed.Split(world.Rank()%2, 0)
	if err != nil {
		return err
	}
	teams := []*coll.Team{world, reversed, half}
	own := rand.New(rand.NewPCG(7, uint64(world.Rank())))
	var unfinished []func() error
	for i := range calls {
		shared := rand.New(rand.NewPCG(3, uint64(i)))
		team := teams[shared.IntN(len(teams))]
		c := randomTrial(shared, layoutOf(r, world, team), protocols)
		if own.IntN(100) == 0 {
			time.Sleep(time.Duration(own.IntN(2000)) * time.Microsecond)
		}
		if own.IntN(4) != 0 {
			if err := c.run(team, nil); err != nil {
				return err
			}
			continue
		}
		dst, src, check := c.prepare(team.Rank(), nil)
		request, err := c.start(team, dst, src)
		if err != nil {
			return err
		}
		unfinished = append(unfinished, request.Wait, check)
	}
	for _, finish := range append(unfinished, half.Close, reversed.Close) {
		if err := finish(); err != nil {
			return err
		}
	}
	return nil
}

// A started call stops wherever a peer is late, and goes on in Wait, in Test or in the background.
func TestRepeatedStartedCallsEqualTheModel(t *testing.T) {
	for _, ranks := range []int{2, 5} {
		runJob(t, "local", ranks, func(r *pgas.Rank, team *coll.Team) error {
			random := rand.New(rand.NewPCG(8, 9))
			for i := range 300 {
				c := randomTrial(random, layoutOf(r, team, team), schedule.ProtocolNames)
				dst, src, _ := c.prepare(team.Rank(), nil)
				if err := c.call(team, dst, src); err != nil {
					return err
				}
				c.salt++
				dst, src, check := c.prepare(team.Rank(), nil)
				request, err := c.start(team, dst, src)
				if err == nil && (i+team.Rank())%3 > 0 {
					err = testUntilDone(request)
				}
				if err == nil {
					err = errors.Join(request.Wait(), check())
				}
				if err != nil {
					return fmt.Errorf("%v: %w", c, err)
				}
			}
			return nil
		})
	}
}

func TestSyncModesOnSymmetricBuffers(t *testing.T) {
	onTransports(t, func(t *testing.T, transport string) {
		runJob(t, transport, 4, func(r *pgas.Rank, team *coll.Team) error {
			room, err := pgas.Alloc[uint64](r, 1<<12)
			if err != nil {
				return err
			}
			random := rand.New(rand.NewPCG(5, 6))
			for _, a := range algorithms.All() {
				for _, mode := range schedule.Syncs() {
					if a.Check(layoutOf(r, team, team), a.Defaults()) != nil {
						continue
					}
					c := trial{
						collective: a.Collective, ranks: team.Size(), root: random.IntN(team.Size()), count: 37,
						perm: random.Perm(team.Size()), inPlace: -uint64(random.IntN(2)), salt: random.Uint64(),
						note: a.Name + []string{",get", ",put"}[random.IntN(2)] + ",segment=128", dense: true,
					}
					c.opts = []coll.Option{
						using(a.Collective.String(), c.note), coll.Symmetric(), coll.Sync(coll.Mode(mode.In), coll.Mode(mode.Out)),
					}
					if err := c.runKeepingPromises(team, room.Local(), mode); err != nil {
						return fmt.Errorf("%v, sync %v: %w", c, mode, err)
					}
				}
			}
			return nil
		})
	})
}

// runKeepingPromises adds the barriers that NoSync leaves to the caller.
func (c trial) runKeepingPromises(team *coll.Team, room []uint64, mode schedule.Sync) error {
	dst, src, check := c.prepare(team.Rank(), room)
	if mode.In == schedule.NoSync {
		if err := coll.Barrier(team); err != nil {
			return err
		}
	}
	if err := c.call(team, dst, src); err != nil {
		return err
	}
	if mode.Out == schedule.NoSync {
		if err := coll.Barrier(team); err != nil {
			return err
		}
	}
	return check()
}

func TestSparseVariableExchange(t *testing.T) {
	matrices := map[string][][]int{
		"all zeros":     {{0, 0, 0, 0}, {0, 0, 0, 0}, {0, 0, 0, 0}, {0, 0, 0, 0}},
		"one pair":      {{0, 0, 0, 0}, {0, 0, 0, 0}, {0, 900, 0, 0}, {0, 0, 0, 0}},
		"one rank idle": {{3, 0, 70, 1}, {0, 0, 0, 0}, {5, 0, 0, 400}, {2, 0, 9, 8}},
	}
	for name, counts := range matrices {
		t.Run(name, func(t *testing.T) {
			runJob(t, "local", 4, func(r *pgas.Rank, team *coll.Team) error {
				for _, a := range algorithms.For(pattern.Exchange) {
					if a.Check(layoutOf(r, team, team), a.Defaults()) != nil {
						continue
					}
					c := trial{collective: pattern.Exchange, ranks: 4, counts: counts, note: a.Name}
					c.opts = []coll.Option{using("exchange", a.Name+",segment=512")}
					for _, c := range []trial{c, {collective: pattern.AllReduce, ranks: 4, count: 3}} {
						if err := c.run(team, nil); err != nil {
							return err
						}
					}
				}
				return nil
			})
		})
	}
}

func TestLongMessagesWithTheDefaults(t *testing.T) {
	onTransports(t, func(t *testing.T, transport string) {
		runJob(t, transport, 3, func(_ *pgas.Rank, team *coll.Team) error {
			for _, collective := range pattern.Collectives() {
				c := trial{collective: collective, ranks: team.Size(), root: 1, count: 170_001, inPlace: 0b101}
				c.perm = rand.New(rand.NewPCG(8, 9)).Perm(team.Size())
				if err := c.run(team, nil); err != nil {
					return err
				}
			}
			return nil
		})
	})
}
