package preload_test

import (
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/preload"
)

// tried lists the choices in a file's evidence.
func tried(t *testing.T, file string) (names []string) {
	t.Helper()
	text, _ := os.ReadFile(file)
	table, err := choice.ReadTable(strings.NewReader(string(text)))
	if err != nil {
		t.Fatal(err)
	}
	for _, e := range table.Entries {
		for _, rule := range e.Rules {
			if rule.Evidence != nil {
				names = append(names, rule.Evidence.Tried()...)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

const hurry = "TUTTI_TEST_HURRY=1"

// The tests' library has one more file, by which that variable makes teams switch every few calls.
func init() {
	source := fstest.MapFS{"internal/preload/server/hurry.go": {Data: []byte(`package main
import ("os"; "github.com/tutti-hpc/tutti/internal/plan/learn")
func init() { if os.Getenv("TUTTI_TEST_HURRY") != "" { learn.Hurry() } }`)}}
	_ = fs.WalkDir(preload.Source, ".", func(name string, _ fs.DirEntry, _ error) error {
		if text, err := fs.ReadFile(preload.Source, name); err == nil {
			source[name] = &fstest.MapFile{Data: text}
		}
		return nil
	})
	preload.Source = source
}

func TestLearningSetsTuttiAgainstTheMPI(t *testing.T) {
	onBoth(t, func(t *testing.T, m mpi) {
		program, file := m.compile(t, "learning.c"), writeFile(t, "")
		start := table(t, m.crowd, 1, map[string]string{"barrier": "mpi", "broadcast": "mpi", "allreduce": "mpi", "exchange": "mpi", "allgather": "mpi", "gather": "mpi"})
		m.run(t, m.crowd, hurry, "TUTTI_LEARN="+file, start, program, "60").passes(`served [1-9]`, `the choice is mpi`)
		if names := tried(t, file); !slices.Contains(names, "mpi") || len(names) < 2 {
			t.Errorf("it tried %q", names)
		}
		m.run(t, m.crowd, hurry, "TUTTI_LEARN="+file, "TUTTI_CHECK=1", program, "10").passes()
	})
	mpich.run(t, 2, hurry, "TUTTI_LEARN="+writeFile(t, ""), mpich.compile(t, "learning.c"), "60").passes(`the choice is mpi`)
}

func TestLearningAcrossHostsKeepsToTheMPIsNetwork(t *testing.T) {
	file := writeFile(t, "")
	words := append(byRank("export TUTTI_HOST_PART=$((r / 2))"), hurry, "TUTTI_LEARN="+file, openMPI.compile(t, "learning.c"), "40")
	openMPI.run(t, 4, slices.Insert(words, len(byRank("")), "env")...).passes(`served within each host`)
	if names := tried(t, file); !slices.Equal(names, []string{"mpi", "mpi-between-hosts"}) {
		t.Errorf("it tried %q", names)
	}
}

func TestFaultySettingsOfLearningEndTheJob(t *testing.T) {
	program := mpich.compile(t, "learning.c")
	mpich.run(t, 2, "TUTTI_LEARN="+writeFile(t, "notes"), program, "1").fails("tutti: TUTTI_LEARN: .* a table is JSON")
	for _, variable := range []string{"TUTTI_LEARN=" + writeFile(t, ""), "TUTTI_REPRODUCIBLE=1"} {
		name, _, _ := strings.Cut(variable, "=")
		mpich.run(t, 2, append(byRank(`[ $r = 0 ] || export `+variable), program, "1")...).fails("tutti: " + name + " is set on some ranks")
	}
}

func TestReproducibleBitsDependOnTheNumberOfRanksAlone(t *testing.T) {
	const ranks, reproducible = 3, "TUTTI_REPRODUCIBLE=1"
	digest := func(m mpi, rounds string, words ...string) string {
		return regexp.MustCompile(`digest \w+`).FindString(m.run(t, ranks, append(words, m.compile(t, "learning.c"), rounds, "bits")...).passes().output)
	}
	want := digest(mpich, "1", reproducible)
	for name, words := range map[string][]string{
		"learning from a table that names the MPI": {reproducible, hurry, "TUTTI_LEARN=" + writeFile(t, ""), table(t, ranks, 1, map[string]string{"allreduce": "mpi,else=ring"})},
		"two hosts": append([]string{reproducible}, byRank("export TUTTI_HOST_PART=$((r % 2))")...),
	} {
		if got := digest(openMPI, "20", words...); got != want {
			t.Errorf("%s gives %s, not %s", name, got, want)
		}
	}
	if digest(openMPI, "0", "TUTTI_CHECK=1", table(t, ranks, 1, map[string]string{"allreduce": "ring"})) == want {
		t.Error("these sums do not depend on their order")
	}
}

func TestLearningKeepsEveryCallRight(t *testing.T) {
	learn := "TUTTI_LEARN=" + writeFile(t, "")
	openMPI.run(t, 3, hurry, learn, openMPI.compile(t, "data.c"), "1", "2", "3", "4", "300", "301", "302").passes()
	openMPI.run(t, 3, hurry, learn, openMPI.compile(t, "semantics.c"), "30").passes()
	mpich.run(t, 2, hurry, learn, mpich.compile(t, "neighbors.c"), "1", "20000").passes()
}
