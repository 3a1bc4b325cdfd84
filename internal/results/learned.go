package results

import (
	"cmp"
	"slices"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/stats"
)

// LearnedSeries gives the evidence of a learned rule: a Search series for each choice that ran, the fastest
// first. Then come the rule's choice as Winner and the one that it began with as Default, paired by block.
func LearnedSeries(c choice.Case, rule choice.Rule) (series []Series) {
	e := rule.Evidence
	at := choice.Point{Case: c, Bytes: e.Bytes}
	for _, name := range e.Tried() {
		s := NewSeries(at, Tutti(name), Search)
		for _, block := range slices.Concat(e.Blocks, e.Confirmation) {
			if seconds, ran := block[name]; ran {
				s.Samples = append(s.Samples, seconds)
			}
		}
		series = append(series, s)
	}
	slices.SortStableFunc(series, func(a, b Series) int { return cmp.Compare(stats.Median(a.Samples), stats.Median(b.Samples)) })
	if won, began := e.Pairs(rule.Choice.String(), e.Start); len(won) > 0 {
		return append(series, NewSeries(at, Tutti(rule.Choice.String()), Winner, won...), NewSeries(at, Tutti(e.Start), Default, began...))
	}
	if won, _ := e.Pairs(rule.Choice.String(), rule.Choice.String()); len(won) > 0 { // it has only met a later incumbent
		series = append(series, NewSeries(at, Tutti(rule.Choice.String()), Winner, won...))
	}
	return series
}
