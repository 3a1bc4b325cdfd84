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

// mostAnnouncing is the largest team in which a variable-count call sends a message for every share. In a
// larger one, the counts go first in a few rounds, and spare the ranks with nothing to swap their messages.
const mostAnnouncing = 32

// runListed runs a call that has lists.
func (t *Team) runListed(c *Call) (err error) {
	switch {
	case c.Collective == pattern.Halo:
		return t.runHalo(c)
	case c.is(appends) || c.Collective == pattern.Exchange && t.Size() > mostAnnouncing && c.plain():
		return t.runEnveloped(c)
	case t.announces(c):
		c.Flags, c.Lists.longest, c.Lists.tempCounts = c.Flags|announced, 0, nil
		return t.runAnnounced(c)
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

// announces reports whether a call's counts are to travel with its data.
func (t *Team) announces(c *Call) bool {
	if c.Forced != nil {
		return t.Size() <= mostAnnouncing && choice.Announces(c.Forced)
	}
	return c.Collective == pattern.Exchange || c.Collective.Rooted() && t.Size() <= mostAnnouncing && !c.is(Symmetric)
}

// listOwnCount gives the only count that a rank other than the root knows.
func (t *Team) listOwnCount(c *Call) {
	if !c.Collective.Rooted() || t.rank == c.Root {
		return
	}
	counts := sized(&t.learnt.counts, t.Size())
	clear(counts)
	counts[t.rank] = t.count(c)
	c.Lists.Counts, c.Lists.Displs = counts, nil
}

// shareCounts gives all ranks the counts that only the root need pass, so that any tree can carry the data.
func (t *Team) shareCounts(c *Call) error {
	sized(&t.learnt.counts, t.Size())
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

// exchangeCounts precedes a forced choice. It checks what each rank expects against what it is sent. It learns
// the longest share of any rank, and the counts of the shares that will pass through this one.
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

// announce is the digest of an announced call's message. Its two ends differ if their bytes do.
func (p *plan) announce(s *schedule.Step) digest {
	if s.Move == schedule.None {
		return p.digest.withCount(0)
	}
	return p.digest.withCount(s.Len)
}

// Refuse fails a call that this rank cannot make, and with it the team.
func (t *Team) Refuse(c *Call, cause error) error {
	if err := t.beginSetup(); err != nil {
		return err
	}
	return t.failCall(c, t.calls, fmt.Errorf("rank %d: %w", t.rank, cause))
}
