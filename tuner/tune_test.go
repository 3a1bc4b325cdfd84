//go:build cgo

package tuner_test

import (
	"context"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tutti-hpc/tutti/db"
	"github.com/tutti-hpc/tutti/tuner"
	"github.com/tutti-hpc/tutti/tuner/mpi"
)

// These tests use only what another module could.
func TestMain(m *testing.M) {
	if file := os.Getenv("TUNE_WITHOUT_SERVE"); file != "" {
		_, err := tuner.Tune(context.Background(), tuner.Options{Database: file})
		log.Fatal(err)
	}
	if isWorker, err := tuner.Serve(context.Background(), os.Args[1:]); err != nil {
		log.Fatal(err)
	} else if !isWorker {
		m.Run()
	}
}

func TestAProgramThatDoesNotServeIsToldAndNotStartedAgain(t *testing.T) {
	file := filepath.Join(t.TempDir(), "tutti.db")
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), "TUNE_WITHOUT_SERVE="+file)
	out, _ := cmd.CombinedOutput()
	if _, err := os.Stat(file); err == nil || strings.Count(string(out), "tuner.Serve") != 1 {
		t.Errorf("it printed %q; the database: %v", out, err)
	}
}

func TestTuneAndThenBenchItsTable(t *testing.T) {
	var id int64
	options := tuner.Options{
		Collectives: []string{" AllReduce"}, Ranks: []int{2, 2}, Transports: []string{"local"}, MaxBytes: 64, Budget: 300 * time.Millisecond,
		Database: filepath.Join(t.TempDir(), "tutti.db"), Started: func(run int64) { id = run },
	}
	if table, err := tuner.Tune(t.Context(), options); table == nil || err != nil {
		t.Fatal(table, err)
	}
	stored, err := db.ReadTable(t.Context(), options.Database, db.Select{Run: id})
	if err != nil {
		t.Fatal(err)
	}
	plan, err := options.Plan()
	if err != nil || len(plan) != 1 {
		t.Fatal(plan, err)
	}
	meter, err := tuner.Workers{}.Start(t.Context(), plan[0].Job)
	if err != nil {
		t.Fatal(err)
	}
	defer meter.Close()
	groups, err := tuner.Bench{Contestants: []tuner.Contestant{{Name: "tuned", Pick: stored.Select}}, Rounds: 3}.Run(meter, plan[0].Targets)
	if err != nil || len(groups) != 2 || len(groups[0][0].Seconds) != 3 || groups[0][0].Choice != stored.Entries[0].Rules[0].Choice.String() {
		t.Errorf("got %+v, %v", groups, err)
	}
}

func TestZeroOptionsCoverWhatTheCommandDoes(t *testing.T) {
	plan, err := tuner.Options{}.Plan()
	if err != nil {
		t.Fatal(err)
	}
	const points = 1 + 12*11 // barrier, and the others from 8 B to 16 MiB
	if plan[0].Transport != "local" || slices.ContainsFunc(plan, func(task tuner.Task) bool { return len(task.Targets) != points }) {
		t.Errorf("got %+v", plan)
	}
}

func TestFaultyOptionsSayWhyAndCreateNothing(t *testing.T) {
	for want, options := range map[string]tuner.Options{
		"budget":           {Budget: -1},
		"sizes rise":       {MinBytes: 100, MaxBytes: 10},
		`"allredux"`:       {Collectives: []string{"allredux"}},
		`transport "udp"`:  {Transports: []string{"udp"}},
		`buffer "pinned"`:  {Buffers: []string{"pinned"}},
		`goal "speed"`:     {Goal: "speed"},
		"number of ranks":  {Ranks: []int{0}},
		"needs ranks":      {Platform: "generic"},
		"no MPI":           {TuneMPI: true},
		"own launcher too": {Launchers: []string{"srun"}, MPIs: []mpi.Config{{Compiler: "mpicc"}}},
		"goroutines":       {Launchers: []string{"srun"}, Transports: []string{"LOCAL"}},
		"nothing to tune":  {Trace: []tuner.Use{}},
	} {
		options.Database = filepath.Join(t.TempDir(), "tutti.db")
		_, err := tuner.Tune(t.Context(), options)
		if _, missing := os.Stat(options.Database); err == nil || !strings.Contains(err.Error(), want) || missing == nil {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
