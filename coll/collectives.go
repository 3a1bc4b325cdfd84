package coll

import (
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/runtime/engine"
)

// Barrier returns when all ranks have entered it, and their earlier puts have landed.
func Barrier(team *Team, opts ...Option) error {
	return team.do(new(engine.Call), opts)
}

// Broadcast copies the root's buf into every rank's.
func Broadcast[T any](team *Team, buf []T, root int, opts ...Option) error {
	return team.do(moving(new(engine.Call), pattern.Broadcast, buf, nil, root), opts)
}

// Reduce combines all ranks' src, element by element, into the root's dst.
func Reduce[T any](team *Team, dst, src []T, op Op[T], root int, opts ...Option) error {
	return team.do(reducing(new(engine.Call), pattern.Reduce, dst, src, op, root), opts)
}

// AllReduce combines all ranks' src, element by element, into every rank's dst. All get the same bits.
func AllReduce[T any](team *Team, dst, src []T, op Op[T], opts ...Option) error {
	return team.do(reducing(new(engine.Call), pattern.AllReduce, dst, src, op, 0), opts)
}

// AllReduceSlices is [AllReduce] on the slices of each list as if they lay end to end, at about the cost
// of one call. Only the total length must be alike, in the two lists and on all ranks. To work in place,
// pass one list as both. The slices travel through a buffer of the team's, so [Symmetric] has no effect.
func AllReduceSlices[T any](team *Team, dst, src [][]T, op Op[T], opts ...Option) error {
	if team.missing() {
		return errNoTeam
	}
	if team.slices == nil {
		team.slices = new(engine.Lists)
	}
	var c engine.Call
	c.Operator = op.resolve()
	return team.do(engine.BindSlices(&c, team.slices, dst, src), opts)
}

// Gather copies each rank's src into its share of the root's dst.
func Gather[T any](team *Team, dst, src []T, root int, opts ...Option) error {
	return team.do(moving(new(engine.Call), pattern.Gather, dst, src, root), opts)
}

// Scatter copies each share of the root's src into its rank's dst.
func Scatter[T any](team *Team, dst, src []T, root int, opts ...Option) error {
	return team.do(moving(new(engine.Call), pattern.Scatter, dst, src, root), opts)
}

// AllGather copies each rank's src into its share of every rank's dst.
func AllGather[T any](team *Team, dst, src []T, opts ...Option) error {
	return team.do(moving(new(engine.Call), pattern.AllGather, dst, src, 0), opts)
}

// Exchange is all-to-all: share j of rank i's src becomes share i of rank j's dst.
func Exchange[T any](team *Team, dst, src []T, opts ...Option) error {
	return team.do(moving(new(engine.Call), pattern.Exchange, dst, src, 0), opts)
}

// ReduceScatter combines all ranks' src, element by element, and gives each rank its share in dst.
func ReduceScatter[T any](team *Team, dst, src []T, op Op[T], opts ...Option) error {
	return team.do(reducing(new(engine.Call), pattern.ReduceScatter, dst, src, op, 0), opts)
}

// Scan combines the src of ranks 0 to i, element by element, into rank i's dst.
func Scan[T any](team *Team, dst, src []T, op Op[T], opts ...Option) error {
	return team.do(reducing(new(engine.Call), pattern.Scan, dst, src, op, 0), opts)
}

// ExScan combines the src of ranks 0 to i-1, element by element, into rank i's dst.
// Rank 0's dst is left alone, and may be nil.
func ExScan[T any](team *Team, dst, src []T, op Op[T], opts ...Option) error {
	return team.do(reducing(new(engine.Call), pattern.ExScan, dst, src, op, 0), opts)
}

// Permute copies rank i's src into the dst of rank perm[i]. All ranks pass the same perm.
func Permute[T any](team *Team, dst, src []T, perm []int, opts ...Option) error {
	return team.doListed(moving(new(engine.Call), pattern.Permute, dst, src, 0), &engine.Lists{Perm: perm}, opts)
}
