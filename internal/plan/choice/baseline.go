package choice

import (
	"math/bits"
	"slices"

	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
)

// Baselines gives the MPI-style choices: classic algorithms on two-sided messages, picked by MPICH's
// default thresholds and by the fixed rules of Open MPI's tuned component before version 4.1.
// Open MPI's segments of a few KiB suited the networks of their day, and give way to whole slots.
// Where MPICH would work host by host, its choice for a flat team is kept too, since the catalog's
// hierarchical algorithms have not all of its ways between the hosts.
func Baselines(at Point, layout *pattern.Layout) (choices []schedule.Choice) {
	for _, name := range []string{byMPICHDevice(at), byMPICH(at), byOpenMPI(at)} {
		c := builtIn(at.Collective, name+",two-sided")
		if Legal(c, at.Case, layout) == nil && !slices.Contains(choices, c) {
			choices = append(choices, c)
		}
	}
	return choices
}

// Baseline is the first of Baselines, by MPICH's thresholds.
func Baseline(at Point, layout *pattern.Layout) schedule.Choice { return Baselines(at, layout)[0] }

const (
	binomial   = "k-nomial,radix=2"
	haloByEdge = "direct,messages=3"
)

func powerOfTwo(n int) bool { return bits.OnesCount(uint(n)) == 1 }

// tooShortToCut reports whether a vector has fewer 8-byte elements than the greatest power of two in a team.
func tooShortToCut(bytes, ranks int) bool { return bytes/8 < 1<<(bits.Len(uint(ranks))-1) }

// byMPICHDevice follows maint/tuning/coll/ch4/generic.json of MPICH 4.0 to 5.0, which gives each host one leader.
func byMPICHDevice(at Point) string {
	const hierarchical = "hierarchical,leaders=1"
	n, p := at.Bytes, at.Ranks
	switch {
	case at.Hosts <= 1 || at.Hosts >= p || at.Ordered:
	case at.Collective == pattern.Barrier:
		return "hierarchical,radix=2"
	case at.Collective == pattern.Broadcast && (p < 8 || n < 12288 || n < 512<<10 && powerOfTwo(p)), at.Collective == pattern.Reduce:
		return hierarchical
	case at.Collective == pattern.AllReduce:
		return either(n <= 8 || tooShortToCut(n, at.Hosts), hierarchical, "hierarchical-circulant,leaders=1")
	}
	return byMPICH(at)
}

// byMPICH follows maint/tuning/coll/mpir/generic.json of the same releases.
func byMPICH(at Point) string {
	n, p := at.Bytes, at.Ranks
	switch at.Collective {
	case pattern.Barrier:
		return "dissemination,radix=2"
	case pattern.Broadcast:
		if n <= 12288 || p < 8 {
			return binomial
		}
		return either(n <= 512<<10 && powerOfTwo(p), "scatter-doubling", "scatter-allgather")
	case pattern.Reduce:
		return either(at.Ordered, "in-order", either(n <= 2048 || tooShortToCut(n, p), binomial, "rabenseifner"))
	case pattern.AllReduce:
		return either(n <= 8 || tooShortToCut(n, p) || at.Ordered, "recursive-doubling", "rabenseifner")
	case pattern.Gather, pattern.Scatter:
		return binomial
	case pattern.AllGather:
		if n*p < 512<<10 && powerOfTwo(p) {
			return "recursive-doubling"
		}
		return either(n*p < 80<<10, "bruck,radix=2", "ring")
	case pattern.Exchange:
		return either(n <= 256 && p >= 8, "bruck,radix=2", either(n <= 32<<10, "flat", "pairwise"))
	case pattern.ReduceScatter:
		return either(at.Ordered, "flat", either(n*p < 512<<10, "recursive-halving", "pairwise"))
	case pattern.Scan, pattern.ExScan:
		return "recursive-doubling"
	case pattern.Halo:
		return haloByEdge
	}
	return "direct"
}

// byOpenMPI follows coll_tuned_decision_fixed.c, where its algorithms differ from MPICH's.
func byOpenMPI(at Point) string {
	n, p := at.Bytes, at.Ranks
	switch at.Collective {
	case pattern.Barrier:
		if powerOfTwo(p) {
			return "recursive-doubling"
		}
	case pattern.Broadcast:
		chained := float64(p) < 1.6134e-6*float64(n)+2.1102 || p >= 13
		return either(n < 2048, binomial, either(n >= 370728 && chained, "chain,segment=128KiB", "split-binary"))
	case pattern.Reduce:
		if at.Ordered {
			return either(p < 12 && n < 2048, "flat", "in-order")
		}
		if kib := float64(n) / 1024; p < 8 && n >= 20480 || p >= 8 && n >= 2048 && float64(p) <= 0.6016*kib+1.3496 {
			return either(float64(p) > 0.0410*kib+9.7128, "chain",
				either(float64(p) > 0.0422*kib+1.1614, "k-ary,radix=2,segment=32KiB",
					either(float64(p) > 0.0033*kib+1.6761, "chain,segment=32KiB", "chain,segment=64KiB")))
		}
		return either(p < 8 && n < 512, "flat", binomial)
	case pattern.AllReduce:
		return either(n < 10000 || at.Ordered, "recursive-doubling", "ring")
	case pattern.Gather:
		return either(n <= 6000 && (p > 60 || p > 10 && n < 1024), binomial, "flat")
	case pattern.Scatter:
		return either(p > 10 && n < 300, binomial, "flat")
	case pattern.AllGather:
		if n*p >= 50000 {
			return either(p%2 == 0, "neighbor-exchange", "ring")
		}
	case pattern.Exchange:
		return either(n < 200 && p > 12, "bruck,radix=2", either(n < 3000, "flat", "pairwise"))
	case pattern.ReduceScatter:
		halving := n*p <= 12<<10 || n*p <= 256<<10 && powerOfTwo(p) || float64(p) >= 0.0012*float64(n*p)+8
		if !at.Ordered {
			return either(halving, "recursive-halving", "ring")
		}
	}
	return byMPICH(at)
}
