package reports

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/results"
)

// wantText looks for phrases, wherever the lines break.
func wantText(t *testing.T, r *Report, opts Options, phrases ...string) string {
	t.Helper()
	var out strings.Builder
	if err := r.Write(&out, opts); err != nil {
		t.Fatal(err)
	}
	for _, phrase := range phrases {
		if !strings.Contains(strings.Join(strings.Fields(out.String()), " "), phrase) {
			t.Errorf("%q is missing from\n%s", phrase, &out)
		}
	}
	return out.String()
}

func TestConclusionsNameTheFastestWhoeverItIs(t *testing.T) {
	p := at(pattern.Scan, 8)
	for theirs, want := range map[float64]string{
		20:   "tutti is fastest. On average it is 2.00x as fast as Open MPI 5.0. - tutti is never slower by more than noise, over 1 point",
		5:    "Open MPI 5.0 is fastest. On average it is 2.00x as fast as tutti. - tutti loses at 1 of 1 point",
		10.1: "Nothing is clearly fastest. On average tutti is 1.01x as fast as Open MPI 5.0 (within noise).",
	} {
		wantText(t, reportOf(timed(p, ring, results.Winner, 10), timed(p, openMPI, results.MPI, theirs)), Options{conclusions: true}, want)
	}
}

func TestCrowdedConclusionsKeepToTheirLinesAndShowAWrongResult(t *testing.T) {
	run := example()
	run.Finished, run.Series[1].Oversubscribed = false, true
	for i := range 12 {
		run.Notes = append(run.Notes, fmt.Sprint("Note ", i, strings.Repeat(" word", 40)))
		library := results.Subject{Library: fmt.Sprint("A long name of an MPI library, number ", i)}
		run.Series = append(run.Series, timed(run.Series[1].Point, library, results.MPI, 9), timed(run.Series[1].Point, library, results.TunedMPI, 6))
	}
	run.Notes = append(run.Notes, "ring gave a wrong result")
	r := New([]results.Run{run}, Filter{})
	r.Hints = slices.Repeat([]string{"Save the tuned choices:\ntutti export -o table.json"}, 4)
	text := wantText(t, r, Options{conclusions: true}, "ring gave a wrong result", "12 more notes", "unfinished", "tutti export -o table.json")
	if strings.Count(text, "\n") > 25 || widest(text) > 80 {
		t.Errorf("it is too large:\n%s", text)
	}
}

func TestAnyContenderCanBeTheBaseline(t *testing.T) {
	mpis := New([]results.Run{imported(1, "Open MPI", 2, 8), imported(2, "MPICH", 4, 4), imported(3, "MPICH 5", 1, 1)}, Filter{})
	wantText(t, mpis, Options{}, "MPICH 5 (imported) is fastest", "Speed-up over MPICH (imported)")
	if err := mpis.setBaseline("openmpi"); err != nil {
		t.Fatal(err)
	}
	wantText(t, mpis, Options{}, "it is 4.00x as fast as Open MPI (imported)", "all 2 points ~1.00x 4.00x",
		"The worst is allreduce 16 B, 4 ranks, where MPICH 5 (imported) is 8.00x as fast", "8 B 2.00 µs 4.00 µs 0.50x 1.00 µs 2.00x")
	wantText(t, mpis, Options{Format: "json"}, `"of": "MPICH 5 (imported)", "over": "Open MPI (imported)", "collective": "all", "speedup": 4`)
	wantText(t, mpis, Options{Format: "svg", Plot: "speedup"}, "Speed-up over Open MPI")
	for name, want := range map[string]string{"mpich": "<nil>", "mpi": "could be any of", "Intel": `the report has "MPICH (imported)"`, "": "no contender"} {
		if err := mpis.setBaseline(name); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %s", name, err, want)
		}
	}
	elsewhere := imported(2, "Site", 1)
	elsewhere.Series[0].Ranks = 64
	wantText(t, New([]results.Run{example(), elsewhere}, Filter{}), Options{conclusions: true}, `in common with tutti: "Site (imported)"`)
	sweep := New([]results.Run{example()}, Filter{})
	if err := sweep.setBaseline("Open MPI"); err != nil {
		t.Fatal(err)
	}
	wantText(t, sweep, Options{}, "Speed-up over Open MPI 5.0 Geometric", "all 3 points 1.34x 1.06x 0.45x 1.36x")
}

