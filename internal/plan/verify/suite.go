package verify

import (
	"hash/fnv"
	"io"
	"math/rand/v2"
	"slices"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
)

// Suite draws the scenarios that prove a catalog. The same seed gives the same scenarios.
type Suite struct {
	Catalog []*pattern.Algorithm // it must have the dissemination barrier, for AllSync
	Seed    uint64
}

const (
	// exhaustiveRanks is the largest team that gets every in-place subset and sync mode with every protocol.
	exhaustiveRanks = 4
	// LargeTeam is the size above which one call can take gigabytes, so that a scenario has only a few.
	LargeTeam = 64
	// wrapAround is enough messages to use every slot of a link again.
	wrapAround = schedule.RingSlots + 2
	mixedCalls = 100
)

// scales put the few elements of a message on either side of each length at which lowering changes
// its mind: what shares a line with its header, what fits behind one, the two eager limits,
// adaptive stores and direct placement.
var scales = []struct{ elem, slot int }{{8, 64}, {512, 2048}, {24 << 10, 72 << 10}}

// Scenarios covers an algorithm at one team size: each setting of its parameters, on one host and on
// several, with every protocol. It is empty if the algorithm cannot run at that size.
func (s Suite) Scenarios(a *pattern.Algorithm, ranks int) (all []*Scenario) {
	d := s.generator(a.Collective.String()+a.Name, ranks)
	if ranks > LargeTeam {
		return d.largeScenarios(a)
	}
	for _, params := range settings(a) {
		for _, layout := range []*pattern.Layout{pattern.EvenLayout(ranks, 1), d.severalHosts(a, params)} {
			if layout == nil || a.Check(layout, params) != nil {
				continue
			}
			layout = d.bind(layout, a, params)
			scenario := d.scenario(layout)
			for _, near := range d.Perm(len(schedule.ProtocolNames)) {
				scenario.Calls = append(scenario.Calls, d.callsWith(layout, a, params, schedule.Protocol(near))...)
			}
			all = append(all, scenario)
		}
	}
	return all
}

// Mixed gives long runs of calls drawn from the whole catalog, which meet in the same slots.
// A large team gets none.
func (s Suite) Mixed(ranks int) (all []*Scenario) {
	if ranks > LargeTeam {
		return nil
	}
	d := s.generator("mixed", ranks)
	for _, hosts := range []int{1, 1 + d.IntN(ranks)} {
		scenario := d.scenario(pattern.EvenLayout(ranks, hosts))
		for len(scenario.Calls) < mixedCalls {
			a := pick(d, s.Catalog)
			if params := pick(d, settings(a)); a.Check(scenario.Layout, params) == nil {
				near := schedule.Protocol(d.IntN(len(schedule.ProtocolNames)))
				scenario.Calls = append(scenario.Calls, d.call(scenario.Layout, a, params, near))
			}
		}
		all = append(all, scenario)
	}
	return all
}

// settings lists every combination of the parameter values that the tuner tries, and the least ones.
func settings(a *pattern.Algorithm) []pattern.Params {
	all := []pattern.Params{{}}
	for i, param := range a.Params {
		values := param.Try
		if !slices.Contains(values, param.Min) {
			values = append(slices.Clone(values), param.Min)
		}
		var longer []pattern.Params
		for _, params := range all {
			for _, params[i] = range values {
				longer = append(longer, params)
			}
		}
		all = longer
	}
	return all
}

// generator draws what is not enumerated.
type generator struct {
	*rand.Rand
	ranks    int
	barriers []*pattern.Algorithm
	elem     int // of the current scenario
	turn     int // counts calls, so that the root rotates
}

func (s Suite) generator(name string, ranks int) *generator {
	hash := fnv.New64a()
	_, _ = io.WriteString(hash, name) // a hash takes everything
	d := &generator{Rand: rand.New(rand.NewPCG(s.Seed, hash.Sum64()+uint64(ranks))), ranks: ranks}
	for _, a := range s.Catalog {
		// The flat barrier would bury a large team's scenario under its own messages.
		if a.Collective == pattern.Barrier && a.Needs == nil && (ranks <= exhaustiveRanks || a.Name == "dissemination") {
			d.barriers = append(d.barriers, a)
		}
	}
	return d
}

func pick[T any](d *generator, from []T) T { return from[d.IntN(len(from))] }

