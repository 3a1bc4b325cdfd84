package coll_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/tutti-hpc/tutti/coll"
	"github.com/tutti-hpc/tutti/internal/plan/learn"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/runtime/launch/launchtest"
	"github.com/tutti-hpc/tutti/internal/runtime/watch"
	"github.com/tutti-hpc/tutti/pgas"
)

// A random program has epochs. In each, every rank makes teams, arrays and events, hands them to
// several goroutines that take random steps, and frees them. All results are held against a serial model.
type program struct {
	seed   uint64
	faulty bool   // one rank makes one mistake
	learns string // if not empty, the file that the teams learn into
}

const (
	epochs, stepsInEpoch = 2, 12
	mostRepeats          = 30

	timersShorter = 100
	lateness      = 1200 * time.Millisecond / timersShorter // more than every timer of a wait
)

func (p program) run(r *pgas.Rank, world *coll.Team) error {
	random := rand.New(rand.NewPCG(p.seed, 0))
	faultyEpoch := random.IntN(epochs)
	if p.learns != "" {
		var err error
		if world, err = world.Dup(coll.WithLearning(p.learns)); err != nil {
			return err
		}
	}
	for epoch := range epochs {
		threads, errs := make([]thread, 1+random.IntN(3)), make([]error, 3)
		for i := range threads {
			threads[i] = thread{rank: r, world: world, seed: random.Uint64(), faultyStep: -1, repeats: p.learns != ""}
			if err := threads[i].open(random.IntN(2) == 0); err != nil {
				return err
			}
		}
		if step := random.IntN(stepsInEpoch); p.faulty && epoch == faultyEpoch {
			threads[0].faultyStep = step
		}
		var running sync.WaitGroup
		for i := range threads {
			running.Go(func() { errs[i] = threads[i].run() })
		}
		running.Wait()
		if err := errors.Join(errs...); err != nil {
			return err
		}
		for _, th := range threads {
			if err := errors.Join(th.array.Free(), th.event.Free()); err != nil {
				return err
			}
		}
	}
	return nil
}

// thread is one goroutine of a rank, with a team of all ranks.
type thread struct {
	rank        *pgas.Rank
	world, team *coll.Team
	array       *pgas.Array[uint64]
	event       *pgas.Event
	seed        uint64
	faultyStep  int
	skipped     bool           // some rank has left out a call
	repeats     bool           // it makes each call many times, as a program must to learn
	own         *rand.Rand     // differs among ranks
	unfinished  []func() error // of started calls
}

func (th *thread) open(reversed bool) (err error) {
	th.own = rand.New(rand.NewPCG(th.seed, uint64(1000+th.rank.ID())))
	if reversed {
		th.team, err = th.world.Split(0, -th.rank.ID())
	} else {
		th.team, err = th.world.Dup()
	}
	if err == nil {
		th.array, err = pgas.Alloc[uint64](th.rank, 1+int(th.seed%20_000))
	}
	if err == nil {
		th.event, err = pgas.NewEvent(th.rank)
	}
	return err
}

func (th *thread) run() error {
	for step := range stepsInEpoch {
		var err error
		switch shared := rand.New(rand.NewPCG(th.seed, uint64(step))); {
		case step == th.faultyStep:
			err = th.mistake(shared)
		case shared.IntN(5) == 0:
			err = th.subteam(shared)
		case shared.IntN(4) == 0:
			err = th.oneSided(shared)
		default:
			err = th.collective(th.team, shared)
		}
		if err != nil {
			return err
		}
	}
	for _, finish := range th.unfinished {
		if err := finish(); err != nil {
			return err
		}
	}
	return th.team.Close()
}

func (th *thread) maybeLate() {
	if th.own.IntN(10*th.rank.Size()) == 0 {
		time.Sleep(lateness)
	}
}

func (th *thread) collective(team *coll.Team, shared *rand.Rand) error {
	c := randomTrial(shared, layoutOf(th.rank, th.world, team), []string{"push", "inline", "pull", "two-sided"})
	calls := 1
	if th.repeats {
		calls += shared.IntN(mostRepeats)
	}
	th.maybeLate()
	for range calls {
		if err := th.runOrStart(team, c); err != nil {
			return err
		}
		c.salt++
	}
	return nil
}

func (th *thread) runOrStart(team *coll.Team, c trial) error {
	if th.own.IntN(3) != 0 {
		return c.run(team, nil)
	}
	dst, src, check := c.prepare(team.Rank(), nil)
	request, err := c.start(team, dst, src)
	for done := th.own.IntN(3) != 0; !done && err == nil; {
		done, err = request.Test()
	}
	th.unfinished = append(th.unfinished, request.Wait, check)
	return err
}

// subteam splits the team, perhaps leaving ranks out, uses the parts and closes them.
func (th *thread) subteam(shared *rand.Rand) error {
	part, err := th.team.Split(th.own.IntN(4)-1, th.own.IntN(3))
	for calls := shared.IntN(4); calls > 0 && part != nil && err == nil; calls-- {
		err = th.collective(part, shared)
	}
	th.maybeLate()
	return errors.Join(err, part.Close())
}

