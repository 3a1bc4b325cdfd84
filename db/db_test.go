//go:build cgo

package db

import (
	"bytes"
	"context"
	"database/sql"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
	"github.com/tutti-hpc/tutti/internal/results"
	"github.com/tutti-hpc/tutti/platforms"
)

var allreduce = choice.Case{Collective: pattern.AllReduce, Transport: "shm", Ranks: 2, Hosts: 1}

func sweep() results.Run {
	return results.Run{Platform: platforms.Detect().Platform(), Origin: results.Measured, Goal: results.Latency, Settings: "all"}
}

func winner(name string, samples ...float64) results.Series {
	return results.NewSeries(choice.Point{Case: allreduce, Bytes: 8}, results.Tutti(name), results.Winner, samples...)
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func wantError(t *testing.T, err error, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("got error %v, want one that says %q", err, phrase)
		}
	}
}

func open(t *testing.T, file string) *DB {
	d := must(Open(t.Context(), file))
	t.Cleanup(func() { d.Close() })
	return d
}

func tempFile(t *testing.T) string { return filepath.Join(t.TempDir(), "tutti.db") }

func TestARunComesBackAsItWasRecorded(t *testing.T) {
	ctx := t.Context()
	file := filepath.Join(t.TempDir(), "50% of a?mode=memory #1.db")
	want := sweep()
	want.Label, want.Version, want.Started = `'); DROP TABLE runs; --`, "v1.2.3", time.Unix(1e9, 0).UTC()
	d := open(t, file)
	recording := must(d.Begin(ctx, want))

	odd := results.NewSeries(
		choice.Point{Bytes: 1 << 30, Case: choice.Case{Collective: pattern.Scan, Transport: "tcp", Ranks: 6, Hosts: 3,
			Sync: schedule.Sync{In: schedule.NoSync, Out: schedule.AllSync}, Ordered: true}},
		results.Subject{Library: "Open MPI", Version: "5.0", Launch: "mpirun -n 6", Setting: "algorithm=2"}, results.Search, math.Pi)
	odd.Oversubscribed, odd.Estimated, odd.Tool, odd.Configuration = true, true, "OSU", 2
	odd.Form = results.Form{Counts: results.VariableCounts, Memory: results.GPU, Mode: results.Persistent, Datatype: "MPI_INT", Operator: "max"}
	odd.LibraryRules = "{}"
	odd.Tails, odd.Overlap = map[int][]float64{50: {2, 1}, 99: {7}}, []float64{0, 12.5}
	for _, recorder := range []results.Recorder{recording, &want} {
		check(recorder.Record(ctx, winner("ring", 3e-7, 1e-7), odd, winner("flat", 5)))
		check(recorder.Record(ctx, winner("ring", 2e-7)))
		for _, note := range []string{"z \"quoted\"", "a", "a"} {
			check(recorder.Note(ctx, note))
		}
	}
	check(recording.Finish(ctx))
	want.ID, want.Finished = 1, true

	reader := must(OpenReadOnly(ctx, file))
	defer reader.Close()
	want.UID = must(reader.list(ctx))[0].UID
	if got := must(reader.Run(ctx, 1)); !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
	if got := must(reader.Confirmed(ctx, 1)); !reflect.DeepEqual(got, want.Series[1:]) {
		t.Errorf("confirmed series: %+v", got)
	}
	_, err := reader.Run(ctx, 2)
	wantError(t, err, "no run 2")
}

func TestABatchWithABadSampleIsRefusedWhole(t *testing.T) {
	d := open(t, tempFile(t))
	recording := must(d.Begin(t.Context(), sweep()))
	for _, bad := range []float64{0, -1, math.NaN(), math.Inf(1)} {
		wantError(t, recording.Record(t.Context(), winner("flat", 1), winner("ring", bad)), "is not a time")
	}
	if got := must(d.Run(t.Context(), 1)).Series; len(got) != 0 {
		t.Errorf("kept %v", got)
	}
}

func TestAnInterruptedSweepKeepsItsLastSamplesAndResumes(t *testing.T) {
	file := tempFile(t)
	ctx, interrupt := context.WithCancel(t.Context())
	first := open(t, file)
	recording := must(first.Begin(ctx, sweep()))
	interrupt()
	check(recording.Record(ctx, winner("ring", 1)))
	check(first.Close())

	d := open(t, file)
	resume := func(run results.Run, wantID int64, wantSeries int) *Recording {
		t.Helper()
		recording, earlier, err := d.Resume(t.Context(), run)
		check(err)
		if recording.ID != wantID || len(earlier.Series) != wantSeries {
			t.Errorf("got run %d with %d series, want run %d with %d", recording.ID, len(earlier.Series), wantID, wantSeries)
		}
		return recording
	}
	other := sweep()
	other.Settings = "fewer"
	resume(other, 2, 0)
	check(resume(sweep(), 1, 1).Finish(t.Context()))
	resume(sweep(), 3, 0) // run 1 is finished
	resume(sweep(), 4, 0) // run 3 is being written
}

