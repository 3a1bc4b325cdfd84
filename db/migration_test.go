//go:build cgo

package db

import (
	"fmt"
	"os"
	"slices"
	"testing"
)

// The first release wrote this file with two imports and a simulated sweep. It is never made anew.
const importsFixture = "testdata/version1-imports.db"

func copyOf(t *testing.T, fixture string) string {
	file := tempFile(t)
	check(os.WriteFile(file, must(os.ReadFile(fixture)), 0o644))
	return file
}

func TestVersion1ImportsGainTheirForms(t *testing.T) {
	var got []string
	for _, run := range must(open(t, copyOf(t, importsFixture)).Runs(t.Context()))[:2] {
		for _, s := range run.Series {
			got = append(got, fmt.Sprintf("%s|%s|%s|%s|%s|%s|%v", s.Library, s.Tool, s.Collective, s.Transport, s.Setting, s.Form, s.Samples))
		}
	}
	want := []string{
		"OSU|OSU|allreduce||mean of ranks|MPI_FLOAT|[1.5e-06]",
		"OSU|OSU|allreduce||mean of ranks|MPI_FLOAT|[2.5e-06]",
		"OSU|OSU|broadcast||mean of ranks|non-blocking, GPU memory, MPI_CHAR|[1.5e-05]",
		"Site MPI||exchange||slowest rank|concurrent groups|[3e-06]",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestTheUpgradeKeepsEveryRow(t *testing.T) {
	const contents = `SELECT (SELECT group_concat(printf('%d %d %s %d %d %s %s %!.17g', series.id, run_id, collective, ranks, bytes, library, role, seconds), ';'
			ORDER BY samples.id) FROM series JOIN samples ON series_id = series.id)
		|| (SELECT group_concat(json) FROM tuned_tables) || (SELECT count(*) FROM notes) || (SELECT group_concat(label || settings) FROM runs)`
	for _, fixture := range []string{"testdata/version1.db", importsFixture} {
		file := copyOf(t, fixture)
		var before, after string
		raw := must(openSQLite(file, "mode=ro"))
		check(raw.QueryRow(contents).Scan(&before))
		check(raw.Close())
		d := open(t, file)
		if check(d.sql.QueryRow(contents).Scan(&after)); after != before {
			t.Errorf("%s held\n%s\nand now holds\n%s", fixture, before, after)
		}
		check(d.delete(t.Context(), 1, 2, 3))
		var left int
		if check(d.sql.QueryRow(`SELECT (SELECT count(*) FROM samples) + (SELECT count(*) FROM series)`).Scan(&left)); left != 0 {
			t.Errorf("%s: %d rows outlive their runs", fixture, left)
		}
	}
}
