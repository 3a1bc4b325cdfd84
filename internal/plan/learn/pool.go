package learn

import (
	"cmp"
	"slices"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
)

const (
	mostMethods = 10 // algorithms with their parameters
	farSlower   = 2  // the factor over the default's stated cost, past which an algorithm is never tried

	// longestName leaves room in a step for a rule and a block.
	longestName = len(Step{}.names)/(blockSize+1) - 1
)

// pool is the candidates that a search has been given: the likeliest algorithms, each run as the default
// is, and the choices that differ from an incumbent in one of protocol, segment and store.
type pool struct {
	names  []string
	all    []schedule.Choice
	varied []string // the incumbents so far
}

// extend adds what the point's incumbent calls for.
func (c *pool) extend(p *point) {
	if slices.Contains(c.varied, p.incumbent) {
		return
	}
	var fresh []string
	predicted, layout := map[string]float64{}, p.team.Layout
	add := func(candidate schedule.Choice, cost float64) {
		if name := candidate.String(); !slices.Contains(c.names, name) && len(name) <= longestName {
			c.names, fresh, predicted[name] = append(c.names, name), append(fresh, name), cost
		}
	}
	usual := choice.Default(p.at, layout)
	cost := func(candidate schedule.Choice) float64 {
		return float64(choice.StatedCost(candidate, p.at.Bytes, layout))
	}
	usualCost := cost(usual)
	if c.varied = append(c.varied, p.incumbent); c.all == nil {
		// A fixed way of streaming is fast only while the ranks stay on their cores. Adaptive stores cover it.
		c.all = slices.DeleteFunc(choice.Candidates(p.at, layout), func(c schedule.Choice) bool { return c.Store&schedule.StreamStaging != 0 })
		methods := likeliest(c.all, usual, cost, p.at.Ranks == 2)
		first := usualCost
		if len(methods) > 0 {
			first = min(first, cost(methods[0]))
		}
		if add(usual, first); p.team.Outside != nil {
			for _, outside := range p.team.Outside.Choices(p.at) {
				add(outside, first)
			}
		}
		for _, method := range methods {
			if cost(method) <= farSlower*usualCost {
				add(method, cost(method))
			}
		}
	}
	centre, err := choice.ParseRule(p.key.Collective, p.incumbent)
	if err != nil || centre.Algorithm == nil || cost(centre) > farSlower*usualCost {
		centre = usual
	}
	for _, candidate := range c.all {
		if sameMethod(candidate, centre) && differences(candidate, centre) == 1 && nearSegments(candidate, centre) {
			add(candidate, cost(centre))
		}
	}
	p.search.Add(fresh, func(name string) float64 { return predicted[name] })
}

// likeliest gives the cheapest algorithms but the default's, each in the variant most like the default. Of
// those with one stated cost, it takes one for each algorithm, and between two ranks only one.
func likeliest(all []schedule.Choice, usual schedule.Choice, cost func(schedule.Choice) float64, pair bool) []schedule.Choice {
	type method struct {
		schedule.Choice
		cost float64
	}
	methods := []method{{usual, cost(usual)}}
	for start, end := 0, 0; start < len(all); start = end {
		for end < len(all) && sameMethod(all[start], all[end]) {
			end++
		}
		nearest := slices.MinFunc(all[start:end], func(a, b schedule.Choice) int { return differences(a, usual) - differences(b, usual) })
		m := method{nearest, cost(nearest)}
		if !slices.ContainsFunc(methods, func(o method) bool { return o.cost == m.cost && (pair || o.Algorithm == m.Algorithm) }) {
			methods = append(methods, m)
		}
	}
	methods = methods[1:]
	slices.SortStableFunc(methods, func(a, b method) int { return cmp.Compare(a.cost, b.cost) })
	var cheapest []schedule.Choice
	for _, m := range methods[:min(len(methods), mostMethods)] {
		cheapest = append(cheapest, m.Choice)
	}
	return cheapest
}

func sameMethod(a, b schedule.Choice) bool { return a.Algorithm == b.Algorithm && a.Params == b.Params }

// differences counts protocol, segment and store. A protocol brings its own limits on the other two.
func differences(a, b schedule.Choice) (n int) {
	if a.Near != b.Near && (a.Near == schedule.ProtoInline || b.Near == schedule.ProtoInline) && a.Segment+b.Segment == 0 {
		return 1
	}
	for _, differs := range []bool{a.Near != b.Near || a.Far != b.Far, a.Segment != b.Segment, a.Store != b.Store} {
		if differs {
			n++
		}
	}
	return n
}

// nearSegments reports whether two segments are alike, a factor of 4 apart, or one is a whole slot.
func nearSegments(a, b schedule.Choice) bool {
	x, y := cmp.Or(a.Segment, schedule.MaxSegment), cmp.Or(b.Segment, schedule.MaxSegment)
	return x == y || x == 4*y || y == 4*x || a.Segment == 0 || b.Segment == 0 && a.Segment == 16<<10
}

// runs reports whether a name from a file is that of a choice which the team can run.
func (t *Team) runs(at choice.Point, name string) bool {
	c, err := choice.ParseRule(at.Collective, name)
	switch {
	case err != nil || c.String() != name || len(name) > longestName:
		return false
	case c.MPI != schedule.NoMPI:
		return t.Outside != nil && slices.Contains(t.Outside.Choices(at), c)
	}
	return choice.Legal(c, at.Case, t.Layout) == nil
}
