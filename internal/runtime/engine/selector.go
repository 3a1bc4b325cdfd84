package engine

import (
	"errors"
	"time"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
)

// Selector chooses how a team's calls run, and may change its mind. All ranks ask it at the same calls
// and tell it the same times, so if it goes by its arguments alone, they all switch together.
type Selector interface {
	// Select is asked before the first call at a point, and again when its last answer there has run
	// out. The times are then what those calls took in all, by rank.
	Select(point choice.Point, layout *pattern.Layout, times []time.Duration) Selection
}

// Selection is a selector's answer.
type Selection struct {
	Choice schedule.Choice // with no algorithm, the calls are declined
	Calls  int             // for how many calls at the point it stands; 0 for all
}

// ErrDeclined is the error, on all ranks, of a call that the selector has declined. The call has
// touched nothing, and the team goes on.
var ErrDeclined = errors.New("the call is declined")

// selection is the answer that stands at a point.
type selection struct {
	choice  *schedule.Choice // plans know it by its address
	left    int              // calls, or negative for all
	elapsed time.Duration
}

// selections are a team's, by point.
type selections struct {
	selector Selector
	byPoint  map[choice.Point]*selection
	choices  map[schedule.Choice]*schedule.Choice
	recent   [64]struct { // spares a repeated call the look-up of its point
		key key
		*selection
	}
}

// runSelected runs a call as the team's selector says.
func (t *Team) runSelected(c *Call) error {
	s := t.selectionFor(c)
	if s.left == 0 {
		if err := t.reselect(s, c); err != nil {
			return err
		}
	}
	if s.left--; s.left >= 0 {
		defer func(began time.Time) { s.elapsed += time.Since(began) }(time.Now())
	}
	if s.choice.Algorithm == nil {
		return ErrDeclined
	}
	c.Forced, c.Flags = s.choice, c.Flags|selected
	return t.dispatch(c)
}

func (t *Team) selectionFor(c *Call) *selection {
	recent := &t.selections.recent[int(c.hash())%len(t.selections.recent)]
	if recent.selection == nil || c.Lists != nil || !recent.key.equal(&c.key) {
		point := t.selectorPoint(c)
		if t.selections.byPoint[point] == nil {
			t.selections.byPoint[point] = new(selection)
		}
		recent.key, recent.selection = c.key, t.selections.byPoint[point]
	}
	return recent.selection
}

// selectorPoint is the call's point, as far as all ranks know it before any counts are shared.
func (t *Team) selectorPoint(c *Call) choice.Point {
	point := t.point(c, t.count(c))
	switch {
	case !c.is(Variable):
	case c.Collective == pattern.Halo && c.Lists.Counts == nil:
		point.Bytes = c.Lists.Halo.lists.longest * c.elemBytes()
	case c.Collective.Rooted() || !c.sharesCounts() || c.is(appends):
		point.Bytes = nominalShare
	default:
		point.Bytes = sum(c.Lists.Counts) / t.Size() * c.elemBytes()
	}
	return point
}

func (t *Team) reselect(s *selection, c *Call) (err error) {
	var times []time.Duration
	if s.choice != nil {
		if times, err = gather(t, s.elapsed); err != nil {
			return err
		}
	}
	answer, choices := t.selections.selector.Select(t.selectorPoint(c), t.layout, times), t.selections.choices
	if choices[answer.Choice] == nil {
		choices[answer.Choice] = &answer.Choice
	}
	if *s = (selection{choice: choices[answer.Choice], left: answer.Calls}); s.left <= 0 {
		s.left = -1
	}
	return nil
}
