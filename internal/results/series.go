package results

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
)

// Subject is what was timed: tutti with one choice, or an MPI library.
type Subject struct {
	Library string `json:"library,omitempty"` // as in "Open MPI"; empty for tutti
	Version string `json:"version,omitempty"` // the library's, as in "4.1.4"
	Launch  string `json:"launch,omitempty"`  // the command line that started the library's ranks
	// Setting is the printed form of tutti's choice, or what was forced on the library.
	Setting string `json:"setting,omitempty"`
	Tool    string `json:"tool,omitempty"` // the benchmark that timed an import, as in "OSU"
	// Configuration numbers, from 2, the tables of an imported file that disagree with its first.
	Configuration int `json:"configuration,omitempty"`
}

// OverMPI starts the Library of an MPI that was timed with the choice mpi-between-hosts.
const OverMPI = "tutti over "

// Tutti is the subject for a choice in its printed form.
func Tutti(choice string) Subject { return Subject{Setting: choice} }

// Name is the library with its version, or "tutti".
func (s Subject) Name() string {
	if s.Library == "" {
		return "tutti"
	}
	name := strings.TrimSpace(s.Library + " " + s.Version)
	if s.Configuration != 0 {
		name += fmt.Sprintf(" (configuration %d)", s.Configuration)
	}
	return name
}

// Role says why a series was taken. Samples that picked a winner flatter it, so reports use all
// roles but Search. Where a point has several series of one role and library, the last stands.
// A choice that plays two roles is recorded under both.
type Role string

// The roles.
const (
	Search   Role = "search"    // a candidate, of tutti or of an MPI, while looking for the best
	Winner   Role = "winner"    // the choice that the table holds
	Default  Role = "default"   // tutti's built-in choice
	Baseline Role = "baseline"  // the MPI-style choice, run by tutti
	MPI      Role = "mpi"       // a real MPI as it comes, measured or imported
	TunedMPI Role = "tuned-mpi" // a real MPI with the best setting found
)

// Key tells the series of a run apart.
type Key struct {
	choice.Point
	Subject
	Role Role `json:"role"`
	Form Form `json:"form,omitzero"`
}

// Series is the raw samples of one subject at one point.
type Series struct {
	Key
	Oversubscribed bool      `json:"oversubscribed,omitempty"` // there were more ranks than cores
	Estimated      bool      `json:"estimated,omitempty"`      // by a formula, where a simulation was too large
	Samples        []float64 `json:"seconds"`                  // for one call, in the order of their rounds

	// Some benchmarks print more, which is kept with a value for each table that had it.
	Tails   map[int][]float64 `json:"tail_seconds,omitempty"`    // by percentile of the calls
	Overlap []float64         `json:"overlap_percent,omitempty"` // of a non-blocking call with computation

	// LibraryRules is the built-in rules of a library whose rule file must repeat them. One series of a search has them.
	LibraryRules string `json:"-"`
}

// Join is the series with the figures of a later one after its own. It changes neither.
func Join(earlier, later Series) Series {
	joined := later
	joined.Samples = slices.Concat(earlier.Samples, later.Samples)
	joined.Overlap = slices.Concat(earlier.Overlap, later.Overlap)
	joined.Tails = nil
	for _, tails := range []map[int][]float64{earlier.Tails, later.Tails} {
		for percentile, seconds := range tails {
			joined.AddTail(percentile, seconds...)
		}
	}
	return joined
}

// AddTail adds times at a percentile.
func (s *Series) AddTail(percentile int, seconds ...float64) {
	if s.Tails == nil {
		s.Tails = map[int][]float64{}
	}
	s.Tails[percentile] = append(s.Tails[percentile], seconds...)
}

// NewSeries spares its callers a nested literal.
func NewSeries(at choice.Point, subject Subject, role Role, samples ...float64) Series {
	return Series{Key: Key{Point: at, Subject: subject, Role: role}, Samples: samples}
}
