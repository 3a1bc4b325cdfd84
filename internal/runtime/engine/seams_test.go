package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
	"github.com/tutti-hpc/tutti/internal/runtime/kernel"
	"github.com/tutti-hpc/tutti/internal/runtime/launch"
	"github.com/tutti-hpc/tutti/internal/runtime/transport"
)

// onRanks runs body on bare engines, with no one-sided layer.
func onRanks(t *testing.T, ranks int, body func(r *Rank) error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	err := launch.Local(ctx, ranks, func(endpoint transport.Endpoint) error {
		r, err := Open(ctx, endpoint)
		if err == nil {
			err = body(r)
		}
		if err != nil {
			return err
		}
		return r.Close(ctx)
	})
	if err != nil {
		t.Fatal(err)
	}
}

// outsideGather is one allgather that does not go through the engine, as an MPI's would not.
type outsideGather struct {
	parts   [][]byte
	arrived sync.WaitGroup
}

func newOutsideGather(size int) *outsideGather {
	g := &outsideGather{parts: make([][]byte, size)}
	g.arrived.Add(size)
	return g
}

func (g *outsideGather) as(place int) func(dst, src []byte) error {
	return func(dst, src []byte) error {
		g.parts[place] = slices.Clone(src)
		g.arrived.Done()
		g.arrived.Wait()
		copy(dst, slices.Concat(g.parts...))
		return nil
	}
}

var sumOperator = &Operator{Builtin: kernel.Sum}

// sumBytes adds the team's values, in place, through the untyped entry.
func sumBytes(team *Team, values []int32) error {
	memory := bytesAt(unsafe.Pointer(&values[0]), 4*len(values))
	var c Call
	c.Collective, c.Operator = pattern.AllReduce, sumOperator
	c.BindBytes(ElementOf[int32](), memory, memory)
	return team.Do(&c)
}

func TestMembersAloneMakeATeam(t *testing.T) {
	members, gather := []int{3, 1}, newOutsideGather(2)
	onRanks(t, 4, func(r *Rank) error {
		place := slices.Index(members, r.endpoint.Rank())
		if place < 0 {
			return nil
		}
		team, err := r.NewTeam(2, gather.as(place), Config{})
		if err != nil {
			return err
		}
		values := []int32{int32(r.endpoint.Rank()), 10, 1 << 20}
		if err := sumBytes(team, values); err != nil || team.Rank() != place || !slices.Equal(values, []int32{4, 20, 1 << 21}) {
			return fmt.Errorf("member %d is rank %d and has %v: %w", place, team.Rank(), values, err)
		}
		return team.Close()
	})
}

func TestMembersAgreeOnARefusal(t *testing.T) {
	gather := newOutsideGather(2)
	onRanks(t, 2, func(r *Rank) error {
		r.checking = r.endpoint.Rank() == 1
		_, err := r.NewTeam(2, gather.as(r.endpoint.Rank()), Config{})
		if r.checking = false; err == nil || !strings.Contains(err.Error(), checkVariable) || len(r.openTeams()) != 1 {
			return fmt.Errorf("%d teams after %w", len(r.openTeams()), err)
		}
		return r.Barrier()
	})
}

// Rank 1 enters only once rank 0's wait has made progress for it, as a sender waits for a receiver in MPI.
func TestEveryWaitCallsTheProgressFunction(t *testing.T) {
	var calls atomic.Int64
	onRanks(t, 2, func(r *Rank) error {
		if r.endpoint.Rank() == 0 {
			r.endpoint.SetProgress(func() { calls.Add(1) })
			return r.Barrier()
		}
		await := func() {
			for goal := calls.Load() + 300; calls.Load() < goal && r.endpoint.Err() == nil; {
				time.Sleep(time.Millisecond)
			}
		}
		await()
		defer await() // rank 0 is then in Close
		return r.Barrier()
	})
}

// bySize is a selector with a choice for each size.
type bySize map[int]string

func (s bySize) Select(point choice.Point, _ *pattern.Layout) schedule.Choice {
	chosen, _ := choice.ParseRule(point.Collective, s[point.Bytes])
	return chosen
}

func TestASelectorChoosesAndDeclinesOnAllRanksAlike(t *testing.T) {
	const ranks = 3
	onRanks(t, ranks, func(r *Rank) error {
		team, err := r.World().Dup(Config{Selector: bySize{4: "ring", 8: "mpi,else=ring", 12: "flat"}})
		if err != nil {
			return err
		}
		var ran []string
		for call := range 6 {
			values := []int32{1, 2, 3}[:1+call%3]
			switch err := sumBytes(team, values); {
			case errors.Is(err, ErrDeclined) && values[0] == 1 && team.Declined() == schedule.MPIAlone:
				ran = append(ran, "declined")
			case err == nil && values[0] == ranks:
				ran = append(ran, team.LastChoice().Algorithm.Name)
			default:
				return fmt.Errorf("got %v: %w", values, err)
			}
		}
		if got := strings.Join(ran, " "); got != "ring declined flat ring declined flat" {
			return errors.New(got)
		}
		return nil
	})
}
