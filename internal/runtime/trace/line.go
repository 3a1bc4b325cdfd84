// Package trace records a rank's calls in the file that TUTTI_TRACE names.
//
// The file is JSON Lines. All ranks and all runs append to it, each several times, and lines add up.
package trace

import (
	"time"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
)

// Line is one rank's calls on one team at one point, since its last such line. Lines of the first release
// have only the Usage.
type Line struct {
	Start int64   `json:"start"` // when the rank began, in nanoseconds since 1970
	Wall  float64 `json:"wall"`  // seconds from then until this line
	choice.Usage
	Fixed     bool     `json:"fixed,omitempty"`     // no rule for this size would govern the calls
	Preloaded bool     `json:"preloaded,omitempty"` // the rank is an MPI program's
	Team      uint32   `json:"team"`                // alike on all its ranks
	Samples   []Sample `json:"samples,omitempty"`
}

// Prefix starts every Line.
const Prefix = `{"start":`

// Sample is a call that all ranks of its team have timed.
type Sample [4]int64

// Number counts the team's calls at the point, from 1.
func (s Sample) Number() int64 { return s[0] }

// Weight is the number of calls that the sample stands for.
func (s Sample) Weight() int64 { return s[1] }

// Entry is when the call began, from the line's Start.
func (s Sample) Entry() time.Duration { return time.Duration(s[2]) }

// Took is how long the call lasted.
func (s Sample) Took() time.Duration { return time.Duration(s[3]) }
