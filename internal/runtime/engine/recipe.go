package engine

import (
	"cmp"
	"math/bits"
	"slices"
	"sync"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/registry"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
	"github.com/tutti-hpc/tutti/internal/runtime/kernel"
)

// form is a call without its counts, but for two figures that all its ranks share.
type form struct {
	key     key // with no lengths, and with the flags inPlace and displaced
	perm    []int
	size    int // elements, as selection sees them
	longest int // as in schedule.Call.Longest
}

// recipe is all that is worked out once for calls of one form and a range of counts. It is read-only.
type recipe struct {
	form        key
	perm        []int
	sizes       [2]int // the least and the most for which the choice stands
	choice      schedule.Choice
	template    *schedule.Template
	reducers    [2]kernel.Reducer // cached and streaming
	description string            // with countsMark in place of the counts
	digest      digest            // of that
	elem        int               // bytes
	direct      bool              // ranks reach into each other's buffers
	averages    bool
	divided     kernel.Type // if it does
}

// recipes are a rank's. Its teams share them, so that a new team need not plan its calls anew.
type recipes struct {
	mu    sync.Mutex
	all   map[recipeKey][]*recipe
	steps int
}

type recipeKey struct {
	layout *pattern.Layout // which only teams of the same members share
	table  *choice.Table
	form   key
	octave int // of the longest count
}

// findForm checks a call's buffers. Its settings are checked when a recipe is made.
func (t *Team) findForm(f *form, c *Call) error {
	f.key, f.size = c.key, t.count(c)
	f.key.InLen, f.key.OutLen, f.key.shift, f.longest = 0, 0, 0, f.size
	if c.Collective == pattern.Barrier {
		return nil
	}
	same, err := t.checkBuffers(c, f.size)
	if err != nil {
		return cmp.Or(t.checkSettings(c), err)
	}
	if same {
		f.key.Flags |= inPlace
	}
	switch {
	case c.Lists == nil:
		return nil
	case c.Collective == pattern.Permute:
		f.perm = c.Lists.Perm
	case !c.sharesCounts():
		f.size, f.longest = c.Lists.longest, c.Lists.longest
	default:
		f.size, f.longest = sum(c.Lists.Counts)/t.Size(), slices.Max(c.Lists.Counts)
	}
	if c.Lists.displaces() {
		f.key.Flags |= displaced
	}
	return nil
}

func (r *recipe) serves(f *form) bool {
	return r.template.Least <= f.longest && f.longest <= r.template.Most && r.sizes[0] <= f.size && f.size <= r.sizes[1] &&
		r.form.equal(&f.key) && slices.Equal(r.perm, f.perm)
}

// weight counts a recipe's steps, and something for itself.
func (r *recipe) weight() int { return 16 + r.template.Steps + len(r.perm) }

func (t *Team) findRecipe(c *Call, f *form) (*recipe, error) {
	known, at := &t.owner.recipes, recipeKey{t.layout, t.table, f.key, bits.Len(uint(f.longest))}
	known.mu.Lock()
	defer known.mu.Unlock()
	for _, r := range known.all[at] {
		if r.serves(f) {
			return r, nil
		}
	}
	r, err := t.newRecipe(c, f)
	if err == nil {
		known.add(at, r)
	}
	return r, err
}

// add evicts at random, which no order of calls can defeat.
func (known *recipes) add(at recipeKey, r *recipe) {
	known.steps += r.weight()
	for other, evicted := range known.all {
		if known.steps <= maxCachedSteps {
			break
		}
		for _, e := range evicted {
			known.steps -= e.weight()
		}
		delete(known.all, other)
	}
	if known.all == nil {
		known.all = map[recipeKey][]*recipe{}
	}
	known.all[at] = append(known.all[at], r)
}

func (t *Team) newRecipe(c *Call, f *form) (r *recipe, err error) {
	if err := t.checkSettings(c); err != nil {
		return nil, err
	}
	r = &recipe{form: f.key, perm: slices.Clone(f.perm), elem: c.elemBytes()}
	if r.choice, r.sizes, err = t.chooseAround(c, f.size); err != nil {
		return nil, err
	}
	call := schedule.Call{
		CallContext: pattern.CallContext{Layout: t.layout, Rank: t.rank, Root: c.Root, Perm: r.perm},
		Elem:        r.elem, Count: f.longest, Announced: c.is(announced), Sparse: c.is(sparse),
		InPlace: f.key.is(inPlace), Symmetric: c.is(Symmetric), Sync: c.Sync,
	}
	if r.averages = c.Collective.Reduces() && c.Operator.Averages(); r.averages {
		call.Sync.Out = schedule.MySync // dst must be complete, and unread by peers, before it is divided
		r.divided, _ = kernel.TypeOf(c.elemType())
	}
	if c.is(Variable) {
		setLists(&call, c.Lists)
		call.Graph = c.Lists.graph
	}
	if call.Barrier, err = registry.Find(pattern.Barrier, "dissemination"); err != nil {
		return nil, err
	}
	if r.template, err = schedule.NewTemplate(call, r.choice); err != nil {
		return nil, err
	}
	if c.Collective.Reduces() {
		if r.reducers[0], r.reducers[1], err = c.Operator.Reducers(c.elemType()); err != nil {
			return nil, err
		}
	}
	r.description = describe(&f.key, r.perm, r.choice)
	r.digest = digestOf(r.description)
	r.direct = r.choice.Near.Direct() && c.Collective != pattern.Barrier
	return r, nil
}
