package coll_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tutti-hpc/tutti/coll"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/runtime/launch/launchtest"
	"github.com/tutti-hpc/tutti/pgas"
)

// onTransports runs a test on each transport, or on those that TUTTI_TEST_TRANSPORTS lists.
func onTransports(t *testing.T, test func(t *testing.T, transport string)) {
	transports := []string{"local", "shm", "tcp"}
	if list := os.Getenv("TUTTI_TEST_TRANSPORTS"); list != "" {
		transports = strings.Split(list, ",")
	}
	for _, transport := range transports {
		t.Run(transport, func(t *testing.T) { test(t, transport) })
	}
}

func withWorld(body func(*pgas.Rank, *coll.Team) error) func(*pgas.Rank) error {
	return func(r *pgas.Rank) error {
		team, err := coll.World(r)
		if err != nil {
			return err
		}
		return body(r, team)
	}
}

func runJob(t *testing.T, transport string, ranks int, body func(*pgas.Rank, *coll.Team) error) {
	t.Helper()
	launchtest.Run(t, transport, ranks, func(ctx context.Context) error {
		return pgas.Run(ctx, withWorld(body), pgas.Ranks(ranks))
	})
}

func using(collective, text string) coll.Option {
	choice, err := coll.ParseChoice(collective, text)
	if err != nil {
		panic(err)
	}
	return coll.Using(choice)
}

// compose joins two maps x ↦ ax+b on 32 bits. It is associative, and not commutative.
func compose(f, g uint64) uint64 {
	a, b, c, d := uint32(f>>32), uint32(f), uint32(g>>32), uint32(g)
	return uint64(a*c)<<32 | uint64(b*c+d)
}

var composeOp = coll.NewOp(func(dst, a, b []uint64) {
	for i := range dst {
		dst[i] = compose(a[i], b[i])
	}
})

// trial is one call, from which every rank can work out its input and, serially, its result.
type trial struct {
	collective pattern.Collective
	ranks      int
	root       int
	count      int
	counts     [][]int // makes it the variable-count form: counts[i][j] from i to j, or row 0 for all
	perm       []int
	appends    bool // the variable-count form finds its counts
	ordered    bool
	inPlace    uint64 // a bit for each rank
	salt       uint64
	dense      bool // no edge of a halo is strided, which get and put refuse between processes
	opts       []coll.Option
	note       string
}

func (c trial) String() string {
	return fmt.Sprintf("%s %s, %d ranks, root %d, count %d %v, appends %t, ordered %t, in place %b",
		c.collective, c.note, c.ranks, c.root, c.count, c.counts, c.appends, c.ordered, c.inPlace)
}

// shares gives the counts of a rank's wide input, or of its wide output.
func (c trial) shares(rank int, output bool) []int {
	switch {
	case c.counts == nil:
		return slices.Repeat([]int{c.count}, c.ranks)
	case c.collective != pattern.Exchange:
		return c.counts[0]
	case !output:
		return c.counts[rank]
	}
	column := make([]int, c.ranks)
	for sender := range column {
		column[sender] = c.counts[sender][rank]
	}
	return column
}

func total(counts []int) (n int) {
	for _, count := range counts {
		n += count
	}
	return n
}

func share(all []uint64, counts []int, rank int) []uint64 {
	return all[total(counts[:rank]):total(counts[:rank+1])]
}

func (c trial) input(rank int) []uint64 {
	n := c.shares(rank, false)[rank]
	if c.collective.WideIn() {
		n = total(c.shares(rank, false))
	}
	if c.collective == pattern.Halo {
		n = 2 * c.count
	}
	values := make([]uint64, n)
	for i := range values {
		values[i] = (c.salt<<40+uint64(rank)<<24+uint64(i))*0x9e3779b97f4a7c15 | 1<<32
	}
	return values
}

func (c trial) fold(ranks int) []uint64 {
	result := c.input(0)
	for rank := 1; rank < ranks; rank++ {
		for i, v := range c.input(rank) {
			if c.ordered {
				result[i] = compose(result[i], v)
			} else {
				result[i] += v
			}
		}
	}
	return result
}

