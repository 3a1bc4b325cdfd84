package tuner

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
	"github.com/tutti-hpc/tutti/internal/plan/search"
	"github.com/tutti-hpc/tutti/internal/results"
	"github.com/tutti-hpc/tutti/tuner/internal/worker"
)

const ranks = 4

var oneHost = layoutOf(new(machine).Site())

// machine is a Meter with known answers, on synctest's clock.
type machine struct {
	factor          func(schedule.Choice, choice.Point) float64 // of the usual time; 0 for a wrong result
	noise, outliers float64
	drifts          bool
	random          *rand.Rand
	trials          int
	afterTrial      func(trials int)
}

func (m *machine) Site() worker.Site {
	return worker.Site{Transport: "shm", Hosts: make([]int, ranks), Room: 1 << 28, Crowded: true}
}

func (m *machine) Close() error { return nil }

func (m *machine) Time(request worker.Request) (outcomes []worker.Outcome, err error) {
	for _, trial := range request.Trials {
		c, err := choice.Parse(trial.Collective, trial.Choice)
		if err != nil {
			return nil, err
		}
		seconds := (1e-6 + float64(trial.Bytes)*5e-10) * m.factor(c, trial.Point) * math.Exp(m.noise*m.random.NormFloat64())
		if m.drifts && time.Now().UnixMilli()/170%2 == 0 {
			seconds *= 2.5
		}
		if m.random.Float64() < m.outliers {
			seconds *= 10
		}
		time.Sleep(max(request.Sample, time.Duration(seconds*1e9)))
		outcomes = append(outcomes, worker.Outcome{Seconds: seconds, Wrong: seconds == 0})
		if m.trials++; m.afterTrial != nil {
			m.afterTrial(m.trials)
		}
	}
	return outcomes, nil
}

type memory struct {
	results.Run
	table     *choice.Table
	confirmed bool
}

func (m *memory) Rules(_ context.Context, entries []choice.Entry, confirmed bool) error {
	m.table, m.confirmed = m.table.Merge(&choice.Table{Entries: entries}), confirmed
	return nil
}

func sweepOn(m *machine, seed uint64, budget time.Duration, sizes ...int) (*Sweep, *memory) {
	m.random = rand.New(rand.NewPCG(seed, 1))
	run := &memory{}
	grid := Grid{[]Job{{Ranks: ranks, Transport: "shm"}}, []pattern.Collective{pattern.AllReduce}, sizes, []schedule.Sync{{}}, []bool{false}, []bool{false}}
	return &Sweep{
		Work: Work{Plan: grid.Plan(), Budget: budget, Recorder: run, Progress: func(string) {}}, Seed: seed,
		Start: func(context.Context, Job) (Meter, error) { return m, nil },
		Model: func(at choice.Point, c schedule.Choice) float64 {
			return float64(choice.StatedCost(c, at.Bytes, oneHost))
		},
	}, run
}

func pointAt(bytes int) choice.Point {
	return choice.Point{Case: choice.Case{Collective: pattern.AllReduce, Transport: "shm", Ranks: ranks, Hosts: 1}, Bytes: bytes}
}

func tune(t *testing.T, s *Sweep) func(bytes int) schedule.Choice {
	t.Helper()
	if err := s.Run(t.Context()); err != nil {
		t.Fatal(err)
	}
	return func(bytes int) schedule.Choice { return s.Recorder.(*memory).table.Select(pointAt(bytes), oneHost) }
}

func unless(condition bool, factor float64) float64 {
	if condition {
		return 1
	}
	return factor
}

func alike(schedule.Choice, choice.Point) float64 { return 1 }

func withRole(run *memory, role results.Role) []results.Series {
	return slices.DeleteFunc(slices.Clone(run.Series), func(s results.Series) bool { return s.Role != role })
}

