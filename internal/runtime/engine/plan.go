package engine

import (
	"fmt"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/plan/schedule"
	"github.com/tutti-hpc/tutti/internal/runtime/kernel"
	"github.com/tutti-hpc/tutti/internal/runtime/trace"
)

// plan is a recipe, bound to one call's counts and to a team's links. Its memory is used anew for others.
type plan struct {
	key                  key
	loops                []loop
	fanOut               []*link
	segment              int
	reduce, streamReduce kernel.Reducer

	digest    digest
	published uint8
	special   bool // it is checked or an average, or peers may touch its buffers

	*recipe
	count   int
	lists   Lists
	steps   []step         // of all loops
	tempAt  []int          // if it carries counts
	counter *trace.Counter // nil unless it is traced
}

// cache keeps a team's plans. A map look-up would take a third of a short call, so a direct-mapped
// table finds a repeated call. Behind it, calls of one form and like lengths share a set of plans.
type cache struct {
	recent [256]*plan
	sets   [128]*planSet
	open   *openPlans
	steps  int   // that its plans have room for
	hand   uint8 // the set that gave up its plans last

	binder schedule.Binder
	call   schedule.Call // as the binder takes it
}

type planSet struct {
	plans [4]*plan
	next  uint8 // the one to be bound anew
}

// maxCachedSteps bounds a team's plans, and a rank's recipes.
const maxCachedSteps = 1 << 16

const (
	golden   = 0x9e3779b97f4a7c15
	fnvPrime = 1099511628211
)

func (k *key) hash() uint8 {
	h := uint64(k.InLen+k.OutLen)<<24 + uint64(k.Root)<<4 + uint64(k.Collective) + uint64(uintptr(unsafe.Pointer(k.Operator))) + k.perm
	return uint8(h * golden >> 56)
}

func hashList(list []int) (h uint64) {
	for _, n := range list {
		h = (h + uint64(n)) * golden
		h ^= h >> 32
	}
	return h
}

// findPlan is for a call whose plan is not among the recent ones.
func (t *Team) findPlan(c *Call) (*plan, error) {
	var f form
	if err := t.findForm(&f, c); err != nil {
		return nil, fmt.Errorf("rank %d: %w", t.rank, err)
	}
	set := t.cache.setFor(&f)
	var r *recipe
	for _, p := range set.plans {
		switch {
		case p == nil || p.recipe == nil:
		case p.key.equal(&c.key) && (c.Lists == nil || p.sameLists(c.Lists)):
			t.cache.recent[c.hash()] = p
			return p, nil
		case r == nil && p.serves(&f):
			r = p.recipe
		}
	}
	p := set.oldest(t.current)
	if err := t.bind(p, r, c, &f); err != nil {
		return nil, fmt.Errorf("rank %d: %w", t.rank, err)
	}
	if t.cache.steps > maxCachedSteps {
		t.cache.evict(p)
	}
	t.cache.recent[c.hash()] = p
	return p, nil
}

func (p *plan) sameLists(c *Lists) bool {
	own := &p.lists
	return slices.Equal(own.Counts, c.Counts) && slices.Equal(own.OutCounts, c.OutCounts) &&
		slices.Equal(own.Displs, c.Displs) && slices.Equal(own.OutDispls, c.OutDispls) &&
		slices.Equal(own.Perm, c.Perm) && slices.Equal(own.tempCounts, c.tempCounts) && own.longest == c.longest
}

func (l *Lists) copyFrom(other *Lists) {
	for _, list := range [...][2]*[]int{
		{&l.Counts, &other.Counts}, {&l.OutCounts, &other.OutCounts}, {&l.Displs, &other.Displs},
		{&l.OutDispls, &other.OutDispls}, {&l.Perm, &other.Perm}, {&l.tempCounts, &other.tempCounts},
	} {
		if len(*list[0])+len(*list[1]) > 0 {
			*list[0] = append((*list[0])[:0], *list[1]...)
		}
	}
	l.longest = other.longest
}

// setFor tells lengths apart by their three highest bits, as templates do.
func (c *cache) setFor(f *form) *planSet {
	k, dropped := f.key, max(bits.Len(uint(f.longest))-3, 0)
	k.InLen = dropped<<3 + f.longest>>dropped
	set := &c.sets[int(k.hash())%len(c.sets)]
	if *set == nil {
		*set = new(planSet)
	}
	return *set
}

// oldest spares the current plan, whose call may be making this one.
func (s *planSet) oldest(current *plan) *plan {
	for {
		p := &s.plans[int(s.next)%len(s.plans)]
		if s.next++; *p == nil {
			*p = new(plan)
		}
		if *p != current {
			return *p
		}
	}
}

// evict drops plans, a set at a time, until the rest fit or only one is left.
func (c *cache) evict(keep *plan) {
	for c.steps > max(maxCachedSteps, cap(keep.steps)) {
		c.hand++
		set := c.sets[int(c.hand)%len(c.sets)]
		for i := 0; set != nil && i < len(set.plans); i++ {
			if p := set.plans[i]; p != nil && p != keep {
				c.steps, set.plans[i] = c.steps-cap(p.steps), nil
				if recent := &c.recent[p.key.hash()]; *recent == p {
					*recent = nil
				}
			}
		}
	}
}

// bind makes p the plan of a call, from a recipe that serves it or else from the rank's.
func (t *Team) bind(p *plan, r *recipe, c *Call, f *form) (err error) {
	if r == nil {
		if r, err = t.findRecipe(c, f); err != nil {
			return err
		}
	}
	if recent := &t.cache.recent[p.key.hash()]; *recent == p {
		*recent = nil
	}
	if published := &t.published[p.published%descriptions]; *published == p {
		*published = nil
	}
	if p.recipe != r {
		p.recipe, p.reduce, p.streamReduce = r, r.reducers[0], r.reducers[1]
	}
	p.key, p.count, p.digest = c.key, f.longest, r.digest
	call := &t.cache.call
	call.Rank, call.Elem, call.Count = t.rank, r.elem, f.longest
	if c.Lists != nil {
		p.lists.copyFrom(c.Lists)
	}
	switch {
	case c.is(Variable):
		setLists(call, c.Lists)
		if c.sharesCounts() {
			p.digest ^= countsDigest(c.Lists.Counts)
		}
	case call.Counts != nil:
		setLists(call, &Lists{})
		fallthrough
	default:
		p.digest ^= countsDigest([]int{f.longest})
	}
	s := t.cache.binder.Bind(r.template, call)
	if p.segment = s.Segment; c.is(internal) {
		p.tempAt = append(p.tempAt[:0], s.TempAt...)
	}
	if s.TempBytes > len(t.temp) {
		t.temp = make([]byte, min(2*s.TempBytes, r.template.TempBytes))
	}
	if p.counter = nil; t.trace != nil && !c.is(setup) {
		fixed := c.is(announced) || c.Forced != nil && !c.is(selected) || t.keepsBits(c)
		p.counter = t.trace.Counter(t.point(c, f.size), r.choice, fixed)
	}
	p.special = r.direct || r.averages || c.is(Symmetric) || t.owner.checking
	return t.compile(p, s)
}

func setLists(call *schedule.Call, l *Lists) {
	call.Counts, call.OutCounts, call.Displs, call.OutDispls, call.TempCounts = l.Counts, l.OutCounts, l.Displs, l.OutDispls, l.tempCounts
}
