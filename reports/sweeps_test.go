//go:build cgo

package reports_test

import (
	"errors"
	"flag"
	"slices"
	"testing"

	"github.com/tutti-hpc/tutti/db"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/results"
	"github.com/tutti-hpc/tutti/internal/results/access"
	"github.com/tutti-hpc/tutti/reports"
)

var sweeps = flag.String("sweeps", "", "measure the gate on this database `file` of like sweeps of unchanged code")

// slowed is a report of the run, with the samples of some series 1.5 times as long.
func slowed(run db.Run, picks func(db.Series) bool) *reports.Report {
	run.Series = slices.Clone(run.Series)
	for i, s := range run.Series {
		if picks(s) {
			run.Series[i].Samples = nil
			for _, seconds := range s.Samples {
				run.Series[i].Samples = append(run.Series[i].Samples, 1.5*seconds)
			}
		}
	}
	return reports.New([]db.Run{run}, reports.Filter{})
}

// It measures a machine as much as the gate, so it only counts. docs/reports.md has its figures.
func TestGateOnRealSweeps(t *testing.T) {
	if *sweeps == "" {
		t.Skip("needs -sweeps")
	}
	d, err := db.OpenReadOnly(t.Context(), *sweeps)
	if err != nil {
		t.Fatal(err)
	}
	defer d.Close()
	runs, err := d.Runs(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	none := func(db.Series) bool { return false }
	allreduce := func(s db.Series) bool { return s.Role == results.Winner && s.Collective == pattern.AllReduce }
	for _, planted := range []struct {
		name  string
		picks func(db.Series) bool
	}{
		{"nothing", none},
		{"everything", func(db.Series) bool { return true }},
		{"tuned tutti", func(s db.Series) bool { return s.Role == results.Winner }},
		{"the MPI", func(s db.Series) bool { return s.Role == results.MPI }},
		{"its allreduce", allreduce},
		{"that at 8 B", func(s db.Series) bool { return allreduce(s) && s.Bytes == 8 }},
	} {
		next, all := map[string]int{}, map[string]int{}
		for i := range runs {
			for j := range i {
				c, err := reports.Compare(slowed(runs[i], planted.picks), slowed(runs[j], none), 0.1)
				if err != nil {
					t.Fatal(err)
				}
				outcome := "pass"
				if err := access.GateError(c); errors.Is(err, access.ErrInconclusive) {
					outcome = "cannot tell"
				} else if err != nil {
					outcome = "fail"
				}
				if all[outcome]++; j == i-1 {
					next[outcome]++
				}
			}
		}
		t.Logf("%s slowed: against the sweep before, %v; against each earlier one, %v", planted.name, next, all)
	}
}
