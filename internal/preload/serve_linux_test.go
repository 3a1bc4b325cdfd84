package preload_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/registry"
	"github.com/tutti-hpc/tutti/internal/preload"
	"github.com/tutti-hpc/tutti/internal/testenv"
	"github.com/tutti-hpc/tutti/tuner"
)

func TestEveryCollectiveWithMixedTypesGapsAndRubbish(t *testing.T) {
	onBoth(t, func(t *testing.T, m mpi) {
		data := m.compile(t, "data.c")
		m.run(t, 5, data, "1", "300", "20000").servesAll()
		m.run(t, m.crowd, "TUTTI_CHECK=1", data, "1", "300").servesAll()
	})
}

// A broadcast's root may pass memory that cannot be written.
func TestNoBroadcastWritesAtTheRoot(t *testing.T) {
	for _, a := range registry.For(pattern.Broadcast) {
		for ranks := 2; ranks < 20; ranks++ {
			layout := pattern.EvenLayout(ranks, 1+ranks%3)
			if a.Check(layout, a.Defaults()) != nil {
				continue
			}
			for _, move := range a.Build(pattern.CallContext{Layout: layout, Rank: 1, Root: 1}, a.Defaults()).Moves {
				if move.Kind == pattern.Write && slices.ContainsFunc(move.Data, func(b pattern.Block) bool { return b.Space != pattern.Temp }) {
					t.Fatalf("%s at %d ranks: %v", a.Name, ranks, move)
				}
			}
		}
	}
}

func TestProgressCommunicatorsThreadsAndErrors(t *testing.T) {
	onBoth(t, func(t *testing.T, m mpi) {
		many := map[mpi]string{openMPI: "1500", mpich: "30"}[m]
		m.run(t, m.crowd, m.compile(t, "semantics.c"), many).passes(
			`MPI_Barrier +3  served`, `MPI_Allreduce +\d{4,}  served`, `MPI_Scan +1  served`, `MPI_Bcast +`+many+` .* little use`,
			`MPI_Allreduce +3 .* intercommunicator`, `one rank`, `MPI_Allreduce +3 .* not a predefined operator`, `MPI_Bcast +5 .* illegal`)
	})
}

func TestFortransBindings(t *testing.T) {
	onBoth(t, func(t *testing.T, m mpi) {
		for binding := range 3 {
			program := m.compile(t, "bindings.F90", "-fallow-argument-mismatch", fmt.Sprint("-DBINDING=", binding+1))
			m.run(t, 2, "TUTTI_CHECK=1", program).passes("served 7 of 7")
		}
	})
}

func TestPythonAndItsTrace(t *testing.T) {
	const python = "/usr/bin/python3"
	if exec.Command(python, "-c", "import mpi4py").Run() != nil {
		testenv.Missing(t, "mpi4py is not installed")
	}
	mpich.run(t, 2, python, "testdata/with_ctypes.py").servesAll()
	trace := writeFile(t, "")
	openMPI.run(t, 3, "TRACE_FILE="+trace, table(t, 3, 1, map[string]string{"allreduce": "ring,pull", "scatter": "mpi"}), python, "testdata/with_mpi4py.py").
		passes(`MPI_Allreduce +1  served`, `MPI_Alltoallv +1  served`, `MPI_Scatter +1 .* the choice is mpi`)
	text, _ := os.ReadFile(trace)
	uses, err := tuner.ReadTrace(strings.NewReader(string(text)))
	for _, want := range []string{"allreduce 8000 ring,pull 1", "scatter 4 mpi 1"} {
		if !slices.ContainsFunc(uses, func(u tuner.Use) bool {
			return fmt.Sprint(u.Collective, " ", u.Bytes, " ", u.Choice, " ", u.Calls) == want
		}) {
			t.Errorf("no %q in the trace (%v):\n%s", want, err, text)
		}
	}
}

func TestSignalsLimitsAndChildrenAreAsWithoutTutti(t *testing.T) {
	onBoth(t, func(t *testing.T, m mpi) {
		m.run(t, 2, alsoShort, m.compile(t, "process.c"), "unchanged").servesAll()
	})
}

