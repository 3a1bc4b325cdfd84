// Package engine runs collectives: it selects a choice, keeps its schedule, and executes it on a transport.
package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tutti-hpc/tutti/internal/runtime/learnfile"
	"github.com/tutti-hpc/tutti/internal/runtime/trace"
	"github.com/tutti-hpc/tutti/internal/runtime/transport"
	"github.com/tutti-hpc/tutti/internal/runtime/watch"
)

const (
	checkVariable        = "TUTTI_CHECK"
	reproducibleVariable = "TUTTI_REPRODUCIBLE"
)

// Rank is the engine of one rank of a job.
type Rank struct {
	// CompletePuts, if it is set before the first call, is called by every barrier before it signals.
	CompletePuts func() error

	endpoint     transport.Endpoint
	world        *Team
	goroutines   bool // the ranks share one heap
	checking     bool // TUTTI_CHECK is set
	reproducible bool // TUTTI_REPRODUCIBLE is set

	trace       *trace.Writer
	tracedRanks []int // nil if the trace names the ranks as the endpoint does

	store   store
	recipes recipes

	mu      sync.Mutex
	teams   map[*Team]int // those not yet freed, each with the number made before it
	closed  []*Team       // those of them that this rank has closed
	made    int
	lately  lately
	learned map[string]*learnfile.File // by path
}

// RankOf gives the engine of a *pgas.Rank, or nil. That package sets it, so that it need export nothing.
var RankOf func(rank any) *Rank

// Open starts the engine, on all ranks together. It does not take the endpoint over.
// After an error here or in Close, the caller must abort the job.
func Open(ctx context.Context, endpoint transport.Endpoint) (r *Rank, err error) {
	r = &Rank{endpoint: endpoint, goroutines: endpoint.Name() == "local"}
	r.teams, r.store.endpoint, r.store.rank = map[*Team]int{}, endpoint, int32(endpoint.Rank())
	r.learned = map[string]*learnfile.File{}
	if r.checking, err = isSet(checkVariable); err != nil {
		return nil, err
	}
	if r.reproducible, err = AllReproducible(); err != nil {
		return nil, err
	}
	if err := watch.CheckFile(); err != nil {
		return nil, err
	}
	if r.trace, err = trace.Open(endpoint.Rank(), endpoint.Size()); err != nil {
		return nil, err
	}
	if r.world, err = r.prepareTeam(endpoint.Size(), Config{}); err != nil {
		return nil, err
	}
	members := make([]member, endpoint.Size())
	for rank := range members {
		members[rank] = member{rank, r.world.blocks[0].at} // the first block of every store
	}
	r.world.setMembers(members, nil)
	return r, endpoint.Fence(ctx)
}

// AllReproducible reports whether the environment asks for fixed bits in every call.
func AllReproducible() (bool, error) { return isSet(reproducibleVariable) }

func isSet(variable string) (bool, error) {
	text := strings.TrimSpace(os.Getenv(variable))
	set, err := strconv.ParseBool(cmp.Or(text, "0"))
	if err != nil {
		return false, fmt.Errorf("%s is %q; set it to 1 or 0", variable, text)
	}
	return set, nil
}

// Close waits for the other ranks, which may still use this one's memory, and then checks that they
// all made the same calls.
func (r *Rank) Close(ctx context.Context) error {
	r.drain()
	if err := r.endpoint.Flush(transport.AllPeers); err != nil {
		return err
	}
	farewell := ""
	for _, t := range slices.DeleteFunc(r.openTeams(), func(t *Team) bool { return !t.healthy() }) {
		if err := t.finishCalls(); err != nil {
			return err
		}
		if t.current != nil && t != r.world {
			farewell = " after " + t.currentCall()
		}
	}
	r.endpoint.Retire(fmt.Sprintf("rank %d has returned%s", r.endpoint.Rank(), farewell))
	if err := r.endpoint.Fence(ctx); err != nil {
		return err
	}
	for _, t := range r.openTeams() {
		if t.healthy() || t.closed.Load() && t.control.failedBy.Load() == 0 {
			if err := t.audit(); err != nil {
				return err
			}
		}
	}
	if err := r.trace.Close(); err != nil {
		return err
	}
	if err := r.StopLearning(); err != nil {
		return err
	}
	return r.endpoint.Fence(ctx)
}

// Abort ends the job, and returns once the rank's started calls have let go of their buffers.
func (r *Rank) Abort(cause error) {
	r.endpoint.Abort(cause)
	r.drain()
	r.trace.Flush()
	_ = r.StopLearning() // the cause matters more
}

// Guard turns a panic into the end of the job.
func (r *Rank) Guard(f func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = transport.Failed(r.endpoint.Rank(), fmt.Errorf("rank %d panicked: %v\n\n%s", r.endpoint.Rank(), value, debug.Stack()))
			r.endpoint.Abort(err)
		}
	}()
	return f()
}

func (r *Rank) drain() {
	for _, t := range r.openTeams() {
		t.drain()
	}
}

func (r *Rank) openTeams() []*Team {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.SortedFunc(maps.Keys(r.teams), func(a, b *Team) int { return r.teams[a] - r.teams[b] })
}

// Endpoint is the rank's end of the transport.
func (r *Rank) Endpoint() transport.Endpoint { return r.endpoint }

// World is the runtime's own team of all ranks. Its failure ends the job.
func (r *Rank) World() *Team { return r.world }

// Barrier waits for all ranks, and for their puts to land.
func (r *Rank) Barrier() error { return r.world.Do(&Call{}) }

// AllGather gives every rank all ranks' src, in rank order.
func (r *Rank) AllGather(dst, src []byte) error { return r.world.Do(setupGather(dst, src)) }
