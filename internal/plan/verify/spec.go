package verify

import (
	"fmt"
	"slices"

	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
)

// shape gives the elements in a rank's buffers, and where the narrow one lies in the wide one when in place.
type shape struct{ in, out, own int }

// shares are the parts of one buffer. A narrow buffer has one, and no peers.
type shares struct{ peers, counts, starts []int }

func (s shares) length() (elements int) {
	for i, n := range s.counts {
		elements = max(elements, s.starts[i]+n)
	}
	return elements
}

// absent is the length of a buffer that a rank need not pass.
const absent = -1

// share is how many elements go from one rank to another.
func (c *Call) share(from, to int) int {
	switch {
	case c.Matrix != nil:
		return c.Matrix[from][to]
	case c.Counts == nil:
		return c.Count
	case c.collective().WideIn():
		return c.Counts[to]
	}
	return c.Counts[from]
}

// shares lays out a rank's In or Out.
func (c *Call) shares(rank, size int, space schedule.Space) shares {
	s, in := shares{counts: []int{}}, space == schedule.In
	add := func(peer, count int) { s.peers, s.counts = append(s.peers, peer), append(s.counts, count) }
	switch collective := c.collective(); {
	case c.Edges != nil:
		for _, e := range c.Edges {
			if in && e.From == rank {
				add(e.To, e.Count)
			} else if !in && e.To == rank {
				add(e.From, e.Count)
			}
		}
	case collective == pattern.Halo:
		ring := pattern.Ring(rank, size)
		s.peers, s.counts = [...][]int{ring.Targets, ring.Sources}[space], []int{c.Count, c.Count}
	case in && collective.WideIn():
		for peer := range size {
			add(peer, c.share(rank, peer))
		}
	case !in && collective.WideOut():
		for peer := range size {
			add(peer, c.share(peer, rank))
		}
	default:
		s.counts = []int{c.share(rank, rank)}
	}
	if c.Displs != nil && c.Displs[rank][space] != nil {
		s.starts = c.Displs[rank][space]
		return s
	}
	at := 0
	for _, n := range s.counts {
		s.starts, at = append(s.starts, at), at+n
	}
	return s
}

func (c *Call) shape(rank int, in, out shares) shape {
	collective := c.collective()
	s := shape{in: in.length(), out: out.length()}
	if collective.WideIn() && !collective.WideOut() {
		s.own = in.starts[rank]
	} else if collective.WideOut() && !collective.WideIn() {
		s.own = out.starts[rank]
	}
	offRoot := collective.Rooted() && rank != c.Root
	switch {
	case collective == pattern.Barrier:
		s.in, s.out = absent, absent
	case offRoot && (collective == pattern.Broadcast || collective == pattern.Scatter):
		s.in = absent
	case offRoot, collective == pattern.ExScan && rank == 0:
		s.out = absent
	}
	return s
}

// source is the specification. A share of a rank's output is the input of a range of ranks, combined,
// from an element on.
func (c *Call) source(callers []caller, rank, share int) (from rankRange, start int) {
	one := func(rank int) rankRange { return rankRange{rank, rank} }
	peers := callers[rank].shares[schedule.Out].peers
	switch c.collective() {
	case pattern.Broadcast, pattern.Scatter:
		from = one(c.Root)
	case pattern.Reduce, pattern.AllReduce, pattern.ReduceScatter:
		from = rankRange{0, len(callers) - 1}
	case pattern.Scan:
		from = rankRange{0, rank}
	case pattern.ExScan:
		from = rankRange{0, rank - 1}
	case pattern.Permute:
		from = one(slices.Index(c.Perm, rank))
	default:
		from = one(peers[share])
	}
	switch in := callers[from.first].shares[schedule.In]; {
	case c.collective() == pattern.Halo:
		start = in.starts[placesOf(in.peers, rank)[len(placesOf(peers[:share], from.first))]]
	case c.collective().WideIn():
		start = in.starts[rank]
	}
	return from, start
}

func placesOf(peers []int, rank int) (places []int) {
	for i, peer := range peers {
		if peer == rank {
			places = append(places, i)
		}
	}
	return places
}