func (d *generator) scenario(layout *pattern.Layout) *Scenario {
	scale := pick(d, scales)
	d.elem = scale.elem
	return &Scenario{Layout: layout, Elem: scale.elem, Slot: scale.slot, Barrier: pick(d, d.barriers)}
}

// severalHosts gives an even or a scattered layout on which the algorithm runs, or nil.
func (d *generator) severalHosts(a *pattern.Algorithm, params pattern.Params) *pattern.Layout {
	if d.ranks == 1 {
		return nil
	}
	for range 4 * d.ranks {
		hosts := 2 + d.IntN(1+d.IntN(d.ranks-1))
		layout := pattern.EvenLayout(d.ranks, hosts)
		if d.IntN(2) == 0 {
			labels := make([]int, d.ranks)
			for rank := range labels {
				labels[rank] = d.IntN(hosts)
			}
			layout = pattern.NewLayout(labels)
		}
		if len(layout.Hosts) > 1 && a.Check(layout, params) == nil {
			return layout
		}
	}
	return nil
}

// bind scatters the ranks over uneven parts of their hosts, for an algorithm that looks at those.
func (d *generator) bind(layout *pattern.Layout, a *pattern.Algorithm, params pattern.Params) *pattern.Layout {
	if !a.MultiLevel {
		return layout
	}
	places, caches := make([]pattern.Place, d.ranks), 1+d.IntN(3)
	for rank := range places {
		places[rank] = pattern.Place{Socket: 1 + d.IntN(2), NUMA: 1 + d.IntN(2), Cache: 1 + d.IntN(caches)}
	}
	if bound := pattern.BoundLayout(layout.HostOf, places); a.Check(bound, params) == nil {
		return bound
	}
	return layout
}

// callsWith gives one call that is long enough to wrap around, and short ones of all kinds.
func (d *generator) callsWith(layout *pattern.Layout, a *pattern.Algorithm, params pattern.Params, near schedule.Protocol) []*Call {
	draw := func() *Call { return d.call(layout, a, params, near) }
	calls := d.lengthen(draw(), layout, wrapAround)
	short := 2
	if a.Collective.Rooted() {
		short = max(short, d.ranks/len(schedule.ProtocolNames)) // every rank becomes the root
	}
	for range short {
		calls = append(calls, draw())
	}
	if d.ranks > exhaustiveRanks {
		return calls
	}
	for subset := range 1 << d.ranks {
		c := draw()
		c.Symmetric = false
		d.setInPlace(c, func(rank int) bool { return subset>>rank&1 == 1 })
		calls = append(calls, c)
	}
	for _, sync := range schedule.Syncs() {
		for kind := range 3 {
			c := draw()
			c.Sync, c.Symmetric = sync, kind > 0
			d.setInPlace(c, func(int) bool { return kind == 2 })
			calls = append(calls, c)
		}
	}
	return calls
}

// largeScenarios runs the default parameters with each protocol by itself, every other one on several hosts.
func (d *generator) largeScenarios(a *pattern.Algorithm) (all []*Scenario) {
	params := a.Defaults()
	for near := range schedule.Protocol(len(schedule.ProtocolNames)) {
		layout := pattern.EvenLayout(d.ranks, 1)
		if near%2 == 1 || a.Hierarchical || a.Check(layout, params) != nil {
			layout = d.severalHosts(a, params)
		}
		if layout == nil {
			continue
		}
		layout = d.bind(layout, a, params)
		scenario := d.scenario(layout)
		c := d.call(layout, a, params, near)
		c.Symmetric = false // with it, lowering builds the pattern of every peer
		scenario.Calls = d.lengthen(c, layout, 2)
		scenario.Calls = append(scenario.Calls, c)
		all = append(all, scenario)
	}
	return all
}

// lengthen makes a call send at least so many messages wherever it sends one.
func (d *generator) lengthen(c *Call, layout *pattern.Layout, segments int) []*Call {
	a := c.Choice.Algorithm
	if a.Collective == pattern.Barrier {
		return slices.Repeat([]*Call{c}, segments)
	}
	if a.Pipelined && d.ranks <= LargeTeam {
		segments += d.ranks // so that the pipeline fills
	}
	c.Choice.Segment = d.elem
	c.Count, c.Counts, c.Matrix = segments*a.BlocksPerShare(layout, c.Choice.Params), nil, nil
	c.Displs, c.Announced = nil, c.Announced && c.Edges != nil
	for i := range c.Edges {
		c.Edges[i].Count = c.Count
	}
	return []*Call{c}
}

