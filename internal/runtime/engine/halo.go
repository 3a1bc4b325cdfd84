package engine

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/runtime/kernel"
)

// Runs is Count runs of Len elements, the first at Offset and each Stride after the one before.
type Runs struct{ Offset, Len, Count, Stride int }

// Face is the part of a buffer that travels along one edge. With a negative rank, the edge is open.
type Face struct {
	Rank int
	Runs []Runs
}

// Halo is one rank's edges in a graph on which all ranks have agreed. It is read-only.
type Halo struct {
	team    *Team
	name    Operator // tells its plans from those of other halos, and its calls on other ranks
	in, out side
	lists   Lists
	packs   bool  // some rank does
	crossed error // why In and Out cannot be the same memory
}

// side is the faces in one buffer.
type side struct {
	runs           []Runs
	peers          []int
	counts, displs []int
	reach          int // elements that the buffer must have
	length         int // of the buffer that the executor sees
	strided        bool
}

// NewHalo is collective. The n-th face that a rank sends another is that one's n-th from it.
func (t *Team) NewHalo(dst, src []Face) (*Halo, error) {
	if err := t.beginSetup(); err != nil {
		return nil, err
	}
	h := &Halo{team: t, name: Operator{Operand: fmt.Sprintf("the halo made by call %d", t.calls)}}
	err := h.describe(dst, src)
	if err != nil {
		err = fmt.Errorf("rank %d: %w", t.rank, err)
	} else if err = h.compareEdges(); err == nil {
		err = h.agree()
	}
	if err != nil {
		return nil, t.Fail(fmt.Errorf("making a halo (call %d): %w", t.calls, err))
	}
	return h, nil
}

func (h *Halo) describe(dst, src []Face) error {
	written, err := h.out.set("dst", dst, h.team.Size(), true)
	if err != nil {
		return err
	}
	if a, b, found := collision(written); found && a.share == b.share {
		return fmt.Errorf("the runs of edge %d of dst overlap; its stride must be at least their length", a.share)
	} else if found {
		return fmt.Errorf("edges %d and %d of dst overlap at element %d", min(a.share, b.share), max(a.share, b.share), max(a.start, b.start))
	}
	read, err := h.in.set("src", src, h.team.Size(), false)
	if a, b, found := collision(append(read, written...)); found {
		h.crossed = fmt.Errorf("dst and src are the same memory, and edge %d of dst overlaps edge %d of src", a.share, b.share)
	}
	return err
}

func (s *side) set(name string, faces []Face, ranks int, written bool) (all []extent, err error) {
	s.counts, s.displs = []int{}, []int{} // lowering takes nil for equal shares
	for i, face := range faces {
		if face.Rank < 0 {
			continue
		}
		if face.Rank >= ranks {
			return nil, fmt.Errorf("edge %d of %s names rank %d, and the team's ranks are 0 to %d", i, name, face.Rank, ranks-1)
		}
		first, count := len(all), 0
		for _, r := range face.Runs {
			if err := r.check(); err != nil {
				return nil, fmt.Errorf("edge %d of %s %w", i, name, err)
			}
			if r.Len == 0 || r.Count == 0 {
				continue
			}
			for run := range r.Count {
				at := r.Offset + run*r.Stride
				if last := len(all) - 1; last >= first && all[last].end == at {
					all[last].end += r.Len
				} else {
					all = append(all, extent{at, at + r.Len, int32(i), written})
				}
				s.reach = max(s.reach, at+r.Len)
			}
			s.runs, count = append(s.runs, r), count+r.Len*r.Count
		}
		s.peers, s.counts, s.displs = append(s.peers, face.Rank), append(s.counts, count), append(s.displs, 0)
		if s.strided = s.strided || len(all) > first+1; len(all) > first {
			s.displs[len(s.displs)-1] = all[first].start
		}
	}
	if s.length = s.reach; s.strided {
		s.length, s.displs = sum(s.counts), nil
	}
	return all, nil
}

func (r Runs) check() error {
	const mostRuns, mostElements = 1 << 26, min(1<<46, math.MaxInt/4)
	switch {
	case min(r.Offset, r.Len, r.Count, r.Stride) < 0:
		return errors.New("has a negative offset, length, number of runs or stride")
	case r.Count > mostRuns:
		return fmt.Errorf("has %d runs, and may have %d", r.Count, mostRuns)
	case r.Offset > mostElements || max(r.Len, r.Stride) > mostElements/max(r.Count, 1):
		return errors.New("reaches past the end of any buffer")
	}
	return nil
}

// countsByPeer lists the counts of each rank's edges.
func (s *side) countsByPeer(ranks int) [][]int {
	counts := make([][]int, ranks)
	for edge, peer := range s.peers {
		counts[peer] = append(counts[peer], s.counts[edge])
	}
	return counts
}

