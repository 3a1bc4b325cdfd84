package model

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sync/errgroup"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/registry"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
)

// maxMemory bounds the steps and links of a simulation, in bytes.
const maxMemory = 1 << 30

// step is one operation of a schedule.Step, without the offsets, to save memory.
type step struct {
	length    int
	lag       int32
	link      int32 // until the ranks are joined, the peer
	op        schedule.Op
	place     schedule.Place
	into      schedule.Space
	dst, a, b schedule.Space
	stream    bool
}

func (s *step) linked() bool {
	return s.op == schedule.Reserve || s.op == schedule.Signal || s.op == schedule.Wait || s.op == schedule.Credit
}

type loop struct {
	steps []step
	ticks int
}

// program is one rank's schedule.
type program struct {
	loops   []loop
	segment int
	lent    int // bytes of its buffers that peers visit
}

// SyncBarrier is the barrier that the AllSync mode adds.
func SyncBarrier() schedule.Choice {
	barrier, _ := registry.Find(pattern.Barrier, "dissemination") // always in the catalog
	return schedule.Choice{Algorithm: barrier, Params: barrier.Defaults()}
}

// callAt is the call that stands for a point: rooted at rank 0, and permuting by half the team.
func callAt(at choice.Point, layout *pattern.Layout) schedule.Call {
	call := schedule.Call{CallContext: pattern.CallContext{Layout: layout}, Elem: 8, Symmetric: at.Symmetric, Sync: at.Sync}
	for at.Bytes%call.Elem != 0 {
		call.Elem /= 2
	}
	call.Count = at.Bytes / call.Elem
	call.Barrier = SyncBarrier().Algorithm
	if at.Collective == pattern.Permute {
		for rank := range at.Ranks {
			call.Perm = append(call.Perm, (rank+at.Ranks/2)%at.Ranks)
		}
	}
	return call
}

// compile lowers the schedules of all ranks, on all cores.
func compile(ctx context.Context, call schedule.Call, c schedule.Choice) ([]program, error) {
	programs := make([]program, call.Layout.Size())
	var next, memory atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for range min(runtime.GOMAXPROCS(0), len(programs)/64+1) {
		group.Go(func() error {
			mine := call
			for ctx.Err() == nil {
				if mine.Rank = int(next.Add(1) - 1); mine.Rank >= len(programs) {
					return nil
				}
				lowered, err := schedule.Lower(mine, c)
				if err != nil {
					return err
				}
				programs[mine.Rank] = compact(lowered)
				if memory.Add(int64(programs[mine.Rank].memory())) > maxMemory {
					return fmt.Errorf("simulating %s on %d ranks would take over %d GiB; use fewer ranks", c, len(programs), maxMemory>>30)
				}
			}
			return context.Cause(ctx)
		})
	}
	return programs, group.Wait()
}

func compact(s *schedule.Schedule) program {
	p := program{segment: s.Segment}
	lent := map[schedule.Ref]bool{}
	for _, l := range s.Loops {
		var steps []step
		for i := range l.Steps {
			from := &l.Steps[i]
			for _, op := range from.Ops() {
				if op != schedule.None {
					steps = append(steps, step{from.Len, from.Lag, from.Peer, op, from.Place, from.Into, from.Dst.Space, from.A.Space, from.B.Space, from.Stream})
				}
			}
			if from.Release == schedule.Signal && from.Place == schedule.User && !lent[from.A] {
				lent[from.A] = true
				p.lent += from.Len
			}
		}
		p.loops = append(p.loops, loop{slices.Clone(steps), l.Ticks})
	}
	return p
}

// memory is the bytes that the program and its ends of links will take.
func (p program) memory() (bytes int) {
	peers := map[int32]bool{}
	p.eachLinked(func(s *step) { peers[s.link] = true })
	for _, l := range p.loops {
		bytes += len(l.steps) * int(unsafe.Sizeof(step{}))
	}
	const queuesAndIndex = 96
	return bytes + len(peers)*(int(unsafe.Sizeof(link{}))+queuesAndIndex)
}

func (p program) eachLinked(visit func(*step)) {
	for _, l := range p.loops {
		for i := range l.steps {
			if l.steps[i].linked() {
				visit(&l.steps[i])
			}
		}
	}
}

// join numbers the links that the programs use, and gives the rank that owns each.
// Links n and n^1 are the two ends of one pair of ranks.
func join(programs []program) (owners []int32) {
	type end struct{ peer, link int32 }
	opened := make([][]end, len(programs)) // by lower ranks
	known := make([]struct{ byRank, link int32 }, len(programs))
	for i, p := range programs {
		rank, stamp := int32(i), int32(i+1)
		for _, e := range opened[rank] {
			known[e.peer].byRank, known[e.peer].link = stamp, e.link
		}
		opened[rank] = nil
		p.eachLinked(func(s *step) {
			peer := s.link
			if known[peer].byRank != stamp {
				known[peer].byRank, known[peer].link = stamp, int32(len(owners))
				opened[peer] = append(opened[peer], end{rank, known[peer].link ^ 1})
				owners = append(owners, rank, peer)
			}
			s.link = known[peer].link
		})
	}
	return owners
}