// result is what a rank's dst must hold, if it gets anything.
func (c trial) result(rank int) (want []uint64, gets bool) {
	switch c.collective {
	case pattern.Broadcast:
		return c.input(c.root), true
	case pattern.Reduce, pattern.AllReduce:
		return c.fold(c.ranks), c.collective == pattern.AllReduce || rank == c.root
	case pattern.Gather, pattern.AllGather:
		for sender := range c.ranks {
			want = append(want, c.input(sender)...)
		}
		return want, c.collective == pattern.AllGather || rank == c.root
	case pattern.Scatter:
		return share(c.input(c.root), c.shares(rank, false), rank), true
	case pattern.Exchange:
		for sender := range c.ranks {
			want = append(want, share(c.input(sender), c.shares(sender, false), rank)...)
		}
		return want, true
	case pattern.ReduceScatter:
		return share(c.fold(c.ranks), c.shares(rank, false), rank), true
	case pattern.Scan:
		return c.fold(rank + 1), true
	case pattern.ExScan:
		return c.fold(rank), rank > 0
	case pattern.Permute:
		return c.input(slices.Index(c.perm, rank)), true
	case pattern.Halo:
		_, want = c.received(rank)
		return want, true
	}
	return nil, false
}

const sentinel = 0xdeadbeefdeadbeef

// prepare lays the buffers out in room, or in fresh memory, and returns the check of the outcome.
func (c trial) prepare(rank int, room []uint64) (dst, src []uint64, check func() error) {
	in := c.input(rank)
	want, gets := c.result(rank)
	if need := len(in) + len(want) + 3; room == nil {
		room = make([]uint64, need)
	} else {
		room = room[:need]
	}
	for i := range room {
		room[i] = sentinel
	}
	src, dst = room[1:][:len(in)], room[len(in)+2:][:len(want)]
	switch counts := c.shares(rank, false); {
	case c.collective == pattern.Broadcast:
		src = dst
	case c.collective == pattern.Halo:
	case c.inPlace>>rank&1 == 0 || c.collective == pattern.Exchange && !slices.Equal(counts, c.shares(rank, true)):
	case c.collective.WideIn() == c.collective.WideOut():
		dst = src
	case c.collective.WideOut():
		src = share(dst, counts, rank)
	default:
		dst = share(src, counts, rank)
	}
	copy(src, in)
	before := slices.Clone(room)
	return dst, src, func() error {
		if gets {
			if !slices.Equal(dst, want) {
				return fmt.Errorf("%v: rank %d has a wrong result", c, rank)
			}
			copy(before[cap(room)-cap(dst):], want)
		}
		if !slices.Equal(room, before) {
			return fmt.Errorf("%v: rank %d had memory changed outside its result", c, rank)
		}
		return nil
	}
}

func (c trial) op() coll.Op[uint64] {
	if c.ordered {
		return composeOp
	}
	return coll.Sum
}

