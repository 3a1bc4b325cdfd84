package coll

import (
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/runtime/engine"
)

// GatherV is [Gather] with counts[i] elements from rank i. Only the root need pass counts.
func GatherV[T any](team *Team, dst, src []T, counts []int, root int, opts ...Option) error {
	return team.doCounted(moving(new(engine.Call), pattern.Gather, dst, src, root), counts, nil, opts)
}

// ScatterV is [Scatter] with counts[i] elements for rank i. Only the root need pass counts.
func ScatterV[T any](team *Team, dst, src []T, counts []int, root int, opts ...Option) error {
	return team.doCounted(moving(new(engine.Call), pattern.Scatter, dst, src, root), counts, nil, opts)
}

// AllGatherV is [AllGather] with counts[i] elements from rank i. All ranks pass the same counts.
func AllGatherV[T any](team *Team, dst, src []T, counts []int, opts ...Option) error {
	return team.doCounted(moving(new(engine.Call), pattern.AllGather, dst, src, 0), counts, nil, opts)
}

// ExchangeV is [Exchange] in which this rank sends srcCounts[i] elements to rank i, and receives
// dstCounts[i] from it. To work in place the two lists must be equal.
func ExchangeV[T any](team *Team, dst, src []T, dstCounts, srcCounts []int, opts ...Option) error {
	return team.doCounted(moving(new(engine.Call), pattern.Exchange, dst, src, 0), srcCounts, dstCounts, opts)
}

// ReduceScatterV is [ReduceScatter] with counts[i] elements for rank i. All ranks pass the same counts.
func ReduceScatterV[T any](team *Team, dst, src []T, counts []int, op Op[T], opts ...Option) error {
	return team.doCounted(reducing(new(engine.Call), pattern.ReduceScatter, dst, src, op, 0), counts, nil, opts)
}

// Displacements gives the element at which each rank's share starts in dst and in src, for [GatherV],
// [ScatterV], [AllGatherV] and [ExchangeV]. Pass nil for a buffer whose shares lie end to end, or that has only one.
// The buffers may be longer than their shares need, and what lies between those is left alone. Shares of src may
// overlap each other; a share of dst may overlap none. Unlike other options, it may differ among ranks.
func Displacements(dst, src []int) Option {
	return Option{flags: engine.Displaced, dst: listOf(dst), src: listOf(src)}
}

// list is a slice that leaves an Option comparable.
type list struct {
	first *int
	len   int
}

func listOf(values []int) list { return list{unsafe.SliceData(values), len(values)} }

func (l list) values() []int { return unsafe.Slice(l.first, l.len) }

func displace(c *engine.Call, lists *engine.Lists, opts []Option) {
	for i := range opts {
		if o := &opts[i]; o.flags&engine.Displaced != 0 {
			if lists.Displs, lists.OutDispls = o.src.values(), o.dst.values(); !c.Collective.WideIn() {
				lists.Displs, lists.OutDispls = lists.OutDispls, lists.Displs // they go with its only counts
			}
		}
	}
}

// AppendGather is [GatherV] for a root that does not know the counts. It appends all ranks' src to the root's dst
// in rank order, and returns the extended slice. It sets counts[i], unless counts is nil, to the elements from rank i.
// On the other ranks it returns dst as it is.
//
// To use a buffer again, pass buffer[:0] as dst. That may be src: it is then left alone, and the result is new memory.
func AppendGather[T any](team *Team, dst, src []T, counts []int, root int, opts ...Option) ([]T, error) {
	return appending(team, moving(new(engine.Call), pattern.Gather, nil, src, root), dst, counts, nil, opts)
}

// AppendAllGather is [AppendGather] with every rank as the root.
func AppendAllGather[T any](team *Team, dst, src []T, counts []int, opts ...Option) ([]T, error) {
	return appending(team, moving(new(engine.Call), pattern.AllGather, nil, src, 0), dst, counts, nil, opts)
}

// AppendExchange is [ExchangeV] for ranks that know only what they send. It appends what arrives to dst and sets
// dstCounts as [AppendGather] does.
func AppendExchange[T any](team *Team, dst, src []T, dstCounts, srcCounts []int, opts ...Option) ([]T, error) {
	return appending(team, moving(new(engine.Call), pattern.Exchange, nil, src, 0), dst, dstCounts, srcCounts, opts)
}

func appending[T any](team *Team, c *engine.Call, dst []T, dstCounts, srcCounts []int, opts []Option) ([]T, error) {
	if team.missing() {
		return dst, errNoTeam
	}
	return engine.Append(team.team, apply(c, opts), dst, dstCounts, srcCounts)
}
