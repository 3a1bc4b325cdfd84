package traces

import (
	"bytes"
	"encoding/json"
	"math"
	"strings"
	"testing"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
	"github.com/tutti-hpc/tutti/internal/results"
	"github.com/tutti-hpc/tutti/internal/runtime/trace"
)

const (
	ranks = 3
	calls = 100
	cost  = 1000 // nanoseconds of a call, once all have come
)

// program is a loop of work and an allreduce, with known times.
type program struct {
	work    func(rank, call int) int64
	sampled func(call int) (weight int64) // nil for all
	skew    int64                         // of each rank's clock from the one before; not 0 for three hosts
	start   int64
	fixed   bool
}

func (p program) point() choice.Point {
	at := choice.Point{Case: choice.Case{Collective: pattern.AllReduce, Transport: "shm", Ranks: ranks, Hosts: 1}, Bytes: 60}
	if p.skew != 0 {
		at.Transport, at.Hosts = "tcp", ranks
	}
	return at
}

func (p program) trace() string {
	var text bytes.Buffer
	for rank := range ranks {
		line := trace.Line{Start: 1e18 + p.start + int64(rank)*p.skew, Fixed: p.fixed}
		line.Usage = choice.Usage{Point: p.point(), Rank: rank, Choice: "flat,inline", Calls: calls}
		var now int64
		for call := range calls {
			entry, weight := now+p.work(rank, call), int64(1)
			now += max(p.work(0, call), p.work(1, call), p.work(2, call)) + cost
			if p.sampled != nil {
				weight = p.sampled(call)
			}
			if line.Seconds += float64(now-entry) / 1e9; weight > 0 {
				line.Samples = append(line.Samples, trace.Sample{int64(call + 1), weight, entry, now - entry})
			}
		}
		line.Wall = float64(now) / 1e9
		_ = json.NewEncoder(&text).Encode(line)
	}
	return text.String()
}

func read(t *testing.T, text string) *Profile {
	t.Helper()
	p, err := Read(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// lateBy has each rank work for 2 µs, and the late one for more.
func lateBy(extra int64, late func(call int) int) func(rank, call int) int64 {
	return func(rank, call int) int64 {
		if rank == late(call) {
			return 2000 + extra
		}
		return 2000
	}
}

func always(rank int) func(int) int { return func(int) int { return rank } }

func near(a, b float64) bool { return math.Abs(a-b) < 1e-6*max(b, 1) }

func TestWaitingGoesToTheLateRank(t *testing.T) {
	tenths := func(call int) int64 { return int64(call%10/9) * 10 }
	once := func(call int) int { return map[int]int{42: 2}[call] - 1 }
	for name, test := range map[string]struct {
		runs           []program
		waitingFor     [ranks]float64 // µs, of all ranks
		inCalls, least float64
	}{
		"none":            {[]program{{work: lateBy(0, always(0))}}, [ranks]float64{}, 300, 600},
		"one":             {[]program{{work: lateBy(3000, always(2))}}, [ranks]float64{2: 600}, 900, 1500},
		"one, sampled":    {[]program{{work: lateBy(3000, always(2)), sampled: tenths}}, [ranks]float64{2: 600}, 900, 1500},
		"two in turn":     {[]program{{work: lateBy(3000, func(call int) int { return call % 2 })}}, [ranks]float64{300, 300}, 900, 1500},
		"once, unsampled": {[]program{{work: lateBy(300_000, once), sampled: tenths}}, [ranks]float64{1: 600}, 900, 1500},
		"clocks apart":    {[]program{{work: lateBy(3000, always(0)), skew: 1e6}}, [ranks]float64{600}, 900, 1500},
		"two runs": {
			[]program{{work: lateBy(3000, always(0))}, {work: lateBy(3000, always(1)), start: 1e7}}, [ranks]float64{600, 600}, 1800, 3000,
		},
	} {
		text := ""
		for _, run := range test.runs {
			text += run.trace()
		}
		p, waiting := read(t, text), 0.0
		for rank, want := range test.waitingFor {
			if waiting += want; !near(p.WaitingFor[rank]*1e6, want) {
				t.Errorf("%s: the waits are for %v, want %v µs", name, p.WaitingFor, test.waitingFor)
			}
		}
		if !near(p.Waiting*1e6, waiting) || !near(p.InCalls*1e6, test.inCalls) || !near(p.Least*1e6, test.least) {
			t.Errorf("%s: got %+v", name, p)
		}
	}
}

func TestALineCutAnywhereCostsOnlyItself(t *testing.T) {
	whole := program{work: lateBy(0, always(0)), sampled: func(call int) int64 { return int64(call / 99) }}.trace()
	first, _, _ := strings.Cut(whole, "\n")
	for length := 1; length < len(first); length++ {
		if p := read(t, first[:length]+"\n"+whole+first[:length]); p.CutLines != 2 || p.Uses[0].Calls != calls {
			t.Fatalf("cut at %d: got %+v", length, p)
		}
	}
}

func TestSpeedUpOfTheWholeProgram(t *testing.T) {
	app := program{work: lateBy(1000, always(0))} // 4 µs a turn
	at := app.point()
	at.Bytes = 64
	sweep := []results.Series{
		results.NewSeries(at, results.Tutti("ring,inline"), results.Search, 0.1e-6),
		results.NewSeries(at, results.Tutti("ring,inline"), results.Winner, 1e-6, 1e-6),
		results.NewSeries(at, results.Tutti("flat,inline"), results.Default, 1.5e-6, 1.5e-6),
		results.NewSeries(at, results.Subject{Library: "MPICH"}, results.MPI, 0.7e-6, 0.7e-6),
		results.NewSeries(at, results.Tutti("rabenseifner,inline"), results.Search, 0.1e-6),
	}
	for _, test := range []struct {
		rule             string
		preloaded, fixed bool
		want             float64
	}{
		{rule: "flat,inline", want: 1},
		{rule: "ring,inline", want: 4 / 3.5},
		{rule: "ring,inline", fixed: true, want: 1},
		{rule: "mpi,else=ring,inline", want: 4 / 3.5},
		{rule: "mpi,else=ring,inline", preloaded: true, want: 4 / 3.2},
		{rule: "rabenseifner,inline", want: 4.0 / 3}, // no more than the calls took
		{rule: "direct,inline", want: 1},             // not timed
	} {
		own, delegated := strings.CutPrefix(test.rule, "mpi,else=")
		c, err := choice.Parse(at.Collective, own)
		if err != nil {
			t.Fatal(err)
		} else if delegated {
			c.MPI = schedule.MPIAlone
		}
		app.fixed = test.fixed
		p := read(t, app.trace())
		p.Preloaded = test.preloaded
		if got := p.SpeedUp(sweep, &choice.Table{Entries: []choice.Entry{{Case: at.Case, Rules: []choice.Rule{{Choice: c}}}}}); !near(got, test.want) {
			t.Errorf("%+v: got %v", test, got)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(program{work: lateBy(3000, always(2)), sampled: func(call int) int64 { return int64(call / 98) }}.trace())
	f.Fuzz(func(t *testing.T, text string) {
		if p, err := Read(strings.NewReader(text)); err == nil && !(0 <= p.Waiting && max(p.InCalls, p.Least) <= p.Wall*1.001) {
			t.Errorf("got %+v", p)
		}
	})
}
