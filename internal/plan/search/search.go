// Package search finds the fastest of some candidates from their times.
//
// It is a state machine with no I/O and no clock. Whoever can time a call asks it for a block of
// candidates, times them one right after another, and passes the times to [Search.Observe], together
// or as they come. Each block is shuffled, so that the machine's drift touches all candidates alike.
// The caller owns the budget, and so chooses which kind of block to ask for next.
package search

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/tutti-hpc/tutti/internal/plan/stats"
)

// Failed is observed in place of a time for a candidate that must not be used.
const Failed = 0

// The search tests its leader after every block, so it needs a stricter level than a single test.
const sequentialAlpha = stats.Alpha / 10

// Config describes the candidates and their times. Its functions may be nil.
type Config[C comparable] struct {
	Margin float64 // by which a candidate must beat the incumbent, as a fraction
	Exact  bool    // times have no noise, so one of each decides, and blocks keep their order
	Seed   uint64

	Canonical func(C) C            // the same for candidates that run alike
	Penalty   func(C) float64      // the fraction that is added to a candidate's times
	Distance  func(a, b C) float64 // about the number of dimensions in which two differ
	Family    func(C) C            // the same for candidates that tend to be fast or slow together
}

// Search is the state of one search. The same seed and the same times give the same blocks.
type Search[C comparable] struct {
	config Config[C]
	random *rand.Rand

	untried    []untried[C]
	candidates []*candidate[C]
	byValue    map[C]*candidate[C]
	ranking    group[C] // of those that have times and have not failed
	blocks     []*block[C]
	noise      float64 // of the logarithm of one time

	// The incumbent is the initial one until another has been shown to be faster. The leader only looks so.
	initial, incumbent, leader *candidate[C]
	triedAtGain                int // how many had been tried when the incumbent last changed

	related []*Search[C] // whose times say something about this one's families

	proposed   group[C]
	observed   []float64
	confirming bool
}

// New starts a search in which the incumbent stays unless it is beaten.
func New[C comparable](config Config[C], incumbent C) *Search[C] {
	s := &Search[C]{config: config, random: rand.New(rand.NewPCG(config.Seed, 0)), byValue: map[C]*candidate[C]{}}
	s.initial = s.enter(incumbent)
	s.incumbent, s.leader = s.initial, s.initial
	return s
}

// Order is a randomized block of the numbers below n, for a comparison that decides nothing.
func Order(n int, seed uint64) []int { return rand.New(rand.NewPCG(seed, 0)).Perm(n) }

// Compare proposes a block of the given candidates, less any that have failed.
func (s *Search[C]) Compare(values ...C) []C { return s.propose(s.group(values), false) }

// Confirm is like Compare, for the fresh samples that [Search.Decide] goes by.
func (s *Search[C]) Confirm(values ...C) []C { return s.propose(s.group(values), true) }

// propose drops an earlier block that is still short of times.
func (s *Search[C]) propose(g group[C], confirming bool) []C {
	if !s.config.Exact {
		s.random.Shuffle(len(g), func(i, j int) { g[i], g[j] = g[j], g[i] })
	}
	s.proposed, s.observed, s.confirming = g, nil, confirming
	return g.values()
}

// Observe takes the times of the next candidates of the proposed block. They count once it is whole.
func (s *Search[C]) Observe(seconds ...float64) {
	if s.observed = append(s.observed, seconds...); len(s.proposed) == 0 || len(s.observed) < len(s.proposed) {
		return
	}
	b := &block[C]{number: len(s.blocks), confirming: s.confirming}
	for i, c := range s.proposed {
		if c.failed = !stats.Valid(s.observed[i]); !c.failed {
			sample := &sample[C]{c, b, s.observed[i], math.Log(s.observed[i] * (1 + c.penalty))}
			b.samples, c.samples = append(b.samples, sample), append(c.samples, sample)
		}
	}
	s.blocks, s.proposed = append(s.blocks, b), nil
	s.rate()
	// Confirmation is short, and may find the machine in an unusual state, so a proven lead counts at once.
	if !b.confirming && s.beats(s.leader, s.incumbent, sequentialAlpha) {
		s.incumbent, s.triedAtGain = s.leader, len(s.ranking)
	}
}

// Feed times and observes the proposed block, one candidate at a time.
func (s *Search[C]) Feed(block []C, time func(C) (seconds float64, err error)) error {
	for _, value := range block {
		seconds, err := time(value)
		if err != nil {
			return err
		}
		s.Observe(seconds)
	}
	return nil
}

// Decide lets the preferred candidates, and then all that were confirmed, challenge the incumbent.
// It returns the one that remains.
func (s *Search[C]) Decide(preferred ...C) C {
	confirmed := slices.DeleteFunc(s.group(preferred).with(all, s.ranking...), func(c *candidate[C]) bool {
		return len(c.times(true)) == 0
	})
	for _, c := range confirmed {
		if s.beats(c, s.incumbent, stats.Alpha) {
			s.incumbent = c
		}
	}
	return s.incumbent.value
}

// beats compares two candidates over the blocks that both ran in. The samples that made either of
// them the leader were picked for being low, and do not count.
func (s *Search[C]) beats(challenger, incumbent *candidate[C], alpha float64) bool {
	switch {
	case challenger.failed || incumbent.failed:
		return !challenger.failed
	case s.config.Exact:
		return incumbent.rating-challenger.rating > math.Log1p(s.config.Margin)
	}
	fresh := func(b *block[C]) bool { return b.confirming || b.number >= max(challenger.ledFrom, incumbent.ledFrom) }
	return challenger.over(incumbent, fresh).Verdict(s.config.Margin, alpha) == stats.Faster
}

// Incumbent is the candidate to use so far.
func (s *Search[C]) Incumbent() C { return s.incumbent.value }

// SetIncumbent overrules the search.
func (s *Search[C]) SetIncumbent(value C) { s.incumbent = s.enter(value) }

// Ranking lists the candidates that have times and have not failed, first the most surely fast.
func (s *Search[C]) Ranking() []C { return s.ranking.values() }

// Times lists a candidate's samples in the blocks of Confirm, or else in the others.
func (s *Search[C]) Times(value C, confirming bool) []float64 {
	return s.enter(value).times(confirming)
}

// Blocks is the number of blocks that were observed.
func (s *Search[C]) Blocks() int { return len(s.blocks) }

// Size is the number of candidates, tried or not.
func (s *Search[C]) Size() int { return len(s.candidates) + len(s.untried) }

func (s *Search[C]) enter(value C) *candidate[C] {
	if s.config.Canonical != nil {
		value = s.config.Canonical(value)
	}
	if s.byValue[value] == nil {
		c := &candidate[C]{value: value}
		if s.config.Penalty != nil {
			c.penalty = s.config.Penalty(value)
		}
		s.byValue[value], s.candidates = c, append(s.candidates, c)
	}
	return s.byValue[value]
}

// group is candidates that have not failed, each once.
type group[C comparable] []*candidate[C]

const all = math.MaxInt

func (s *Search[C]) group(values []C) (g group[C]) {
	for _, value := range values {
		g = g.with(all, s.enter(value))
	}
	return g
}

// with adds candidates for as long as the group is below the limit.
func (g group[C]) with(limit int, more ...*candidate[C]) group[C] {
	for _, c := range more {
		if len(g) < limit && !c.failed && !slices.Contains(g, c) {
			g = append(g, c)
		}
	}
	return g
}

func (g group[C]) values() (values []C) {
	for _, c := range g {
		values = append(values, c.value)
	}
	return values
}
