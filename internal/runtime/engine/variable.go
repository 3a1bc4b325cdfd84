package engine

import (
	"cmp"
	"fmt"
	"slices"
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
)

// learnt holds the counts that a variable-count call finds out before it moves data.
type learnt struct {
	counts         []int // the root's, or those of the temporaries
	sent, received []shareCount
	call           uint64 // that they are complete for
}

// shareCount is the elements in a share, and in the longest that its rank sends.
type shareCount struct{ count, longest int }

// mostAnnouncing is the largest team in which a variable-count exchange sends every rank a message. In a
// larger one, the counts go first in a few rounds, and spare the ranks with nothing to swap their messages.
const mostAnnouncing = 32

// runListed runs a call that has lists.
func (t *Team) runListed(c *Call) (err error) {
	switch {
	case c.Collective == pattern.Exchange && t.Size() <= mostAnnouncing && (c.Forced == nil || choice.Announces(c.Forced)):
		c.Flags, c.Lists.longest, c.Lists.tempCounts = c.Flags|announced, 0, nil
	case t.learnt.call == t.calls: // it was suspended in its data
	case c.Collective.Rooted():
		err = t.shareCounts(c)
	case c.Collective == pattern.Exchange:
		err = t.exchangeCounts(c)
	}
	if err != nil {
		return err
	}
	if t.learnt.call = t.calls; c.Collective == pattern.Permute {
		c.perm = hashList(c.Lists.Perm)
	}
	return t.run(c)
}

// shareCounts gives all ranks the counts that only the root need pass, so that any tree can carry the data.
func (t *Team) shareCounts(c *Call) error {
	t.learnt.counts = slices.Grow(t.learnt.counts[:0], t.Size())[:t.Size()]
	var counting Call
	counting.Collective, counting.Flags, counting.Root = pattern.Broadcast, internal, c.Root
	Bind(&counting, t.learnt.counts, nil)
	if t.rank == c.Root {
		if err := checkCounts(c.Lists.Counts, t.Size()); err != nil {
			return fmt.Errorf("rank %d: %w", t.rank, err)
		}
		copy(t.learnt.counts, c.Lists.Counts)
	} else {
		c.Lists.Displs = nil
	}
	c.Lists.Counts = t.learnt.counts
	return t.run(&counting)
}

// exchangeCounts checks what each rank expects against what it is sent. It learns the longest share of
// any rank, and the counts of the shares that will pass through this one.
func (t *Team) exchangeCounts(c *Call) error {
	if _, err := t.checkBuffers(c, 0); err != nil {
		return fmt.Errorf("rank %d: %w", t.rank, cmp.Or(t.checkSettings(c), err))
	}
	l, longest := &t.learnt, slices.Max(c.Lists.Counts)
	l.sent, l.received = l.sent[:0], slices.Grow(l.received[:0], t.Size())[:t.Size()]
	for _, n := range c.Lists.Counts {
		l.sent = append(l.sent, shareCount{n, longest})
	}
	var counting Call
	counting.Collective, counting.Flags, counting.Forced = pattern.Exchange, internal, c.Forced
	Bind(&counting, l.received, l.sent)
	if err := t.run(&counting); err != nil {
		return err
	}
	for peer, share := range l.received {
		if longest = max(longest, share.longest); share.count != c.Lists.OutCounts[peer] {
			return t.differs(peer, unexpectedCount(peer, share.count, t.rank, c.Lists.OutCounts[peer]))
		}
	}
	l.counts = schedule.AppendTempCounts(l.counts[:0], t.current.tempAt, func(offset int) int {
		return (*shareCount)(unsafe.Add(start(t.temp), offset)).count
	})
	c.Lists.tempCounts, c.Lists.longest = l.counts, longest
	return nil
}

func unexpectedCount(from, sent, to, expected int) error {
	return fmt.Errorf("rank %d sends %d elements to rank %d, which expects %d", from, sent, to, expected)
}

// announce is the digest of a message in an announced exchange, or in a barrier around it. Its two ends
// differ if their counts do.
func (p *plan) announce(s *schedule.Step) digest {
	if s.Acquire == schedule.Wait {
		return p.digest.withCount(p.lists.OutCounts[s.Peer])
	}
	return p.digest.withCount(p.lists.Counts[s.Peer])
}
