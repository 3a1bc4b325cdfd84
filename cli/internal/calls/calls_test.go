package calls

import (
	"context"
	"fmt"
	"io"
	"regexp"
	"testing"

	"github.com/tutti-hpc/tutti/cli/internal/versus"
	"github.com/tutti-hpc/tutti/internal/testenv"
	"github.com/tutti-hpc/tutti/tuner/mpi"
)

func TestEveryCaseIsTimedBesideOpenMPI(t *testing.T) {
	if testing.Short() {
		t.Skip("builds and runs an MPI program")
	}
	testenv.NeedPrograms(t, "mpicc.openmpi", "mpiexec.openmpi")
	library, err := mpi.Build(t.Context(), mpi.Config{Compiler: "mpicc.openmpi"})
	if err != nil {
		t.Fatal(err)
	}
	defer library.Close()
	var cases []string
	for _, k := range kinds {
		cases = append(cases, fmt.Sprint(k.name, " ", k.sizes[0]))
	}
	tutti := versus.Tutti("local", 2, nil, func(ctx context.Context, out io.Writer, cases []string) error { return Work(ctx, out, 2, cases) })
	rows, err := Compare(t.Context(), 1, cases, tutti, library, mpi.Site{Ranks: 2, Transport: "local"})
	if err != nil {
		t.Fatal(err)
	}
	if ratios := regexp.MustCompile(`\d\.\d\dx`).FindAllString(fmt.Sprint(rows), -1); len(ratios) != len(kinds) {
		t.Errorf("want a ratio for every case, got %v", rows)
	}
}
