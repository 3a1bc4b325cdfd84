package coll_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tutti-hpc/tutti/coll"
	"github.com/tutti-hpc/tutti/pgas"
)

// sent draws a rank's edges in a trial. Their parts of src may overlap, and some are strided, empty or open.
func (c trial) sent(rank int) (edges []coll.Edge) {
	random := rand.New(rand.NewPCG(c.salt, uint64(rank)))
	for range random.IntN(6) {
		e := coll.Edge{Rank: random.IntN(c.ranks+1) - 1, Offset: random.IntN(c.count + 1), Len: random.IntN(c.count + 1)}
		if !c.dense && c.salt%4 == 1 && e.Len > 3 {
			e.Len, e.Runs, e.Stride = 2, e.Len/3, 3
		}
		edges = append(edges, e)
	}
	return edges
}

// received gives a rank's edges from all others, end to end, and what they bring.
func (c trial) received(rank int) (edges []coll.Edge, want []uint64) {
	for from := c.ranks - 1; from >= 0; from-- {
		for _, e := range c.sent(from) {
			if e.Rank != rank {
				continue
			}
			first, in := len(want), c.input(from)
			for run := range max(e.Runs, 1) {
				want = append(want, in[e.Offset+run*e.Stride:][:e.Len]...)
			}
			edges = append(edges, coll.Edge{Rank: from, Offset: first, Len: len(want) - first}, coll.Edge{Rank: -1, Len: 1})
		}
	}
	return edges, want
}

func (c trial) halo(team *coll.Team) (*coll.Halo, error) {
	received, _ := c.received(team.Rank())
	return coll.NewHalo(team, received, c.sent(team.Rank()))
}

// eachCell visits a tile and its ghost cells in order. It gives the number of the cell of the whole array that each
// stands for, or -1 beyond an open end, and along how many dimensions it lies outside the tile.
func eachCell(g coll.Grid, origin, shape []int, number, outside int, visit func(number, outside int)) {
	d := len(g.Shape) - len(shape)
	if len(shape) == 0 {
		visit(number, outside)
		return
	}
	for i := -g.Width; i < shape[0]+g.Width; i++ {
		at, out := origin[0]+i, outside
		if i < 0 || i >= shape[0] {
			out++
		}
		next := number*g.Shape[d] + (at+g.Shape[d])%g.Shape[d]
		if number < 0 || !g.Periodic[d] && (at < 0 || at >= g.Shape[d]) {
			next = -1
		}
		eachCell(g, origin[1:], shape[1:], next, out, visit)
	}
}

func TestGhostCellsGetTheirNeighbours(t *testing.T) {
	onTransports(t, func(t *testing.T, transport string) {
		runJob(t, transport, 6, func(_ *pgas.Rank, world *coll.Team) error {
			random := rand.New(rand.NewPCG(5, 6))
			for i := range 36 {
				team, err := world.Split(world.Rank()/[]int{1, 2, 4, 6}[i%4], 0)
				g := coll.Grid{Width: 1 + random.IntN(2), Corners: random.IntN(2) == 0}
				for range 1 + i%3 {
					g.Shape, g.Periodic = append(g.Shape, 2*world.Size()+random.IntN(5)), append(g.Periodic, random.IntN(3) > 0)
				}
				if err = errors.Join(err, checkGrid(team, g), team.Close()); err != nil {
					return fmt.Errorf("%+v on %d ranks: %w", g, team.Size(), err)
				}
			}
			return nil
		})
	})
}

func checkGrid(team *coll.Team, g coll.Grid) error {
	halo, err := coll.NewGridHalo(team, g)
	if err != nil {
		return err
	}
	var tile, want []int32
	origin, shape := halo.Tile(team.Rank())
	cells := []int{0}
	eachCell(g, origin, shape, 0, 0, func(number, outside int) {
		if tile, want = append(tile, -1), append(want, -1); outside == 0 {
			tile[len(tile)-1] = int32(number)
			cells[0] += number + 1
		}
		if outside < 2 || g.Corners {
			want[len(want)-1] = int32(number)
		}
	})
	if err := errors.Join(coll.ExchangeHalo(halo, tile, tile), coll.AllReduce(team, cells, cells, coll.Sum)); err != nil {
		return err
	}
	n := 1
	for _, along := range g.Shape {
		n *= along
	}
	if !slices.Equal(tile, want) || cells[0] != n*(n+1)/2 {
		return fmt.Errorf("rank %d, with the tile %v at %v, has a wrong result", team.Rank(), shape, origin)
	}
	return nil
}

