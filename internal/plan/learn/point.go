package learn

import (
	"maps"
	"math"
	"slices"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/search"
	"github.com/tutti-hpc/tutti/internal/plan/stats"
)

const (
	mostBlocks    = 64 // of a search, over all runs
	refinements   = 8  // blocks after the last new candidate
	confirmations = 8
	doubleEvery   = 12 // blocks, after which windows are twice as long
)

// point is the search at one point. Choices are known by their names.
type point struct {
	key  Key
	at   choice.Point
	team *Team

	incumbent string
	evidence  choice.Evidence
	unsaved   choice.Evidence // the blocks that the file lacks
	saved     string          // the incumbent when it was last saved, or read
	changed   bool
	unknown   bool   // the file had no evidence
	fallback  string // the default, once it is needed
	reopened  bool   // the file's evidence is out of date

	search   *search.Search[string] // nil until it is needed, and once it is settled
	pool     pool
	relative map[string][]float64 // times, with that of the start as 1
	pending  proposal
	refined  int
	seed     uint64
}

// proposal is a block to run.
type proposal struct {
	names      []string
	confirming bool
	searched   bool // it is the point's pending one
}

// resume starts the search from the evidence so far.
func (p *point) resume() {
	if p.search != nil {
		return
	}
	p.seed++
	p.search = search.New(search.Config[string]{Margin: margin, Seed: p.seed + uint64(len(p.evidence.Blocks))}, p.evidence.Start)
	p.relative, p.pool, p.refined = map[string][]float64{p.evidence.Start: {1}}, pool{}, 0
	for _, block := range p.evidence.Blocks {
		p.feed(block, false)
	}
	for _, block := range p.evidence.Confirmation {
		p.feed(block, true)
	}
	if p.search.SetIncumbent(p.incumbent); p.relative[p.incumbent] == nil {
		p.relative[p.incumbent] = []float64{1}
	}
}

// feed gives the search a block's times, but for choices that this team cannot run.
func (p *point) feed(times choice.Block, confirming bool) {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(times)), func(name string) bool { return p.relative[name] == nil && !p.team.runs(p.at, name) })
	incumbent := p.search.Incumbent()
	if usual := times[incumbent]; usual > 0 {
		for _, name := range names {
			if name != incumbent {
				p.relative[name] = append(p.relative[name], times[name]/usual*stats.Median(p.relative[incumbent]))
			}
		}
	}
	if confirming {
		names = p.search.Confirm(names...)
	} else {
		names = p.search.Compare(names...)
	}
	for _, name := range names {
		p.search.Observe(times[name])
	}
	if next := p.search.Incumbent(); p.relative[next] == nil {
		p.relative[next] = p.relative[incumbent]
	}
}

// ratio is a choice's time over the incumbent's. Of two samples the lower counts, since a disturbance only adds time.
func (p *point) ratio(name string) (ratio float64, known bool) {
	own := p.relative[name]
	if len(own) == 0 || name == p.incumbent {
		return 1, name == p.incumbent
	}
	if ratio = stats.Median(own); len(own) == 2 {
		ratio = min(own[0], own[1])
	}
	return ratio / stats.Median(p.relative[p.incumbent]), true
}

// urgent gives the default, if the team has another choice. It is tried twice whatever that costs, since
// a poor table costs more.
func (p *point) urgent() string {
	if len(p.evidence.Blocks) >= 2 || p.team.Outside != nil && p.at.Hosts > 1 {
		return ""
	}
	if p.fallback == "" {
		p.fallback = choice.Default(p.at, p.team.Layout).String()
	}
	if p.fallback == p.incumbent {
		return ""
	}
	p.resume()
	return p.fallback
}

// promising gives the choice that looks most worth setting against the incumbent alone, if any does.
func (p *point) promising() (best string) {
	const enough = 16 // samples
	p.resume()
	least := 1 - 3*margin
	for _, name := range p.search.Ranking() {
		if ratio, _ := p.ratio(name); ratio < least && len(p.relative[name]) < enough && len(p.evidence.Blocks) < mostBlocks {
			best, least = name, ratio
		}
	}
	return best
}

