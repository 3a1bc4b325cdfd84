package main

import (
	"context"
	"time"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
	"github.com/tutti-hpc/tutti/platforms"
)

// predictor gives the seconds that a call takes on a model.
type predictor func(*platforms.Model, context.Context, choice.Point, schedule.Choice) (float64, error)

// simulator simulates the calls that take it at most the given effort. For a longer call it corrects the estimate by a
// shorter one. An estimate sees only a few ranks, and so may miss a tree's busiest card, which is the same at any size.
func simulator(mostEffort time.Duration) predictor {
	const leastBytes = 16 << 10 // below it latency decides, which says little of long calls
	type simulation struct {
		model  *platforms.Model
		at     choice.Point
		choice schedule.Choice
	}
	corrections := map[simulation]float64{}
	return func(m *platforms.Model, ctx context.Context, at choice.Point, c schedule.Choice) (float64, error) {
		estimate, err := m.EstimateContext(ctx, at, c)
		if err != nil {
			return 0, err
		}
		for ; m.Effort(at, c) > mostEffort; at.Bytes /= 4 {
			if at.Bytes/4 < leastBytes {
				return estimate, nil
			}
		}
		key := simulation{m, at, c}
		if corrections[key] == 0 {
			seconds, err := m.Simulate(ctx, at, c)
			if err != nil {
				return 0, err
			}
			corrections[key] = seconds / m.Estimate(at, c)
		}
		return corrections[key] * estimate, nil
	}
}
