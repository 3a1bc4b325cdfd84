package pattern

import (
	"fmt"
	"slices"
)

// Algorithm is a pattern with what it needs and keeps.
type Algorithm struct {
	Collective Collective
	Name       string // lower case, with hyphens; unique within the collective
	Summary    string // the idea, and when it wins
	Pattern    Func
	Params     []Param

	// Blocks is how many blocks the vector, or each rank's share, is cut into. Nil means one.
	Blocks func(layout *Layout, params Params) int
	// Needs says why the algorithm cannot run on a layout. Nil means that it runs on all.
	Needs func(layout *Layout, params Params) error

	Reorders     bool // combines operands out of rank order, so it needs a commutative operator
	Pipelined    bool // each round works some segments behind the one before, so that all are busy at once
	Hierarchical bool // worth trying only with several hosts that have several ranks
	MultiLevel   bool // worth trying only on a layout with Levels, even on one host

	Cost Cost
}

// BuiltIn is the catalog, grouped by collective. Package builtin hands it to the registry here, since it must
// lie outside internal to import the algorithms, and whatever it exported would be public.
var BuiltIn []*Algorithm

// Clone makes copies that share no memory with the originals.
func Clone(originals ...*Algorithm) (copies []*Algorithm) {
	for _, original := range originals {
		a := *original
		a.Params = slices.Clone(a.Params)
		for i := range a.Params {
			a.Params[i].Try = slices.Clone(a.Params[i].Try)
		}
		copies = append(copies, &a)
	}
	return copies
}

// Cost is an algorithm's stated cost, which a test holds against its counted moves.
type Cost struct {
	Text string // as in "2(p-1) rounds, 2n(p-1)/p bytes sent per rank"

	// Of bounds the rounds in which any message moves, and what one rank sends in units of n.
	Of func(layout *Layout, params Params) (rounds int, sent float64)
}

// CostLegend explains the letters in the text of a cost.
const CostLegend = `p is the number of ranks, h the number of hosts and m the most ranks on one host.
n is the bytes of the vector for broadcast, reduce, allreduce and the scans, and else of one rank's or edge's share.
k is the algorithm's parameter; leaders count only up to the ranks of the smallest host.
d is the sum of logk(w) over the levels within a host and the host itself, where w is the most groups or ranks that meet.
f is 0 if p is a power of two, and else 1. Logarithms round up.`

// Param is a whole-number setting of an algorithm.
type Param struct {
	Name     string
	Min, Max int
	Try      []int // values worth tuning; the first is the default
}

// Values describes the parameter's range, as in "2 to 64, default 4".
func (p Param) Values() string { return fmt.Sprintf("%d to %d, default %d", p.Min, p.Max, p.Try[0]) }

// Params holds the values of an algorithm's parameters, in their declared order.
type Params [2]int

// Traits names the flags that are set.
func (a *Algorithm) Traits() (traits []string) {
	for i, set := range []bool{a.Reorders, a.Pipelined, a.Hierarchical, a.MultiLevel} {
		if set {
			traits = append(traits, []string{"reorders", "pipelined", "hierarchical", "multi-level"}[i])
		}
	}
	return traits
}

// ParamIndex is the place of a parameter in Params, or -1.
func (a *Algorithm) ParamIndex(name string) int {
	return slices.IndexFunc(a.Params, func(p Param) bool { return p.Name == name })
}

// Defaults gives each parameter its default.
func (a *Algorithm) Defaults() (params Params) {
	for i, param := range a.Params {
		params[i] = param.Try[0]
	}
	return params
}

// Check says why the algorithm cannot run with these parameters on a layout.
func (a *Algorithm) Check(layout *Layout, params Params) error {
	for i, param := range a.Params {
		if params[i] < param.Min || params[i] > param.Max {
			return fmt.Errorf("%s takes a %s from %d to %d, not %d", a.Name, param.Name, param.Min, param.Max, params[i])
		}
	}
	if a.Needs != nil {
		if err := a.Needs(layout, params); err != nil {
			return fmt.Errorf("%s %w", a.Name, err)
		}
	}
	return nil
}

// BlocksPerShare is how many blocks the vector, or each rank's share, is cut into.
func (a *Algorithm) BlocksPerShare(layout *Layout, params Params) int {
	if a.Blocks == nil {
		return 1
	}
	return a.Blocks(layout, params)
}

// CallContext is what a pattern knows of a call: the team, the rank that it is built for, and the arguments.
type CallContext struct {
	Layout     *Layout
	Rank, Root int
	Perm       []int
	Graph      *Graph // nil for a Ring
}

// Build runs the pattern for one rank. Check must have passed.
func (a *Algorithm) Build(call CallContext, params Params) *Program {
	p := &Builder{
		Rank: call.Rank, Size: call.Layout.Size(), Root: call.Root, Layout: call.Layout, Perm: call.Perm,
		algorithm: a, params: params, program: &Program{},
	}
	buffer := func(space Space, wide bool) Buffer {
		n := a.BlocksPerShare(call.Layout, params)
		if wide {
			n *= p.Size
		}
		return blocksOf(space, 0, n)
	}
	p.In, p.Out = buffer(In, a.Collective.WideIn()), buffer(Out, a.Collective.WideOut())
	switch a.Collective {
	case Broadcast:
		p.In = p.Out
	case Halo:
		if call.Graph == nil {
			call.Graph = Ring(p.Rank, p.Size)
		}
		p.Targets, p.Sources = call.Graph.Targets, call.Graph.Sources
		p.In, p.Out = blocksOf(In, 0, len(p.In)*len(p.Targets)), blocksOf(Out, 0, len(p.Out)*len(p.Sources))
	}
	if !a.Collective.Rooted() {
		p.Root = 0
	}
	p.run(a.Pattern)
	slices.SortStableFunc(p.program.Moves, func(x, y Move) int { return x.Round.Compare(y.Round) })
	return p.program
}
