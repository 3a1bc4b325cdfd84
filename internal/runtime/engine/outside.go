package engine

import "github.com/tutti-hpc/tutti/internal/runtime/trace"

// NominalShare is the size at which a selector is asked about a call whose counts not all ranks know.
const NominalShare = nominalShare

// Trace is for calls that run outside the engine. It is nil unless TUTTI_TRACE is set.
func (r *Rank) Trace() *trace.Writer { return r.trace }

// TraceAs gives the trace the ranks that the engine's have in an MPI's job of some size.
func (r *Rank) TraceAs(ranks []int, size int) {
	r.tracedRanks = ranks
	r.trace.SetMPIRank(ranks[r.endpoint.Rank()], size)
}

// Untrace is for a team with no plans: a closed one, or a new one whose calls will be steps of others that are traced whole.
func (t *Team) Untrace() {
	t.trace.Close()
	t.trace = nil
}

func (t *Team) startTrace() {
	if t.owner.trace == nil {
		return
	}
	ranks := make([]int, t.Size())
	for i := range ranks {
		if ranks[i] = t.JobRank(i); t.owner.tracedRanks != nil {
			ranks[i] = t.owner.tracedRanks[ranks[i]]
		}
	}
	t.trace = t.owner.trace.Team(ranks)
}
