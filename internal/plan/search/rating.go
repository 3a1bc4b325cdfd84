package search

import (
	"cmp"
	"math"
	"slices"

	"github.com/tutti-hpc/tutti/internal/plan/stats"
)

// Ratings are logarithms, so these are about fractions of a time.
const (
	assumedNoise = 0.08 // of a sample, until it is known
	leastNoise   = 0.02
)

// robust is the fewest samples whose median can withstand an outlier.
const robust = 3

type candidate[C comparable] struct {
	value   C
	penalty float64
	samples []*sample[C]
	rating  float64 // the logarithm of its time, with the machine's drift taken out
	ledFrom int     // the first block that had no part in making it the leader
	failed  bool
}

// block is samples taken one right after another, and so on the machine in one state.
type block[C comparable] struct {
	samples    []*sample[C]
	number     int
	level      float64 // how slow the machine was
	confirming bool
}

type sample[C comparable] struct {
	of      *candidate[C]
	block   *block[C]
	seconds float64
	log     float64 // with the penalty
}

func (c *candidate[C]) times(confirming bool) (seconds []float64) {
	for _, s := range c.samples {
		if s.block.confirming == confirming {
			seconds = append(seconds, s.seconds)
		}
	}
	return seconds
}

// over is the speed-up over another candidate, in those of their common blocks that count.
func (c *candidate[C]) over(other *candidate[C], counts func(*block[C]) bool) stats.Ratio {
	var own, others []float64
	for _, a := range c.samples {
		if i := slices.IndexFunc(a.block.samples, func(b *sample[C]) bool { return b.of == other }); i >= 0 && counts(a.block) {
			own, others = append(own, math.Exp(a.log)), append(others, math.Exp(a.block.samples[i].log))
		}
	}
	return stats.Paired(own, others)
}

// rate is a step of Tukey's median polish: it explains each sample as its candidate's rating plus its
// block's level. Medians keep outliers out of the ratings, and levels keep drift out.
func (s *Search[C]) rate() {
	var values, residuals []float64
	for i, b := range s.blocks {
		if values = b.levels(values[:0]); i > 0 && len(values) == 2 { // breaks the tie
			values = append(values, s.blocks[i-1].level)
		}
		b.level = median(values)
	}
	for _, c := range s.candidates {
		values = values[:0]
		for _, sample := range c.samples {
			values = append(values, sample.log-sample.block.level)
		}
		if c.rating = median(values); len(values) > robust {
			for _, v := range values {
				residuals = append(residuals, math.Abs(v-c.rating))
			}
		}
	}
	if s.noise = assumedNoise; len(residuals) >= 16 {
		s.noise = max(2*median(residuals), leastNoise)
	}
	if s.rank(); len(s.ranking) > 0 {
		s.leader = s.ranking[0]
		s.leader.ledFrom = cmp.Or(s.leader.ledFrom, len(s.blocks))
	}
}

// levels appends the level as each well-sampled candidate tells it. Others would pass their noise on to the block.
func (b *block[C]) levels(levels []float64) []float64 {
	for enough := robust + 1; enough > 1 && len(levels) == 0; enough-- {
		for _, s := range b.samples {
			if len(s.of.samples) >= enough {
				levels = append(levels, s.log-s.of.rating)
			}
		}
	}
	return levels
}

// median sorts its argument. Of just two values it takes the lower, since a disturbance only ever adds time.
func median(values []float64) float64 {
	switch slices.Sort(values); len(values) {
	case 0:
		return 0
	case 2:
		return values[0]
	}
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// stdErr is the standard error of a rating, widened where one outlier could have made it.
func (s *Search[C]) stdErr(c *candidate[C]) float64 {
	n := float64(len(c.samples))
	return 1.5*s.noise/math.Sqrt(n) + assumedNoise/(n*n)
}

// rank sorts by upper bound, with those of too few samples last.
func (s *Search[C]) rank() {
	s.ranking = slices.DeleteFunc(slices.Clone(s.candidates), func(c *candidate[C]) bool { return c.failed || len(c.samples) == 0 })
	slices.SortStableFunc(s.ranking, func(a, b *candidate[C]) int {
		fewer := cmp.Compare(min(len(b.samples), robust), min(len(a.samples), robust))
		return cmp.Or(fewer, cmp.Compare(a.rating+s.stdErr(a), b.rating+s.stdErr(b)))
	})
}

// contenders lists those that may yet be faster than the leader, by lower bound. The rest have
// dropped out, unless the leader slows down.
func (s *Search[C]) contenders() group[C] {
	lowerBound := func(c *candidate[C]) float64 { return c.rating - 1.5*s.stdErr(c) }
	left := slices.DeleteFunc(slices.Clone(s.ranking), func(c *candidate[C]) bool {
		return c == s.leader || lowerBound(c) > s.leader.rating+s.stdErr(s.leader)
	})
	slices.SortStableFunc(left, func(a, b *candidate[C]) int { return cmp.Compare(lowerBound(a), lowerBound(b)) })
	return left
}
