package worker

import (
	"math"
	"time"

	"github.com/tutti-hpc/tutti/coll"
	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
)

// Elements are float64, and a cycle touches one of them in each cache line.
const (
	ElementBytes = 8
	line         = 8
)

// cycle is a collective as an application meets it: write the source, call, read the result.
type cycle struct {
	choice.Point
	team        *coll.Team
	rank, count int
	src, dst    []float64
	op          coll.Op[float64]
	perm        []int
	halo        *coll.Halo
	options     []coll.Option

	stamp, root int // of the latest turn
	sink        uint64
}

var orderedSum = coll.NewOp(func(dst, a, b []float64) {
	for i := range dst {
		dst[i] = a[i] + b[i]
	}
})

// lengths gives the elements in the source and in the result.
func lengths(at choice.Point) (src, dst int) {
	src = at.Bytes / ElementBytes
	dst = src
	if at.Collective.WideIn() {
		src *= at.Ranks
	}
	if at.Collective.WideOut() {
		dst *= at.Ranks
	}
	if at.Collective == pattern.Halo {
		return 2 * src, 2 * dst
	}
	return src, dst
}

// ringHalo has so many elements along each edge of a pattern.Ring.
func ringHalo(team *coll.Team, count int) (*coll.Halo, error) {
	edges := func(peers []int) []coll.Edge {
		return []coll.Edge{{Rank: peers[0], Len: count}, {Rank: peers[1], Offset: count, Len: count}}
	}
	ring := pattern.Ring(team.Rank(), team.Size())
	return coll.NewHalo(team, edges(ring.Sources), edges(ring.Targets))
}

// Footprint is the bytes of buffers that each rank needs for a point.
func Footprint(at choice.Point) int {
	src, dst := lengths(at)
	return (src + dst) * ElementBytes
}

// backToBack is the time of so many turns, with nothing between them but the barriers that a loose
// sync mode obliges a program to make.
func (c *cycle) backToBack(turns int) (time.Duration, error) {
	start := time.Now()
	for range turns {
		c.produce()
		if err := c.fence(c.Sync.In); err != nil {
			return 0, err
		}
		if err := c.call(); err != nil {
			return 0, err
		}
		if err := c.fence(c.Sync.Out); err != nil {
			return 0, err
		}
		c.consume()
	}
	return time.Since(start), nil
}

// oneAtATime starts each turn from a barrier, and adds up the time to call and to read the result.
func (c *cycle) oneAtATime(turns int) (total time.Duration, err error) {
	for range turns {
		c.produce()
		if err := coll.Barrier(c.team); err != nil {
			return 0, err
		}
		start := time.Now()
		if err := c.call(); err != nil {
			return 0, err
		}
		total += time.Since(start)
		if err := c.fence(c.Sync.Out); err != nil {
			return 0, err
		}
		start = time.Now()
		c.consume()
		total += time.Since(start)
	}
	return total, nil
}

func (c *cycle) fence(mode schedule.Mode) error {
	if mode != schedule.NoSync {
		return nil
	}
	return coll.Barrier(c.team)
}

func (c *cycle) produce() {
	c.stamp++
	if c.root++; c.root == c.Ranks {
		c.root = 0
	}
	src, value := c.src, float64(c.stamp*(c.rank+1))
	switch {
	case c.Collective == pattern.Broadcast && c.rank == c.root:
		src = c.dst
	case c.Collective == pattern.Broadcast, c.Collective == pattern.Scatter && c.rank != c.root:
		return
	}
	for i := 0; i < len(src); i += line {
		src[i] = value
	}
}

func (c *cycle) call() error {
	switch c.Collective {
	case pattern.Barrier:
		return coll.Barrier(c.team, c.options...)
	case pattern.Broadcast:
		return coll.Broadcast(c.team, c.dst, c.root, c.options...)
	case pattern.Reduce:
		return coll.Reduce(c.team, c.dst, c.src, c.op, c.root, c.options...)
	case pattern.AllReduce:
		return coll.AllReduce(c.team, c.dst, c.src, c.op, c.options...)
	case pattern.Gather:
		return coll.Gather(c.team, c.dst, c.src, c.root, c.options...)
	case pattern.Scatter:
		return coll.Scatter(c.team, c.dst, c.src, c.root, c.options...)
	case pattern.AllGather:
		return coll.AllGather(c.team, c.dst, c.src, c.options...)
	case pattern.Exchange:
		return coll.Exchange(c.team, c.dst, c.src, c.options...)
	case pattern.ReduceScatter:
		return coll.ReduceScatter(c.team, c.dst, c.src, c.op, c.options...)
	case pattern.Scan:
		return coll.Scan(c.team, c.dst, c.src, c.op, c.options...)
	case pattern.ExScan:
		return coll.ExScan(c.team, c.dst, c.src, c.op, c.options...)
	case pattern.Halo:
		return coll.ExchangeHalo(c.halo, c.dst, c.src, c.options...)
	}
	return coll.Permute(c.team, c.dst, c.src, c.perm, c.options...)
}

// result is what the latest turn gave this rank, if anything.
func (c *cycle) result() []float64 {
	switch c.Collective {
	case pattern.Broadcast:
		if c.rank == c.root {
			return nil
		}
	case pattern.Reduce, pattern.Gather:
		if c.rank != c.root {
			return nil
		}
	case pattern.ExScan:
		if c.rank == 0 {
			return nil
		}
	}
	return c.dst
}

func (c *cycle) consume() {
	var sum uint64
	result := c.result()
	for i := 0; i < len(result); i += line {
		sum += math.Float64bits(result[i])
	}
	c.sink = sum
}
