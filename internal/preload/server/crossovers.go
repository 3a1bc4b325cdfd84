//go:build linux

package main

// #include "bridge.h"
import "C"

import (
	"strings"

	"github.com/tutti-hpc/tutti/internal/runtime/transport"
)

type bytesByCollective = [C.COLLECTIVES]C.int64_t

// A short call is a message or two under any algorithm, and some MPIs send them in less time than it takes to
// enter Go. The figures are from testdata/compare.c at two ranks, on cores that share a cache.
var (
	// openMPI has the highest crossovers, and so stands for the MPIs that were not measured.
	openMPI = C.struct_crossovers{
		pair: bytesByCollective{
			C.BARRIER: 1, C.BROADCAST: 257, C.REDUCE: 257, C.GATHER: 257, C.SCATTER: 257, C.ALLGATHER: 257, C.EXCHANGE: 257,
			C.SCAN: 257, C.EXSCAN: 257,
		},
		block: bytesByCollective{
			C.GATHER: 4096, C.SCATTER: 4096, C.ALLGATHER: 4096, C.EXCHANGE: 4096, C.REDUCE_SCATTER: 2048,
			C.NEIGHBOR_ALLGATHER: 4096, C.HALO: 4096,
		},
	}
	// otherMPIs are by the start of their versions.
	otherMPIs = map[string]C.struct_crossovers{
		"Intel":            {pair: bytesByCollective{C.BARRIER: 1, C.ALLREDUCE: 9}},
		"MPICH Version: 4": {block: bytesByCollective{C.GATHER: 4096, C.SCATTER: 4096}},
		"MPICH Version: 5": {pair: bytesByCollective{C.ALLREDUCE: 257}},
	}
)

// crossovers is collective. Calls that a table can choose for have none if the user has said who runs what,
// or needs their waits to be tutti's.
func (j *job) crossovers(world communicator, version string) C.struct_crossovers {
	if j.oversubscribed { // as it is on all ranks
		return C.struct_crossovers{}
	}
	least := openMPI
	for name, own := range otherMPIs {
		if strings.HasPrefix(strings.Join(strings.Fields(version), " "), name) {
			least = own
		}
	}
	if timeout, _ := transport.Timeout(); j.networked || j.learning != nil || j.table.Delegates() || timeout != 0 { // startJob has checked it
		least.pair, least.block[C.REDUCE_SCATTER] = bytesByCollective{}, 0
	}
	for _, other := range gather(world, least) { // their settings may differ
		for c := range least.pair {
			least.pair[c], least.block[c] = min(least.pair[c], other.pair[c]), min(least.block[c], other.block[c])
		}
	}
	return least
}
