package engine

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
	"github.com/tutti-hpc/tutti/internal/runtime/trace"
	"github.com/tutti-hpc/tutti/internal/runtime/transport"
)

// member is a rank of the job, with the control block that it keeps for a team.
type member struct {
	rank    int
	control transport.Addr
}

func (m member) at(offset int) transport.Addr { return m.control.Plus(offset) }

// Team is one rank's handle on a group of ranks. It takes calls from one goroutine at a time.
type Team struct {
	owner      *Rank
	endpoint   transport.Endpoint
	rank       int
	number     int // its first member had made so many teams before
	members    []member
	layout     *pattern.Layout
	table      *choice.Table
	selections *selections // nil unless it has a selector
	learning   *learning   // nil unless it learns
	declined   schedule.Delegation
	spinning   bool
	trace      *trace.Team

	control *control
	links   map[int]*link // those that have been used
	temp    []byte

	// What it holds of the rank's store. The control block comes first.
	blocks                []block
	ringBytes, grantBytes int

	calls     uint64
	current   *plan
	execution execution
	exposed   [2]exposure
	spares    transport.Region // under which a goroutine rank lends them
	lists     Lists
	learnt    learnt
	envelopes envelopes
	packing   packing
	slicing   slicing
	leaving   *plan // of the call whose last barrier is under way

	// What peers compare with their own calls.
	runs, checksum uint64
	published      [descriptions]*plan
	publishedText  [descriptions]*recipe
	lastPublished  uint8

	// The message that is being put together.
	staging, claimed buffer
	warm             bool           // its buffer is in this core's cache
	outgoingAt       transport.Addr // on another host
	pieces           []transport.Piece
	draft            header
	buffers          recentBuffers

	pending bool   // a call has been queued since the last drain
	issued  uint64 // calls, with those started
	queue   queue

	ended    *atomic.Bool // the job
	finished atomic.Bool
	closed   atomic.Bool // and was healthy until then
	mu       sync.Mutex
	cause    error

	cache cache
}

// Rank is this rank's place in the team.
func (t *Team) Rank() int { return t.rank }

// Size is the number of ranks.
func (t *Team) Size() int { return len(t.members) }

// JobRank is the rank in the job of a member.
func (t *Team) JobRank(rank int) int { return t.members[rank].rank }

// SpansJob reports whether the team has all the job's ranks, in their order.
func (t *Team) SpansJob() bool {
	byRank := func(a, b member) int { return cmp.Compare(a.rank, b.rank) }
	return t.Size() == t.endpoint.Size() && slices.IsSortedFunc(t.members, byRank)
}

// Table is the tuned table, or nil.
func (t *Team) Table() *choice.Table { return t.table }

// LastChoice is how the latest call ran.
func (t *Team) LastChoice() schedule.Choice {
	t.drain()
	if t.current == nil {
		return schedule.Choice{}
	}
	return t.current.choice
}

// String names the team alike on all its ranks.
func (t *Team) String() string {
	if t == t.owner.world {
		return "the job's own team"
	}
	ranks := make([]int, t.Size())
	for i := range ranks {
		ranks[i] = t.JobRank(i)
	}
	return fmt.Sprintf("team %d of ranks %s", t.number, brief(ranks))
}

// prepareTeam makes this rank's control block for a team whose members are yet to be set.
func (r *Rank) prepareTeam(size int, config Config) (*Team, error) {
	t := &Team{owner: r, endpoint: r.endpoint, ended: r.endpoint.Ended(), table: config.Table}
	if config.Selector != nil {
		t.selections = &selections{
			selector: config.Selector, byPoint: map[choice.Point]*schedule.Choice{}, choices: map[schedule.Choice]*schedule.Choice{},
		}
	}
	b, err := t.alloc(directoryOffset(size))
	if err != nil {
		return nil, err
	}
	clear(bytesAt(b.memory, directoryOffset(size)))
	t.control = (*control)(b.memory)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.teams[t], t.number = r.made, r.made
	r.made++
	return t, nil
}

// setMembers completes a team. The layout is worked out if it is nil.
func (t *Team) setMembers(members []member, layout *pattern.Layout) {
	if layout == nil {
		hosts, labels := t.endpoint.Hosts(), make([]int, len(members))
		var places []pattern.Place
		for i, m := range members {
			labels[i] = hosts[m.rank]
			if all := t.endpoint.Places(); len(all) > 0 {
				places = append(places, all[m.rank])
			}
		}
		layout = pattern.BoundLayout(labels, places)
		layout.Oversubscribed = t.endpoint.JobOversubscribed()
	}
	self := t.endpoint.Rank()
	t.members, t.layout, t.rank = members, layout, slices.IndexFunc(members, func(m member) bool { return m.rank == self })
	t.spinning = !t.endpoint.Oversubscribed() && len(t.layout.Hosts) == 1
	t.startTrace()
}

// end finishes the team on this rank alone.
func (t *Team) end(cause error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.cause = cause
	t.finished.Store(true)
}
