package search

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

// BlockSize is the most candidates worth asking for at once: a longer block would span more drift.
const BlockSize = 8

// One new candidate in so many is drawn at random, in case the predictions are wrong.
const randomEvery = 8

// Untried candidates are taken to hold untriedGain at first, and half of it once so many have brought none.
const (
	untriedGain = 0.25
	fruitless   = 32
)

// Distances from the leader.
const (
	mostPredicted = 1.2 // that a poor prediction adds to an untried candidate's
	resampled     = 1.2 // within which one that dropped out on a single sample gets a second
	revisited     = 0.8 // within which any loser is tried again after a pause

	timedHere      = 0.6  // that a family's first member adds to the others', so that new families go first
	timedElsewhere = -0.2 // likewise, if only a related search has timed it
)

type untried[C comparable] struct {
	value            C
	predicted, score float64 // the first is the logarithm of its predicted time over the least
}

// Add queues candidates with their predicted times. They are tried in the order of those, and of their
// distance from whichever candidate leads.
func (s *Search[C]) Add(values []C, predict func(C) float64) {
	first, least := len(s.untried), math.Inf(1)
	for _, value := range values {
		predicted := math.Log(max(predict(value), math.SmallestNonzeroFloat64))
		s.untried, least = append(s.untried, untried[C]{value: value, predicted: predicted}), min(least, predicted)
	}
	for i := first; i < len(s.untried); i++ {
		s.untried[i].predicted -= least
	}
}

// PossibleGain is about the fraction of the incumbent's time that more blocks could yet save. It is 0
// once all candidates are tried, and none may be faster by the margin.
func (s *Search[C]) PossibleGain() (gain float64) {
	for _, c := range s.ranking {
		if c != s.incumbent {
			gain = max(gain, s.incumbent.rating-c.rating+s.stdErr(c)-s.config.Margin)
		}
	}
	if len(s.untried) > 0 || slices.ContainsFunc(s.candidates, func(c *candidate[C]) bool { return len(c.samples) == 0 && !c.failed }) {
		gain = max(gain, untriedGain*fruitless/float64(fruitless+max(len(s.ranking)-s.triedAtGain, 0)))
	}
	return min(gain, 2*untriedGain)
}

// Explore proposes the leader, the incumbent, the contenders and, in half the other places, new candidates.
func (s *Search[C]) Explore(size int) []C {
	g := s.controls(size)
	g = g.with((len(g)+size)/2, s.contenders()...)
	if size >= BlockSize { // one sample may have been an outlier
		g = g.with(len(g)+1, slices.DeleteFunc(s.near(resampled), func(c *candidate[C]) bool { return len(c.samples) > 1 })...)
	}
	return s.fill(s.withUntried(g, size), size)
}

// Scout is Explore with new candidates in all places but the leader's.
func (s *Search[C]) Scout(size int) []C {
	return s.fill(s.withUntried(group[C]{}.with(size, s.leader), size), size)
}

// Refine is Explore with no new candidates, for when they would have no time to prove themselves.
func (s *Search[C]) Refine(size int) []C { return s.fill(s.controls(size), size) }

// Revisit proposes the first block after a pause: the hints, and the candidates nearest to the leader
// even if they have lost before, since the machine may have been in another state then.
func (s *Search[C]) Revisit(size int, hints ...C) []C {
	g := group[C]{}.with(size, s.leader, s.incumbent, s.initial).with(size, s.group(hints)...)
	return s.propose(g.with(size, s.near(revisited)...), false)
}

// Exhaust splits all candidates, tried or not, into random sets for Compare. Each has the leader in it.
func (s *Search[C]) Exhaust() (sets [][]C) {
	s.withUntried(nil, all)
	values := group[C](s.candidates).values()
	s.random.Shuffle(len(values), func(i, j int) { values[i], values[j] = values[j], values[i] })
	for set := range slices.Chunk(values, 2*BlockSize) {
		sets = append(sets, append(set, s.leader.value, s.incumbent.value, s.initial.value))
	}
	return sets
}

// Shortlist is what to Confirm: the incumbent, the leader, the initial candidate, the given ones and some runners-up.
func (s *Search[C]) Shortlist(runnersUp int, also ...C) []C {
	g := group[C]{}.with(all, s.incumbent, s.leader, s.initial).with(all, s.group(also)...)
	return g.with(len(g)+runnersUp, s.contenders()...).values()
}

// controls are the candidates against which the others are measured.
func (s *Search[C]) controls(size int) group[C] {
	g := group[C]{}.with(size, s.leader, s.incumbent)
	if size >= BlockSize && len(s.blocks)%2 == 0 {
		return g.with(size, s.initial)
	}
	return g
}

func (s *Search[C]) fill(g group[C], size int) []C {
	return s.propose(g.with(size, s.contenders()...).with(min(size, 3), s.ranking...), false)
}

func (s *Search[C]) distance(value C) float64 {
	if s.config.Distance == nil {
		return 1
	}
	return s.config.Distance(value, s.leader.value)
}

// near is the ranking of those within a distance of the leader.
func (s *Search[C]) near(reach float64) group[C] {
	return slices.DeleteFunc(slices.Clone(s.ranking), func(c *candidate[C]) bool { return s.distance(c.value) >= reach })
}

// withUntried fills a group with new candidates, one of each family but the leader's.
func (s *Search[C]) withUntried(g group[C], size int) group[C] {
	lags := s.familyLags()
	for i, u := range s.untried {
		expected := min(u.predicted, mostPredicted)
		if lag, timed := lags[s.family(u.value)]; timed {
			expected = expected/2 + lag
		}
		s.untried[i].score = expected + s.distance(u.value)
	}
	slices.SortStableFunc(s.untried, func(a, b untried[C]) int { return cmp.Compare(a.score, b.score) })
	taken := map[C]bool{}
	for len(g) < size && len(s.untried) > 0 {
		i := 0
		if size != all {
			i = max(slices.IndexFunc(s.untried, func(u untried[C]) bool { return !taken[s.family(u.value)] }), 0)
		}
		if s.random.IntN(randomEvery) == 0 {
			i = s.random.IntN(len(s.untried))
		}
		if c := s.enter(s.untried[i].value); len(c.samples) == 0 {
			g, taken[s.family(c.value)] = g.with(size, c), s.family(c.value) != s.family(s.leader.value)
		}
		s.untried = slices.Delete(s.untried, i, i+1)
	}
	return g
}

func (s *Search[C]) family(value C) C {
	if s.config.Family == nil {
		return value
	}
	return s.config.Family(value)
}

// familyLags is how far each family's best member is behind the leader, as a distance: in this search
// if it was timed here, and else in the related one where it did best.
func (s *Search[C]) familyLags() map[C]float64 {
	if s.config.Family == nil {
		return nil
	}
	lagsIn := func(offset float64, searches ...*Search[C]) map[C]float64 {
		lags := map[C]float64{}
		for _, r := range searches {
			for _, c := range r.ranking {
				family, lag := s.family(c.value), 2*(c.rating-r.leader.rating)+offset
				if least, ok := lags[family]; !ok || lag < least {
					lags[family] = lag
				}
			}
		}
		return lags
	}
	lags := lagsIn(timedElsewhere, s.related...)
	maps.Copy(lags, lagsIn(timedHere, s))
	return lags
}
