package engine

import (
	"fmt"
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
)

// openPlan serves all announced calls of one form, whose counts tend to change from call to call. One pass over
// their lists checks them and finds whether they have, and only then are its steps fitted anew.
type openPlan struct {
	plan
	shares    schedule.Shares
	links     []*link // by the template's steps, once they have been used
	displaced bool    // its calls have displacements
	fitted    bool    // its steps are those of its shares
}

type openPlans [64]*openPlan

// runAnnounced runs a call whose messages give their own counts. It leaves to run those that are mistaken,
// whose buffers overlap, or whose template does not fit.
func (t *Team) runAnnounced(c *Call) (err error) {
	if c.shift != 0 {
		t.listOwnCount(c)
		return t.run(c)
	}
	p := t.cache.openPlan(c)
	p.key.InLen, p.key.OutLen = c.InLen, c.OutLen
	if p.recipe == nil || !p.key.equal(&c.key) || p.displaced != c.Lists.displaces() {
		if err := t.bindOpen(p, c); err != nil {
			return fmt.Errorf("rank %d: %w", t.rank, err)
		}
	}
	right := p.template.Fits() && p.place(t, c)
	if right && !p.fitted {
		if err := p.fit(t, c); err != nil {
			return fmt.Errorf("rank %d: %w", t.rank, err)
		}
	}
	if !right || !p.fitted {
		t.listOwnCount(c)
		return t.run(c)
	}
	if !t.execution.suspended {
		t.enter(&p.plan)
	}
	if p.counter != nil {
		return t.runTraced(&p.plan, c)
	}
	if p.special {
		return t.runSpecial(&p.plan, c)
	}
	return t.execute(&p.plan, c.In, c.Out)
}

func (l *Lists) displaces() bool { return l.Displs != nil || l.OutDispls != nil }

// openPlan gives the plan that serves a call's form, if any does.
func (c *cache) openPlan(call *Call) *openPlan {
	if c.open == nil {
		c.open = new(openPlans)
	}
	h := uint64(call.Root)<<4 + uint64(call.Collective) + uint64(call.Flags)<<32 + uint64(uintptr(unsafe.Pointer(call.Operator))+uintptr(typeWord(call.elem)))
	p := &c.open[h*golden>>58]
	if *p == nil {
		*p = new(openPlan)
	}
	return *p
}

func (t *Team) bindOpen(p *openPlan, c *Call) error {
	var f form
	cached := t.cache.steps // which counts only the plans that it can evict
	p.fitted, p.displaced = false, c.Lists.displaces()
	t.listOwnCount(c)
	err := t.findForm(&f, c)
	if err == nil {
		err = t.bind(&p.plan, nil, c, &f)
	}
	if t.cache.steps = cached; err == nil {
		clear(sized(&p.links, p.template.Steps))
	}
	return err
}

// place notes where a call's shares lie, and reports whether its lists agree with its buffers.
func (p *openPlan) place(t *Team, c *Call) (right bool) {
	l, s, ranks := c.Lists, &p.shares, t.Size()
	var inChanged, outChanged bool
	switch gathers := c.Collective == pattern.Gather; {
	case !gathers && c.Collective != pattern.Scatter:
		var inFits, outFits bool
		inChanged, inFits = s.Set(pattern.In, l.Counts, l.Displs, c.InLen, p.elem)
		outChanged, outFits = s.Set(pattern.Out, l.OutCounts, l.OutDispls, c.OutLen, p.elem)
		right = inFits && outFits && (len(l.Counts) == ranks && len(l.OutCounts) == ranks || c.Collective == pattern.Halo)
	case t.rank != c.Root && gathers:
		inChanged, right = s.SetOnly(pattern.In, c.InLen*p.elem), l.OutDispls == nil
	case t.rank != c.Root:
		outChanged, right = s.SetOnly(pattern.Out, c.OutLen*p.elem), l.OutDispls == nil
	case gathers:
		outChanged, right = s.Set(pattern.Out, l.Counts, l.Displs, c.OutLen, p.elem)
		inChanged, right = s.SetOnly(pattern.In, c.InLen*p.elem), right && len(l.Counts) == ranks && l.OutDispls == nil
	default:
		inChanged, right = s.Set(pattern.In, l.Counts, l.Displs, c.InLen, p.elem)
		outChanged, right = s.SetOnly(pattern.Out, c.OutLen*p.elem), right && len(l.Counts) == ranks && l.OutDispls == nil
	}
	p.fitted = p.fitted && !inChanged && !outChanged
	return right
}

// fit is compile, for the steps that the template makes of the shares. It gives up at a copy whose ends differ.
func (p *openPlan) fit(t *Team, c *Call) (err error) {
	if c.is(Displaced) {
		t.listOwnCount(c)
		if _, err := t.checkBuffers(c, t.count(c)); err != nil {
			return err
		}
	}
	n, most := 0, 0
	for i, l := range p.links {
		s := &p.steps[n]
		ticks := p.template.Fit(&s.Step, i, &p.shares)
		if ticks < 0 {
			return nil
		} else if ticks == 0 {
			continue
		}
		if l == nil && s.HasPeer() {
			if l, err = t.connect(int(s.Peer), 0); err != nil {
				return err
			}
			p.links[i] = l
		}
		s.link, s.digest, s.symmetric = l, p.announce(&s.Step), false
		n, most = n+1, max(most, ticks)
	}
	p.loops[0].steps, p.loops[0].ticks, p.fitted = p.steps[:n], most, true
	p.findFanOut()
	return nil
}
