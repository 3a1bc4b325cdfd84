package onesided

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/tutti-hpc/tutti/cli/internal/versus"
	"github.com/tutti-hpc/tutti/internal/testenv"
	"github.com/tutti-hpc/tutti/tuner/mpi"
)

// reporting is a side that prints a time for each case, among a launcher's noise.
func reporting(seconds func(text string) float64) versus.Job {
	return func(_ context.Context, cases []string) (string, error) {
		output := "warning: something\r\n"
		for _, text := range cases {
			output += fmt.Sprintf("seconds: %s %g\r\n", text, seconds(text))
		}
		return output, nil
	}
}

func report(t *testing.T, tutti versus.Job, mpiSides ...versus.Job) string {
	t.Helper()
	comparison, err := Compare(t.Context(), 1, tutti, mpiSides)
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	if err := comparison.Write(&out, "MPI"); err != nil {
		t.Fatal(err)
	}
	return strings.Join(strings.Fields(strings.ReplaceAll(out.String(), "│", " ")), " ")
}

func TestTheFasterWindowCountsInEachCase(t *testing.T) {
	fastAt := func(operation string, fast, slow float64) versus.Job {
		return reporting(func(text string) float64 {
			if strings.HasPrefix(text, operation) {
				return fast
			}
			return slow
		})
	}
	got := report(t, fastAt(stridedLoop, 8e-9, 10e-9), fastAt(put, 20e-9, 90e-9), fastAt(get, 5e-9, 70e-9))
	for _, row := range []string{
		"put 8 B 10.0 ± 0% 0.80 20.0 ± 0% 0.40 2.00x",
		"get 8 B 10.0 ± 0% 0.80 5.0 ± 0% 1.60 0.50x",
		"put in runs of 64 B 10.0 ± 0% 8.0 ± 0% 1.25x",
	} {
		if !strings.Contains(got, row) {
			t.Errorf("no row %q in %s", row, got)
		}
	}
}

func TestASilentSideIsAnError(t *testing.T) {
	silent := func(context.Context, []string) (string, error) { return "no licence", nil }
	if _, err := Compare(t.Context(), 1, silent, nil); err == nil || !strings.Contains(err.Error(), "no licence") {
		t.Errorf("got %v", err)
	}
}

func TestBesideOpenMPI(t *testing.T) {
	if testing.Short() {
		t.Skip("builds and runs an MPI program")
	}
	testenv.NeedPrograms(t, "mpicc.openmpi", "mpiexec.openmpi")
	library, err := mpi.Build(t.Context(), mpi.Config{Compiler: "mpicc.openmpi"})
	if err != nil {
		t.Fatal(err)
	}
	defer library.Close()
	mpiSides, err := MPI(t.Context(), library, "local")
	if err != nil {
		t.Fatal(err)
	}
	got := report(t, versus.Tutti("local", 2, nil, Work), mpiSides...)
	if ratios := regexp.MustCompile(`\d\.\d\dx`).FindAllString(got, -1); len(ratios) != len(Cases())+3 {
		t.Errorf("want a ratio for every case and for three copy loops, got %s", got)
	}
}
