package tuner

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
	"github.com/tutti-hpc/tutti/internal/plan/search"
	"github.com/tutti-hpc/tutti/internal/plan/stats"
	"github.com/tutti-hpc/tutti/internal/results"
)

// Simulator costs choices on a machine that is not at hand. *platforms.Model is one.
//
// Deprecated: it takes internal types. Use [Options.Platform].
type Simulator interface {
	Estimate(choice.Point, schedule.Choice) float64
	Effort(choice.Point, schedule.Choice) time.Duration
	Simulate(context.Context, choice.Point, schedule.Choice) (float64, error)
}

// Simulation tunes in a simulator. It has nothing to resume, since it gives the same again.
//
// Deprecated: it takes internal types. Use [Options.Platform].
type Simulation struct {
	Work
	Place     func(ranks int) (transport string, hosts int)
	Simulator Simulator
}

const (
	mostSimulated   = 24 // candidates at a point, beside those that reports need
	variantsAMethod = 3
	instant         = 1e-9 // seconds that a team of one takes

	// pointEffort bounds the simulations at a point. Efforts are predicted from counts, never clocked.
	pointEffort = 500 * time.Millisecond
)

// Run decides each case in turn. A budget, if there is one, only leaves out whole cases: those that are
// simulated always give the same.
func (s *Simulation) Run(ctx context.Context) error {
	return s.run(ctx, pattern.EvenLayout, func(ctx context.Context, at choice.Point, c schedule.Choice) (float64, error) {
		return s.Simulator.Estimate(at, c), context.Cause(ctx)
	})
}

var errBudgetSpent = errors.New("the budget ran out")

