package coll

import (
	"fmt"
	"math"
	"slices"

	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/runtime/engine"
)

// Grid is an array that is cut into a tile for each rank. A rank keeps its tile in a slice, in row-major order,
// with a border of ghost cells on every side. Tiles are numbered in row-major order too, as in MPI_Cart_create.
type Grid struct {
	Shape    []int  // the whole array's cells along each dimension
	Width    int    // of the border; 0 stands for 1
	Periodic []bool // which dimensions wrap around; nil for none. At an open end, ghost cells are left alone
	Corners  bool   // also fill the ghost cells that diagonal neighbours hold
	Ranks    []int  // the tiles along each dimension; nil to have them as nearly square as can be
}

// maxDimensions keeps the neighbours, of which corners make 3ᵈ-1, within reason.
const maxDimensions = 6

// NewGridHalo makes the halo that fills each tile's ghost cells from its neighbours. Pass the tile to
// [ExchangeHalo] as both dst and src. All ranks must call it with the same grid.
func NewGridHalo(team *Team, g Grid) (*Halo, error) {
	if team.missing() {
		return nil, errNoTeam
	}
	err := g.complete(team.Size())
	// A call that bears the grid's name, so that ranks with different ones are told.
	c := new(engine.Call)
	if c.Operator = (&engine.Operator{Operand: fmt.Sprintf("the grid %+v", g)}); err != nil {
		c.Collective = pattern.Halo
		return nil, team.team.Refuse(c, err)
	}
	if err := team.do(c, nil); err != nil {
		return nil, err
	}
	var dst, src []engine.Face
	for _, direction := range g.directions() {
		dst, src = append(dst, g.face(team.Rank(), direction, true)), append(src, g.face(team.Rank(), direction, false))
	}
	slices.Reverse(dst) // what is sent one way arrives from the opposite one
	return newHalo(team, dst, src, &g)
}

// Tile gives the first cell of a rank's tile in the whole array, and its shape without the ghost cells.
// Both are nil unless the halo is a grid's, and the rank is in its team.
func (h *Halo) Tile(rank int) (origin, shape []int) {
	if h == nil || h.grid == nil || rank < 0 || rank >= h.team.Size() {
		return nil, nil
	}
	return h.grid.tile(rank)
}

// complete checks the grid, fills in its defaults, and lets go of the caller's slices.
func (g *Grid) complete(ranks int) error {
	n := len(g.Shape)
	if g.Shape, g.Ranks, g.Periodic = slices.Clone(g.Shape), slices.Clone(g.Ranks), slices.Clone(g.Periodic); g.Periodic == nil {
		g.Periodic = make([]bool, n)
	}
	if g.Width == 0 {
		g.Width = 1
	}
	switch {
	case n < 1 || n > maxDimensions:
		return fmt.Errorf("a grid has 1 to %d dimensions, not %d", maxDimensions, n)
	case len(g.Periodic) != n || g.Ranks != nil && len(g.Ranks) != n:
		return fmt.Errorf("the grid's Periodic and Ranks must be nil, or have an entry for each of its %d dimensions", n)
	case g.Width < 0 || slices.Min(g.Shape) < g.Width:
		return fmt.Errorf("a grid of shape %v cannot have a border of %d", g.Shape, g.Width)
	case g.Ranks == nil:
		if g.Ranks, _ = cutGrid(g.Shape, g.Width, ranks); g.Ranks == nil {
			return fmt.Errorf("a grid of shape %v cannot be cut into %d tiles that are as wide as their border of %d", g.Shape, ranks, g.Width)
		}
	}
	tiles, cells := 1.0, 1.0
	for d, along := range g.Ranks {
		if along < 1 || g.Shape[d]/along < g.Width {
			return fmt.Errorf("%d cells cannot be cut into %d tiles that are as wide as their border of %d", g.Shape[d], along, g.Width)
		}
		tiles, cells = tiles*float64(along), cells*float64(g.Shape[d]/along)
	}
	switch {
	case tiles != float64(ranks):
		return fmt.Errorf("the grid has %v tiles for %d ranks", g.Ranks, ranks)
	case cells > min(1<<36, math.MaxInt>>(2*maxDimensions)):
		return fmt.Errorf("a tile of %.3g cells is more than a rank can hold", cells)
	}
	return nil
}

