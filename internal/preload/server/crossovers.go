//go:build linux

package main

// #include "bridge.h"
import "C"

import (
	"strings"

	"github.com/tutti-hpc/tutti/internal/runtime/transport"
)

// leastBytes is, for each collective, the shortest call that is served between two ranks.
type leastBytes = [C.COLLECTIVES]C.int64_t

// leastToWin is by the start of an MPI's version. Between two ranks with a core each, a short call is one message
// under any algorithm, and these MPIs send it in less time than it takes to enter Go and send it.
// The figures are from testdata/compare.c.
var leastToWin = map[string]leastBytes{
	"Open MPI":         {C.BARRIER: 1, C.BROADCAST: 257, C.REDUCE: 257, C.GATHER: 257, C.SCATTER: 257, C.ALLGATHER: 257, C.EXCHANGE: 257},
	"Intel":            {C.BARRIER: 1, C.ALLREDUCE: 9},
	"MPICH Version: 5": {C.ALLREDUCE: 257},
}

// leastForPairs is collective. It is all zeros if the user has said who runs what, or needs every wait to be tutti's.
func (j *job) leastForPairs(world communicator, version string) (least leastBytes) {
	timeout, _ := transport.Timeout() // startJob has checked it
	if !j.oversubscribed && !j.networked && j.learning == nil && !j.table.Delegates() && timeout == 0 {
		for name, sizes := range leastToWin {
			if strings.HasPrefix(strings.Join(strings.Fields(version), " "), name) {
				least = sizes
			}
		}
	}
	for _, other := range gather(world, least) {
		if other != least {
			return leastBytes{}
		}
	}
	return least
}
