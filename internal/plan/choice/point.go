// Package choice decides how a call runs: it reads choices, holds tables and knows the defaults.
package choice

import (
	"errors"
	"fmt"

	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
)

// Case is all that selection may depend on, apart from the size. Every rank of a call has the same.
type Case struct {
	Collective pattern.Collective `json:"collective"`
	Transport  string             `json:"transport"`
	Ranks      int                `json:"ranks"`
	Hosts      int                `json:"hosts"` // groups of ranks that share memory
	Sync       schedule.Sync      `json:"sync"`
	Symmetric  bool               `json:"symmetric,omitempty"`
	Ordered    bool               `json:"ordered,omitempty"` // the operator is not commutative
}

// Point is a case at one size: the bytes of the vector, or of one rank's share.
type Point struct {
	Case
	Bytes int `json:"bytes"`
}

// Usage is a line of the JSON Lines file that TUTTI_TRACE names: one rank's calls at one point.
type Usage struct {
	Point
	Rank    int     `json:"rank"`
	Choice  string  `json:"choice"`
	Calls   int     `json:"calls"`
	Seconds float64 `json:"seconds"`
}

// Legal says why a choice cannot run in a case, on a team with the given layout.
func Legal(c schedule.Choice, at Case, layout *pattern.Layout) error {
	switch {
	case c.Algorithm == nil:
		return errors.New("the choice is empty")
	case c.Algorithm.Collective != at.Collective:
		return fmt.Errorf("%s is an algorithm for %s", c.Algorithm.Name, c.Algorithm.Collective)
	case at.Ordered && c.Algorithm.Reorders:
		return fmt.Errorf("%s reorders operands, and the operator is not commutative", c.Algorithm.Name)
	case c.Near.Direct() && !at.Symmetric && at.Transport != "local":
		if at.Collective == pattern.Halo { // a strided edge is packed into memory that peers cannot reach
			return fmt.Errorf("the %s protocol needs symmetric buffers on %s, and no strided edge", c.Near, at.Transport)
		}
		return fmt.Errorf("the %s protocol needs symmetric buffers on %s", c.Near, at.Transport)
	case !c.Far.Networked():
		return fmt.Errorf("the %s protocol does not work between hosts", c.Far)
	}
	return c.Algorithm.Check(layout, c.Params)
}
