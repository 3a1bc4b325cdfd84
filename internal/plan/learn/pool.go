package learn

import (
	"cmp"
	"slices"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
)

const (
	mostMethods = 10   // algorithms with their parameters
	farSlower   = 2    // the factor over the default's cost in the model, past which a choice is never tried
	later       = 1.01 // a factor on a cost, which puts a candidate after its equals

	// longestName leaves room in a step for a rule and a block.
	longestName = len(Step{}.names)/(blockSize+1) - 1
)

// pool is the candidates that a search has been given: the likeliest algorithms, each run as the default
// is, and the choices that differ from an incumbent in one of protocol, segment and store.
type pool struct {
	names  []string
	varied []string // the incumbents so far

	all   []schedule.Choice
	model model
}

// extend adds what the point's incumbent calls for.
func (c *pool) extend(p *point) {
	if slices.Contains(c.varied, p.incumbent) {
		return
	}
	c.varied = append(c.varied, p.incumbent)
	var fresh []string
	predicted := map[string]float64{}
	c.candidates(p, func(candidate schedule.Choice, cost float64) {
		if name := candidate.String(); cost <= farSlower && !slices.Contains(c.names, name) && len(name) <= longestName {
			c.names, fresh, predicted[name] = append(c.names, name), append(fresh, name), cost
		}
	})
	p.search.Add(fresh, func(name string) float64 { return predicted[name] })
}

// candidates gives each with its cost over the default's. The MPI and the default come first.
func (c *pool) candidates(p *point, add func(schedule.Choice, float64)) {
	const first = 1.0 / farSlower
	layout := p.team.Layout
	if outside := p.team.Outside; outside != nil {
		for _, candidate := range outside.Choices(p.at) {
			add(candidate, first)
		}
		if outside.Only {
			return
		}
	}
	usual := choice.Default(p.at, layout)
	cost := func(candidate schedule.Choice) float64 { return c.model.cost(candidate) / c.model.cost(usual) }
	if c.all == nil {
		// A fixed way of staging is fast only while the ranks stay on their cores. Adaptive stores cover it.
		c.all = slices.DeleteFunc(choice.Candidates(p.at, layout), func(c schedule.Choice) bool {
			return c.Store&schedule.StreamStaging != 0 || choice.Rigid(c, p.at, layout)
		})
		c.model = model{p.at, layout, map[schedule.Choice][][]message{}}
		add(usual, first)
		for _, method := range c.likeliest(usual) {
			if p.at.Ranks == 2 { // where the algorithms are much alike
				add(method, max(cost(method), 1)*later*later)
			} else {
				add(method, cost(method))
			}
		}
	}
	centre, err := choice.ParseRule(p.key.Collective, p.incumbent)
	if err != nil || centre.Algorithm == nil || centre.MPI != schedule.NoMPI || cost(centre) > farSlower {
		centre = usual
	}
	for _, candidate := range c.all {
		switch {
		case !sameMethod(candidate, centre) || differences(candidate, centre) > 1 || !nearSegments(candidate, centre):
		case candidate.Near != centre.Near:
			add(candidate, cost(candidate))
		default:
			add(candidate, cost(candidate)*later)
		}
	}
}

// likeliest gives the cheapest algorithms but the default's, each in the variant most like the default. Of
// those with one stated cost, it takes one for each algorithm, and between two ranks only one.
func (c *pool) likeliest(usual schedule.Choice) []schedule.Choice {
	type method struct {
		schedule.Choice
		stated, cost float64
	}
	const hopeless = 8 // a factor over the default's stated cost
	methods, pair := []method{{Choice: usual, stated: c.model.stated(usual)}}, c.model.at.Ranks == 2
	for start, end := 0, 0; start < len(c.all); start = end {
		for end < len(c.all) && sameMethod(c.all[start], c.all[end]) {
			end++
		}
		nearest := slices.MinFunc(c.all[start:end], func(a, b schedule.Choice) int { return differences(a, usual) - differences(b, usual) })
		stated := c.model.stated(nearest)
		repeats := func(o method) bool { return o.stated == stated && (pair || o.Algorithm == nearest.Algorithm) }
		if stated <= hopeless*methods[0].stated && !slices.ContainsFunc(methods, repeats) {
			methods = append(methods, method{nearest, stated, c.model.cost(nearest)})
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
	for _, differs := range []bool{a.Near != b.Near || a.Far != b.Far, a.Segment != b.Segment, (a.Store^b.Store)&schedule.StreamResult != 0} {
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