func (s *Simulation) run(ctx context.Context, layoutOf func(ranks, hosts int) *pattern.Layout, estimate choice.Predictor) error {
	limited := ctx
	if s.Budget != 0 && !s.Exhaustive {
		var cancel func()
		limited, cancel = context.WithTimeoutCause(ctx, max(s.Budget, leastBudget), errBudgetSpent)
		defer cancel()
	}
	for _, task := range s.Plan {
		transport, hosts := s.Place(task.Ranks)
		c := simulatedCase{s, layoutOf(task.Ranks, hosts), estimate}
		for _, targets := range placed(task.Targets, transport, c.layout) {
			s.Progress("simulating " + targets[0].Describe())
			entry, series, err := c.run(limited, targets)
			if errors.Is(err, errBudgetSpent) {
				return s.warn(ctx, "the budget ran out, so "+targets[0].Describe()+" and the cases after it were not simulated")
			}
			if err == nil {
				err = errors.Join(s.Recorder.Record(ctx, series...), s.Recorder.Rules(ctx, []choice.Entry{entry}, true))
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// simulatedCase is the sizes of one case.
type simulatedCase struct {
	*Simulation
	layout  *pattern.Layout
	predict choice.Predictor
}

// times holds the seconds of some choices at one point.
type times map[schedule.Choice]float64

func (t times) compare(a, b schedule.Choice) int { return cmp.Compare(t[a], t[b]) }

func (t times) lack(c schedule.Choice) bool {
	_, known := t[c]
	return !known
}

func (s simulatedCase) run(ctx context.Context, targets []Target) (entry choice.Entry, all []results.Series, _ error) {
	entry = choice.Entry{Case: targets[0].Case, Groups: pattern.InnermostGroups(s.layout)}
	var last []schedule.Choice
	for _, target := range targets {
		winner, series, err := s.decide(ctx, target.Point, last)
		if err != nil {
			return entry, nil, err
		}
		entry.Add(target.Bytes, winner)
		last, all = []schedule.Choice{winner}, append(all, series...)
	}
	return entry, all, nil
}

// decide keeps the default, or the smaller size's winner, unless another choice gains on it.
func (s simulatedCase) decide(ctx context.Context, at choice.Point, last []schedule.Choice) (winner schedule.Choice, series []results.Series, err error) {
	byDefault, baselines, candidates := choice.Default(at, s.layout), choice.Baselines(at, s.layout), s.candidates(at)
	needed, estimates := slices.Concat([]schedule.Choice{byDefault}, last, baselines), times{}
	for _, c := range slices.Concat(needed, candidates) {
		if estimates[c], err = s.predict(ctx, at, c); err != nil {
			return winner, nil, err
		}
	}
	shortlist := s.shortlist(candidates, estimates)
	needed = append(needed, shortlist[:min(len(shortlist), 1)]...)
	seconds, err := s.simulate(ctx, at, needed, shortlist)
	if err != nil {
		return winner, nil, err
	}
	estimated := seconds == nil
	if estimated { // estimates and simulations are never compared
		seconds = estimates
	}
	keep := func(c schedule.Choice, role results.Role) {
		series = append(series, results.NewSeries(at, results.Tutti(c.String()), role, max(seconds[c], instant)))
		series[len(series)-1].Estimated = estimated
	}
	searcher := search.New(search.Config[schedule.Choice]{Margin: stats.Margin, Exact: true}, byDefault)
	for _, c := range searcher.Confirm(slices.DeleteFunc(append(needed, shortlist...), seconds.lack)...) {
		searcher.Observe(max(seconds[c], instant))
		keep(c, results.Search)
	}
	winner = searcher.Decide(last...)
	keep(winner, results.Winner)
	keep(byDefault, results.Default)
	keep(slices.MinFunc(baselines, seconds.compare), results.Baseline)
	return winner, series, nil
}

// candidates leaves out, in a large team, the algorithms that are slow to estimate and whose stated cost gives them no chance.
func (s simulatedCase) candidates(at choice.Point) []schedule.Choice {
	const largeTeam, hopeless = 2048, 16
	all, costs, least := choice.Candidates(at, s.layout), map[schedule.Choice]int64{}, int64(math.MaxInt64)
	if at.Ranks < largeTeam || s.Exhaustive {
		return all
	}
	method := func(c schedule.Choice) schedule.Choice {
		return schedule.Choice{Algorithm: c.Algorithm, Params: c.Params}
	}
	for _, c := range all {
		if costs[method(c)] == 0 {
			costs[method(c)] = choice.StatedCost(c, at.Bytes, s.layout)
			least = min(least, costs[method(c)])
		}
	}
	// Stated costs do not know that a host's ranks share its card, so they wrong hierarchical algorithms.
	return slices.DeleteFunc(all, func(c schedule.Choice) bool { return !c.Algorithm.Hierarchical && costs[method(c)]/hopeless > least })
}

// shortlist is the candidates with the best estimates, with room for several methods.
func (s simulatedCase) shortlist(candidates []schedule.Choice, estimates times) []schedule.Choice {
	slices.SortStableFunc(candidates, estimates.compare)
	if s.Exhaustive {
		return candidates
	}
	taken := map[schedule.Choice]int{}
	candidates = slices.DeleteFunc(candidates, func(c schedule.Choice) bool {
		taken[search.MethodOf(c)]++
		return taken[search.MethodOf(c)] > variantsAMethod
	})
	return candidates[:min(len(candidates), mostSimulated)]
}

// simulate takes all that is needed, or else gives nil, and as much of the rest as the effort allows.
func (s simulatedCase) simulate(ctx context.Context, at choice.Point, needed, rest []schedule.Choice) (seconds times, err error) {
	var chosen []schedule.Choice
	left := pointEffort
	for _, c := range slices.Concat(needed, rest) {
		if effort := s.Simulator.Effort(at, c); !slices.Contains(chosen, c) && (effort <= left || s.Exhaustive) {
			chosen, left = append(chosen, c), left-effort
		}
	}
	if slices.ContainsFunc(needed, func(c schedule.Choice) bool { return !slices.Contains(chosen, c) }) {
		return nil, nil
	}
	seconds = times{}
	for _, c := range chosen {
		if seconds[c], err = s.Simulator.Simulate(ctx, at, c); err != nil {
			return nil, err
		}
	}
	return seconds, nil
}