type rankRange struct{ first, last int }

// checkResults holds every rank's buffers against the specification.
func (m *machine) checkResults(call int, p *progress) error {
	c := m.Calls[call]
	for rank := range p.callers {
		if err := m.checkInputKept(call, &p.callers[rank]); err != nil {
			return err
		}
		out := m.cellsOf(p.callers[rank].buffers[schedule.Out])
		if len(out) == 0 {
			continue
		}
		if c.collective() == pattern.AllReduce && rank > 0 {
			if err := m.checkSameBits(call, rank, out, m.cellsOf(p.callers[0].buffers[schedule.Out])); err != nil {
				return err
			}
			continue
		}
		if err := m.checkShares(call, rank, out, p.callers); err != nil {
			return err
		}
	}
	return nil
}

func (m *machine) checkShares(call, rank int, out []cell, callers []caller) error {
	shares, covered := callers[rank].shares[schedule.Out], make([]bool, len(out))
	for share, n := range shares.counts {
		from, start := m.Calls[call].source(callers, rank, share)
		for i := range n {
			at := shares.starts[share] + i
			if err := m.checkElement(call, rank, at, &out[at], from, start+i); err != nil {
				return err
			}
			covered[at] = true
		}
	}
	for at := range out {
		if !covered[at] && out[at].write.time != 0 {
			return m.fail(call, BadAccess, fmt.Sprintf("element %d of rank %d's output lies between its shares, and is written", at, rank), out[at].write)
		}
	}
	return nil
}

func (m *machine) cellsOf(w window) []cell {
	if w.region == nil {
		return nil
	}
	return w.cells[w.lo/m.Elem : w.hi/m.Elem]
}

// checkElement checks that element at of a rank's output combines element index of a range of inputs.
func (m *machine) checkElement(call, rank, at int, got *cell, from rankRange, index int) error {
	fault := judge(got.value, from, index)
	if fault == "" || fault == WrongOrder && m.Calls[call].Choice.Algorithm.Reorders {
		return nil
	}
	want := fmt.Sprintf("in%d[%d]", from.first, index)
	if from.last > from.first {
		want += fmt.Sprintf(" to in%d[%d] combined", from.last, index)
	}
	return m.fail(call, fault, fmt.Sprintf("element %d of rank %d's output is %s, not %s", at, rank, got.value, want), got.write)
}

func judge(v *value, from rankRange, index int) (fault Fault) {
	if v == nil || int(v.terms) != from.last-from.first+1 {
		return WrongResult
	}
	var buffer [64]*value
	seen := make([]bool, v.terms)
	for i, term := range v.appendTerms(buffer[:0]) {
		place := int(term.rank) - from.first
		if int(term.index) != index || place < 0 || place >= len(seen) || seen[place] {
			return WrongResult
		}
		seen[place] = true
		if place != i {
			fault = WrongOrder
		}
	}
	return fault
}

// checkSameBits compares a rank's output with rank 0's, which has been found right.
func (m *machine) checkSameBits(call, rank int, out, first []cell) error {
	for i := range out {
		if sameTree(out[i].value, first[i].value) {
			continue
		}
		if err := m.checkElement(call, rank, i, &out[i], rankRange{0, len(m.ranks) - 1}, i); err != nil {
			return err
		}
		problem := fmt.Sprintf("element %d is %s at rank %d, and %s at rank 0", i, out[i].value, rank, first[i].value)
		return m.fail(call, UnequalBits, problem, out[i].write, first[i].write)
	}
	return nil
}

// checkInputKept checks the part of an in-place input that is not output. Other inputs are read-only.
func (m *machine) checkInputKept(call int, c *caller) error {
	in, out := c.buffers[schedule.In], c.buffers[schedule.Out]
	if in.region == nil || in.region != out.region {
		return nil
	}
	for i, got := range m.cellsOf(in) {
		if at := in.lo + i*m.Elem; (at < out.lo || at >= out.hi) && got.value != &c.input[i] {
			return m.fail(call, SourceChanged, fmt.Sprintf("element %d of %s becomes %s", i, in.region, got.value), got.write)
		}
	}
	return nil
}
