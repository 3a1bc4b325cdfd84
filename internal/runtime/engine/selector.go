package engine

import (
	"errors"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
)

// Selector chooses how a team's calls run. All ranks must get the same answer.
type Selector interface {
	// Select is asked once for each point. A choice that names the MPI declines the calls.
	Select(point choice.Point, layout *pattern.Layout) schedule.Choice
}

// ErrDeclined is the error, on all ranks, of a call whose choice names the MPI. The call has
// touched nothing, and the team goes on.
var ErrDeclined = errors.New("the call is declined")

// selections are a team's answers from its selector. Plans know a choice by its address.
type selections struct {
	selector Selector
	byPoint  map[choice.Point]*schedule.Choice
	choices  map[schedule.Choice]*schedule.Choice
	recent   [64]struct { // spares a repeated call the look-up of its point
		key    key
		choice *schedule.Choice
	}
}

// runAs runs a call with a choice, or with nil as the team's selector or table says.
func (t *Team) runAs(chosen *schedule.Choice, c *Call) error {
	if chosen == nil && t.selections != nil {
		chosen = t.selectionFor(c)
	}
	switch {
	case chosen == nil:
	case chosen.MPI != schedule.NoMPI:
		t.declined = chosen.MPI
		return ErrDeclined
	default:
		c.Forced, c.Flags = chosen, c.Flags|selected
	}
	return t.dispatch(c)
}

// Declined says who is to run the call that was last declined.
func (t *Team) Declined() schedule.Delegation { return t.declined }

func (t *Team) selectionFor(c *Call) *schedule.Choice {
	s := t.selections
	recent := &s.recent[int(c.hash())%len(s.recent)]
	if recent.choice == nil || c.Lists != nil || !recent.key.equal(&c.key) {
		point := t.selectorPoint(c)
		if s.byPoint[point] == nil {
			answer := s.selector.Select(point, t.layout)
			if s.choices[answer] == nil {
				s.choices[answer] = &answer
			}
			s.byPoint[point] = s.choices[answer]
		}
		recent.key, recent.choice = c.key, s.byPoint[point]
	}
	return recent.choice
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
