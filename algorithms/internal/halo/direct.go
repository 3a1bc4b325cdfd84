// Package halo has the algorithm that sends a share along each edge of a graph.
package halo

import (
	"github.com/tutti-hpc/tutti/algorithms/internal/cost"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
)

// Direct joins the shares for one neighbour, of which a small periodic grid has several. Its cost is a ring's.
var Direct = &pattern.Algorithm{
	Collective: pattern.Halo,
	Name:       "direct",
	Summary:    "Each rank sends to all its neighbours at once, in at most so many messages to each. The cost is that of a ring.",
	Params:     []pattern.Param{{Name: "messages", Min: 1, Max: pattern.MaxMessages, Try: []int{1, pattern.MaxMessages}}},
	Cost:       cost.Of("1", "2n"),
	Pattern:    direct,
}

func direct(p *pattern.Builder) {
	targets, sent := byPeer(p.In, p.Targets)
	sources, received := byPeer(p.Out, p.Sources)
	p.At(0, p.Copy(received[p.Rank], sent[p.Rank]))
	messages := p.Param("messages")
	for i := range messages {
		for _, peer := range targets {
			if peer != p.Rank {
				p.At(0, p.Send(sent[peer].Part(i, messages), peer))
			}
		}
		for _, peer := range sources {
			if peer != p.Rank {
				p.At(0, p.Recv(received[peer].Part(i, messages), peer))
			}
		}
	}
}

// byPeer lists the ends of some edges, each once, and joins the shares of each.
func byPeer(b pattern.Buffer, ends []int) (peers []int, shares map[int]pattern.Buffer) {
	shares = map[int]pattern.Buffer{}
	for edge, peer := range ends {
		if shares[peer] == nil {
			peers = append(peers, peer)
		}
		shares[peer] = append(shares[peer], b.Part(edge, len(ends))...)
	}
	return peers, shares
}