// cutGrid gives the tiles along each dimension that cut the fewest cells apart, or nil. Of equal cuts it prefers
// those across the first dimensions, whose faces are the least strided.
func cutGrid(shape []int, width, ranks int) (best []int, cut float64) {
	if len(shape) == 0 && ranks == 1 {
		return []int{}, 0
	}
	for along := ranks; len(shape) > 0 && along >= 1; along-- {
		if ranks%along != 0 || shape[0]/along < width {
			continue
		}
		rest, share := cutGrid(shape[1:], width, ranks/along)
		if share += float64(along-1) / float64(shape[0]); rest != nil && (best == nil || share < cut) {
			best, cut = append([]int{along}, rest...), share
		}
	}
	return best, cut
}

func (g *Grid) coordinates(rank int) []int {
	at := make([]int, len(g.Ranks))
	for d, along := range slices.Backward(g.Ranks) {
		at[d], rank = rank%along, rank/along
	}
	return at
}

func (g *Grid) tile(rank int) (origin, shape []int) {
	for d, at := range g.coordinates(rank) {
		first := func(tile int) int { return tile*(g.Shape[d]/g.Ranks[d]) + min(tile, g.Shape[d]%g.Ranks[d]) }
		origin, shape = append(origin, first(at)), append(shape, first(at+1)-first(at))
	}
	return origin, shape
}

// directions lists the steps to the neighbours, so that read backwards it has their opposites.
func (g *Grid) directions() [][]int {
	all := [][]int{nil}
	for range g.Shape {
		var longer [][]int
		for _, direction := range all {
			for step := -1; step <= 1; step++ {
				longer = append(longer, append(slices.Clip(direction), step))
			}
		}
		all = longer
	}
	return slices.DeleteFunc(all, func(direction []int) bool {
		steps := 0
		for _, step := range direction {
			steps += step * step
		}
		return steps == 0 || steps > 1 && !g.Corners
	})
}

// face is a rank's ghost cells in a direction, or else its own cells that lie next to those.
func (g *Grid) face(rank int, direction []int, ghost bool) engine.Face {
	_, shape := g.tile(rank)
	peer, first, extent, pitch := 0, 0, slices.Clone(shape), make([]int, len(shape))
	for d, at := range g.coordinates(rank) {
		if at += direction[d]; !g.Periodic[d] && (at < 0 || at == g.Ranks[d]) {
			return engine.Face{Rank: -1}
		}
		peer = peer*g.Ranks[d] + (at+g.Ranks[d])%g.Ranks[d]
	}
	for d, cells := len(shape)-1, 1; d >= 0; d-- {
		at := g.Width
		if direction[d] != 0 {
			extent[d] = g.Width
		}
		if direction[d] > 0 {
			at = shape[d]
		}
		if ghost {
			at += direction[d] * g.Width
		}
		first, pitch[d], cells = first+at*cells, cells, cells*(shape[d]+2*g.Width)
	}
	// A run lies along the last dimension, and repeats along the innermost other one that has several cells.
	last := len(shape) - 1
	runs := []engine.Runs{{Offset: first, Len: extent[last], Count: 1}}
	for d := last - 1; d >= 0; d-- {
		if runs[0].Count == 1 {
			runs[0].Count, runs[0].Stride = extent[d], pitch[d]
			continue
		}
		for i, inner := 1, slices.Clip(runs); i < extent[d]; i++ {
			for _, r := range inner {
				r.Offset += i * pitch[d]
				runs = append(runs, r)
			}
		}
	}
	return engine.Face{Rank: peer, Runs: runs}
}