// shuffled is a block of the incumbent and another choice.
func (p *point) shuffled(name string) []string { return p.search.Compare(p.incumbent, name) }

// propose sets the pending block, or ends the search. A choice that has lost runs again only if it is affordable.
func (p *point) propose(affordable func(name string) bool) {
	dear := func(name string) bool {
		ratio, known := p.ratio(name)
		return known && ratio > 1 && !affordable(name)
	}
	if p.pending.names = slices.DeleteFunc(p.pending.names, dear); len(p.pending.names) > 1 {
		return
	}
	p.pending = proposal{searched: true}
	if len(p.evidence.Blocks) < mostBlocks && len(p.evidence.Confirmation) == 0 {
		p.pending.names = slices.DeleteFunc(p.explore(dear), dear)
	}
	if len(p.pending.names) < 2 && len(p.evidence.Confirmation) < confirmations {
		p.pending.names, p.pending.confirming = p.search.Confirm(slices.DeleteFunc(p.search.Shortlist(0), dear)...), true
	}
	if len(p.pending.names) < 2 {
		p.incumbent = p.search.Decide()
		p.evidence.Settled, p.changed = true, true
		p.search, p.pool, p.relative, p.pending = nil, pool{}, nil, proposal{}
	}
}

// explore tries the candidates, then once more those that lost on one sample, and then the best again.
func (p *point) explore(dear func(string) bool) []string {
	p.pool.extend(p)
	if slices.ContainsFunc(p.pool.names, func(name string) bool { return p.relative[name] == nil }) {
		p.refined = 0
		if block := p.search.Explore(blockSize); slices.ContainsFunc(block, func(name string) bool { return p.relative[name] == nil }) {
			return block
		}
	}
	again := []string{p.incumbent}
	for _, name := range p.search.Ranking() {
		if len(again) < blockSize && name != p.incumbent && len(p.relative[name]) < 2 && !dear(name) {
			again = append(again, name)
		}
	}
	if len(again) > 1 {
		return p.search.Compare(again...)
	}
	if p.refined++; p.refined > refinements {
		return nil
	}
	return p.search.Refine(blockSize)
}

func (p *point) observe(times choice.Block, block proposal) {
	if p.evidence.Settled { // by another team
		return
	}
	if p.resume(); block.searched {
		p.pending = proposal{}
	}
	for _, e := range []*choice.Evidence{&p.evidence, &p.unsaved} {
		if block.confirming {
			e.Confirmation = append(e.Confirmation, times)
		} else {
			e.Blocks = append(e.Blocks, times)
		}
	}
	p.feed(times, block.confirming)
	if p.changed = true; p.incumbent != p.search.Incumbent() {
		if p.incumbent = p.search.Incumbent(); len(p.pending.names) > 0 {
			others := slices.DeleteFunc(p.pending.names, func(name string) bool { return p.relative[name] != nil })
			p.pending.names = p.search.Compare(append(others, p.incumbent)...)
		}
	}
}

// reopen starts a new search from the incumbent.
func (p *point) reopen() {
	p.evidence, p.unsaved, p.reopened = choice.Evidence{Bytes: p.evidence.Bytes, Start: p.incumbent}, choice.Evidence{}, true
}

// usualPeriod is what the evidence says of the incumbent, if the search has ended.
func (p *point) usualPeriod() float64 {
	if !p.evidence.Settled {
		return 0
	}
	times, _ := p.evidence.Pairs(p.incumbent, p.incumbent)
	return stats.Median(times)
}

// window gives the calls that warm a choice up, and those that are timed. Where a rank can run ahead
// of the others, by up to a ring of messages, it takes more calls to reach their steady pace.
func (p *point) window(period float64) (warm, timed int) {
	if pace.shortWindows {
		return 1, 1
	}
	warm, timed = 2, 6
	if c := p.key.Collective; (c.Rooted() || c == pattern.Scan || c == pattern.ExScan) && p.at.Bytes <= 64<<10 {
		warm, timed = 16, 32
	}
	// An even number suits a program that alternates between two calls.
	timed = max(timed, 2*int(math.Ceil(leastWindow/period/2)))
	return warm, timed << min(len(p.evidence.Blocks)/doubleEvery, 3)
}
