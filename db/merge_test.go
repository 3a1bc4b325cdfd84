//go:build cgo

package db

import (
	"reflect"
	"slices"
	"testing"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/results"
)

func wantMerged(t *testing.T, into *DB, file string, want ...int64) {
	t.Helper()
	from := must(OpenReadOnly(t.Context(), file))
	defer from.Close()
	if got := must(into.merge(t.Context(), from)); !slices.Equal(got, want) {
		t.Errorf("merging wrote runs %v, want %v", got, want)
	}
}

func TestMergingTwiceAddsNothing(t *testing.T) {
	ctx, file := t.Context(), tempFile(t)
	d, source := open(t, file), copyOf(t, importsFixture)
	wantMerged(t, d, "testdata/version1.db", 1, 2, 3)
	wantMerged(t, d, source, 4, 5, 6)
	wantMerged(t, d, source)
	upgraded := open(t, source)
	for id := range int64(3) {
		got, want := must(d.Run(ctx, id+4)), must(upgraded.Run(ctx, id+1))
		if want.ID = got.ID; !reflect.DeepEqual(got, want) {
			t.Errorf("got  %+v\nwant %+v", got, want)
		}
	}
	if got, want := must(d.Table(ctx, Select{Run: 6})), must(upgraded.Table(ctx, Select{Run: 3})); !reflect.DeepEqual(got, want) {
		t.Errorf("got the table %+v, want %+v", got, want)
	}
	check(d.label(ctx, "renamed", 4, 5, 6))
	wantMerged(t, d, source)
	wantMerged(t, d, file)
	wantMerged(t, upgraded, file, 4, 5, 6)
}

func TestAnOlderRunStaysOlderWhenItIsMergedLater(t *testing.T) {
	ctx, d := t.Context(), open(t, tempFile(t))
	old := open(t, copyOfFixture(t))
	run := must(old.Run(ctx, 1))
	table := must(old.Table(ctx, Select{Run: 1}))
	table.Entries = slices.DeleteFunc(table.Entries, func(e choice.Entry) bool { return e.Case != allreduce })
	table.Entries[0].Rules[0].Choice = table.Entries[0].Rules[1].Choice
	check(must(d.Begin(ctx, results.Run{Platform: run.Platform, Origin: run.Origin})).SaveTable(ctx, table))
	must(d.merge(ctx, old))
	if runs := must(d.list(ctx)); runs[len(runs)-1].ID != 1 {
		t.Errorf("the newest of %+v is not run 1", runs)
	}
	wantRules(t, must(d.Table(ctx, Select{Platform: run.Platform.Fingerprint})), allreduce, map[int]string{8: "ring,pull"})
}

func TestMergingFollowsAnUnfinishedRun(t *testing.T) {
	ctx, file := t.Context(), tempFile(t)
	d := open(t, tempFile(t))
	recording := must(open(t, file).Begin(ctx, sweep()))
	check(recording.Record(ctx, winner("ring", 1)))
	wantMerged(t, d, file, 1)
	check(recording.Record(ctx, winner("ring", 2)))
	wantMerged(t, d, file, 1)
	wantMerged(t, d, file)

	here, _, err := d.Resume(ctx, sweep())
	check(err)
	check(here.Record(ctx, winner("ring", 30)))
	wantMerged(t, d, file)
	check(recording.Record(ctx, winner("ring", 3)))
	wantMerged(t, d, file, 2)
	check(recording.Finish(ctx))
	wantMerged(t, d, file, 2)
	wantMerged(t, d, file)
	for id, want := range map[int64][]float64{1: {1, 2, 30}, 2: {1, 2, 3}} {
		if run := must(d.Run(ctx, id)); !slices.Equal(run.Series[0].Samples, want) || run.Finished != (id == 2) {
			t.Errorf("run %d is %+v", id, run)
		}
	}
}

func TestMergingBackAndForthKeepsBothVersionsOfARunOnce(t *testing.T) {
	ctx, files := t.Context(), []string{tempFile(t), tempFile(t)}
	north, south := open(t, files[0]), open(t, files[1])
	recording := must(north.Begin(ctx, sweep()))
	check(recording.Record(ctx, winner("ring", 1)))
	wantMerged(t, south, files[0], 1)
	resumed, _, err := south.Resume(ctx, sweep())
	check(err)
	check(resumed.Record(ctx, winner("ring", 20)))
	check(recording.Record(ctx, winner("ring", 2)))

	wantMerged(t, north, files[1], 2)
	wantMerged(t, south, files[0], 2)
	wantMerged(t, north, files[1])
	check(recording.Record(ctx, winner("ring", 3)))
	wantMerged(t, south, files[0], 2)
	if got := must(south.Run(ctx, 2)).Series[0].Samples; !slices.Equal(got, []float64{1, 2, 3}) {
		t.Errorf("the merged version has the samples %v", got)
	}
}

func TestAKilledSweepsRunCanBeEditedTwice(t *testing.T) {
	ctx, file := t.Context(), tempFile(t)
	killed, d := open(t, file), open(t, file)
	id := must(killed.Begin(ctx, sweep())).ID
	check(killed.lock.Close()) // as the kernel does
	killed.lock = nil
	check(d.label(ctx, "broken", id))
	check(d.delete(ctx, id))
}

func TestLabelsAndDeletionsChangeAllOrNothing(t *testing.T) {
	ctx, file := t.Context(), copyOf(t, importsFixture)
	d := open(t, file)
	live := must(open(t, file).Begin(ctx, sweep()))
	wantError(t, d.delete(ctx, 1, live.ID), "still writing run 4")
	wantError(t, d.label(ctx, "x", 1, 9), "no run 9")
	names := func(want ...string) {
		t.Helper()
		var got []string
		for _, run := range must(d.Runs(ctx))[:3] {
			got = append(got, run.Label+"/"+run.Series[0].Name())
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	names("/OSU", "Site MPI/Site MPI", "predicted/tutti")
	check(d.label(ctx, "new", 1, 2, 3))
	names("new/new", "new/new", "new/tutti")
	check(d.label(ctx, "", 1, 3))
	names("/OSU", "new/new", "/tutti")
}
