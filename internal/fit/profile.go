package fit

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/tutti-hpc/tutti/internal/model"
	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/stats"
	"github.com/tutti-hpc/tutti/platforms"
)

// Check is how well a profile predicts timings that it was not fitted to.
type Check struct {
	LeftOut           string // as in "every other size"
	Points, Estimated int    // those that were left out; of them, those too large to simulate
	PastTwofold       int
	MedianError       float64 // relative to the timing
	WorstRatio        float64 // predicted over timed
	WorstAt           choice.Point
}

const (
	fittedTo     = "fitted to " // starts the source of a figure that a later fit may change
	leastTimings = 4
)

// Profile gives a profile on which [MPI.Predict] meets the timings, which come from the named source.
// It starts from p, and keeps the figures for which p has a source, unless that is an earlier fit.
// Each check fits anew without some of the timings.
func Profile(ctx context.Context, p *platforms.Profile, source string, timings []Timing) (*platforms.Profile, []Check, error) {
	if len(timings) < leastTimings {
		return nil, nil, fmt.Errorf("a fit needs at least %d timings, and there are %d", leastTimings, len(timings))
	}
	fitted, perHost := &platforms.Profile{Name: p.Name, Description: fittedTo + source, Transport: p.Transport, Hardware: p.Hardware}, 1
	fitted.Sources = map[string]map[string]string{"node": {}, "network": {}}
	for _, t := range timings {
		if err := model.CheckPoint(t.Point); err != nil {
			return nil, nil, err
		} else if !stats.Valid(t.Seconds) {
			return nil, nil, fmt.Errorf("%s cannot take %g seconds", t.Describe(), t.Seconds)
		}
		perHost = max(perHost, (t.Ranks+t.Hosts-1)/t.Hosts)
	}
	var fixed []string
	for _, f := range p.Figures() {
		if f.Source == "" {
			continue
		}
		if fitted.Sources[f.Table][f.Key] = f.Source; !strings.HasPrefix(f.Source, fittedTo) {
			fixed = append(fixed, f.Name())
		}
	}
	generic, err := platforms.Load("generic")
	if err != nil {
		return nil, nil, err
	}
	if p.Node.Cores == generic.Node.Cores && !slices.Contains(fixed, "node.cores") {
		fitted.Node.Cores = perHost
		fitted.Sources["node"]["cores"] = "the most ranks on a node in " + source
	}
	var mpi MPI
	checks, err := crossCheck(ctx, &mpi, fitted.Hardware, fixed, timings)
	if err != nil {
		return nil, nil, err
	}
	var changed []string
	if fitted.Hardware, changed, err = mpi.fit(ctx, fitted.Hardware, fixed, timings); err != nil {
		return nil, nil, err
	}
	for _, name := range changed {
		table, key, _ := strings.Cut(name, ".")
		model.Change(&fitted.Hardware, name, model.Rounded)
		fitted.Sources[table][key] = fittedTo + source
	}
	return fitted, checks, model.CheckFigures(&fitted.Hardware)
}

// A fold says which timings to leave out.
type fold struct {
	name string
	has  func(Timing) bool
}

func folds(timings []Timing) []fold {
	sizes, teams, collectives := map[int]bool{}, map[int]bool{}, map[pattern.Collective]bool{}
	for _, t := range timings {
		sizes[t.Bytes], teams[t.Ranks], collectives[t.Collective] = true, true, true
	}
	bytes, ranks := slices.Sorted(maps.Keys(sizes)), slices.Sorted(maps.Keys(teams))
	large := ranks[len(ranks)-max(len(ranks)/3, 1)]
	all := []fold{
		{"every other size", func(t Timing) bool { return slices.Index(bytes, t.Bytes)%2 == 1 }},
		{fmt.Sprintf("%d ranks and more", large), func(t Timing) bool { return t.Ranks >= large }},
	}
	for _, c := range slices.Sorted(maps.Keys(collectives)) {
		all = append(all, fold{c.String(), func(t Timing) bool { return t.Collective == c }})
	}
	return all
}

func crossCheck(ctx context.Context, mpi *MPI, start model.Hardware, fixed []string, timings []Timing) (checks []Check, err error) {
	for _, f := range folds(timings) {
		kept := slices.DeleteFunc(slices.Clone(timings), f.has)
		if len(kept) == 0 || len(kept) == len(timings) {
			continue
		}
		hardware, _, err := mpi.fit(ctx, start, fixed, kept)
		if err != nil {
			return nil, err
		}
		check, err := judge(ctx, mpi, &hardware, slices.DeleteFunc(slices.Clone(timings), func(t Timing) bool { return !f.has(t) }))
		if err != nil {
			return nil, err
		}
		check.LeftOut = f.name
		checks = append(checks, check)
	}
	return checks, nil
}

func judge(ctx context.Context, mpi *MPI, h *model.Hardware, timings []Timing) (Check, error) {
	c := Check{Points: len(timings)}
	var misses []float64
	for _, t := range timings {
		seconds, estimated, err := mpi.Predict(ctx, h, t.Point)
		if err != nil {
			return c, err
		}
		ratio := seconds / t.Seconds
		misses = append(misses, math.Abs(ratio-1))
		if estimated {
			c.Estimated++
		}
		if ratio > 2 || ratio < 0.5 {
			c.PastTwofold++
		}
		if math.Abs(math.Log(ratio)) >= math.Abs(math.Log(cmp.Or(c.WorstRatio, 1))) {
			c.WorstRatio, c.WorstAt = ratio, t.Point
		}
	}
	c.MedianError = stats.Median(misses)
	return c, nil
}
