// Package pattern is the vocabulary in which algorithms are written.
//
// A pattern is a pure function that says which blocks one rank moves in which round. It sees no memory,
// length, transport or clock. docs/adding-an-algorithm.md has its moves and its rules.
package pattern

import (
	"github.com/tutti-hpc/tutti/algorithms/internal/cost"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
)

type (
	Algorithm  = pattern.Algorithm  // a pattern with its name, cost and parameters
	Collective = pattern.Collective // an operation
	Cost       = pattern.Cost       // an algorithm's stated cost; see CostOf
	Param      = pattern.Param      // declares a whole-number setting
	Params     = pattern.Params     // the values of the settings, in their declared order
	Layout     = pattern.Layout     // which ranks share a host
	Level      = pattern.Level      // which ranks share a cache, a NUMA domain or a socket
	Func       = pattern.Func       // a pattern
	Builder    = pattern.Builder    // collects the moves of one rank
	Move       = pattern.Move       // one action of one rank
	Buffer     = pattern.Buffer     // a list of blocks, which travels as one message
	Shares     = pattern.Shares     // numbered buffers
	Operand    = pattern.Operand    // a Buffer, or the message that Builder.From names
	Sub        = pattern.Sub        // a pattern for Builder.Run to run on some ranks
)

// The collectives, with what a pattern finds in its buffers. A share is one rank's block.
const (
	Barrier       = pattern.Barrier       // no buffers
	Broadcast     = pattern.Broadcast     // In and Out are the same vector
	Reduce        = pattern.Reduce        // In: the vector; Out: the vector, at the root only
	AllReduce     = pattern.AllReduce     // In, Out: the vector
	Gather        = pattern.Gather        // In: own share; Out: all shares, at the root only
	Scatter       = pattern.Scatter       // In: all shares, at the root only; Out: own share
	AllGather     = pattern.AllGather     // In: own share; Out: all shares
	Exchange      = pattern.Exchange      // In: a share for each rank; Out: a share from each rank
	ReduceScatter = pattern.ReduceScatter // In: all shares; Out: own share
	Scan          = pattern.Scan          // In, Out: the vector
	ExScan        = pattern.ExScan        // In, Out: the vector; rank 0 leaves Out alone
	Permute       = pattern.Permute       // In: own share; Out: the share of the rank that maps to this one
	Halo          = pattern.Halo          // In: a share for each of Builder.Targets; Out: a share from each of Builder.Sources
)

// CostOf states the most rounds that an algorithm takes and the most bytes that one rank sends, as in
// CostOf("2(p-1)", "2n(p-1)/p"). docs/adding-an-algorithm.md gives the form of the two formulas.
func CostOf(rounds, sent string) Cost { return cost.Of(rounds, sent) }
