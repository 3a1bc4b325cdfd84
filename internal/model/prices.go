package model

import (
	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
)

// contextSwitch is the seconds that ranks take to hand a core over, when they outnumber the cores.
const contextSwitch = 1e-6

// tinyBytes arrive in the cache line of their header.
const tinyBytes = 64 - schedule.HeaderBytes

// place is where an operand lies, as far as that changes its price.
type place uint8

const (
	cached   place = iota // in the rank's own cache
	uncached              // in main memory
	shared                // last touched by another core
	streamed              // staging that is written past the caches
	bypassed              // a result that is written past the caches
	places
)

// price is what some work takes from a core, in seconds, and from its host's memory, in bytes.
type price struct{ core, traffic float64 }

// prices turns hardware into the costs of steps, in seconds, at one point.
type prices struct {
	call, nearOverhead, nearLatency, fence float64
	farOverhead, farLatency, gap, hop      float64
	level, message                         float64
	portPerByte, memoryPerByte             float64 // of one card and of one NUMA domain
	cacheLinkPerByte, socketLinkPerByte    float64

	copying, reducing float64       // a byte, at the least
	read, write       [places]price // a byte
	user              place         // of the caller's buffers
	lent              float64       // a byte that a peer has touched there costs the caller this later
}

func newPrices(h *Hardware, at choice.Point) *prices {
	node, network := &h.Node, &h.Network
	ranksPerCore := max(float64(ranksPerHost(at.Case))/float64(node.Cores), 1)
	perByte := func(r Rate) float64 { return ranksPerCore * r.PerByte() }
	p := &prices{
		call:          ranksPerCore * node.Call.Seconds(),
		nearOverhead:  ranksPerCore * node.Overhead.Seconds(),
		nearLatency:   node.Latency.Seconds(),
		fence:         ranksPerCore * node.Fence.Seconds(),
		farOverhead:   ranksPerCore * network.Overhead.Seconds(),
		farLatency:    network.Latency.Seconds(),
		gap:           network.Gap.Seconds(),
		hop:           network.Hop.Seconds(),
		portPerByte:   network.Bandwidth.PerByte(),
		memoryPerByte: node.Memory.PerByte() * float64(max(node.NUMADomains, 1)),
		level:         node.Level.Seconds(),
		message:       network.Message.Seconds(),
		copying:       perByte(node.Copy),
		reducing:      perByte(node.Reduce),
	}
	if ranksPerCore > 1 {
		p.nearLatency += ranksPerCore * contextSwitch
	}
	if node.CacheGroups > 1 {
		p.cacheLinkPerByte = node.CacheLink.PerByte()
	}
	if node.Sockets > 1 {
		p.socketLinkPerByte = node.SocketLink.PerByte()
	}
	memory := perByte(node.CoreMemory)
	p.read = [places]price{uncached: {memory, 1}, shared: {perByte(node.Read), 0}, streamed: {perByte(node.StreamRead), 1}}
	p.write = [places]price{
		uncached: {2 * memory, 2}, // a line is fetched before it is written
		shared:   {perByte(node.Write), 0},
		streamed: {perByte(node.StreamWrite), 1},
		bypassed: {perByte(node.StreamWrite), 1},
	}
	if ranksPerCore*footprint(at) > node.CacheMiB*(1<<20) {
		p.user = uncached
		return p
	}
	// The caller pays for these after the call, but it is the choice that is to blame.
	p.lent = max(perByte(node.Write)-p.copying, 0)
	p.write[bypassed].core += perByte(node.StreamRead)
	return p
}

// move prices a copy of a, or a reduction of a and b, into dst.
func (p *prices) move(bytes float64, reduce bool, dst, a, b place) price {
	least := p.copying
	if reduce {
		least = p.reducing
	}
	total := price{
		core:    bytes * max(least, p.write[dst].core+p.read[a].core+p.read[b].core),
		traffic: bytes * (p.write[dst].traffic + p.read[a].traffic + p.read[b].traffic),
	}
	if dst == streamed || dst == bypassed {
		total.core += p.fence
	}
	return total
}

// resolveStores makes adaptive stores cached ones, on hardware where streaming does not pay.
func (h *Hardware) resolveStores(c schedule.Choice) schedule.Choice {
	if n := &h.Node; n.Write.PerByte()+n.Read.PerByte() <= n.StreamWrite.PerByte()+n.StreamRead.PerByte() {
		c.Store &^= schedule.Adaptive
	}
	return c
}

// staging is the place of a payload that goes to another core of the same host.
func staging(bytes float64, stream bool) place {
	switch {
	case bytes <= tinyBytes:
		return cached
	case stream:
		return streamed
	}
	return shared
}

// footprint is the bytes of one rank's input and output.
func footprint(at choice.Point) float64 {
	shares := 0
	for _, wide := range [...]bool{at.Collective.WideIn(), at.Collective.WideOut()} {
		if wide {
			shares += at.Ranks
		} else if at.Collective == pattern.Halo {
			shares += 2
		} else {
			shares++
		}
	}
	return float64(shares) * float64(at.Bytes)
}

func ranksPerHost(c choice.Case) int { return (c.Ranks + c.Hosts - 1) / c.Hosts }

// visited is the place of a peer's own buffers.
func (p *prices) visited() place {
	if p.user == uncached {
		return uncached
	}
	return shared
}