func TestFindsTheWinnerThroughNoiseDriftAndOutliers(t *testing.T) {
	const size = 256 << 10
	factor := func(c schedule.Choice, _ choice.Point) float64 {
		return unless(c.Algorithm.Name == "ring", 1.2) * unless(c.Near == schedule.ProtoPush, 1.3) *
			unless(c.Store == schedule.StreamAll, 1.15) * unless(c.Segment == 8<<10, 1.1)
	}
	const sweeps = 8
	var loss float64
	for seed := range uint64(sweeps) {
		synctest.Test(t, func(t *testing.T) {
			s, _ := sweepOn(&machine{factor: factor, noise: 0.04, outliers: 0.05, drifts: true}, seed, 6*time.Second, size)
			loss += math.Log(factor(tune(t, s)(size), choice.Point{})) / sweeps
		})
	}
	if loss > 0.05 {
		t.Errorf("the winners are %.0f%% slower than the best", 100*loss)
	}
}

func TestFindsAWinnerThatTheModelDislikes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		isChain := func(c schedule.Choice, _ choice.Point) float64 { return unless(c.Algorithm.Name == "chain", 1.3) }
		s, _ := sweepOn(&machine{factor: isChain, noise: 0.03}, 1, time.Second, 1024)
		s.Model = func(at choice.Point, c schedule.Choice) float64 { return 1 / math.Pow(isChain(c, at), 30) }
		if got := tune(t, s)(1024); got.Algorithm.Name != "chain" {
			t.Errorf("got %v", got)
		}
	})
}

// Taking the lowest of hundreds of noisy times would replace the default nearly always.
func TestNoiseSeldomReplacesTheDefault(t *testing.T) {
	const sweeps = 20
	kept := 0
	for seed := range uint64(sweeps) {
		synctest.Test(t, func(t *testing.T) {
			s, _ := sweepOn(&machine{factor: alike, noise: 0.1, outliers: 0.05, drifts: true}, seed, 200*time.Millisecond, 4096)
			if tune(t, s)(4096) == choice.Default(pointAt(4096), oneHost) {
				kept++
			}
		})
	}
	if kept < sweeps*2/3 {
		t.Errorf("the default stayed in only %d of %d sweeps", kept, sweeps)
	}
}

func TestALeadThatIsGoneInConfirmationIsATie(t *testing.T) {
	for _, reverses := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			at, confirming := pointAt(64<<10), false
			factor := func(c schedule.Choice, _ choice.Point) float64 {
				return unless((c.Algorithm.Name == "ring") != (confirming && reverses), 1.6)
			}
			s, _ := sweepOn(&machine{factor: factor, noise: 0.04}, 1, time.Second, at.Bytes)
			s.Progress = func(doing string) { confirming = confirming || strings.HasPrefix(doing, "confirming") }
			if got := tune(t, s)(at.Bytes); reverses && got != choice.Default(at, oneHost) || !reverses && got.Algorithm.Name != "ring" {
				t.Errorf("reversed %v: got %v", reverses, got)
			}
		})
	}
}

func TestATieAmongWinnersGoesToTheDefaultsAlgorithm(t *testing.T) {
	at := pointAt(4096)
	usual := choice.Default(at, oneHost)
	factor := func(c schedule.Choice, _ choice.Point) float64 {
		return unless(c.Near == schedule.ProtoPull, 1.5) * unless(c.Algorithm != usual.Algorithm, 1.01)
	}
	for seed := range uint64(4) {
		synctest.Test(t, func(t *testing.T) {
			s, _ := sweepOn(&machine{factor: factor, noise: 0.01}, seed, 200*time.Millisecond, at.Bytes)
			if got := tune(t, s)(at.Bytes); got.Algorithm != usual.Algorithm || got.Near != schedule.ProtoPull || got == usual {
				t.Errorf("got %v beside the default %v", got, usual)
			}
		})
	}
}

func TestASweepStopsWhenNothingIsLeftToGain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		factor := func(c schedule.Choice, _ choice.Point) float64 { return unless(c.Algorithm.Name == "ring", 1.5) }
		s, _ := sweepOn(&machine{factor: factor, noise: 0.02}, 1, time.Minute, 64)
		start := time.Now()
		if got := tune(t, s)(64); got.Algorithm.Name != "ring" || time.Since(start) > 2*time.Second {
			t.Errorf("got %v after %v", got, time.Since(start))
		}
	})
}

