package model

import (
	"context"
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
)

// LogGP's figures in the tests, in seconds.
const (
	latency  = 5e-6
	overhead = 1e-6
	gap      = 3e-6
	perByte  = 1e-9
	header   = schedule.HeaderBytes * perByte
	free     = Rate(1e12)
)

// logGP is a machine on which only the network takes time.
func logGP() *Hardware {
	return &Hardware{
		Node: Node{
			Cores: 64, CacheMiB: 1e6,
			Copy: free, Reduce: free, Write: free, Read: free, StreamWrite: free, StreamRead: free, CoreMemory: free, Memory: free,
		},
		Network: Network{Latency: latency * 1e6, Overhead: overhead * 1e6, Gap: gap * 1e6, Bandwidth: 1e-9 / perByte},
	}
}

// shaped has four hosts on a switch, two switches in a group, and one dimension.
func shaped(topology string, oversubscription float64) func(*Hardware) {
	return func(h *Hardware) {
		n := &h.Network
		n.Topology, n.Oversubscription, n.SwitchHosts, n.GroupSwitches, n.Dimensions = topology, oversubscription, 4, 2, 1
	}
}

// divide gives a host two sockets, each one NUMA domain with two cache groups of two cores.
func divide(h *Hardware) {
	n := &h.Node
	n.Cores, n.Sockets, n.NUMADomains, n.CacheGroups, n.CacheLink, n.SocketLink = 8, 2, 2, 4, free, free
}

func pose(t *testing.T, collective pattern.Collective, text string, ranks, hosts, bytes int) (choice.Point, schedule.Choice) {
	t.Helper()
	c, err := choice.Parse(collective, text)
	if err != nil {
		t.Fatal(err)
	}
	return choice.Point{Case: choice.Case{Collective: collective, Transport: "ofi", Ranks: ranks, Hosts: hosts}, Bytes: bytes}, c
}

func TestClosedForms(t *testing.T) {
	const kib = 1 << 10
	message := func(bytes float64) float64 { return 2*overhead + latency + header + bytes*perByte }
	for _, test := range []struct {
		name                string
		collective          pattern.Collective
		choice              string
		ranks, hosts, bytes int
		change              func(*Hardware)
		want                float64
	}{
		{"one message", pattern.Broadcast, "flat,push", 2, 2, 8 * kib, nil, message(8 * kib)},
		{"the gap", pattern.Broadcast, "flat,inline", 9, 9, 8, nil, 7*gap + message(8)},
		{"a tree", pattern.Broadcast, "k-nomial,radix=2,inline", 256, 256, 8, nil, 8 * message(8)},
		{"dissemination", pattern.Barrier, "dissemination,radix=2", 100, 100, 0, nil, 7 * message(0)},
		{"recursive doubling", pattern.AllReduce, "recursive-doubling,push", 64, 64, 4 * kib, nil, 6 * message(4*kib)},
		{"a ring", pattern.AllGather, "ring,inline", 8, 8, kib, nil, 7 * message(kib)},
		{"Rabenseifner", pattern.AllReduce, "rabenseifner,push", 8, 8, 64 * kib, nil, 2 * (message(32*kib) + message(16*kib) + message(8*kib))},
		{"the sender's port", pattern.Scatter, "flat,push", 8, 8, 16 * kib, nil, message(16*kib) + 6*(16*kib*perByte+header)},
		{"the receiver's port", pattern.Gather, "flat,push", 8, 8, 16 * kib, nil, message(16*kib) + 6*(16*kib*perByte+header)},
		{"a port shared by four ranks", pattern.Permute, "direct,push", 8, 2, 16 * kib, nil, message(16*kib) + 3*(16*kib*perByte+header)},
		{"a rendezvous", pattern.Broadcast, "flat,two-sided", 2, 2, 128 * kib, nil, 2*message(0) + message(128*kib)},
		{
			"credits for a full lane", pattern.Broadcast, "flat,push,segment=1KiB", 2, 2, (schedule.EagerSlots + 1) * kib,
			func(h *Hardware) { h.Network = Network{Latency: latency * 1e6, Bandwidth: free} }, 3 * latency,
		},
		{
			"hops on a torus", pattern.Permute, "direct,inline", 16, 16, 8,
			func(h *Hardware) { h.Network.Topology, h.Network.Dimensions, h.Network.Hop = "torus", 1, 1 }, message(8) + 7e-6,
		},
		{
			"a hand-over within a host", pattern.Broadcast, "flat,pull", 4, 1, 10000,
			func(h *Hardware) { h.Node.Latency, h.Node.Write, h.Node.Read = 1, 2, 5 }, 5e-6 + 1e-6 + 2e-6,
		},
		{
			"two cards for four ranks", pattern.Permute, "direct,push", 8, 2, 16 * kib,
			func(h *Hardware) { h.Node.Cores, h.Network.Cards = 4, 2 }, message(16*kib) + 16*kib*perByte + header,
		},
		{
			"a card's message rate", pattern.Permute, "direct,inline", 8, 2, 8,
			func(h *Hardware) { h.Network.Message = 2 }, message(8) + 3*(2e-6+8*perByte+header),
		},
		{"a full fat tree", pattern.Permute, "direct,push", 8, 8, 16 * kib, shaped("fat-tree", 1), message(16 * kib)},
		{"an oversubscribed fat tree", pattern.Permute, "direct,push", 8, 8, 16 * kib, shaped("fat-tree", 3), message(16*kib) + 2*(16*kib*perByte+header)},
		{"within a dragonfly's group", pattern.Permute, "direct,push", 8, 8, 16 * kib, shaped("dragonfly", 3), message(16 * kib)},
		{"between its groups", pattern.Permute, "direct,push", 16, 16, 16 * kib, shaped("dragonfly", 3), message(16*kib) + 2*(16*kib*perByte+header)},
		{"half way round a torus", pattern.Permute, "direct,push", 16, 16, 16 * kib, shaped("torus", 1), message(16*kib) + 3*(16*kib*perByte+header)},
		{
			"a signal across three levels", pattern.Permute, "direct,inline", 8, 1, 8,
			func(h *Hardware) { divide(h); h.Node.Latency, h.Node.Level = 1, 2 }, 7e-6,
		},
		{
			"the link between sockets", pattern.Permute, "direct,push", 8, 1, 10000,
			func(h *Hardware) { divide(h); h.Node.SocketLink = 1 }, 4 * 10000 * 1e-9,
		},
		{
			"the link into a cache group", pattern.Permute, "direct,get", 8, 1, 10000,
			func(h *Hardware) { divide(h); h.Node.CacheLink = 1 }, 2 * 10000 * 1e-9,
		},
		{
			"the memory of one NUMA domain", pattern.Permute, "direct,push", 4, 1, 10000,
			func(h *Hardware) { divide(h); h.Node.CacheMiB, h.Node.Memory = 0, 1 }, 2 * 4 * 3 * 10000 * 1e-9,
		},
		{
			"memory shared by eight ranks", pattern.Permute, "direct,push", 8, 1, 10000,
			func(h *Hardware) { h.Node.CacheMiB, h.Node.Memory = 0, 1 }, 8 * 3 * 10000 * 1e-9,
		},
	} {
		h := logGP()
		if test.change != nil {
			test.change(h)
		}
		at, c := pose(t, test.collective, test.choice, test.ranks, test.hosts, test.bytes)
		at.Symmetric = c.Near.Direct()
		if got, err := Simulate(t.Context(), h, at, c); err != nil || math.Abs(got/test.want-1) > 1e-6 {
			t.Errorf("%s: got %g s, %v; want %g", test.name, got, err, test.want)
		}
	}
}

