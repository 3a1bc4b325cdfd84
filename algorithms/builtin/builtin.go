// Package builtin exports nothing. It lists the algorithms that come with tutti, and needs only their
// vocabulary, so the runtime can import it. Programs use package algorithms.
package builtin

import (
	"github.com/tutti-hpc/tutti/algorithms/internal/allgather"
	"github.com/tutti-hpc/tutti/algorithms/internal/allreduce"
	"github.com/tutti-hpc/tutti/algorithms/internal/barrier"
	"github.com/tutti-hpc/tutti/algorithms/internal/broadcast"
	"github.com/tutti-hpc/tutti/algorithms/internal/exchange"
	"github.com/tutti-hpc/tutti/algorithms/internal/exscan"
	"github.com/tutti-hpc/tutti/algorithms/internal/gather"
	"github.com/tutti-hpc/tutti/algorithms/internal/halo"
	"github.com/tutti-hpc/tutti/algorithms/internal/permute"
	"github.com/tutti-hpc/tutti/algorithms/internal/reduce"
	"github.com/tutti-hpc/tutti/algorithms/internal/reducescatter"
	"github.com/tutti-hpc/tutti/algorithms/internal/scan"
	"github.com/tutti-hpc/tutti/algorithms/internal/scatter"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
)

func init() { pattern.BuiltIn = catalog }

// catalog has a line for each algorithm. Its tests, tuning, drawing and manual entry follow from that line.
var catalog = []*pattern.Algorithm{
	barrier.Flat,
	barrier.GatherRelease,
	barrier.KAry,
	barrier.KNomial,
	barrier.Dissemination,
	barrier.Tournament,
	barrier.RecursiveDoubling,
	barrier.Ring,
	barrier.Hierarchical,
	barrier.MultiLevel,

	broadcast.Flat,
	broadcast.Direct,
	broadcast.Chain,
	broadcast.KAry,
	broadcast.KNomial,
	broadcast.SplitBinary,
	broadcast.DoubleTree,
	broadcast.ScatterAllGather,
	broadcast.ScatterDoubling,
	broadcast.Bine,
	broadcast.BineLong,
	broadcast.Circulant,
	broadcast.Hierarchical,
	broadcast.MultiLevel,

	reduce.Flat,
	reduce.Direct,
	reduce.Chain,
	reduce.KAry,
	reduce.KNomial,
	reduce.InOrder,
	reduce.RecursiveDoubling,
	reduce.Rabenseifner,
	reduce.DoubleTree,
	reduce.Ring,
	reduce.Bine,
	reduce.BineLong,
	reduce.Circulant,
	reduce.Hierarchical,
	reduce.MultiLevel,

	allreduce.Flat,
	allreduce.Central,
	allreduce.Direct,
	allreduce.Chain,
	allreduce.KAry,
	allreduce.ReduceBroadcast,
	allreduce.RecursiveDoubling,
	allreduce.RecursiveMultiplying,
	allreduce.Rabenseifner,
	allreduce.DoubleTree,
	allreduce.Ring,
	allreduce.SegmentedRing,
	allreduce.BidirectionalRing,
	allreduce.Bine,
	allreduce.BineShort,
	allreduce.Circulant,
	allreduce.Swing,
	allreduce.SwingShort,
	allreduce.Hierarchical,
	allreduce.HierarchicalCirculant,
	allreduce.MultiLevel,

	gather.Flat,
	gather.Chain,
	gather.KAry,
	gather.KNomial,
	gather.Throttled,
	gather.Bine,

	scatter.Flat,
	scatter.Chain,
	scatter.KAry,
	scatter.KNomial,
	scatter.Bine,

	allgather.Flat,
	allgather.RecursiveDoubling,
	allgather.Pairwise,
	allgather.Bruck,
	allgather.Ring,
	allgather.Bine,
	allgather.Circulant,
	allgather.GatherBroadcast,
	allgather.NeighborExchange,
	allgather.Sparbit,
	allgather.Hierarchical,

	exchange.Flat,
	exchange.Pairwise,
	exchange.OneFactor,
	exchange.Throttled,
	exchange.Bruck,
	exchange.Bine,
	exchange.Circulant,
	exchange.Hierarchical,

	reducescatter.Flat,
	reducescatter.RecursiveHalving,
	reducescatter.Butterfly,
	reducescatter.Pairwise,
	reducescatter.Ring,
	reducescatter.Bine,
	reducescatter.Circulant,
	reducescatter.ReduceThenScatter,
	reducescatter.Hierarchical,

	scan.Flat,
	scan.Direct,
	scan.Chain,
	scan.RecursiveDoubling,
	scan.BrentKung,
	scan.PipelinedTree,
	scan.Sklansky,

	exscan.Flat,
	exscan.Direct,
	exscan.Chain,
	exscan.RecursiveDoubling,

	permute.Direct,

	halo.Direct,
}
