package model

import (
	"math/bits"

	"github.com/tutti-hpc/tutti/internal/plan/pattern"
)

// placement binds the ranks of each host to its cores in order, as "tutti run --bind core" does.
type placement struct {
	*pattern.Layout
	node  *Node
	cores []int32 // by rank
}

func (h *Hardware) place(ranks, hosts int) placement {
	p := placement{pattern.EvenLayout(ranks, hosts), &h.Node, make([]int32, ranks)}
	for _, members := range p.Hosts {
		for i, rank := range members {
			p.cores[rank] = int32(min(i, i*h.Node.Cores/len(members)))
		}
	}
	if n := p.node; max(n.Sockets, n.NUMADomains, n.CacheGroups) > 1 {
		places := make([]pattern.Place, ranks)
		for rank := range places {
			places[rank] = pattern.Place{
				Socket: 1 + p.part(rank, n.Sockets), NUMA: 1 + p.part(rank, n.NUMADomains), Cache: 1 + p.part(rank, n.CacheGroups),
			}
		}
		p.Layout = pattern.BoundLayout(p.HostOf, places)
	}
	return p
}

// Layout is that of ranks which are spread evenly over the hosts, and bound there.
func Layout(h *Hardware, ranks, hosts int) *pattern.Layout { return h.place(ranks, hosts).Layout }

// part says which of so many equal parts of its host a rank is in.
func (p placement) part(rank, parts int) int {
	return int(p.cores[rank]) * parts / max(p.node.Cores, 1)
}

// boundaries are the levels at which two cores of a host lie apart.
type boundaries uint8

const (
	otherCache boundaries = 1 << iota
	otherDomain
	otherSocket
)

func (b boundaries) count() float64 { return float64(bits.OnesCount8(uint8(b))) }

func (p placement) between(a, b int) (crossed boundaries) {
	for i, parts := range [...]int{p.node.CacheGroups, p.node.NUMADomains, p.node.Sockets} {
		if parts > 1 && p.part(a, parts) != p.part(b, parts) {
			crossed |= 1 << i
		}
	}
	return crossed
}

// sharers is the most ranks in one of so many parts of a host.
func (n *Node) sharers(ranksPerHost, parts int) float64 {
	return max(min(float64(ranksPerHost), float64(max(n.Cores, ranksPerHost))/float64(max(parts, 1))), 1)
}

// A resource serves one request after another. It holds the time at which it is next free.
type resource float64

// use queues a request, and returns when it is done.
func (r *resource) use(from, seconds float64) float64 {
	*r = resource(max(float64(*r), from) + seconds)
	return float64(*r)
}

// resources gives each rank the one for its part of its host.
func (p placement) resources(parts int) func(rank int) *resource {
	parts = max(min(parts, p.node.Cores), 1)
	used := p.part(len(p.Hosts[0])-1, parts) + 1 // the first host is the fullest
	all := make([]resource, len(p.Hosts)*used)
	return func(rank int) *resource { return &all[p.HostOf[rank]*used+min(p.part(rank, parts), used-1)] }
}
