package verify

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
)

// Scenario is a team and the calls that it makes, one after another.
type Scenario struct {
	Layout  *pattern.Layout
	Elem    int                // bytes in an element, which is one symbolic cell
	Slot    int                // the limit on segments; 0 for the real one
	Barrier *pattern.Algorithm // what AllSync adds
	Calls   []*Call            // a call that is listed again is lowered only once

	plant func(counts plan) // lets a test break the exchange of counts
}

// Call is one collective call, as all ranks together make it.
type Call struct {
	Choice    schedule.Choice
	Root      int
	Perm      []int
	Count     int        // elements in the vector or in each share, unless there are Counts or a Matrix
	Counts    []int      // elements in each rank's share
	Matrix    [][]int    // for an exchange: elements from each rank to each rank
	Edges     []Edge     // for a halo exchange; nil for a pattern.Ring
	Displs    [][2][]int // by rank, for its In and Out: where the shares start, or nil for end to end
	Announced bool       // only the two ends of a share know its count
	Sparse    bool       // and they send no empty ones
	InPlace   []bool     // by rank; nil for none
	Symmetric bool
	Sync      schedule.Sync
}

// Edge is so many elements from one rank to another.
type Edge struct{ From, To, Count int }

// Prove runs a scenario and returns the first fault, as a *Failure.
func Prove(ctx context.Context, s *Scenario) error {
	plan, err := s.lower(ctx)
	if err != nil {
		return err
	}
	return newMachine(s, plan).run(ctx)
}

// plan holds the schedules of a scenario, by call and rank.
type plan [][]*schedule.Schedule

func (s *Scenario) lower(ctx context.Context) (plan, error) {
	lowered := map[*Call][]*schedule.Schedule{}
	all := make(plan, len(s.Calls))
	for i, call := range s.Calls {
		if lowered[call] == nil {
			schedules, err := s.lowerCall(ctx, call)
			if ctx.Err() != nil {
				return nil, ctx.Err()
			}
			if err != nil {
				return nil, s.failure(i, Unlowered, err.Error())
			}
			lowered[call] = schedules
		}
		all[i] = lowered[call]
	}
	return all, nil
}

func (s *Scenario) lowerCall(ctx context.Context, c *Call) (schedules []*schedule.Schedule, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("rank %d panics: %v", len(schedules), cause)
		}
	}()
	tempCounts, count := make([][]int, len(c.Matrix)), c.Count
	if c.Matrix != nil && !c.Announced {
		count = slices.Max(slices.Concat(c.Matrix...))
		if tempCounts, err = s.exchangeCounts(ctx, c); err != nil {
			return nil, fmt.Errorf("exchanging the counts: %w", err)
		}
	}
	for _, e := range c.Edges {
		count = max(count, e.Count)
	}
	for rank := range s.Layout.Size() {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		call := schedule.Call{
			CallContext: pattern.CallContext{Layout: s.Layout, Rank: rank, Root: c.Root, Perm: c.Perm},
			Elem:        s.Elem, Count: count, Counts: c.Counts, Announced: c.Announced, Sparse: c.Sparse, InPlace: c.inPlace(rank),
			Symmetric: c.Symmetric, Sync: c.Sync, Barrier: s.Barrier, Slot: s.Slot,
		}
		if c.setLists(&call); c.Matrix != nil {
			call.TempCounts = tempCounts[rank]
		}
		lowered, err := schedule.Lower(call, c.Choice)
		if err != nil {
			return nil, fmt.Errorf("rank %d: %w", rank, err)
		}
		schedules = append(schedules, lowered)
	}
	return schedules, nil
}

// setLists gives a rank's call no more than that rank would know.
func (c *Call) setLists(call *schedule.Call) {
	rank, size := call.Rank, call.Layout.Size()
	in, out := c.shares(rank, size, schedule.In), c.shares(rank, size, schedule.Out)
	switch {
	case c.Edges != nil:
		call.Graph = &pattern.Graph{Targets: in.peers, Sources: out.peers, Degree: size - 1}
		fallthrough
	case c.Matrix != nil:
		call.Counts, call.OutCounts = in.counts, out.counts
	case c.Announced && rank != c.Root:
		call.Counts = make([]int, size)
		call.Counts[rank] = c.Counts[rank]
	}
	if c.Displs != nil {
		call.Displs, call.OutDispls = c.Displs[rank][schedule.In], c.Displs[rank][schedule.Out]
		if call.OutCounts == nil && c.collective().WideOut() {
			call.Displs, call.OutDispls = call.OutDispls, nil
		}
	}
}

// exchangeCounts proves the call that precedes a variable-count exchange, and gives each rank's TempCounts.
func (s *Scenario) exchangeCounts(ctx context.Context, c *Call) ([][]int, error) {
	const wordBytes = 8
	first := &Scenario{Layout: s.Layout, Elem: wordBytes, Calls: []*Call{{Choice: schedule.CountChoice(c.Choice), Count: 1}}}
	plan, err := first.lower(ctx)
	if err != nil {
		return nil, err
	}
	if s.plant != nil {
		s.plant(plan)
	}
	m := newMachine(first, plan)
	if err := m.run(ctx); err != nil {
		return nil, err
	}
	counts := make([][]int, len(m.ranks))
	for i, r := range m.ranks {
		counts[i] = schedule.AppendTempCounts([]int{}, plan[0][i].TempAt, func(offset int) int {
			if v := r.temp.cellsAt(offset/wordBytes, 1)[0].value; v != nil {
				return c.Matrix[v.rank][v.index]
			}
			err = fmt.Errorf("rank %d reads a count at temp+%d, where none was left", i, offset)
			return 0
		})
	}
	return counts, err
}

func (c *Call) collective() pattern.Collective { return c.Choice.Algorithm.Collective }

func (c *Call) inPlace(rank int) bool { return c.InPlace != nil && c.InPlace[rank] }

// promised is the sync mode that the call must keep.
func (c *Call) promised(mode schedule.Mode) schedule.Mode {
	if mode == schedule.NoSync && !c.Symmetric {
		return schedule.MySync
	}
	return mode
}

func (c *Call) String() string {
	words := []string{fmt.Sprintf("%s %s", c.collective(), c.Choice)}
	add := func(format string, arg any) { words = append(words, fmt.Sprintf(format, arg)) }
	switch {
	case c.Edges != nil:
		add("edges %v", c.Edges)
	case c.Matrix != nil:
		add("counts %v", c.Matrix)
	case c.Counts != nil:
		add("counts %v", c.Counts)
	case c.collective() != pattern.Barrier:
		add("count %d", c.Count)
	}
	if c.Announced {
		add("announced, sparse %t", c.Sparse)
	}
	if c.Displs != nil {
		add("displacements %v", c.Displs)
	}
	if c.collective().Rooted() {
		add("root %d", c.Root)
	}
	if c.Perm != nil {
		add("permutation %v", c.Perm)
	}
	var inPlace []int
	for rank, yes := range c.InPlace {
		if yes {
			inPlace = append(inPlace, rank)
		}
	}
	if inPlace != nil {
		add("in place on %v", inPlace)
	}
	if c.Symmetric {
		words = append(words, "symmetric")
	}
	add("sync %s", c.Sync)
	return strings.Join(words, "; ")
}
