package coll

import (
	"errors"

	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/runtime/engine"
)

// Edge is a neighbour, and the part of a buffer that is sent to it or received from it: Len elements from Offset.
// If Runs is more than 1, the part has that many such runs, each starting Stride elements after the one before.
// An edge with a negative Rank is open, and nothing moves along it.
type Edge struct {
	Rank         int
	Offset, Len  int
	Runs, Stride int
}

// Halo is one rank's edges in a graph, along which [ExchangeHalo] moves data. It lasts as long as its team.
type Halo struct {
	team *Team
	halo *engine.Halo
	grid *Grid // with its Ranks filled in; nil for any other graph
}

var errNoHalo = errors.New("the halo is nil, or was not made by NewHalo or NewGridHalo")

// NewHalo makes a halo on any graph, from the edges along which this rank receives and sends. All ranks must call
// it. Edges may repeat, or lead back to their own rank: the n-th that a rank sends to another is that one's n-th from
// it, and must have as many elements. Parts of src may overlap, as in MPI_Neighbor_allgather; those of dst may not.
func NewHalo(team *Team, dst, src []Edge) (*Halo, error) {
	faces := func(edges []Edge) (all []engine.Face) {
		for _, e := range edges {
			if e.Runs == 0 {
				e.Runs = 1
			}
			all = append(all, engine.Face{Rank: e.Rank, Runs: []engine.Runs{{Offset: e.Offset, Len: e.Len, Count: e.Runs, Stride: e.Stride}}})
		}
		return all
	}
	return newHalo(team, faces(dst), faces(src), nil)
}

func newHalo(team *Team, dst, src []engine.Face, grid *Grid) (*Halo, error) {
	if team.missing() {
		return nil, errNoTeam
	}
	halo, err := team.team.NewHalo(dst, src)
	if err != nil {
		return nil, err
	}
	return &Halo{team, halo, grid}, nil
}

// ExchangeHalo sends each neighbour its part of src, and receives its part of dst from each. The rest of dst is left
// alone. The two may be the same slice, if no element is both sent and received. All ranks of the team must call it.
func ExchangeHalo[T any](h *Halo, dst, src []T, opts ...Option) error {
	if h == nil || h.halo == nil {
		return errNoHalo
	}
	return h.team.doListed(moving(new(engine.Call), pattern.Halo, dst, src, 0), &engine.Lists{Halo: h.halo}, opts)
}

// StartExchangeHalo starts [ExchangeHalo]. Meanwhile a rank may read all but the parts that it receives, and write
// all but those that it sends or receives.
func StartExchangeHalo[T any](h *Halo, dst, src []T, opts ...Option) (*Request, error) {
	if h == nil || h.halo == nil {
		return nil, errNoHalo
	}
	return h.team.start(moving(new(engine.Call), pattern.Halo, dst, src, 0).With(&engine.Lists{Halo: h.halo}), opts)
}
