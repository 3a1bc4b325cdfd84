package main

import (
	"cmp"
	"slices"

	"github.com/tutti-hpc/tutti/internal/plan/schedule"
	"github.com/tutti-hpc/tutti/platforms"
)

type profile = *platforms.Profile

func builtInProfiles() (all []profile, err error) {
	for _, name := range platforms.Names() {
		p, err := platforms.Load(name)
		if err != nil {
			return nil, err
		}
		all = append(all, p)
	}
	return all, nil
}

// shortlist takes the best few choices that differ in algorithm, parameters or protocol.
func shortlist(choices []schedule.Choice, scores map[schedule.Choice]float64, count int) (best []schedule.Choice) {
	for _, c := range slices.SortedStableFunc(slices.Values(choices), func(a, b schedule.Choice) int { return cmp.Compare(scores[a], scores[b]) }) {
		alike := func(other schedule.Choice) bool {
			return other.Algorithm == c.Algorithm && other.Params == c.Params && other.Near == c.Near
		}
		if len(best) < count && !slices.ContainsFunc(best, alike) {
			best = append(best, c)
		}
	}
	return best
}