func (c trial) call(team *coll.Team, dst, src []uint64) error {
	counts := c.shares(team.Rank(), false)
	if c.collective.Rooted() && team.Rank() != c.root {
		counts = nil
	}
	switch variable := c.counts != nil; {
	case c.appends:
		return errors.Join(c.callAppending(team, dst, src), coll.Barrier(team))
	case c.collective == pattern.Halo:
		halo, err := c.halo(team)
		return errors.Join(err, coll.ExchangeHalo(halo, dst, src, c.opts...))
	case variable && c.collective == pattern.Gather:
		return coll.GatherV(team, dst, src, counts, c.root, c.opts...)
	case variable && c.collective == pattern.Scatter:
		return coll.ScatterV(team, dst, src, counts, c.root, c.opts...)
	case variable && c.collective == pattern.AllGather:
		return coll.AllGatherV(team, dst, src, counts, c.opts...)
	case variable && c.collective == pattern.Exchange:
		return coll.ExchangeV(team, dst, src, c.shares(team.Rank(), true), counts, c.opts...)
	case variable:
		return coll.ReduceScatterV(team, dst, src, counts, c.op(), c.opts...)
	}
	return [...]func() error{
		func() error { return coll.Barrier(team, c.opts...) },
		func() error { return coll.Broadcast(team, dst, c.root, c.opts...) },
		func() error { return coll.Reduce(team, dst, src, c.op(), c.root, c.opts...) },
		func() error { return coll.AllReduce(team, dst, src, c.op(), c.opts...) },
		func() error { return coll.Gather(team, dst, src, c.root, c.opts...) },
		func() error { return coll.Scatter(team, dst, src, c.root, c.opts...) },
		func() error { return coll.AllGather(team, dst, src, c.opts...) },
		func() error { return coll.Exchange(team, dst, src, c.opts...) },
		func() error { return coll.ReduceScatter(team, dst, src, c.op(), c.opts...) },
		func() error { return coll.Scan(team, dst, src, c.op(), c.opts...) },
		func() error { return coll.ExScan(team, dst, src, c.op(), c.opts...) },
		func() error { return coll.Permute(team, dst, src, c.perm, c.opts...) },
	}[c.collective]()
}

func (c trial) start(team *coll.Team, dst, src []uint64) (*coll.Request, error) {
	switch variable, counts := c.counts != nil, c.shares(team.Rank(), false); {
	case c.appends: // which cannot be started
		if err := c.callAppending(team, dst, src); err != nil {
			return nil, err
		}
		return coll.StartBarrier(team)
	case c.collective == pattern.Halo:
		halo, err := c.halo(team)
		if err != nil {
			return nil, err
		}
		return coll.StartExchangeHalo(halo, dst, src, c.opts...)
	case variable && c.collective == pattern.Gather:
		return coll.StartGatherV(team, dst, src, counts, c.root, c.opts...)
	case variable && c.collective == pattern.Scatter:
		return coll.StartScatterV(team, dst, src, counts, c.root, c.opts...)
	case variable && c.collective == pattern.AllGather:
		return coll.StartAllGatherV(team, dst, src, counts, c.opts...)
	case variable && c.collective == pattern.Exchange:
		return coll.StartExchangeV(team, dst, src, c.shares(team.Rank(), true), counts, c.opts...)
	case variable:
		return coll.StartReduceScatterV(team, dst, src, counts, c.op(), c.opts...)
	}
	return [...]func() (*coll.Request, error){
		func() (*coll.Request, error) { return coll.StartBarrier(team, c.opts...) },
		func() (*coll.Request, error) { return coll.StartBroadcast(team, dst, c.root, c.opts...) },
		func() (*coll.Request, error) { return coll.StartReduce(team, dst, src, c.op(), c.root, c.opts...) },
		func() (*coll.Request, error) { return coll.StartAllReduce(team, dst, src, c.op(), c.opts...) },
		func() (*coll.Request, error) { return coll.StartGather(team, dst, src, c.root, c.opts...) },
		func() (*coll.Request, error) { return coll.StartScatter(team, dst, src, c.root, c.opts...) },
		func() (*coll.Request, error) { return coll.StartAllGather(team, dst, src, c.opts...) },
		func() (*coll.Request, error) { return coll.StartExchange(team, dst, src, c.opts...) },
		func() (*coll.Request, error) { return coll.StartReduceScatter(team, dst, src, c.op(), c.opts...) },
		func() (*coll.Request, error) { return coll.StartScan(team, dst, src, c.op(), c.opts...) },
		func() (*coll.Request, error) { return coll.StartExScan(team, dst, src, c.op(), c.opts...) },
		func() (*coll.Request, error) { return coll.StartPermute(team, dst, src, c.perm, c.opts...) },
	}[c.collective]()
}

// run makes the call and holds it against the model.
func (c trial) run(team *coll.Team, room []uint64) error {
	dst, src, check := c.prepare(team.Rank(), room)
	if err := c.call(team, dst, src); err != nil {
		return fmt.Errorf("%v: %w", c, err)
	}
	return check()
}
