package choice

import (
	"cmp"
	"slices"

	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/registry"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
)

// Bounds on what is worth trying, in bytes of a block.
const (
	alwaysInline     = 64 // shares a cache line or two with its flag
	mostInline       = 8 * schedule.InlineBytes
	leastStreamed    = 512
	leastUncached    = 256 << 10 // of a whole result
	leastSegment     = 1 << 10
	leastLongSegment = 16 << 10 // between hosts, and for long blocks
)

// Candidates lists the legal choices that could win at a point, in the order of the catalog.
func Candidates(at Point, layout *pattern.Layout) (all []schedule.Choice) {
	for _, a := range registry.For(at.Collective) {
		if a.MultiLevel && len(layout.Levels) == 0 || !a.MultiLevel && a.Hierarchical && (at.Hosts == 1 || at.Hosts == at.Ranks) {
			continue
		}
		for _, params := range paramsToTry(a) {
			c := schedule.Choice{Algorithm: a, Params: params}
			if Legal(c, at.Case, layout) == nil {
				all = appendVariants(all, c, at, blockBytes(c, at, layout))
			}
		}
	}
	return all
}

func paramsToTry(a *pattern.Algorithm) []pattern.Params {
	all := []pattern.Params{{}}
	for i, param := range a.Params {
		var extended []pattern.Params
		for _, params := range all {
			for _, params[i] = range param.Try {
				extended = append(extended, params)
			}
		}
		all = extended
	}
	return all
}

// blockBytes is the length of the blocks that a choice's algorithm moves.
func blockBytes(c schedule.Choice, at Point, layout *pattern.Layout) int {
	blocks := c.Algorithm.BlocksPerShare(layout, c.Params)
	return (at.Bytes + blocks - 1) / blocks
}

func appendVariants(all []schedule.Choice, c schedule.Choice, at Point, block int) []schedule.Choice {
	for _, c.Near = range nearProtocols(at, block) {
		for _, c.Far = range farProtocols(c.Near, at, block) {
			for _, c.Segment = range segments(c.Near, at, block) {
				for _, c.Store = range stores(c.Near, at, min(block, cmp.Or(c.Segment, block))) {
					all = append(all, c)
				}
			}
		}
	}
	return all
}

func nearProtocols(at Point, block int) (protocols []schedule.Protocol) {
	if block <= mostInline {
		protocols = append(protocols, schedule.ProtoInline)
	}
	if at.Bytes <= alwaysInline {
		return protocols
	}
	protocols = append(protocols, schedule.ProtoPush)
	if at.Hosts == at.Ranks {
		return protocols
	}
	protocols = append(protocols, schedule.ProtoPull)
	if at.Symmetric || at.Transport == "local" {
		protocols = append(protocols, schedule.ProtoGet, schedule.ProtoPut)
	}
	return protocols
}

func farProtocols(near schedule.Protocol, at Point, block int) []schedule.Protocol {
	if at.Hosts == 1 || at.Hosts == at.Ranks || at.Bytes <= alwaysInline || block > schedule.InlineBytes {
		return []schedule.Protocol{schedule.DefaultFar(near)}
	}
	return []schedule.Protocol{schedule.ProtoInline, schedule.ProtoPush}
}

func segments(near schedule.Protocol, at Point, block int) []int {
	sizes := []int{0}
	if near == schedule.ProtoInline {
		return sizes
	}
	least := min(max(block/16, leastSegment), leastLongSegment)
	if at.Hosts > 1 {
		least = leastLongSegment
	}
	for size := schedule.MaxSegment / 2; size >= least; size /= 2 {
		if size < block {
			sizes = append(sizes, size)
		}
	}
	return sizes
}

// stores are for messages of so many bytes.
func stores(near schedule.Protocol, at Point, bytes int) []schedule.Store {
	result := at.Bytes
	if at.Collective.WideOut() {
		result *= at.Ranks
	}
	stages := near != schedule.ProtoInline && at.Hosts < at.Ranks && bytes >= leastStreamed
	all := []schedule.Store{
		schedule.Cached, schedule.Adaptive, schedule.StreamStaging, schedule.StreamResult, schedule.AdaptiveResult, schedule.StreamAll,
	}
	return slices.DeleteFunc(all, func(s schedule.Store) bool {
		return s&schedule.StreamStaging != 0 && !stages || s&schedule.Adaptive != 0 && !adaptable(near, at, bytes) ||
			s&schedule.StreamResult != 0 && result < leastUncached
	})
}

// adaptable reports whether a protocol stages blocks for other cores that are long enough for adaptive stores.
func adaptable(near schedule.Protocol, at Point, block int) bool {
	return near != schedule.ProtoInline && !near.Direct() && at.Hosts < at.Ranks && block >= schedule.LeastAdaptive
}

// Rigid reports whether a choice fixes how it stages, though it could adapt. It is then fast only for
// as long as the ranks' cores stay as near each other as they were when it was timed.
func Rigid(c schedule.Choice, at Point, layout *pattern.Layout) bool {
	return c.Store&schedule.Adaptive == 0 && adaptable(c.Near, at, blockBytes(c, at, layout))
}
