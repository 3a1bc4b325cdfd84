package model

import (
	"slices"
	"testing"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/registry"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
)

// overStated is a choice's simulated time over its stated cost: a latency for each round, and its bytes at the
// port's speed. A segment takes about as long to copy and to cross the network as to pass the port, which only
// overlap can hide.
func overStated(t *testing.T, a *pattern.Algorithm, hosts, bytes int) float64 {
	h := logGP()
	h.Node.Copy, h.Node.Reduce = 4e-9/perByte, 4e-9/perByte
	ranks := hosts
	if a.Hierarchical { // its cost counts bytes within a host too, so they take as long, half at each end
		ranks, h.Node.Write, h.Node.Read = 8*hosts, 2e-9/perByte, 2e-9/perByte
	}
	at := choice.Point{Case: choice.Case{Collective: a.Collective, Transport: "ofi", Ranks: ranks, Hosts: hosts}, Bytes: bytes}
	seconds, err := Simulate(t.Context(), h, at, schedule.Choice{Algorithm: a, Params: a.Defaults(), Segment: 16 << 10})
	if err != nil {
		t.Fatal(err)
	}
	layout := pattern.EvenLayout(ranks, hosts)
	rounds, sent := a.Cost.Of(layout, a.Defaults())
	return seconds / (float64(rounds)*(latency+2*overhead) + max(sent, mostReceived(a, layout))*float64(bytes)*perByte)
}

// mostReceived is in units of n. It bounds a reduction up a tree, whose stated cost counts only what is sent.
func mostReceived(a *pattern.Algorithm, layout *pattern.Layout) float64 {
	blocks := make([]int, layout.Size())
	for rank := range blocks {
		for _, move := range a.Build(pattern.CallContext{Layout: layout, Rank: rank}, a.Defaults()).Moves {
			for _, peer := range move.Peers {
				blocks[peer] += len(move.Data)
			}
		}
	}
	return float64(slices.Max(blocks)) / float64(a.BlocksPerShare(layout, a.Defaults()))
}

func TestPipelinesApproachTheirStatedCost(t *testing.T) {
	for _, a := range registry.All() {
		for _, hosts := range []int{7, 12} {
			bytes, most := 8<<20, 1.1
			if a.Collective.WideIn() || a.Collective.WideOut() {
				bytes /= 16
			}
			if a.Hierarchical { // the rounds within a level do not overlap
				bytes, most = bytes/4, 1.25
			}
			if a.Pipelined {
				ratio := overStated(t, a, hosts, bytes)
				if t.Logf("%s %s on %d hosts: %.2f", a.Collective, a.Name, hosts, ratio); ratio > most {
					t.Errorf("that is over %.2f times its stated cost", most)
				}
			}
		}
	}
	ring, _ := registry.Find(pattern.AllReduce, "ring")
	if ratio := overStated(t, ring, 12, 8<<20); ratio < 1.5 {
		t.Errorf("the plain ring takes only %.2f times its stated cost, so this machine does not show overlap", ratio)
	}
}