// oneSided passes values to another rank in one of the ways that complete a put.
func (th *thread) oneSided(shared *rand.Rand) (err error) {
	me, ranks := th.rank.ID(), th.rank.Size()
	shift, length, salt := shared.IntN(ranks), 1+shared.IntN(th.array.Len()), shared.Uint64()
	values := func(rank int) []uint64 { return slices.Repeat([]uint64{salt + uint64(rank)}, length) }
	peer, complete := (me+shift)%ranks, func() error { return coll.Barrier(th.team) }
	way := shared.IntN(4)
	if th.skipped { // a rank that waits for an event in place of a call cannot be told from a late one
		way %= 3
	}
	switch th.maybeLate(); way {
	case 0:
		err = th.array.Put(peer, 0, values(me))
	case 1:
		_, err = th.array.StartPut(peer, 0, values(me))
	case 2:
		err = th.array.Via(pgas.NewBatch(th.rank)).Put(peer, 0, values(me))
	case 3:
		err, complete = th.array.PutNotify(peer, 0, values(me), th.event), func() error { return th.event.Wait(1) }
	}
	if err := errors.Join(err, complete()); err != nil {
		return err
	}
	if !slices.Equal(th.array.Local()[:length], values((me+ranks-shift)%ranks)) {
		return fmt.Errorf("rank %d sees stale data", me)
	}
	return coll.Barrier(th.team)
}

// mistake makes a call that one rank gets wrong, in a way that it cannot see by itself.
func (th *thread) mistake(shared *rand.Rand) error {
	ranks := th.team.Size()
	c := trial{collective: pattern.Reduce, ranks: ranks, root: shared.IntN(ranks), count: shared.IntN(1 << shared.IntN(16))}
	kind, culprit := shared.IntN(5), shared.IntN(ranks)
	rooted := []pattern.Collective{pattern.Broadcast, pattern.Reduce, pattern.Gather, pattern.Scatter}
	others := []pattern.Collective{pattern.AllReduce, pattern.AllGather, pattern.Exchange, pattern.ReduceScatter, pattern.Scan}
	if kind == 0 {
		c.collective = rooted[shared.IntN(len(rooted))]
	} else if all := slices.Concat(rooted, others); kind != 1 {
		c.collective = all[shared.IntN(len(all))]
	}
	th.skipped = kind == 4
	if th.maybeLate(); th.team.Rank() == culprit {
		switch kind {
		case 0:
			c.root = (c.root + 1) % ranks
		case 1:
			c.ordered = true
		case 2:
			c.count++
		case 3:
			c.collective = pattern.Barrier
		case 4:
			return nil
		}
	}
	dst, src, _ := c.prepare(th.team.Rank(), nil)
	return c.call(th.team, dst, src)
}

const seedVariable = "TUTTI_TEST_SEED"

// runPrograms runs so many programs on each transport, each as a job of its own.
func runPrograms(t *testing.T, seed uint64, programs int, faulty, learns bool) (jobs int) {
	onTransports(t, func(t *testing.T, transport string) {
		file := ""
		if jobs += programs; learns {
			file = sharedFile(t)
		}
		launchtest.Run(t, transport, 2+int(seed%4), func(ctx context.Context) error {
			for i := range uint64(programs) {
				err := pgas.Run(ctx, withWorld(program{seed + i<<32, faulty, file}.run))
				if faulty {
					err = mentions(err, "all ranks must make the same calls")
				}
				if err != nil {
					return fmt.Errorf("program %d of %s=%d: %w", i, seedVariable, seed, err)
				}
			}
			return nil
		}, fmt.Sprint(seedVariable, "=", seed), fileVariable+"="+file)
		if learns && !faulty && !launchtest.InRank() && len(learnedRules(t, file)) == 0 {
			t.Error("no program has tried any choice")
		}
	})
	return jobs
}

// testPrograms runs a few programs, or goes on with new seeds for as long as TUTTI_TEST_SOAK says.
func testPrograms(t *testing.T, programs int, faulty, learns bool) {
	defer watch.ShortenTimers(timersShorter)()
	soak, _ := time.ParseDuration(os.Getenv("TUTTI_TEST_SOAK"))
	seed, err := strconv.ParseUint(os.Getenv(seedVariable), 10, 64)
	if err != nil {
		seed = 2
	}
	jobs := 0
	for end := time.Now().Add(soak); jobs == 0 || time.Now().Before(end) && !t.Failed() && !launchtest.InRank(); seed++ {
		if !t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { jobs += runPrograms(t, seed, programs, faulty, learns) }) || jobs == 0 {
			break
		}
	}
	t.Log(jobs, "programs")
}

func TestRandomProgramsFinishRight(t *testing.T) { testPrograms(t, 10, false, false) }

func TestRandomProgramsWithOneMistakeAreTold(t *testing.T) { testPrograms(t, 10, true, false) }

// Each rank has a clock of its own, and each program starts from what the last has learned.
func TestRandomProgramsThatLearnFinishRight(t *testing.T) {
	defer learn.Hurry()()
	testPrograms(t, 2, false, true)
}

func TestRandomProgramsThatLearnAreToldOfAMistake(t *testing.T) {
	defer learn.Hurry()()
	testPrograms(t, 1, true, true)
}
