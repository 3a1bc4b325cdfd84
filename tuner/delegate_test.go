package tuner

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
	"github.com/tutti-hpc/tutti/internal/results"
)

func TestThePreloadedLibrarysDefaultStaysUnlessBeatenWithEveryMPI(t *testing.T) {
	timed := func(library string, role results.Role, s float64) results.Series {
		return results.NewSeries(pointAt(64), results.Subject{Library: library}, role, s, s*1.01, s*0.99, s*1.02, s*0.98, s)
	}
	alone := func(library string, s float64) results.Series { return timed(library, results.MPI, s) }
	between := func(library string, s float64) results.Series { return timed(results.OverMPI+library, results.MPI, s) }
	for name, c := range map[string]struct {
		hosts  int
		series []results.Series
		want   schedule.Delegation
	}{
		"none":                    {2, nil, schedule.NoMPI},
		"faster":                  {1, []results.Series{alone("a", 0.8)}, schedule.MPIAlone},
		"a tie":                   {1, []results.Series{alone("a", 0.99)}, schedule.NoMPI},
		"one of two":              {1, []results.Series{alone("a", 0.8), alone("b", 2)}, schedule.NoMPI},
		"when tuned":              {1, []results.Series{timed("a", results.TunedMPI, 0.5)}, schedule.NoMPI},
		"a tie across hosts":      {2, []results.Series{alone("a", 1.01), between("a", 1)}, schedule.MPIAlone},
		"tutti across hosts":      {2, []results.Series{alone("a", 1.5), between("a", 1.2)}, schedule.NoMPI},
		"between, each by itself": {2, []results.Series{alone("a", 0.5), between("a", 0.4), alone("b", 1), between("b", 0.8)}, schedule.MPIBetweenHosts},
		"between, with one only":  {2, []results.Series{alone("a", 0.5), between("a", 0.4), alone("b", 0.8)}, schedule.MPIAlone},
	} {
		at := pointAt(64)
		at.Hosts = c.hosts
		if got := delegate(at, append(c.series, timed("", results.Winner, 1))); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

type fastMPI struct{ steadyMPI }

func (*fastMPI) Time(context.Context, pattern.Collective, int, int) (float64, error) {
	return 1e-7, nil
}

func TestAnMPIThatWinsAlsoHasTheSizesBetweenAndAfterAResume(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		factor := func(c schedule.Choice, at choice.Point) float64 {
			return unless((c.Algorithm.Name == "ring") == (at.Bytes > 30_000), 1.5)
		}
		s, run := sweepOn(&machine{factor: factor}, 1, time.Second, 16<<10, 64<<10)
		s.Rivals = []Rival{func(context.Context, Job) (RivalJob, error) { return &fastMPI{}, nil }}
		resumed, _ := sweepOn(&machine{factor: factor}, 1, time.Second, 16<<10, 64<<10)
		for _, sweep := range []*Sweep{s, resumed} {
			resumed.Earlier = run.Series
			tune(t, sweep)
			rules := sweep.Recorder.(*memory).table.Entries[0].Rules
			if len(rules) != 2 || rules[0].Choice.MPI != schedule.MPIAlone || rules[1].Choice.MPI != schedule.MPIAlone {
				t.Errorf("got %v", rules)
			}
		}
	})
}
