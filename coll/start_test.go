package coll_test

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/tutti-hpc/tutti/coll"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/pgas"
)

func testUntilDone(request *coll.Request) error {
	for {
		if done, err := request.Test(); done {
			return err
		}
	}
}

// Each of these calls is longer than one Start or Test may move, so it is sure to stop part way.
func TestLongCallsGoOnFromWhereTheyStopped(t *testing.T) {
	onTransports(t, func(t *testing.T, transport string) {
		runJob(t, transport, 3, func(_ *pgas.Rank, team *coll.Team) error {
			for _, choice := range []string{"ring,push,segment=4KiB", "chain,push,segment=8KiB", "flat,two-sided"} {
				c := trial{collective: pattern.AllReduce, ranks: team.Size(), count: 30_001, note: choice}
				c.opts = []coll.Option{using("allreduce", choice), coll.Sync(coll.AllSync, coll.AllSync)}
				dst, src, check := c.prepare(team.Rank(), nil)
				request, err := c.start(team, dst, src)
				if err == nil {
					err = errors.Join(testUntilDone(request), check())
				}
				if err != nil {
					return fmt.Errorf("%v: %w", c, err)
				}
			}
			return nil
		})
	})
}

func TestALoopOfTestEndsAtTheTimeout(t *testing.T) {
	t.Setenv("TUTTI_TIMEOUT", "200ms")
	failed := make(chan struct{})
	failJob(t, "local", 2, []string{"timed out"}, func(_ *pgas.Rank, team *coll.Team) error {
		if team.Rank() == 1 {
			<-failed
			return coll.Barrier(team)
		}
		defer close(failed)
		request, err := coll.StartBarrier(team)
		if err != nil {
			return err
		}
		return testUntilDone(request)
	})
}

func TestAWaitReturnsWhileAnotherGoroutineWaitsForALaterCall(t *testing.T) {
	started, firstDone := make(chan struct{}), make(chan struct{})
	runJob(t, "local", 2, func(_ *pgas.Rank, team *coll.Team) error {
		if team.Rank() == 1 {
			<-started
			err := coll.Barrier(team)
			<-firstDone
			return errors.Join(err, coll.Barrier(team))
		}
		first, firstErr := coll.StartBarrier(team)
		second, secondErr := coll.StartBarrier(team)
		var group sync.WaitGroup
		group.Go(func() {
			close(started)
			secondErr = errors.Join(secondErr, second.Wait())
		})
		firstErr = errors.Join(firstErr, first.Wait())
		close(firstDone)
		group.Wait()
		return errors.Join(firstErr, secondErr)
	})
}

// Each rank waits in another order, and for teams that the others have yet to reach.
func TestWaitAllAndChannelsFinishCallsOnSeveralTeams(t *testing.T) {
	onTransports(t, func(t *testing.T, transport string) {
		runJob(t, transport, 3, func(_ *pgas.Rank, world *coll.Team) error {
			other, err := world.Dup()
			requests, results := make([]*coll.Request, 8), make([][]int64, 8)
			for i := 0; i < len(requests) && err == nil; i++ {
				results[i] = slices.Repeat([]int64{int64(i)}, 1<<(2*i))
				requests[i], err = coll.StartAllReduce([]*coll.Team{world, other}[i%2], results[i], results[i], coll.Sum)
			}
			if err != nil {
				return err
			}
			switch world.Rank() {
			case 0:
				err = coll.WaitAll(requests...)
			case 1:
				slices.Reverse(requests)
				err = coll.WaitAll(requests...)
			default:
				for a, b := requests[7].Done(), requests[6].Done(); a != nil || b != nil; {
					select {
					case <-a:
						a = nil
					case <-b:
						b = nil
					}
				}
			}
			for i, result := range results {
				err = errors.Join(err, allAre(fmt.Sprint("call ", i), result, int64(3*i)))
				<-requests[i].Done()
			}
			return err
		})
	})
}

func TestAChannelIsOpenUntilItsCallFails(t *testing.T) {
	asked := make(chan struct{})
	runJob(t, "local", 2, func(_ *pgas.Rank, world *coll.Team) error {
		team, err := world.Dup()
		if err != nil {
			return err
		}
		if world.Rank() == 1 {
			<-asked
			return errors.Join(mentions(coll.Broadcast(team, ints(1), 5), "root 5"), coll.Barrier(world))
		}
		failing, err := coll.StartBarrier(team)
		later, laterErr := coll.StartBarrier(world)
		select {
		case <-failing.Done():
			err = errors.New("the barrier is done before rank 1 has entered it")
		default:
		}
		close(asked)
		<-failing.Done()
		<-(*coll.Request)(nil).Done()
		err = errors.Join(err, laterErr, mentions(coll.WaitAll(failing, later, nil), "root 5"), coll.WaitAll())
		if done, _ := later.Test(); !done {
			return errors.New("WaitAll has stopped at the first error")
		}
		return err
	})
}

func TestAnOperatorThatEndsItsGoroutineFinishesTheTeam(t *testing.T) {
	exits := coll.NewOp(func(_, _, _ []int64) { runtime.Goexit() })
	runJob(t, "local", 2, func(_ *pgas.Rank, world *coll.Team) error {
		team, err := world.Dup()
		if err != nil {
			return err
		}
		var group sync.WaitGroup
		group.Go(func() {
			request, _ := coll.StartAllReduce(team, ints(1), ints(1), exits)
			_ = request.Wait()
		})
		group.Wait()
		return mentions(coll.Barrier(team), "an operator ended its goroutine")
	})
}
