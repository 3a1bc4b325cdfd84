//go:build linux

package main

// #include "bridge.h"
import "C"

import (
	"fmt"
	"os"
	"time"
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/learn"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
	"github.com/tutti-hpc/tutti/internal/runtime/engine"
)

// readLearned is collective. It ends the job if the file cannot be learned into.
func (j *job) readLearned(world communicator, name string) engine.Learned {
	learned, err := engine.ReadLearned(name, j.table, world.rank == 0, func(data []byte) error {
		world.collective(pattern.Broadcast, C.struct_reduction{}, 0, data, nil, len(data))
		return nil
	})
	if err != nil {
		fatal(fmt.Errorf("TUTTI_LEARN: %w", err), world.rank != 0)
	}
	return learned
}

// spins is collective, and for ranks that outnumber their cores. It reports whether the MPI's waits
// hold a core until the scheduler takes it away, which makes each of its calls last milliseconds.
func spins(world communicator) bool {
	const timeSlice = time.Millisecond
	least := timeSlice
	for range 3 {
		began := time.Now()
		world.collective(pattern.Barrier, C.struct_reduction{}, 0, nil, nil, 0)
		world.collective(pattern.Barrier, C.struct_reduction{}, 0, nil, nil, 0)
		least = min(least, time.Since(began))
	}
	return least == timeSlice
}

// stopLearning only warns, since the program's own results may be yet to come.
func (j *job) stopLearning() {
	if err := j.engine.StopLearning(); err != nil {
		fmt.Fprintln(os.Stderr, "tutti: TUTTI_LEARN:", err)
	}
}

// delegations are the candidates that name the MPI.
func (t *team) delegations(at choice.Point) []schedule.Choice {
	if t.job.mpiSpins && t.whole != nil {
		return nil
	}
	return choice.Delegations(at)
}

// learnWithoutEngine is for a team whose calls all go through the MPI, in whole or between hosts.
func (t *team) learnWithoutEngine() {
	var leader *learn.Leader
	file := t.job.learning
	if t.comm.rank == 0 {
		leader = learn.NewLeader(file.Learner, learn.Team{
			Case: t.point(&C.struct_request{}).Case, Layout: t.layout, Outside: &learn.Outside{Choices: t.delegations, Only: true},
			Usual: func(at choice.Point) schedule.Choice { return t.job.choose(at, t.layout) },
		})
	}
	member := learn.NewMember(t.layout, leader, file.Clock)
	t.member = &member
}

// learnedDelegation counts a call, and says who is to run it. All ranks must ask about the same calls.
func (t *team) learnedDelegation(r *C.struct_request) (schedule.Delegation, error) {
	which := pattern.Collective(r.collective)
	switch {
	case t.whole != nil:
		return t.whole.Declined(), nil
	case t.member.Skips(which):
		return t.delegation(r), nil
	}
	var key learn.Key
	if !bool(r.variable) && len(choice.Delegations(t.point(r))) > 1 {
		key = learn.KeyOf(which, schedule.Sync{}, false, false, int(r.bytes))
	}
	if t.member.Due(key) {
		if err := t.meet(); err != nil {
			return schedule.NoMPI, fmt.Errorf("learning: %w", err)
		}
	}
	if chosen := t.member.Enter(key, int(r.bytes)); chosen != nil {
		return chosen.MPI, nil
	}
	return t.delegation(r), nil
}

// meet is the engine's meeting, made of the MPI's calls.
func (t *team) meet() error {
	stamps := []learn.Stamps{t.member.Arrive()}
	const size = int(unsafe.Sizeof(learn.Stamps{}))
	if t.comm.rank == 0 {
		stamps = append(stamps, make([]learn.Stamps, t.comm.size)...)
	}
	raw := unsafe.Slice((*byte)(unsafe.Pointer(&stamps[0])), len(stamps)*size)
	t.comm.collective(pattern.Gather, C.struct_reduction{}, 0, raw[size:], raw[:size], size)
	var step learn.Step
	if latest := &stamps[0]; t.comm.rank == 0 {
		for _, others := range stamps[1:] {
			for i := range latest {
				latest[i] = max(latest[i], others[i])
			}
		}
		step = t.member.Decide(latest)
		t.job.learning.SaveSoon()
	}
	t.comm.collective(pattern.Broadcast, C.struct_reduction{}, 0, step.Bytes(), nil, len(step.Bytes()))
	return t.member.Begin(&step)
}

// delegateLearning never declines for good: the shim would keep such calls from being counted.
func (t *team) delegateLearning(r *C.struct_request) (C.int, error) {
	delegation, err := t.learnedDelegation(r)
	if err != nil {
		return C.DECLINED, err
	}
	verdict, err := t.delegate(r, delegation)
	return min(verdict, C.DECLINED), err
}