// Older releases stored a host and a process id, which another process may have by now.
func TestAWriterWithNoLockFileIsGoneOnlyAfterLongSilence(t *testing.T) {
	const unusedPID = 1 << 30
	for _, c := range []struct {
		pid     int
		quiet   time.Duration
		resumed bool
	}{{unusedPID, time.Minute, false}, {os.Getpid(), time.Hour, true}} {
		file := tempFile(t)
		d := open(t, file)
		first := must(d.Begin(t.Context(), sweep()))
		must(d.sql.Exec("UPDATE runs SET writer_host = ?, writer_pid = ?, written = ?", must(os.Hostname()), c.pid, time.Now().Add(-c.quiet).Unix()))
		second, _, err := open(t, file).Resume(t.Context(), sweep())
		if check(err); (second.ID == first.ID) != c.resumed {
			t.Errorf("%+v: got run %d", c, second.ID)
		}
		wantError(t, first.Record(t.Context(), winner("ring", 1)), "resumed by another sweep")
	}
}

func sqliteFile(t *testing.T, statements string) []byte {
	file := tempFile(t)
	raw := must(sql.Open("sqlite3", file))
	must(raw.Exec(statements))
	check(raw.Close())
	return must(os.ReadFile(file))
}

func TestOtherFilesAreRefusedAndLeftUntouched(t *testing.T) {
	fixture := must(os.ReadFile("testdata/version1.db"))
	for name, c := range map[string]struct {
		content []byte
		message string
	}{
		"text":       {bytes.Repeat([]byte("my thesis\n"), 500), "not a tutti database"},
		"one byte":   {[]byte("\n"), "not a tutti database"},
		"a table":    {[]byte(`{"format": "tutti-table"}`), "not a tutti database"},
		"another's":  {sqliteFile(t, "CREATE TABLE runs (miles); PRAGMA user_version = 1"), "not a tutti database"},
		"with a log": {sqliteFile(t, "PRAGMA journal_mode = WAL; CREATE TABLE t (x)"), "not a tutti database"},
		"newer":      {sqliteFile(t, "PRAGMA application_id = 0x74757469; PRAGMA user_version = 99"), "format 99"},
		"cut short":  {fixture[:len(fixture)/2], "restore it"},
	} {
		t.Run(name, func(t *testing.T) {
			file := tempFile(t)
			check(os.WriteFile(file, c.content, 0o644))
			for _, open := range []func(context.Context, string) (*DB, error){Open, OpenReadOnly} {
				_, err := open(t.Context(), file)
				wantError(t, err, file, c.message)
			}
			if !bytes.Equal(must(os.ReadFile(file)), c.content) || len(must(os.ReadDir(filepath.Dir(file)))) != 1 {
				t.Error("the file or its folder changed")
			}
		})
	}
	_, err := Open(t.Context(), t.TempDir())
	wantError(t, err, "not a tutti database")
	_, err = Open(t.Context(), filepath.Join(t.TempDir(), "missing", "tutti.db"))
	wantError(t, err, "its folder exists")
}

func copyOfFixture(t *testing.T) string { return copyOf(t, "testdata/version1.db") }

// The fixture is never made anew: every release must read it.
func TestVersion1StillOpens(t *testing.T) {
	d := open(t, copyOfFixture(t))
	run := must(d.Run(t.Context(), 1))
	want := winner("flat,inline", 200e-9, 201e-9, 202e-9, 203e-9, 204e-9, 205e-9, 206e-9)
	if run.Label != "before" || run.Platform.Name != "Example CPU" || !run.Finished ||
		!slices.ContainsFunc(run.Series, func(s results.Series) bool { return reflect.DeepEqual(s, want) }) {
		t.Errorf("run 1 is %+v", run)
	}
	wantRules(t, must(d.Table(t.Context(), Select{Run: 1})), allreduce, map[int]string{8: "flat,inline", 1 << 20: "ring,pull"})
}

func withMigration(t *testing.T, statements string) {
	released := migrations
	migrations = append(slices.Clone(released), statements)
	t.Cleanup(func() { migrations = released })
}

func TestOnlyAWriterUpgradesTheFile(t *testing.T) {
	file := copyOfFixture(t)
	before := must(os.ReadFile(file))
	withMigration(t, "UPDATE runs SET label = label || ', upgraded'")
	for i, open := range []func(context.Context, string) (*DB, error){OpenReadOnly, Open, Open} {
		d := must(open(t.Context(), file))
		if got := must(d.Run(t.Context(), 1)).Label; got != "before, upgraded" {
			t.Errorf("opening %d: the label is %q", i, got)
		}
		check(d.Close())
		if unchanged := bytes.Equal(must(os.ReadFile(file)), before); unchanged != (i == 0) {
			t.Errorf("opening %d: unchanged is %v", i, unchanged)
		}
	}
}

func TestAFailedUpgradeChangesNothing(t *testing.T) {
	file := copyOfFixture(t)
	before := must(os.ReadFile(file))
	withMigration(t, "DELETE FROM samples; DROP TABLE missing")
	_, err := Open(t.Context(), file)
	wantError(t, err, "missing")
	if !bytes.Equal(must(os.ReadFile(file)), before) {
		t.Error("the file changed")
	}
}