// compareEdges tells every rank what this one will send it, and checks what this one is told.
func (h *Halo) compareEdges() error {
	t := h.team
	sent, arrived := h.in.countsByPeer(t.Size()), make([]int, t.Size())
	var lists Lists
	for _, counts := range sent {
		lists.Counts = append(lists.Counts, len(counts))
	}
	var c Call
	c.Collective, c.Flags = pattern.Exchange, setup|appends
	Bind(&c, nil, slices.Concat(sent...))
	t.envelopes.appended, t.envelopes.arrived = slice{}, arrived
	if err := t.runListed(c.With(&lists)); err != nil {
		return err
	}
	told := elementsOf[int](t.envelopes.appended)
	for peer, expected := range h.out.countsByPeer(t.Size()) {
		if n := arrived[peer]; n != len(expected) {
			return t.differs(peer, fmt.Errorf("rank %d has %d edges to rank %d, which has %d from it", peer, n, t.rank, len(expected)))
		}
		for _, n := range expected {
			if told[0] != n {
				return t.differs(peer, unexpectedCount(peer, told[0], t.rank, n))
			}
			told = told[1:]
		}
	}
	return nil
}

// agree finds what selection and lowering need, and must be alike on all ranks.
func (h *Halo) agree() error {
	type facts struct {
		longest, degree int
		packs           bool
	}
	peers := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(h.in.peers))), func(peer int) bool { return peer == h.team.rank })
	all, err := gather(h.team, facts{slices.Max(append([]int{0}, h.in.counts...)), len(peers), h.in.strided || h.out.strided})
	graph := &pattern.Graph{Targets: h.in.peers, Sources: h.out.peers}
	h.lists = Lists{Counts: h.in.counts, Displs: h.in.displs, OutCounts: h.out.counts, OutDispls: h.out.displs, graph: graph}
	for _, f := range all {
		h.lists.longest, graph.Degree, h.packs = max(h.lists.longest, f.longest), max(graph.Degree, f.degree), h.packs || f.packs
	}
	return err
}

func (h *Halo) check(c *Call) error {
	switch shift, shared := c.overlap(h.team.rank); {
	case c.is(Displaced):
		return errDisplaced
	case c.InLen < h.in.reach:
		return fmt.Errorf("src has %d elements, and its edges need %d", c.InLen, h.in.reach)
	case c.OutLen < h.out.reach:
		return fmt.Errorf("dst has %d elements, and its edges need %d", c.OutLen, h.out.reach)
	case shared && shift != 0:
		return errors.New("dst and src overlap in part; they must be apart, or the same memory")
	case shared:
		return h.crossed
	}
	return nil
}

// checkLoops compares the two ends of each edge from a rank to itself, since no message's header does.
func (l *Lists) checkLoops(rank int) error {
	in := 0
	for out, source := range l.graph.Sources {
		if source != rank {
			continue
		}
		if in += slices.Index(l.graph.Targets[in:], rank); l.Counts[in] != l.OutCounts[out] {
			return unexpectedCount(rank, l.Counts[in], rank, l.OutCounts[out])
		}
		in++
	}
	return nil
}

// runHalo packs the faces of a side if any is strided, so that the pattern moves plain shares.
func (t *Team) runHalo(c *Call) error {
	h, moved := c.Lists.Halo, *c
	moved.Operator, moved.shift = &h.name, 0
	if c.Lists.Counts != nil { // the caller's own, which nobody has compared
		if moved.Flags, c.Lists.graph = moved.Flags|announced, h.lists.graph; c.Forced != nil && !choice.Announces(c.Forced) {
			moved.Forced = nil // only a selector can have set it
		}
		return t.runAnnounced(&moved)
	}
	if err := h.check(c); err != nil {
		return fmt.Errorf("rank %d: %w", t.rank, cmp.Or(t.checkSettings(c), err))
	}
	if moved.Lists, moved.InLen, moved.OutLen = &h.lists, h.in.length, h.out.length; !h.packs {
		return t.run(&moved)
	}
	moved.Flags &^= Symmetric
	elem := c.elemBytes()
	if h.in.strided {
		if moved.In = start(sized(&t.packing.in, h.in.length*elem)); !t.execution.suspended {
			h.in.copyRuns(c.In, moved.In, elem, true)
		}
	}
	if h.out.strided {
		moved.Out = start(sized(&t.packing.out, h.out.length*elem))
	}
	err := t.run(&moved)
	if err == nil && h.out.strided {
		h.out.copyRuns(c.Out, moved.Out, elem, false)
	}
	return err
}

func (s *side) copyRuns(buffer, packed unsafe.Pointer, elem int, packing bool) {
	at := 0
	for _, r := range s.runs {
		spread, dense, run := unsafe.Add(buffer, r.Offset*elem), unsafe.Add(packed, at), r.Len*elem
		if at += r.Count * run; packing {
			kernel.CopyRuns(dense, spread, run, r.Stride*elem, r.Count, run)
		} else {
			kernel.CopyRuns(spread, dense, r.Stride*elem, run, r.Count, run)
		}
	}
}
