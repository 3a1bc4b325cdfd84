package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/tutti-hpc/tutti/internal/model"
	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
	"github.com/tutti-hpc/tutti/platforms"
)

const (
	mostSlowdown    = 1.5
	guidelineMargin = 1.25 // as in reports
	checkEffort     = 30 * time.Millisecond
)

// No rule is generated from checkedSizes, nor from those of checkedRanks above 8.
var checkedRanks = []int{2, 5, 8, 21, 70, 150, 768, 1900, 4096, 65536}

func checkedSizes(c choice.Case) []int { return sizes(c, 8, 5) }

// finding is how many times slower the default is at a point than something else.
type finding struct {
	profile  string
	at       choice.Point
	slowdown float64
	detail   string
}

func (f finding) String() string {
	return fmt.Sprintf("%5.2f  %s: %s, %d B: %s", f.slowdown, f.profile, f.at.Describe(), f.at.Bytes, f.detail)
}

type findings struct{ tuned, guidelines []finding }

// check compares the defaults of a team on a profile with the best of all candidates, and with their substitutes.
func check(ctx context.Context, p profile, ranks int) (found findings, _ error) {
	c, m := choice.Case{Ranks: ranks}, platforms.NewModel(p)
	c.Transport, c.Hosts = p.Case(ranks)
	layout, predict := model.Layout(&p.Hardware, c.Ranks, c.Hosts), simulator(checkEffort)
	for _, c.Collective = range pattern.Collectives() {
		for _, size := range checkedSizes(c) {
			at := choice.Point{Case: c, Bytes: size}
			f, err := againstTuned(ctx, m, predict, at, layout)
			f.profile = p.Name
			found.tuned = append(found.tuned, f)
			for _, series := range choice.Substitutes(at) {
				if err == nil {
					f, err = againstSeries(ctx, m, predict, at, series, layout)
					f.profile = p.Name
					found.guidelines = append(found.guidelines, f)
				}
			}
			if err != nil {
				return found, err
			}
		}
	}
	return found, nil
}

func againstTuned(ctx context.Context, m *platforms.Model, predict predictor, at choice.Point, layout *pattern.Layout) (f finding, err error) {
	candidates, seconds, untuned := choice.Candidates(at, layout), map[schedule.Choice]float64{}, choice.Default(at, layout)
	for _, c := range candidates {
		if seconds[c], err = m.EstimateContext(ctx, at, c); err != nil {
			return f, err
		}
	}
	choices := append(shortlist(candidates, seconds, 8), untuned)
	for _, c := range choices {
		if seconds[c], err = predict(m, ctx, at, c); err != nil {
			return f, err
		}
	}
	tuned := slices.MinFunc(choices, func(a, b schedule.Choice) int { return cmp.Compare(seconds[a], seconds[b]) })
	return finding{at: at, slowdown: seconds[untuned] / seconds[tuned], detail: fmt.Sprintf("%s against %s", untuned, tuned)}, nil
}

func againstSeries(ctx context.Context, m *platforms.Model, predict predictor, at choice.Point, series []choice.Point, layout *pattern.Layout) (finding, error) {
	var own, others float64
	var names []string
	for i, call := range append([]choice.Point{at}, series...) {
		c := choice.Default(call, layout)
		seconds, err := predict(m, ctx, call, c)
		if err != nil {
			return finding{}, err
		}
		if names = append(names, fmt.Sprint(call.Collective, " ", c)); i == 0 {
			own = seconds
		} else {
			others += seconds
		}
	}
	return finding{at: at, slowdown: own / others, detail: fmt.Sprint(names[0], " against ", names[1:])}, nil
}

func checkAll(ctx context.Context, w io.Writer, profiles []profile, mostRanks int) error {
	var all findings
	for _, ranks := range checkedRanks {
		if ranks > mostRanks {
			break
		}
		each, err := inParallel(ctx, profiles, func(ctx context.Context, p profile) (findings, error) { return check(ctx, p, ranks) })
		if err != nil {
			return err
		}
		var team findings
		for _, found := range each {
			team.add(found)
		}
		for _, f := range slices.Concat(over(team.tuned, mostSlowdown), over(team.guidelines, guidelineMargin)) {
			fmt.Fprintln(w, f)
		}
		fmt.Fprintf(w, "%d ranks: %s\n", ranks, team)
		all.add(team)
	}
	_, err := fmt.Fprintf(w, "all, simulated: %s\n", all)
	return err
}

func (f *findings) add(more findings) {
	f.tuned, f.guidelines = append(f.tuned, more.tuned...), append(f.guidelines, more.guidelines...)
}

func (f findings) slowdown() (mean, worst float64) {
	var slowdowns []float64
	for _, one := range f.tuned {
		slowdowns = append(slowdowns, one.slowdown)
	}
	return stat.GeometricMean(slowdowns, nil), slices.Max(slowdowns)
}

func (f findings) String() string {
	mean, worst := f.slowdown()
	return fmt.Sprintf("%.3f times tuned on the mean, %.2f at worst, over %.1f at %d of %d points; %d of %d guidelines broken",
		mean, worst, mostSlowdown, len(over(f.tuned, mostSlowdown)), len(f.tuned), len(over(f.guidelines, guidelineMargin)), len(f.guidelines))
}

func over(all []finding, limit float64) []finding {
	return slices.DeleteFunc(slices.Clone(all), func(f finding) bool { return f.slowdown <= limit })
}