func TestHowAJobEnds(t *testing.T) {
	onBoth(t, func(t *testing.T, m mpi) {
		program := m.compile(t, "process.c")
		m.run(t, 2, program, "late", "1200").servesAll()
		m.run(t, 2, "TUTTI_TIMEOUT=2s", program, "late", "100000").fails(`tutti: .*timed out after 2s .* waiting for rank 1`)
		m.run(t, 2, program, "mismatch").fails(`tutti: allreduce .* has count 2`)
		m.run(t, 2, program, "crash").fails("own crash report")
		for _, scenario := range []string{"abort", "exit", "kill"} {
			left := t.TempDir()
			r := m.run(t, 2, "TMPDIR="+left, program, scenario).fails()
			files, _ := filepath.Glob("/dev/shm/*tutti*")
			if entries, _ := os.ReadDir(left); len(entries)+len(files) > 0 || strings.Contains(r.output, "tutti:") || scenario == "abort" && r.status != 42 {
				t.Errorf("%s gives status %d and leaves %v %v:\n%s", scenario, r.status, entries, files, r.output)
			}
		}
	})
}

func TestServedAndDeclinedCallsInterleave(t *testing.T) {
	openMPI.run(t, 2, table(t, 2, 1, map[string]string{"broadcast": "mpi"}), openMPI.compile(t, "process.c"), "repeats").passes("served 4006 of 8006")
}

// alsoShort has tutti serve the calls that the MPI is faster at.
const alsoShort = "TUTTI_TRANSPORT=shm"

func TestShortCallsBetweenTwoRanksGoToAFasterMPI(t *testing.T) {
	if runtime.NumCPU() < 2 {
		t.Skip("each rank needs a core")
	}
	program := openMPI.compile(t, "process.c")
	openMPI.run(t, 2, program, "short").passes(`MPI_Bcast +10  served`, `MPI_Bcast +10 .* so short`, `MPI_Barrier +20 .* so short`)
	openMPI.run(t, 2, append(byRank(`[ $r = 0 ] || export TUTTI_TIMEOUT=10m`), program, "short")...).servesAll()
	mpich.run(t, 2, mpich.compile(t, "process.c"), "short").servesAll()
}

func TestSessionsAndSpawnedProcessesAreLeftAlone(t *testing.T) {
	mpich.run(t, 2, mpich.compile(t, "process.c"), "sessions").passes()
	openMPI.run(t, 2, openMPI.compile(t, "process.c"), "spawn").passes(`MPI_Allreduce +6  served`, `MPI_Allreduce +\d+ .* spawned`)
}

func TestProfilersAndTheCheck(t *testing.T) {
	onBoth(t, func(t *testing.T, m mpi) {
		program, profiler := m.compile(t, "process.c"), m.compile(t, "profiler.c", "-shared", "-fPIC")
		before, after := "LD_PRELOAD="+profiler+":"+m.library(t), "LD_PRELOAD="+m.library(t)+":"+profiler
		m.run(t, 2, before, program, "plain").passes("saw 6 allreduces", "served 6 of 6")
		m.run(t, 2, before, "HIDE_INIT=1", program, "plain").passes("saw 6 allreduces")
		m.run(t, 2, after, table(t, 2, 1, map[string]string{"allreduce": "mpi"}), program, "plain").passes("saw 6 allreduces", "served 0 of 6")
		m.run(t, 2, after, "SPOIL=1", "TUTTI_CHECK=1", program, "plain").fails(`tutti: TUTTI_CHECK: MPI_Allreduce differs .* served call 2 `)
	})
}

func TestGPUMemoryIsNeverTouched(t *testing.T) {
	cuda := filepath.Join(t.TempDir(), "libcuda.so.1")
	testenv.NeedPrograms(t, "cc")
	if text, err := exec.Command("cc", "-shared", "-o", cuda, "-x", "c", "/dev/null").CombinedOutput(); err != nil {
		t.Fatal(err, string(text))
	}
	onBoth(t, func(t *testing.T, m mpi) {
		program := m.compile(t, "process.c")
		early := append(byRank(`[ $r = 0 ] || LD_PRELOAD=$LD_PRELOAD:`+cuda), program, "plain")
		m.run(t, 2, early...).passes("rank 1: it has loaded libcuda", "served 0 of 6")
		m.run(t, 2, append([]string{"TUTTI_HOST_BUFFERS=1"}, early...)...).servesAll()
		m.run(t, 2, alsoShort, "LD_PRELOAD="+m.library(t)+":"+m.compile(t, "profiler.c", "-shared", "-fPIC"), program, "gpu", cuda).servesAll()
	})
}

