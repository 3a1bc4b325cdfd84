package engine

import (
	"cmp"
	"fmt"
	"slices"
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/learn"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/registry"
	"github.com/tutti-hpc/tutti/internal/runtime/learnfile"
	"github.com/tutti-hpc/tutti/internal/runtime/transport"
)

// Config is the settings of a new team, which must be alike on all its ranks.
type Config struct {
	Table    *choice.Table // nil for the defaults
	Selector Selector      // if not nil, it is asked in place of the table

	Learning *learnfile.File // if not nil, the team tunes itself into that file
	Outside  *learn.Outside  // then its candidates that name the MPI, if there are any
	Learns   bool            // [Team.Learn] is to follow
}

// offer is what a rank tells the other members of a team that they are making.
type offer struct {
	control         transport.Addr
	table, registry uint64
	rank, number    int32
	settings        [len(settingNames)]bool
	refuses         bool
}

// settingNames are what the members must have set alike.
var settingNames = [...]string{checkVariable, reproducibleVariable, "TUTTI_LEARN or WithLearning"}

// refusal says why a rank cannot take part.
type refusal [128]byte

// allgather gives each of some ranks all their src in their order, as an MPI's does.
type allgather func(dst, src []byte) error

// NewTeam makes a team of so many ranks, with no help from the others. Allgather gives each member
// all members' src in their order, as an MPI's does. The team is made on all members or on none.
func (r *Rank) NewTeam(size int, allgather func(dst, src []byte) error, config Config) (*Team, error) {
	return r.makeTeam(size, size, nil, nil, allgather, config)
}

func gatherWith[T any](gather allgather, ranks int, own T) ([]T, error) {
	all, size := append(make([]T, ranks, ranks+1), own), int(unsafe.Sizeof(own))
	return all[:ranks], gather(bytesAt(unsafe.Pointer(&all[0]), ranks*size), bytesAt(unsafe.Pointer(&all[ranks]), size))
}

// exchangeOffers gives all the offers, and the reasons too if any rank refuses.
func exchangeOffers(gather allgather, ranks int, own offer, cause error) (offers []offer, reasons []refusal, err error) {
	own.refuses = cause != nil
	offers, err = gatherWith(gather, ranks, own)
	if err == nil && slices.ContainsFunc(offers, func(o offer) bool { return o.refuses }) {
		var reason refusal
		if cause != nil {
			writeText(reason[:], cause.Error())
		}
		reasons, err = gatherWith(gather, ranks, reason)
	}
	return offers, reasons, err
}

// makeTeam is NewTeam for the chosen ones, or else all, among the ranks that gather. The layout may be nil.
func (r *Rank) makeTeam(size, ranks int, chosen []int, layout *pattern.Layout, gather allgather, config Config) (*Team, error) {
	own := offer{rank: int32(r.endpoint.Rank()), table: r.digestOf(config.Table), registry: registry.Digest()}
	own.settings = [...]bool{r.checking, r.reproducible, config.Learns || config.Learning != nil}
	t, cause := r.prepareTeam(size, config)
	if cause == nil {
		own.control, own.number = t.blocks[0].at, int32(t.number)
	}
	offers, reasons, err := exchangeOffers(gather, ranks, own, cause)
	if offers, reasons = pickFrom(offers, chosen), pickFrom(reasons, chosen); err == nil {
		err = agree(offers, reasons)
	}
	if err != nil {
		if t != nil { // which no peer will touch
			r.mu.Lock()
			defer r.mu.Unlock()
			r.free(t)
		}
		return nil, err
	}
	members := make([]member, size)
	for i := range offers {
		members[i] = member{int(offers[i].rank), offers[i].control}
	}
	t.number = int(offers[0].number)
	if r.setMembers(t, members, layout); config.Learning != nil {
		t.startLearning(config.Learning, config.Outside)
	}
	return t, nil
}

func pickFrom[T any](all []T, chosen []int) []T {
	if chosen == nil || all == nil {
		return all
	}
	picked := make([]T, len(chosen))
	for i, rank := range chosen {
		picked[i] = all[rank]
	}
	return picked
}

// lately is what a rank keeps of the teams that it has made, to make their like sooner.
type lately struct {
	table  *choice.Table
	digest uint64
	groups [8]group
	next   int
}

