// Package endpoint implements transport.Endpoint. Near ranks, which share memory with this one, are
// reached through a Host, and far ones through a transport.Network.
package endpoint

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/runtime/transport"
	"github.com/tutti-hpc/tutti/internal/runtime/watch"
)

// Config places a rank in its job.
type Config struct {
	Name    string // of the transport
	Rank    int
	Hosts   []int           // every rank's label
	Places  []pattern.Place // every rank's, or none
	Host    Host            // of the ranks with this one's label
	Timeout time.Duration   // of a wait; 0 for none

	Report func(watch.Report) // if not nil, takes the rank's long waits; it must not block

	Processes    bool // ranks are processes, not goroutines
	MachineRanks int  // how many ranks share this machine's cores and memory
	MachineRank  int  // this one's place among them
	Cores        int  // how many cores they may use

	JobOversubscribed bool // the ranks on the machine of rank 0 outnumber its cores
}

// RanksPerCore is that of this machine, rounded down.
func (c Config) RanksPerCore() int { return c.MachineRanks / max(c.Cores, 1) }

// Endpoint is one rank's end of a job.
type Endpoint struct {
	*watch.Watcher

	config     Config
	host       Host
	network    transport.Network // nil if all ranks are near
	localRanks []int             // by rank; far for those on other hosts
	ranks      []int             // by local rank

	own      ownRegions
	inbox    inbox
	fences   fences
	policy   yieldPolicy
	affinity affinity
	sharing  atomic.Bool // a core with the rank last waited for, which spinning would only hold up
	progress func()

	alive context.Context
	fail  context.CancelCauseFunc

	connected atomic.Bool // network may be read by the host's goroutines
	ended     atomic.Bool
	order     atomic.Uint32 // changed only for the ordering that an atomic write gives
}

const far = -1

// New makes an endpoint, which owns the host from now on. If there are far ranks, Connect must follow.
func New(config Config) *Endpoint {
	e := &Endpoint{config: config, host: config.Host, localRanks: make([]int, len(config.Hosts))}
	for rank, label := range config.Hosts {
		e.localRanks[rank] = far
		if label == config.Hosts[config.Rank] {
			e.localRanks[rank] = len(e.ranks)
			e.ranks = append(e.ranks, rank)
		}
	}
	e.alive, e.fail = context.WithCancelCause(context.Background())
	e.own.sorted.Store(new([]span))
	e.inbox.changed.L = &e.inbox.mu
	e.policy.init(config, len(e.ranks))
	e.affinity.init(config)
	e.host.Attach(hostTarget{networkTarget{e}})
	e.Watcher = watch.New(e, config.RanksPerCore(), config.Timeout, config.Report)
	return e
}

// Target is what a network for this endpoint is opened with.
func (e *Endpoint) Target() transport.Target { return networkTarget{e} }

// Connect gives the endpoint its network, before any other use. The endpoint owns it from now on.
func (e *Endpoint) Connect(network transport.Network) error {
	e.network = network
	e.connected.Store(true)
	control, err := e.View(e.Rank(), 0, ControlBytes)
	if err != nil {
		return err
	}
	return errors.Join(network.Register(0, control), e.Err())
}

// Close frees everything. Unless the job has failed, all ranks must have passed a fence first, and the
// handler must be done with the endpoint.
func (e *Endpoint) Close() error {
	var err error
	if cause := e.Err(); cause != nil {
		e.Abort(cause)
	}
	e.inbox.close()
	if e.network != nil {
		err = e.network.Close()
	}
	return errors.Join(err, e.host.Close())
}

// Rank implements transport.Endpoint.
func (e *Endpoint) Rank() int { return e.config.Rank }

// Size implements transport.Endpoint.
func (e *Endpoint) Size() int { return len(e.localRanks) }

// Name implements transport.Endpoint.
func (e *Endpoint) Name() string { return e.config.Name }

// Places implements transport.Endpoint.
func (e *Endpoint) Places() []pattern.Place { return e.config.Places }

// Hosts implements transport.Endpoint.
func (e *Endpoint) Hosts() []int { return e.config.Hosts }

// JobOversubscribed implements transport.Endpoint.
func (e *Endpoint) JobOversubscribed() bool { return e.config.JobOversubscribed }

// Oversubscribed implements transport.Endpoint.
func (e *Endpoint) Oversubscribed() bool { return e.policy.oversubscribed }

// Err implements transport.Endpoint.
func (e *Endpoint) Err() error {
	err := e.host.Err()
	if err != nil {
		e.ended.Store(true)
	}
	return err
}

// Ended implements transport.Endpoint.
func (e *Endpoint) Ended() *atomic.Bool { return &e.ended }

// Context implements transport.Endpoint.
func (e *Endpoint) Context() context.Context { return e.alive }

// Abort implements transport.Endpoint.
func (e *Endpoint) Abort(cause error) {
	if cause == nil {
		cause = fmt.Errorf("rank %d ended the job", e.Rank())
	}
	e.host.Abort(cause)
	e.ended.Store(true)
	e.fail(e.Err())
	e.inbox.close()
	// Each rank passes the cause on, so that it reaches hosts that the first never spoke to. So does
	// each caller: an earlier one may be off its core, and Close would then say goodbye as if all were well.
	if e.connected.Load() {
		e.network.Abort(e.Err())
	}
}

// Handle implements transport.Endpoint.
func (e *Endpoint) Handle(handler func(from int, message []byte)) { go e.inbox.serve(handler) }

// networkTarget is the endpoint as its network sees it.
type networkTarget struct{ e *Endpoint }

func (t networkTarget) Wake()                            { t.e.Wake(t.e.Rank()) }
func (t networkTarget) Deliver(from int, message []byte) { t.e.inbox.deliver(from, message) }
func (t networkTarget) Abort(cause error)                { t.e.Abort(cause) }

func (t networkTarget) Yield() bool {
	e := t.e
	if !e.policy.oversubscribed {
		return true
	}
	now := clock()
	if !e.policy.mayYield(now) {
		return false
	}
	_, rest := e.timedYield(now, 0)
	return !rest
}

// hostTarget is the endpoint as its host, which counts in local ranks, sees it.
type hostTarget struct{ networkTarget }

func (t hostTarget) Deliver(localRank int, message []byte) {
	t.e.inbox.deliver(t.e.ranks[localRank], message)
}