func TestRanksAgreeWhenOneCannotStart(t *testing.T) {
	onBoth(t, func(t *testing.T, m mpi) {
		program := m.compile(t, "process.c")
		onRank1 := func(command string) result {
			return m.run(t, 2, append(byRank(`[ $r = 0 ] || `+command), program, "plain")...)
		}
		onRank1("ulimit -v 1500000").passes("rank 1: .*ulimit -v", "served 0 of 6")
		onRank1("export TUTTI_TRANSPORT=shm TUTTI_HOST_PART=other").passes("left to the MPI because of .*TUTTI_TRANSPORT", "served 0 of 6")
		onRank1("export TUTTI_TABLE=" + writeFile(t, "{")).fails("tutti: TUTTI_TABLE: .* cut short")
		onRank1("export " + table(t, 2, 1, map[string]string{"scan": "chain"})).fails("tutti: TUTTI_TABLE: .* different tables")
	})
}

func TestAcrossHosts(t *testing.T) {
	onBoth(t, func(t *testing.T, m mpi) {
		run := func(ranks int, host string, variables ...string) result {
			return m.run(t, ranks, slices.Concat(variables, byRank("export TUTTI_HOST_PART=$(("+host+"))"), []string{m.compile(t, "data.c"), "2"})...)
		}
		const both = `  served within each host`
		rest := table(t, 4, 2, map[string]string{"barrier": "mpi-between-hosts", "broadcast": "mpi-between-hosts", "allreduce": "mpi-between-hosts"})
		run(4, "r / 2", rest).passes(`Barrier +4`+both, `Bcast +15`+both, `Reduce +4`+both, `Allreduce +\d+`+both,
			`Allgather +4`+both, `Alltoall +4`+both, `Scan +4 .* the choice is mpi`)
		if m == openMPI {
			run(5, "r % 2", rest, "TUTTI_CHECK=1").passes(`Bcast +15`+both, `Alltoall +4 .* the choice is mpi`)
			run(5, "r > 0", table(t, 5, 2, map[string]string{"scan": "chain", "barrier": "mpi,else=flat"})).
				passes(`Scan +4  served\n`, `Barrier +4 .* the choice is mpi`, `Reduce +2`+both, `Reduce +2 .* the choice is mpi`)
		}
	})
}

func TestAnotherMPIIsRefused(t *testing.T) {
	mpich.run(t, 1, "LD_PRELOAD="+openMPI.library(t), mpich.compile(t, "process.c"), "plain").fails(`built for Open MPI \d.* runs on MPICH.* \d`)
	openMPI.run(t, 1, "LD_PRELOAD="+mpich.library(t), openMPI.compile(t, "process.c"), "plain").fails(`built for MPICH \d.* runs on Open MPI v\d`)
}

func TestAFolderCanBeMoved(t *testing.T) {
	mpich.library(t)
	made, moved := filepath.Join(t.TempDir(), "made"), filepath.Join(t.TempDir(), "moved")
	library, err := preload.Build(t.Context(), "mpicc.mpich -Wall -Wextra -Werror", made)
	if err != nil || filepath.Dir(library) != made || os.Rename(made, moved) != nil {
		t.Fatal(library, err)
	}
	words := []string{"PATH=", "LD_PRELOAD=" + filepath.Join(moved, filepath.Base(library)), mpich.compile(t, "process.c"), "plain"}
	mpich.run(t, 2, words...).servesAll()
	os.Remove(filepath.Join(moved, "libtutti-server.so"))
	mpich.run(t, 2, words...).passes("because of rank 0: .*libtutti-server.so", "served 0 of 6")
}

func TestWhatIsMissingIsNamed(t *testing.T) {
	if _, err := preload.Build(t.Context(), "no-such-mpicc", ""); err == nil || !strings.Contains(err.Error(), "no-such-mpicc") {
		t.Error(err)
	}
	wrapper := writeFile(t, "#!/bin/sh\n")
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("PATH", "")
	if err := os.Chmod(wrapper, 0o700); err != nil {
		t.Fatal(err)
	}
	if _, err := preload.Build(t.Context(), wrapper, ""); err == nil || !strings.Contains(err.Error(), "needs Go") {
		t.Error(err)
	}
}
