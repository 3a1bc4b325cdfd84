package reports

import (
	"errors"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/results"
	"github.com/tutti-hpc/tutti/internal/results/access"
)

// imported is a file of allreduce times in microseconds, at 8 B, 16 B and so on.
func imported(id int64, label string, micros ...float64) results.Run {
	run := newRun(id, results.Imported)
	run.Label = label
	for i, m := range micros {
		p := at(pattern.AllReduce, 8<<i)
		p.Transport, p.Hosts = "", 0
		run.Series = append(run.Series, results.NewSeries(p, results.Subject{Library: label}, results.MPI, m*1e-6))
	}
	return run
}

func gate(t *testing.T, now, before []results.Run, tolerance float64) string {
	t.Helper()
	c, err := Compare(New(now, Filter{}), New(before, Filter{}), tolerance)
	if err != nil {
		return err.Error()
	}
	for _, format := range []string{"table", "markdown", "html", "csv", "json"} {
		var out strings.Builder
		if err := c.Write(&out, Options{Format: format}); err != nil || strings.Contains(out.String(), "NaN") {
			t.Errorf("%s: %v\n%s", format, err, &out)
		}
	}
	switch err := c.err(); {
	case err == nil:
		return "pass"
	case errors.Is(err, access.ErrInconclusive):
		return "cannot tell"
	default:
		return err.Error()
	}
}

func TestTheGate(t *testing.T) {
	small, large := at(pattern.Scan, 8), at(pattern.Scan, 64)
	sweep := func(series ...results.Series) []results.Run {
		return []results.Run{newRun(1, results.Measured, series...)}
	}
	win := func(micros float64) results.Series { return timed(small, ring, results.Winner, micros) }
	raw := func(samples ...float64) results.Series {
		return results.NewSeries(small, ring, results.Winner, samples...)
	}
	mpi := func(library, version string, micros float64) results.Series {
		return timed(small, results.Subject{Library: library, Version: version}, results.MPI, micros)
	}
	with := func(runs []results.Run, change func(*results.Run)) []results.Run { change(&runs[0]); return runs }
	sameCommand := func(r *results.Run) { r.Settings = "with Open MPI" }
	onGPU := func(r *results.Run) { r.Series[0].Form.Memory = results.GPU }
	steady := []results.Series{timed(large, ring, results.Winner, 1), timed(at(pattern.Scan, 512), ring, results.Winner, 1)}
	files := func(runs ...results.Run) []results.Run { return runs }
	for name, c := range map[string]struct {
		now, before []results.Run
		want        string
	}{
		"faster":               {sweep(win(5)), sweep(win(10)), "pass"},
		"within the tolerance": {sweep(win(11.2)), sweep(win(10)), "pass"},
		"slower":               {sweep(win(13)), sweep(win(10)), "1 regression"},
		"only the MPI slower":  {sweep(win(10), mpi("A", "1", 20)), sweep(win(10), mpi("A", "1", 10)), "1 regression"},
		"the second MPI slower": {sweep(mpi("A", "1", 10), mpi("B", "1", 20)),
			sweep(mpi("A", "1", 10), mpi("B", "1", 10)), "1 regression"},
		"an upgraded MPI":        {sweep(win(10), mpi("A", "2", 20)), sweep(win(10), mpi("A", "1", 10)), "1 regression"},
		"one MPI for another":    {sweep(mpi("B", "1", 20)), sweep(mpi("A", "1", 10)), "1 regression"},
		"an MPI not asked for":   {sweep(win(10), mpi("B", "1", 20)), sweep(win(10), mpi("A", "1", 10)), "pass"},
		"an MPI that died":       {with(sweep(win(10)), sameCommand), with(sweep(win(10), mpi("A", "1", 10)), sameCommand), "1 missing time"},
		"a missing size":         {sweep(win(10)), sweep(win(10), timed(large, ring, results.Winner, 1)), "1 missing time"},
		"a new size":             {sweep(win(10), timed(large, ring, results.Winner, 1)), sweep(win(10)), "pass"},
		"nothing timed":          {sweep(), sweep(win(10)), "1 missing time"},
		"one sample":             {sweep(raw(10e-6)), sweep(win(10)), "cannot tell"},
		"noise":                  {sweep(raw(2e-6, 40e-6, 5e-6, 10e-6, 25e-6, 9e-6)), sweep(win(10)), "cannot tell"},
		"one time wild":          {sweep(append(steady, raw(15e-6, 60e-6, 20e-6, 90e-6, 40e-6, 30e-6))...), sweep(append(steady, win(10))...), "cannot tell"},
		"imports alike":          {files(imported(2, "new", 3.03, 7)), files(imported(1, "old", 3, 7)), "pass"},
		"imports slower":         {files(imported(2, "new", 3, 14)), files(imported(1, "old", 3, 7)), "1 regression"},
		"an import cut short":    {files(imported(2, "new", 3)), files(imported(1, "old", 3, 7, 9)), "2 missing times"},
		"another kind of memory": {with(files(imported(2, "new", 3)), onGPU), files(imported(1, "old", 3)), "1 missing time"},
		"repeats, the last good": {files(imported(2, "new", 6), imported(3, "new", 12), imported(4, "new", 3)),
			files(imported(1, "old", 3)), "cannot tell"},
		"another goal": {with(sweep(win(10)), func(r *results.Run) { r.Goal = results.Throughput }), sweep(win(10)),
			"run 1 timed throughput and run 1 timed latency; compare runs with the same goal"},
		"the mean for the slowest": {with(files(imported(2, "new", 3)), func(r *results.Run) { r.Series[0].Setting = "mean of ranks" }),
			with(files(imported(1, "old", 3)), func(r *results.Run) { r.Series[0].Setting = "slowest rank" }),
			"run 2 has times of the mean of ranks and run 1 of the slowest rank; run the benchmark with the same options"},
		"nothing in common": {sweep(mpi("A", "1", 10)), sweep(win(10)),
			`the two have no contender, and so no point in common: one has "A 1" and the other "tutti"`},
	} {
		if got := gate(t, c.now, c.before, 0.1); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
	if got := gate(t, sweep(win(11.5)), sweep(win(10)), 0); got != "1 regression" {
		t.Errorf("with no tolerance: %s", got)
	}
}

// noisySweep has 40 points, whose samples scatter by 15%, and whose medians drift by 3% from run to run.
// The first few take 1.5 times as long.
func noisySweep(random *rand.Rand, slowed int) *Report {
	var series []results.Series
	for i := range 40 {
		s := results.NewSeries(at(pattern.Collectives()[1+i/8], 8<<(i%8)), ring, results.Winner)
		drift := 0.03 * random.NormFloat64()
		if i < slowed {
			drift += math.Log(1.5)
		}
		for range 12 {
			s.Samples = append(s.Samples, 1e-6*math.Exp(drift+0.15*random.NormFloat64()))
		}
		series = append(series, s)
	}
	return reportOf(series...)
}

func TestTheGateIsRight19TimesIn20(t *testing.T) {
	for slowed, want := range map[int]string{0: "pass", 8: "fail", 40: "fail"} {
		random, outcomes := rand.New(rand.NewPCG(1, 2)), map[string]int{}
		for range 100 {
			c, err := Compare(noisySweep(random, slowed), noisySweep(random, 0), 0.1)
			if err != nil {
				t.Fatal(err)
			}
			outcomes[c.outcome()]++
		}
		if outcomes[want] < 95 {
			t.Errorf("with %d points slowed: %v", slowed, outcomes)
		}
	}
}