type group struct {
	members []member
	layout  *pattern.Layout
}

func (r *Rank) digestOf(table *choice.Table) uint64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.lately.table != table {
		r.lately.table, r.lately.digest = table, table.Digest()
	}
	return r.lately.digest
}

// setMembers gives a team the layout of a recent one with the same members, and with that its recipes.
func (r *Rank) setMembers(t *Team, members []member, layout *pattern.Layout) {
	r.mu.Lock()
	defer r.mu.Unlock()
	l := &r.lately
	for i := 0; layout == nil && i < len(l.groups); i++ {
		if slices.EqualFunc(l.groups[i].members, members, func(a, b member) bool { return a.rank == b.rank }) {
			layout = l.groups[i].layout
		}
	}
	if t.setMembers(members, layout); layout == nil {
		l.groups[l.next], l.next = group{members, t.layout}, (l.next+1)%len(l.groups)
	}
}

// agree gives all members the same reason not to make their team, if there is one.
func agree(offers []offer, reasons []refusal) error {
	first := &offers[0]
	for i := range offers {
		var difference error
		switch o := &offers[i]; {
		case o.refuses:
			return transport.Failed(int(o.rank), fmt.Errorf("rank %d cannot join the new team: %s", o.rank, textOf(reasons[i][:])))
		case o.registry != first.registry:
			difference = fmt.Errorf("rank %d has %s, rank %d has %s; all ranks must register the same algorithms",
				first.rank, digestName("registry", first.registry), o.rank, digestName("registry", o.registry))
		case o.table != first.table:
			difference = fmt.Errorf("rank %d has %s, rank %d has %s; all ranks of a team must hold the same table",
				first.rank, digestName("table", first.table), o.rank, digestName("table", o.table))
		case o.settings != first.settings:
			for i, name := range settingNames {
				if o.settings[i] != first.settings[i] {
					difference = fmt.Errorf("only one of ranks %d and %d has %s set; set it on all or on none", first.rank, o.rank, name)
				}
			}
		}
		if difference != nil {
			return transport.Classify(transport.ErrMismatch, int(offers[i].rank), difference)
		}
	}
	return nil
}

func digestName(thing string, digest uint64) string {
	if digest == 0 {
		return "no " + thing
	}
	return fmt.Sprintf("%s %016x", thing, digest)
}

// Dup makes a team of the same ranks. If it is refused, this team stays usable.
func (t *Team) Dup(config Config) (*Team, error) {
	if err := t.beginSetup(); err != nil {
		return nil, err
	}
	return t.owner.makeTeam(t.Size(), t.Size(), nil, t.layout, t.gatherForTeam, config)
}

// Split is Dup for the ranks with the same colour, ordered by key. A negative colour gives nil.
func (t *Team) Split(color, key int, config Config) (*Team, error) {
	if err := t.beginSetup(); err != nil {
		return nil, err
	}
	type split struct{ color, key int }
	splits, err := gatherWith(t.gatherForTeam, t.Size(), split{color, key})
	if err != nil {
		return nil, err
	}
	if color < 0 {
		_, _, err := exchangeOffers(t.gatherForTeam, t.Size(), offer{}, nil)
		return nil, err
	}
	var ranks []int
	for rank, s := range splits {
		if s.color == color {
			ranks = append(ranks, rank)
		}
	}
	slices.SortStableFunc(ranks, func(a, b int) int { return cmp.Compare(splits[a].key, splits[b].key) })
	return t.owner.makeTeam(len(ranks), t.Size(), ranks, nil, t.gatherForTeam, config)
}

func (t *Team) beginSetup() error {
	t.drain()
	t.calls++
	return t.failure()
}

func (t *Team) gatherForTeam(dst, src []byte) error {
	if err := t.run(setupGather(dst, src)); err != nil {
		return t.Fail(fmt.Errorf("making a team (call %d): %w", t.calls, err))
	}
	return nil
}

// gather gives every rank's value to all, as part of the current call.
func gather[T any](t *Team, value T) ([]T, error) {
	all := make([]T, t.Size())
	return all, t.run(setupGather(all, []T{value}))
}

func setupGather[T any](dst, src []T) *Call {
	var c Call
	c.Collective, c.Flags = pattern.AllGather, setup
	Bind(&c, dst, src)
	return &c
}
