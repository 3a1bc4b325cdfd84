package coll_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/tutti-hpc/tutti/coll"
	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
	"github.com/tutti-hpc/tutti/pgas"
)

func TestSplitOrdersByKeyAndTranslates(t *testing.T) {
	runJob(t, "local", 5, func(_ *pgas.Rank, world *coll.Team) error {
		team, err := world.Split([]int{7, 3, 7, -1, 7}[world.Rank()], []int{1, 0, 1, 0, 0}[world.Rank()])
		if err != nil {
			return err
		}
		var members []int
		for rank := range team.Size() {
			inWorld, _ := team.Translate(rank, world)
			members = append(members, inWorld)
		}
		_, hasRank3 := world.Translate(3, team)
		got := fmt.Sprint(team.Rank(), members, hasRank3)
		if want := []string{"1 [4 0 2]", "0 [1]", "2 [4 0 2]", "-1 []", "0 [4 0 2]"}[world.Rank()] + " false"; got != want {
			return fmt.Errorf("rank %d: got %s, want %s", world.Rank(), got, want)
		}
		return team.Close()
	})
}

func TestTeamsCanBeMadeAndClosedWithoutEnd(t *testing.T) {
	onTransports(t, func(t *testing.T, transport string) {
		runJob(t, transport, 3, func(_ *pgas.Rank, world *coll.Team) error {
			for i := range 40 {
				team, err := world.Dup()
				if err != nil {
					return err
				}
				c := trial{collective: pattern.Broadcast, ranks: team.Size(), root: i % team.Size(), count: 3000 * i, salt: uint64(i)}
				if err := errors.Join(c.run(team, nil), team.Close(), team.Close(), mentions(coll.Barrier(team), "closed")); err != nil {
					return err
				}
			}
			return nil
		})
	})
}

func TestARefusedTeamLeavesItsParentUsable(t *testing.T) {
	table := tableOf(t, map[string]string{"allreduce": "ring"})
	runJob(t, "local", 4, func(r *pgas.Rank, world *coll.Team) error {
		const want = "rank 0 has no table, rank 1 has table"
		odd := coll.WithTable(pick(world, nil, table))
		_, dupErr := world.Dup(odd)
		_, worldErr := coll.World(r, odd)
		half, splitErr := world.Split(r.ID()/2, 0, odd)
		if r.ID() < 2 {
			splitErr = mentions(splitErr, want)
		} else {
			splitErr = errors.Join(splitErr, coll.Barrier(half))
		}
		return errors.Join(mentions(dupErr, want), mentions(worldErr, want), splitErr, coll.Barrier(world), r.Barrier())
	})
}

func TestTableFromTheEnvironment(t *testing.T) {
	file := filepath.Join(t.TempDir(), "table.json")
	t.Setenv("TUTTI_TABLE", file)
	failJob(t, "local", 2, []string{"TUTTI_TABLE", file}, func(*pgas.Rank, *coll.Team) error { return nil })

	const text = `{"format": "tutti-table", "version": 1, "cases": [
		{"collective": "allgather", "transport": "local", "ranks": 2, "rules": [{"from": 0, "choice": "ring,pull,stream"}]}]}`
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	runJob(t, "local", 2, func(_ *pgas.Rank, team *coll.Team) error {
		err := coll.AllGather(team, ints(2000), ints(1000))
		if ran := team.LastChoice().String(); err == nil && ran != "ring,pull,stream" {
			return fmt.Errorf("ran %s", ran)
		}
		return err
	})
}

func TestAStartedCallNeedsNoHelpFromItsRank(t *testing.T) {
	finished := make(chan struct{})
	runJob(t, "local", 2, func(_ *pgas.Rank, team *coll.Team) error {
		x := ints(1 << 19)
		if team.Rank() == 0 {
			defer close(finished)
			return coll.AllReduce(team, x, x, coll.Sum)
		}
		request, err := coll.StartAllReduce(team, x, x, coll.Sum)
		<-finished
		return errors.Join(err, request.Wait())
	})
}

func TestStartReturnsThoughThePeerHasNoRoom(t *testing.T) {
	const calls = 2 * schedule.EagerSlots
	started := make(chan struct{})
	runJob(t, "local", 2, func(_ *pgas.Rank, team *coll.Team) error {
		x, pushed := ints(1000), using("broadcast", "flat,push")
		if team.Rank() == 1 {
			<-started
		}
		var last *coll.Request
		for i := range calls {
			request, err := coll.StartBroadcast(team, x, 0, pushed)
			if err == nil && i < schedule.EagerSlots {
				err = request.Wait()
			}
			if last = request; err != nil {
				return err
			}
		}
		if team.Rank() == 0 {
			close(started)
		}
		return last.Wait()
	})
}

// fewestAllocations takes the best of some tries, since a wait that lasts, as on a busy machine, is watched and allocates.
func fewestAllocations(runs int, f func()) float64 {
	return min(testing.AllocsPerRun(runs, f), testing.AllocsPerRun(runs, f), testing.AllocsPerRun(runs, f))
}

