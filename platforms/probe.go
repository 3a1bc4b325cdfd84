package platforms

import (
	"context"
	"fmt"

	"github.com/tutti-hpc/tutti/internal/model"
	"github.com/tutti-hpc/tutti/internal/runtime/launch"
	"github.com/tutti-hpc/tutti/internal/runtime/transport"
	"github.com/tutti-hpc/tutti/platforms/internal/probe"
)

// Fit is the LogGP model of one kind of link, with its error.
type Fit struct {
	Link string // as in "within a host"
	probe.LogGP
}

// Probe measures a profile: of this host with goroutine ranks or, under a launcher, of the job's
// first host and its network. It gives nil in a process that does not hold rank 0.
func Probe(ctx context.Context) (p *Profile, fits []Fit, err error) {
	machine, cacheBytes := Detect(), 0
	for _, cache := range machine.Caches {
		cacheBytes = cache.Bytes
	}
	err = launch.Run(ctx, machine.UsableCores, func(ep transport.Endpoint) error {
		measured, err := probe.Run(ctx, ep, cacheBytes)
		if measured != nil {
			p = machine.Profile()
			p.Description = "probed over " + ep.Name()
			fits = append(p.setNode(measured), p.setNetwork(measured.Far, ep.Name())...)
		}
		return err
	})
	return p, fits, err
}

func (p *Profile) setNode(r *probe.Result) []Fit {
	node := &p.Node
	node.Cores = max(node.Cores, r.Ranks) // a launcher may have bound each rank to one
	node.Copy, node.Reduce = rate(r.Copy), rate(r.Reduce)
	node.CoreMemory, node.Memory = rate(r.CoreMemory), rate(r.Memory)
	p.setSource("node", "measured", "copy_gb_s", "reduce_gb_s", "core_memory_gb_s")
	p.setSource("node", fmt.Sprintf("measured on %d of the cores", r.Ranks), "memory_gb_s")
	if r.Near == nil {
		return nil
	}
	node.Latency, node.Overhead = microseconds(r.Near.Latency), microseconds(r.Near.Overhead)
	p.setSource("node", fitted(r.Near), "latency_us")
	h := r.Transfer
	node.Write, node.Read = rate(h.Write), rate(h.Read)
	node.StreamWrite, node.StreamRead, node.Fence = rate(h.StreamWrite), rate(h.StreamRead), microseconds(h.Fence)
	p.setSource("node", "measured", "overhead_us", "write_gb_s", "read_gb_s", "stream_write_gb_s", "stream_read_gb_s", "fence_us")
	return []Fit{{"within a host", *r.Near}}
}

func (p *Profile) setNetwork(fit *probe.LogGP, transport string) []Fit {
	if fit == nil {
		return nil
	}
	network := &p.Network
	p.Transport, network.Topology = transport, "crossbar"
	network.Latency, network.Overhead = microseconds(fit.Latency), microseconds(fit.Overhead)
	network.Gap, network.Bandwidth = microseconds(fit.Gap), rate(fit.PerByte)
	p.setSource("network", fitted(fit), "latency_us", "bandwidth_gb_s")
	p.setSource("network", "measured", "overhead_us", "gap_us")
	return []Fit{{"between hosts", *fit}}
}

func fitted(fit *probe.LogGP) string {
	return fmt.Sprintf("fitted: median error %.0f%%, worst %.0f%%", 100*fit.MedianError, 100*fit.WorstError)
}

func rate(perByte float64) model.Rate { return model.Rate(model.Rounded(1e-9 / perByte)) }

func microseconds(seconds float64) model.Microseconds {
	return model.Microseconds(model.Rounded(seconds * 1e6))
}

// model.Rounded keeps the three digits that a measurement is good for.