func TestHops(t *testing.T) {
	for _, test := range []struct {
		topology          string
		hosts, a, b, want int
	}{
		{"crossbar", 64, 0, 63, 0},
		{"torus", 64, 0, 1, 0},
		{"torus", 64, 0, 63, 2}, // one step back in each dimension
		{"torus", 64, 0, 2 + 2*4 + 2*16, 5},
		{"torus", 1000, 0, 555, 14},
		{"fat-tree", 64, 0, 3, 0},
		{"fat-tree", 64, 0, 4, 2},
		{"fat-tree", 64, 15, 16, 4},
		{"dragonfly", 64, 0, 3, 0},
		{"dragonfly", 64, 0, 7, 1},
		{"dragonfly", 64, 7, 8, 3},
	} {
		network := Network{Topology: test.topology, Dimensions: 3, SwitchHosts: 4, GroupSwitches: 2}
		if got := network.hopCounter(test.hosts)(test.a, test.b); got != test.want {
			t.Errorf("%+v: got %d further hops", test, got)
		}
	}
}

func TestRefusals(t *testing.T) {
	at, c := pose(t, pattern.AllReduce, "ring,push", 4, 4, 8)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Simulate(ended, logGP(), at, c); !errors.Is(err, context.Canceled) {
		t.Errorf("with an ended context: %v", err)
	}

	stuck := schedule.Choice{Algorithm: &pattern.Algorithm{
		Collective: pattern.AllReduce,
		Pattern:    func(p *pattern.Builder) { p.Round(p.Await(p.Ahead(1))) },
	}}
	ordered := at
	ordered.Ordered = true
	for want, test := range map[string]struct {
		choice.Point
		schedule.Choice
	}{"rank 0 waits for rank 1": {at, stuck}, "reorders": {ordered, c}} {
		if _, err := Simulate(t.Context(), logGP(), test.Point, test.Choice); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error about %q", err, want)
		}
	}
}
