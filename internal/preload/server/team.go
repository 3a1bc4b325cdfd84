//go:build linux

package main

// #include "bridge.h"
import "C"

import (
	"errors"
	"time"
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/learn"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
	"github.com/tutti-hpc/tutti/internal/runtime/engine"
	"github.com/tutti-hpc/tutti/internal/runtime/trace"
)

// team serves one communicator.
type team struct {
	job    *job
	comm   communicator
	layout *pattern.Layout

	whole *engine.Team // nil if the engine cannot reach all members
	lanes *lanes       // nil until a call needs them
	halo  *engine.Halo // likewise
	trace *trace.Team  // of the calls that the MPI has a part in

	member *learn.Member // if it learns, and whole is nil

	delegated map[choice.Point]schedule.Delegation // the choices of calls that whole does not run
}

// openTeam is collective, and an error is alike on all ranks.
func (j *job) openTeam(comm communicator, hosts []int) (t *team, err error) {
	t = &team{job: j, comm: comm, layout: pattern.NewLayout(hosts), delegated: map[choice.Point]schedule.Delegation{}}
	spread := len(t.layout.Hosts) > 1
	if spread && !j.networked {
		if j.learning != nil && len(t.layout.Hosts) < comm.size { // else the MPI is the only choice
			t.learnWithoutEngine()
		}
		return t, nil
	}
	config := engine.Config{Table: j.table, Learning: j.learning, Outside: &learn.Outside{Choices: t.delegations}}
	if spread || j.table.Delegates() {
		config.Selector = t
	}
	t.whole, err = j.engine.NewTeam(comm.size, comm.allGather, config)
	// The first selection reads the defaults, which is better done in MPI_Init than in the program's first call.
	choice.Default(t.point(&C.struct_request{}), t.layout)
	return t, err
}

func (t *team) close() (err error) {
	t.trace.Close()
	if t.whole != nil {
		err = t.whole.Close()
	}
	return errors.Join(err, t.lanes.close())
}

// Select implements engine.Selector.
func (t *team) Select(at choice.Point, layout *pattern.Layout) schedule.Choice {
	return t.job.choose(at, layout)
}

func bytesOf(s *C.struct_span) []byte { return unsafe.Slice((*byte)(s.start), s.bytes) }

func (t *team) list(values *C.int64_t) []int { return listOf(values, t.comm.size) }

func listOf(values *C.int64_t, n int) []int {
	if values == nil {
		return nil
	}
	return unsafe.Slice((*int)(unsafe.Pointer(values)), n)
}

func (t *team) serve(r *C.struct_request) (verdict C.int, err error) {
	if t.whole != nil {
		if err := t.run(r); err == nil || !errors.Is(err, engine.ErrDeclined) {
			return C.SERVED, err
		}
	}
	if t.member != nil || t.whole != nil && t.job.learning != nil {
		return t.delegateLearning(r)
	}
	return t.delegate(r, t.delegation(r))
}

// delegate runs a call between the hosts, or declines it.
func (t *team) delegate(r *C.struct_request, delegation schedule.Delegation) (C.int, error) {
	if r.variable || delegation != schedule.MPIBetweenHosts {
		return C.DECLINED_FOR_GOOD, nil
	}
	if t.lanes == nil {
		t.lanes = t.openLanes()
	}
	return t.lanes.serve(r)
}

func bind(c *engine.Call, which pattern.Collective, how C.struct_reduction, root int, out, in []byte) *engine.Call {
	r := moving
	if c.Collective, c.Root = which, root; which.Reduces() {
		r = reductionOf(how)
		c.Operator = &r.operator
	}
	if which != pattern.Barrier {
		c.BindBytes(r.element, out, in)
	}
	return c
}

func (t *team) run(r *C.struct_request) error {
	var c engine.Call
	bind(&c, pattern.Collective(r.collective), r.reduction, int(r.root), bytesOf(&r.out), bytesOf(&r.in))
	if !r.variable {
		return t.whole.Do(&c)
	}
	if c.Collective == pattern.Halo {
		return t.runHalo(&c, r)
	}
	lists := t.whole.NewLists()
	lists.Counts, lists.Displs = t.list(r.in.counts), t.list(r.in.displacements)
	switch c.Collective {
	case pattern.Exchange:
		lists.OutCounts, lists.OutDispls = t.list(r.out.counts), t.list(r.out.displacements)
	case pattern.Gather, pattern.AllGather:
		lists.Counts, lists.Displs = t.list(r.out.counts), t.list(r.out.displacements)
	case pattern.ReduceScatter: // the engine counts elements
		counts, size := lists.Counts, int(r.reduction.element_bytes)
		for i := range counts {
			counts[i] /= size
		}
		defer func() {
			for i := range counts {
				counts[i] *= size
			}
		}()
	}
	return t.whole.Do(c.With(lists))
}

func (t *team) point(r *C.struct_request) choice.Point {
	at := choice.Point{Bytes: int(r.bytes), Case: choice.Case{
		Collective: pattern.Collective(r.collective), Transport: t.job.member.Name(), Ranks: t.comm.size, Hosts: len(t.layout.Hosts),
	}}
	if at.Hosts > 1 && !t.job.networked {
		at.Transport = "tcp"
	}
	if r.variable && at.Collective != pattern.AllGather && at.Collective != pattern.ReduceScatter {
		at.Bytes = engine.NominalShare
	}
	return at
}

func (t *team) delegation(r *C.struct_request) schedule.Delegation {
	const mostKept = 1024
	at := t.point(r)
	delegation, known := t.delegated[at]
	if !known {
		if len(t.delegated) == mostKept {
			clear(t.delegated)
		}
		delegation = t.job.choose(at, t.layout).MPI
		t.delegated[at] = delegation
	}
	return delegation
}

func (t *team) record(r *C.struct_request, verdict C.int, took time.Duration) {
	ran := schedule.Choice{MPI: schedule.MPIAlone}
	if verdict == C.SERVED_WITHIN_HOSTS {
		ran.MPI = schedule.MPIBetweenHosts
	}
	if t.trace != nil { // some other rank may be the one with TUTTI_TRACE
		t.trace.Add(t.trace.Counter(t.point(r), ran, bool(r.variable)), took)
	}
}