func TestOutliersGetMoreRoundsAndNoWideInterval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, run := sweepOn(&machine{factor: alike, noise: 0.01, outliers: 0.1}, 1, time.Second, 8, 16, 32, 64)
		tune(t, s)
		for _, series := range slices.Concat(withRole(run, results.Winner), withRole(run, results.Baseline)) {
			if results.Summarize(series.Samples).Spread() > widest {
				t.Errorf("the interval of %v is wide", series.Samples)
			}
		}
	})
}

func TestBisectsForTheCrossover(t *testing.T) {
	const crossover = 20_000
	factor := func(c schedule.Choice, at choice.Point) float64 {
		if at.Bytes < crossover {
			return unless(c.Algorithm.Name == "recursive-doubling", 1.5)
		}
		return unless(c.Algorithm.Name == "ring", 1.5)
	}
	synctest.Test(t, func(t *testing.T) {
		s, _ := sweepOn(&machine{factor: factor, noise: 0.02}, 1, 2*time.Second, 16<<10, 64<<10)
		pick := tune(t, s)
		if below, above := pick(crossover*0.85), pick(crossover*1.15); below.Algorithm.Name != "recursive-doubling" || above.Algorithm.Name != "ring" {
			t.Errorf("got %v below and %v above", below, above)
		}
	})
}

func TestWrongResultsNeverWin(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		factor := func(c schedule.Choice, _ choice.Point) float64 { return unless(c.Near != schedule.ProtoPull, 0) }
		s, run := sweepOn(&machine{factor: factor}, 1, time.Second, 64<<10)
		if got := tune(t, s)(64 << 10); got.Near == schedule.ProtoPull {
			t.Errorf("got %v", got)
		}
		if len(run.Notes) == 0 || !strings.Contains(run.Notes[0], "wrong result") {
			t.Errorf("the notes are %q", run.Notes)
		}
		for _, series := range run.Series {
			if strings.Contains(series.Setting, "pull") {
				t.Errorf("%s has times", series.Setting)
			}
		}
	})
}

func TestAnyBudgetHoldsAndFillsTheReport(t *testing.T) {
	sizes := Sizes(8, 16<<20)
	for _, budget := range []time.Duration{50 * time.Millisecond, 400 * time.Millisecond, 3 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			s, run := sweepOn(&machine{factor: alike, noise: 0.05}, 1, budget, sizes...)
			start := time.Now()
			tune(t, s)
			if took := time.Since(start); took < budget*8/10 || took > budget*11/10 {
				t.Errorf("a budget of %v took %v", budget, took)
			}
			winners := withRole(run, results.Winner)
			if whole := len(winners) == len(sizes); len(winners) < 4 || whole != (len(run.Notes) == 0) || whole != (budget > time.Second) {
				t.Errorf("a budget of %v gives %d winners and the notes %q", budget, len(winners), run.Notes)
			}
			for _, role := range []results.Role{results.Winner, results.Default, results.Baseline} {
				series := withRole(run, role)
				if len(series) != len(winners) || slices.ContainsFunc(series, func(s results.Series) bool { return len(s.Samples) < 6 || !s.Oversubscribed }) {
					t.Errorf("a budget of %v gives the %s %v", budget, role, series)
				}
			}
		})
	}
}