// call draws a short call.
func (d *generator) call(layout *pattern.Layout, a *pattern.Algorithm, params pattern.Params, near schedule.Protocol) *Call {
	far := pick(d, []schedule.Protocol{schedule.ProtoPush, schedule.ProtoInline, schedule.ProtoTwoSided})
	blocks := a.BlocksPerShare(layout, params)
	c := &Call{
		Choice:    schedule.Choice{Algorithm: a, Params: params, Near: near, Far: far, Segment: d.IntN(3) * d.elem},
		Count:     pick(d, []int{0, 1, 1, blocks - 1, blocks, blocks + 1, 2*blocks + 1, 2*blocks + 1, 5 * blocks}),
		Symmetric: d.IntN(2) == 0,
	}
	c.Choice.Store = schedule.Store(d.IntN(len(schedule.StoreNames)))
	if d.IntN(3) > 0 {
		c.Sync = pick(d, schedule.Syncs())
	}
	switch collective := a.Collective; {
	case collective.Rooted():
		c.Root = d.turn % d.ranks
		d.turn++
	case collective == pattern.Permute:
		c.Perm = d.Perm(d.ranks)
	}
	if (a.Collective.WideIn() || a.Collective.WideOut()) && d.IntN(3) == 0 || a.Collective == pattern.Halo && d.IntN(8) > 0 {
		d.varyCounts(c, blocks)
	}
	all, some := d.IntN(2) == 0, !c.Symmetric && d.IntN(2) == 0
	d.setInPlace(c, func(int) bool { return all != (some && d.IntN(2) == 0) })
	return c
}

// varyCounts gives the shares unequal lengths. Zeros are common, since they are what breaks libraries.
func (d *generator) varyCounts(c *Call, blocks int) {
	filled := pick(d, []int{0, 1, 1, 4, 7, 8, 8})
	row := func() []int {
		counts := make([]int, d.ranks)
		for i := range counts {
			if d.IntN(8) < filled {
				counts[i] = 1 + d.IntN(4*blocks)
			}
		}
		return counts
	}
	switch c.collective() {
	case pattern.Exchange:
		for range d.ranks {
			c.Matrix = append(c.Matrix, row())
		}
	case pattern.Halo: // among a few ranks, edges repeat often
		c.Edges = []Edge{}
		for among, rows := 1+d.IntN(d.ranks), d.IntN(12); rows > 0; rows-- {
			for _, count := range row() {
				c.Edges = append(c.Edges, Edge{d.IntN(among), d.IntN(among), count})
			}
		}
	default:
		c.Counts = row()
	}
	c.Announced = choice.Announces(&c.Choice) && d.IntN(4) > 0
	c.Sparse = c.Announced && d.IntN(3) == 0
}

// displace scatters the shares of some wide buffers, in any order and with gaps.
func (d *generator) displace(c *Call) {
	c.Displs = nil
	if c.Counts == nil && c.Matrix == nil && c.Edges == nil || c.collective().Reduces() || d.IntN(2) == 0 {
		return
	}
	all := make([][2][]int, d.ranks)
	for rank := range all {
		for _, space := range []schedule.Space{schedule.In, schedule.Out} {
			s := c.shares(rank, d.ranks, space)
			if s.peers == nil || d.IntN(4) == 0 {
				continue
			}
			end := 0
			for _, share := range d.Perm(len(s.starts)) {
				s.starts[share] = end + d.IntN(2)
				end = s.starts[share] + s.counts[share]
			}
			all[rank][space] = s.starts
		}
		if c.Matrix != nil && c.inPlace(rank) {
			all[rank][schedule.Out] = all[rank][schedule.In]
		}
	}
	c.Displs = all
}

// setInPlace chooses the ranks that work in place. In an exchange, they receive as much as they send,
// so displacements are drawn last.
func (d *generator) setInPlace(c *Call, chosen func(rank int) bool) {
	defer d.displace(c)
	if slices.Contains([]pattern.Collective{pattern.Barrier, pattern.Broadcast, pattern.Halo}, c.collective()) {
		return
	}
	c.InPlace = make([]bool, d.ranks)
	for rank := range c.InPlace {
		c.InPlace[rank] = chosen(rank)
		if c.InPlace[rank] {
			for peer := range c.Matrix {
				c.Matrix[peer][rank] = c.Matrix[rank][peer]
			}
		}
	}
}