func TestARepeatedCallAllocatesNothing(t *testing.T) {
	const runs = 50
	runJob(t, "shm", 2, func(_ *pgas.Rank, team *coll.Team) error {
		x, wide, located := ints(3000), ints(6000), make([]coll.Located[float32], 4)
		counts, perm, forced := []int{3000, 3000}, []int{1, 0}, using("allreduce", "ring,pull")
		var errs [10]error
		allocations := fewestAllocations(runs, func() {
			errs = [...]error{
				coll.Barrier(team),
				coll.Broadcast(team, x, 1),
				coll.AllReduce(team, x, x, coll.Sum),
				coll.AllReduce(team, x, x, coll.Max, forced, coll.Sync(coll.AllSync, coll.MySync)),
				coll.Reduce(team, located, located, coll.MinLoc, 0),
				coll.Exchange(team, wide, wide),
				coll.Permute(team, x, x, perm),
				coll.GatherV(team, wide, x, counts, 0),
				coll.AllGatherV(team, wide, x, counts),
				coll.ExchangeV(team, wide, wide, counts, counts),
			}
		})
		if allocations != 0 {
			return fmt.Errorf("%v allocations", allocations)
		}
		return errors.Join(errs[:]...)
	})
}

func TestTraceCountsCalls(t *testing.T) {
	file := filepath.Join(t.TempDir(), "trace")
	t.Setenv("TUTTI_TRACE", file)
	runJob(t, "local", 2, func(_ *pgas.Rank, team *coll.Team) error {
		return errors.Join(coll.Broadcast(team, ints(10), 0), coll.Broadcast(team, ints(10), 1))
	})
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	calls := map[int]int{}
	for lines := bufio.NewScanner(bytes.NewReader(text)); lines.Scan(); {
		if len(lines.Bytes()) == 0 {
			continue
		}
		var u choice.Usage
		if err := json.Unmarshal(lines.Bytes(), &u); err != nil {
			t.Fatal(err)
		}
		if u.Collective != pattern.Broadcast || u.Bytes != 80 {
			t.Errorf("the program made no such call: %+v", u)
		}
		calls[u.Rank] += u.Calls
	}
	if calls[0] != 2 || calls[1] != 2 {
		t.Errorf("broadcasts by rank: %v, in\n%s", calls, text)
	}
}

func TestWatchShowsWhereARankWaits(t *testing.T) {
	file := filepath.Join(t.TempDir(), "watch")
	t.Setenv("TUTTI_WATCH", file)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	err := pgas.Run(ctx, withWorld(func(_ *pgas.Rank, team *coll.Team) error {
		for team.Rank() == 1 && ctx.Err() == nil {
			if text, _ := os.ReadFile(file); bytes.Contains(text, []byte("rank 0 waits for rank 1 in call 1 (collective barrier")) {
				break
			}
			time.Sleep(10 * time.Millisecond)
		}
		return coll.Barrier(team)
	}), pgas.Ranks(2))
	if err != nil {
		t.Error(err)
	}
}

func TestAWatchFileMustBeWritable(t *testing.T) {
	t.Setenv("TUTTI_WATCH", filepath.Join(t.TempDir(), "missing", "watch"))
	if err := mentions(pgas.Run(t.Context(), func(*pgas.Rank) error { return nil }), "TUTTI_WATCH"); err != nil {
		t.Error(err)
	}
}

func TestADeferredCloseKeepsTheRanksOwnFailure(t *testing.T) {
	waits := map[string]func(*pgas.Event, *coll.Team) error{
		"collective": func(_ *pgas.Event, team *coll.Team) error { return coll.Barrier(team) },
		"event":      func(e *pgas.Event, _ *coll.Team) error { return e.Wait(1) },
	}
	failures := map[string]func() error{
		"no input": func() error { return errors.New("no input") },
		"a bug":    func() error { panic("a bug") },
	}
	for place, wait := range waits {
		for cause, fail := range failures {
			t.Run(cause+" beside a waiting "+place, func(t *testing.T) {
				onTransports(t, func(t *testing.T, transport string) {
					failJob(t, transport, 3, []string{cause}, func(r *pgas.Rank, team *coll.Team) error {
						event, err := pgas.NewEvent(r)
						if err != nil {
							return err
						}
						defer team.Close()
						if r.ID() == 0 {
							return fail()
						}
						return wait(event, team)
					})
				})
			})
		}
	}
}

func TestClosingInPlaceOfACallIsAnError(t *testing.T) {
	for root, want := range []string{"rank 0 has closed the team", "after call 0"} {
		t.Run(fmt.Sprint("root ", root), func(t *testing.T) {
			onTransports(t, func(t *testing.T, transport string) {
				failJob(t, transport, 2, []string{want, "broadcast"}, func(r *pgas.Rank, team *coll.Team) error {
					if r.ID() == 1 {
						if err := coll.Broadcast(team, ints(1), root); err != nil {
							return err
						}
					}
					if err := team.Close(); err != nil {
						return err
					}
					_, err := coll.World(r)
					return err
				})
			})
		})
	}
}