func TestInterruptedSweepKeepsItsSamplesAndResumes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		factor := func(c schedule.Choice, _ choice.Point) float64 {
			return unless(c.Algorithm.Name == "ring", 1.5) * unless(c.Store == schedule.StreamStaging, 1.5)
		}
		ctx, interrupt := context.WithCancel(t.Context())
		defer interrupt()
		m := &machine{factor: factor, noise: 0.02, afterTrial: func(trials int) {
			if trials == 300 {
				interrupt()
			}
		}}
		s, run := sweepOn(m, 1, time.Minute, 64<<10)
		if err := s.Run(ctx); !errors.Is(err, context.Canceled) {
			t.Fatal(err)
		}
		kept := 0
		for _, series := range run.Series {
			kept += len(series.Samples)
		}
		if interim := run.table.Select(pointAt(64<<10), oneHost); kept != m.trials || run.confirmed || factor(interim, choice.Point{}) != 1 {
			t.Errorf("kept %d samples of %d, and the rule %v", kept, m.trials, interim)
		}

		// This budget leaves no time to search.
		s, _ = sweepOn(&machine{factor: factor, noise: 0.02}, 2, 2*time.Millisecond, 64<<10)
		s.Earlier = run.Series
		if got := tune(t, s)(64 << 10); factor(got, choice.Point{}) != 1 {
			t.Errorf("the resumed sweep picks %v", got)
		}
	})
}

func TestExhaustiveSweepTimesEachDistinctCandidateOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		at := pointAt(4096)
		s, run := sweepOn(&machine{factor: alike}, 1, time.Millisecond, at.Bytes)
		s.Exhaustive = true
		tune(t, s)
		names, timed := search.NewChoices(at, oneHost, choice.Default(at, oneHost), 0), map[schedule.Choice]string{}
		for _, series := range withRole(run, results.Search) {
			c, err := choice.Parse(at.Collective, series.Setting)
			if err != nil {
				t.Fatal(err)
			}
			if same := timed[names.NameOf(c)]; same != "" && !strings.Contains(same+series.Setting, "two-sided") {
				t.Errorf("both %s and %s were timed", same, c)
			}
			timed[names.NameOf(c)] = series.Setting
		}
		for _, c := range choice.Candidates(at, oneHost) {
			if timed[names.NameOf(c)] == "" {
				t.Errorf("nothing like %v was timed", c)
			}
		}
	})
}

type steadyMPI struct {
	turns  int
	closed bool
}

func (r *steadyMPI) Subject() results.Subject { return results.Subject{Library: "Steady"} }
func (r *steadyMPI) Close() error             { r.closed = true; return nil }

func (r *steadyMPI) Time(_ context.Context, _ pattern.Collective, bytes, _ int) (float64, error) {
	switch r.turns++; {
	case bytes == 8:
		return 0, errors.ErrUnsupported
	case r.turns > 16:
		return 0, errors.New("it crashed")
	}
	return 1e-5, nil
}

func TestAnMPITakesTurnsAndMayFail(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		library := &steadyMPI{}
		s, run := sweepOn(&machine{factor: alike}, 1, time.Second, 8, 64)
		s.Rivals = []Rival{func(context.Context, Job) (RivalJob, error) { return library, nil }}
		tune(t, s)
		series := withRole(run, results.MPI)
		if len(series) != 1 || series[0].Point != pointAt(64) || len(series[0].Samples) != 16-leastRounds {
			t.Errorf("got %v", series)
		}
		if !library.closed || len(run.Notes) != 1 || !strings.Contains(run.Notes[0], "it crashed") || len(withRole(run, results.Winner)) != 2 {
			t.Errorf("closed: %v; notes: %q", library.closed, run.Notes)
		}
	})
}

type slowMPI struct{ steadyMPI }

func (*slowMPI) Time(context.Context, pattern.Collective, int, int) (float64, error) {
	time.Sleep(time.Second)
	return 1, nil
}

func TestASlowMPIDoesNotBreakTheBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const budget = 20 * time.Second
		sizes := Sizes(8, 1<<20)
		s, run := sweepOn(&machine{factor: alike}, 1, budget, sizes...)
		s.Rivals = []Rival{func(context.Context, Job) (RivalJob, error) { return &slowMPI{}, nil }}
		start := time.Now()
		tune(t, s)
		if took := time.Since(start); took > budget*11/10 {
			t.Errorf("took %v of %v", took, budget)
		}
		if len(run.Notes) != 1 || !strings.Contains(run.Notes[0], "too slow") || len(withRole(run, results.Winner)) != len(sizes) {
			t.Errorf("notes: %q; winners: %v", run.Notes, withRole(run, results.Winner))
		}
	})
}
