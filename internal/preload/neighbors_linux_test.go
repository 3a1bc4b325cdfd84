package preload_test

import (
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/tutti-hpc/tutti/internal/runtime/topology"
	"github.com/tutti-hpc/tutti/tuner"
)

func TestNeighborsOnGridsAndGraphs(t *testing.T) {
	onBoth(t, func(t *testing.T, m mpi) {
		program, trace := m.compile(t, "neighbors.c"), writeFile(t, "")
		m.run(t, 2, "TUTTI_CHECK=1", program, "0", "1", "300", "20000").servesAll()
		m.run(t, 2*m.crowd-2, "TUTTI_TRACE="+trace, program, "1", "20000").servesAll()
		text, _ := os.ReadFile(trace)
		if uses, err := tuner.ReadTrace(strings.NewReader(string(text))); len(uses) != 1 || uses[0].Collective.String() != "halo" {
			t.Errorf("the trace has more or less than the halo (%v):\n%s", err, text)
		}
	})
}

func TestNeighborsResultsStayWhenTuttiTakesOver(t *testing.T) {
	onBoth(t, func(t *testing.T, m mpi) {
		m.run(t, 2, m.compile(t, "neighbors.c"), "in-one-array").
			passes(`MPI_Neighbor_alltoallv +\d+  served`, `MPI_Neighbor_alltoallv +\d+ .* little use`, `MPI_Neighbor_allgather +[12] .* illegal`)
	})
}

// The ranks vote at every 251st call. From the first vote to the fourth, which has seen long calls, the MPI has them.
func TestShortCallsWithListsGoToTheMPI(t *testing.T) {
	if topology.Usable(runtime.NumCPU(), 1, topology.Quotas(os.DirFS("/"))) < 2 {
		t.Skip("ranks that share a core are always served")
	}
	onBoth(t, func(t *testing.T, m mpi) {
		m.run(t, 2, m.compile(t, "neighbors.c"), "short-then-long").passes(`MPI_Gatherv +1247  served`, `MPI_Gatherv +753 .* short on all ranks`)
	})
	program := openMPI.compile(t, "neighbors.c")
	openMPI.run(t, 2, program, "short-lists").
		passes(`MPI_Alltoallv +750 .* short on all ranks`, `MPI_Reduce_scatter +750 .* short on all ranks`, `MPI_Exscan +1000 .* so short`)
	openMPI.run(t, 2, "TUTTI_REPRODUCIBLE=1", program, "short-lists").passes(`MPI_Reduce_scatter +1000  served`, `MPI_Exscan +1000  served`)
	mpich.run(t, 2, mpich.compile(t, "neighbors.c"), "short-lists").servesAll()
}

func TestNeighborsFollowTheTable(t *testing.T) {
	run := func(choice string) result {
		return openMPI.run(t, 3, "TUTTI_CHECK=1", table(t, 3, 1, map[string]string{"halo": choice}), openMPI.compile(t, "neighbors.c"), "3", "5000")
	}
	run("mpi").passes("served 0 of 40")
	run("direct,messages=1,segment=4KiB").servesAll()
}

func TestAnEdgeWithUnequalEndsEndsTheJob(t *testing.T) {
	words := []string{"TUTTI_TRACE=" + writeFile(t, ""), openMPI.compile(t, "neighbors.c"), "unequal-ends"}
	openMPI.run(t, 2, words...).fails(`tutti: halo .*sends 8 elements to rank \d, which expects 4`)
	openMPI.run(t, 2, append(words, "loops")...).fails(`tutti: halo .*(0 sends 8 elements to rank 0|1 sends 8 elements to rank 1), which expects 4`)
}
