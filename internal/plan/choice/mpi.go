package choice

import (
	"fmt"
	"slices"

	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
)

// betweenHosts lists the collectives that have the choice mpi-between-hosts, each with the size up to
// which that is the default. Elsewhere it has been measured to lose against the MPI alone.
var betweenHosts = map[pattern.Collective]int{
	pattern.Barrier: -1, pattern.Broadcast: -1, pattern.AllReduce: -1,
	pattern.Reduce: 1 << 10, pattern.AllGather: 1 << 10, pattern.Exchange: 256,
}

// HasBetweenHosts reports whether mpi-between-hosts is a choice of its own in a case.
func HasBetweenHosts(at Case) bool {
	_, ok := betweenHosts[at.Collective]
	return ok && 1 < at.Hosts && at.Hosts < at.Ranks
}

// DefaultWithMPI is the preloaded library's default across hosts. It keeps to the MPI's network.
func DefaultWithMPI(at Point) schedule.Choice {
	if most, ok := betweenHosts[at.Collective]; ok && at.Bytes <= most && at.Ranks > at.Hosts {
		return schedule.Choice{MPI: schedule.MPIBetweenHosts}
	}
	return schedule.Choice{MPI: schedule.MPIAlone}
}

// Delegations are the choices at a point that name the MPI.
func Delegations(at Point) []schedule.Choice {
	if _, ok := betweenHosts[at.Collective]; ok && at.Hosts > 1 && at.Ranks > at.Hosts {
		return []schedule.Choice{{MPI: schedule.MPIAlone}, {MPI: schedule.MPIBetweenHosts}}
	}
	return []schedule.Choice{{MPI: schedule.MPIAlone}}
}

// takeDelegation takes the MPI from a choice's settings, and leaves the choice that follows "else".
func takeDelegation(collective pattern.Collective, settings []setting) (schedule.Delegation, []setting, error) {
	named := indexOf(settings, "algorithm")
	if named < 0 || slices.Index(schedule.DelegationNames, settings[named].value) <= 0 {
		return schedule.NoMPI, settings, nil
	}
	name := settings[named].value
	delegation := schedule.Delegation(slices.Index(schedule.DelegationNames, name))
	if _, ok := betweenHosts[collective]; collective == pattern.Permute || delegation == schedule.MPIBetweenHosts && !ok {
		return schedule.NoMPI, nil, fmt.Errorf("there is no %s for %s", name, collective)
	}
	settings = slices.Delete(settings, named, named+1)
	if other := indexOf(settings, "else"); other >= 0 {
		settings[other].key = "algorithm"
	} else if len(settings) > 0 {
		return schedule.NoMPI, nil, fmt.Errorf("%s has no settings; a choice for Go programs may follow, as in %[1]s,else=flat,pull", name)
	}
	return delegation, settings, nil
}

// Delegates reports whether any rule names the MPI. The table may be nil.
func (t *Table) Delegates() bool {
	return t.hasRule(func(_ Case, c schedule.Choice) bool { return c.MPI != schedule.NoMPI })
}

// UsesNetwork reports whether any rule has tutti itself reach other hosts. The table may be nil.
func (t *Table) UsesNetwork() bool {
	return t.hasRule(func(at Case, c schedule.Choice) bool { return at.Hosts > 1 && c.MPI == schedule.NoMPI })
}

func (t *Table) hasRule(wanted func(Case, schedule.Choice) bool) bool {
	return t != nil && slices.ContainsFunc(t.Entries, func(e Entry) bool {
		return slices.ContainsFunc(e.Rules, func(r Rule) bool { return wanted(e.Case, r.Choice) })
	})
}