func TestAGridIsCutWhereItIsLongest(t *testing.T) {
	runJob(t, "local", 6, func(_ *pgas.Rank, team *coll.Team) error {
		for _, c := range [][2][]int{{{60, 60}, {20, 30}}, {{6, 600}, {6, 100}}, {{40, 60}, {20, 20}}} {
			halo, err := coll.NewGridHalo(team, coll.Grid{Shape: c[0]})
			if _, shape := halo.Tile(5); !slices.Equal(shape, c[1]) {
				return errors.Join(err, fmt.Errorf("%v has tiles of %v, not %v", c[0], shape, c[1]))
			}
		}
		return nil
	})
}

func TestMistakenHalosAreNamed(t *testing.T) {
	type edges = []coll.Edge
	graph := func(dst, src edges) func(*coll.Team) error { // of rank 1; rank 0 sends it two elements
		return func(t *coll.Team) error {
			halo, err := coll.NewHalo(t, pick(t, nil, dst), [...]edges{{{Rank: 1, Len: 2}}, src, nil}[t.Rank()])
			if x := ints(4); err == nil {
				err = coll.ExchangeHalo(halo, x, x)
			}
			return err
		}
	}
	grid := func(usual, odd coll.Grid) func(*coll.Team) error {
		return func(t *coll.Team) error { return second(coll.NewGridHalo(t, pick(t, usual, odd))) }
	}
	right, square := coll.Edge{Rank: 0, Len: 2}, coll.Grid{Shape: []int{9, 9}}
	expectMistakes(t, []mistake{
		{"rank 0 has 1 edges to rank 1, which has 0 from it", graph(nil, nil)},
		{"rank 2 has 0 edges to rank 1, which has 1 from it", graph(edges{right, {Rank: 2}}, nil)},
		{"rank 0 sends 2 elements to rank 1, which expects 3", graph(edges{{Len: 1, Runs: 3, Stride: 1}}, nil)},
		{"edges 0 and 1 of dst overlap at element 1", graph(edges{right, {Rank: 1, Offset: 1, Len: 1}}, edges{{Rank: 1, Len: 1}})},
		{"the runs of edge 0 of dst overlap", graph(edges{{Len: 1, Runs: 2}}, nil)},
		{"edge 0 of src names rank 3", graph(edges{right}, edges{{Rank: 3}})},
		{"edge 0 of dst has a negative", graph(edges{{Offset: -1, Len: 2}}, nil)},
		{"rank 1: dst has 4 elements, and its edges need 5", graph(edges{{Len: 1, Runs: 2, Stride: 4}}, nil)},
		{"edge 0 of dst overlaps edge 0 of src", graph(edges{right, {Rank: 1, Offset: 3, Len: 1}}, edges{{Rank: 1, Len: 1}})},
		{"Shape:[9 8]", grid(square, coll.Grid{Shape: []int{9, 8}})},
		{"cannot be cut into 3 tiles", grid(square, coll.Grid{Shape: []int{2, 2}})},
		{"has [2 2] tiles for 3 ranks", grid(square, coll.Grid{Shape: []int{9, 9}, Ranks: []int{2, 2}})},
		{"1 to 6 dimensions, not 0", grid(square, coll.Grid{})},
		{"the halo made by call 4", func(t *coll.Team) error {
			a, _ := coll.NewGridHalo(t, square)
			b, err := coll.NewGridHalo(t, square)
			return errors.Join(err, coll.ExchangeHalo(pick(t, a, b), ints(55), ints(55)))
		}},
	})
	if err := mentions(coll.ExchangeHalo[int](nil, nil, nil), "the halo is nil"); err != nil {
		t.Error(err)
	}
}