func TestUnlikeImportsStayApartAndRepeatsArePooled(t *testing.T) {
	runs := []results.Run{imported(1, "Site", 3), imported(2, "Site", 4), imported(3, "Site", 50), imported(4, "Site", 7), imported(5, "Site", 9),
		newRun(6, results.Measured, timed(at(pattern.AllReduce, 8), ring, results.Winner, 1))}
	gpu := &runs[3].Series[0]
	gpu.Form.Memory, gpu.Overlap, gpu.Tails = results.GPU, []float64{85}, map[int][]float64{50: {6e-6}, 99: {30e-6}}
	runs[4].Series[0].Form.Datatype = "MPI_CHAR"
	r := New(runs, Filter{})
	wantLines(t, figures(r),
		"allreduce 8 B, 4 ranks: Site (imported) 4.00 µs",
		"allreduce 8 B, shm, 4 ranks: tutti 1.00 µs",
		"allreduce 8 B, shm, 4 ranks: Site (imported) 4.00 µs",
		"allreduce 8 B, shm, 4 ranks: Site (imported, MPI_CHAR) 9.00 µs",
		"allreduce 8 B, GPU memory, 4 ranks: Site (imported) 7.00 µs",
		"allreduce 8 B, MPI_CHAR, 4 ranks: Site (imported) 9.00 µs")
	wantText(t, r, Options{}, "P50 P99 overlap", "7.00 µs 6.00 µs 30.0 µs 85%")
	wantText(t, r, Options{Format: "csv"}, "GPU memory,6e-06,,,3e-05,85")
}

func TestEstimatesAreMarked(t *testing.T) {
	rough := timed(at(pattern.Scan, 64), ring, results.Winner, 2)
	rough.Estimated = true
	r := New([]results.Run{newRun(1, results.Simulated, timed(at(pattern.Scan, 8), ring, results.Winner, 1), rough)}, Filter{})
	wantText(t, r, Options{}, "1.00 µs 5%", "2.00 µs* 5%", "*: estimated")
	for format, mark := range map[string]string{"csv": ",true", "json": `"estimated": true`, "bench": "estimated=true/bytes=64", "svg": "estimated"} {
		wantText(t, r, Options{Format: format, Plot: "time"}, mark)
	}
}

func TestPlotsAgainstRankCountAndDate(t *testing.T) {
	var runs []results.Run
	for day := range 3 {
		run := newRun(int64(day+1), results.Simulated)
		run.Started = run.Started.Add(time.Duration(day) * 48 * time.Hour)
		for _, ranks := range []int{3, 48, 768} {
			p := at(pattern.Scan, 8)
			p.Ranks = ranks
			run.Series = append(run.Series, timed(p, ring, results.Winner, float64(ranks+day)))
		}
		runs = append(runs, run)
	}
	r := New(runs, Filter{})
	elements(t, wantText(t, r, Options{Format: "svg", Plot: "ranks"}, "scan 8 B, shm (simulated)", ">48<", ">768<"), true)
	elements(t, wantText(t, r, Options{Format: "svg", Plot: "date"}, "scan 8 B, shm, 3 ranks (simulated)", ">2026-01-0"), true)
	wantText(t, r, Options{Format: "html"}, "Time against rank count", "Time against date")
	if history := r.rows()[0].tuned().history; len(history) != 3 || formatTime(history[0].Median) != "3.00 µs" || !history[2].started.Equal(runs[2].Started) {
		t.Errorf("the history is %v", history)
	}
	for _, plot := range []string{"ranks", "date"} {
		if err := New(runs[:1], Filter{Ranks: []int{3}}).Write(&strings.Builder{}, Options{Format: "svg", Plot: plot}); !strings.Contains(fmt.Sprint(err), "two") {
			t.Errorf("%s: got %v", plot, err)
		}
	}
}
