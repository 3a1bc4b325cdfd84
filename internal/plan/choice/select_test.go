package choice

import (
	"fmt"
	"iter"
	"strings"
	"testing"

	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
)

func layoutOf(at Point) *pattern.Layout { return pattern.EvenLayout(at.Ranks, at.Hosts) }

func allreduce(transport string, hosts, each, bytes int) Point {
	return Point{Case{Collective: pattern.AllReduce, Transport: transport, Ranks: hosts * each, Hosts: hosts}, bytes}
}

func entry(at Point, text string) Entry {
	return Entry{at.Case, []Rule{{From: 8, Choice: builtIn(at.Collective, text)}}, at.Bytes, 0}
}

// points covers all collectives on layouts that are small, awkward and large.
func points() iter.Seq[Point] {
	return func(yield func(Point) bool) {
		for _, collective := range pattern.Collectives() {
			for _, c := range []Case{
				{Transport: "local", Ranks: 1, Hosts: 1}, {Transport: "local", Ranks: 2, Hosts: 1},
				{Transport: "shm", Ranks: 7, Hosts: 1, Symmetric: true}, {Transport: "shm", Ranks: 8, Hosts: 1},
				{Transport: "tcp", Ranks: 6, Hosts: 6}, {Transport: "tcp", Ranks: 13, Hosts: 3}, {Transport: "ofi", Ranks: 128, Hosts: 8},
			} {
				for _, c.Ordered = range []bool{false, true} {
					for _, bytes := range []int{0, 8, 1000, 16 << 10, 400 << 10, 16 << 20} {
						if c.Collective = collective; !yield(Point{c.Canonical(), bytes}) {
							return
						}
					}
				}
			}
		}
	}
}

func TestBuiltInChoicesAreLegalAndCanBeTyped(t *testing.T) {
	for at := range points() {
		layout := layoutOf(at)
		layout.Oversubscribed = at.Ranks == 6
		candidates := Candidates(at, layout)
		if len(candidates) == 0 {
			t.Fatalf("%v has no candidates", at)
		}
		choices := append(Baselines(at, layout), Default(at, layout), RuleOfThumb(at, layout), Baseline(at, layout))
		for i := 0; i < len(candidates); i += 7 {
			choices = append(choices, candidates[i])
		}
		for _, c := range choices {
			if err := Legal(c, at.Case, layout); err != nil {
				t.Fatalf("%v at %v: %v", c, at, err)
			}
			if again, err := Parse(at.Collective, c.String()); again != c {
				t.Fatalf("%v reads as %v, %v", c, again, err)
			}
		}
	}
}

func TestBaselinesFollowThePublishedThresholds(t *testing.T) {
	for _, test := range []struct {
		collective          pattern.Collective
		ranks, hosts, bytes int
		want                string // by MPICH's device, by MPICH, then by Open MPI
	}{
		{pattern.AllReduce, 8, 1, 56, "recursive-doubling"},
		{pattern.AllReduce, 8, 1, 64, "rabenseifner recursive-doubling"},
		{pattern.AllReduce, 8, 1, 10000, "rabenseifner ring"},
		{pattern.AllReduce, 8, 2, 8, "hierarchical recursive-doubling"},
		{pattern.AllReduce, 8, 2, 16, "hierarchical-circulant recursive-doubling"},
		{pattern.AllReduce, 8, 8, 8, "recursive-doubling"},
		{pattern.Barrier, 8, 2, 0, "hierarchical dissemination recursive-doubling"},
		{pattern.Broadcast, 7, 1, 1 << 20, "k-nomial split-binary"},
		{pattern.Broadcast, 16, 1, 12288, "k-nomial split-binary"},
		{pattern.Broadcast, 16, 1, 512 << 10, "scatter-doubling chain"},
		{pattern.Broadcast, 16, 4, 256 << 10, "hierarchical scatter-doubling split-binary"},
		{pattern.Broadcast, 12, 4, 256 << 10, "scatter-allgather split-binary"},
		{pattern.Reduce, 16, 4, 64 << 10, "hierarchical rabenseifner chain"},
		{pattern.Exchange, 8, 1, 256, "bruck flat"},
		{pattern.Exchange, 8, 1, 32 << 10, "flat pairwise"},
		{pattern.AllGather, 6, 1, 10000, "bruck neighbor-exchange"},
		{pattern.ReduceScatter, 6, 1, 4096, "recursive-halving ring"},
	} {
		at := Point{Case{Collective: test.collective, Transport: either(test.hosts == 1, "shm", "tcp"), Ranks: test.ranks, Hosts: test.hosts}, test.bytes}
		var names []string
		for _, c := range Baselines(at, layoutOf(at)) {
			if names = append(names, c.Algorithm.Name); c.Near != schedule.ProtoTwoSided {
				t.Errorf("%v is not two-sided", c)
			}
		}
		if got := strings.Join(names, " "); got != test.want {
			t.Errorf("%v: got %s, want %s", at, got, test.want)
		}
	}
}

func TestCandidatesLeaveOutWhatCannotWin(t *testing.T) {
	for at := range points() {
		for _, c := range Candidates(at, layoutOf(at)) {
			if c.Segment > at.Bytes || at.Bytes <= 64 && c.Store != schedule.Cached || at.Hosts == 1 && c.Algorithm.Hierarchical ||
				at.Bytes == 16<<20 && c.Near == schedule.ProtoInline && at.Ranks < 100 {
				t.Fatalf("%v is a candidate at %v", c, at)
			}
		}
	}
}

func TestSelectTakesTheNearestSensibleEntry(t *testing.T) {
	const mib = 1 << 20
	table := &Table{Entries: []Entry{
		entry(allreduce("shm", 1, 8, mib), "ring,pull,segment=1KiB"),
		entry(allreduce("tcp", 2, 4, mib), "ring,pull,segment=2KiB"),
		entry(allreduce("tcp", 8, 1, mib), "ring,push,segment=3KiB"),
		entry(allreduce("shm", 1, 2, mib), "flat,pull,segment=4KiB"),
		entry(allreduce("local", 1, 64, mib), "ring,get,segment=5KiB"),
		entry(allreduce("tcp", 64, 1, 1024), "ring,push,segment=6KiB"),
	}}
	ordered, loose := allreduce("shm", 1, 8, mib), allreduce("shm", 1, 8, mib)
	ordered.Ordered, loose.Sync.In = true, schedule.NoSync
	for _, test := range []struct {
		why   string
		at    Point
		entry int // counted from 1; 0 for none
	}{
		{"one host", allreduce("shm", 1, 8, 4096), 1},
		{"two hosts", allreduce("tcp", 2, 4, 4096), 2},
		{"eight hosts", allreduce("tcp", 8, 1, 4096), 3},
		{"a team within one host of a cluster", allreduce("tcp", 1, 8, 4096), 1},
		{"a nearby team size", allreduce("shm", 1, 7, mib), 1},
		{"nearby hosts", allreduce("tcp", 3, 4, mib), 2},
		{"another sync mode", loose, 1},
		{"far larger than tuned, where nothing changes", allreduce("shm", 1, 8, 1<<30), 1},
		{"far larger than tuned", allreduce("tcp", 64, 1, mib), 0},
		{"flat does not scale from two ranks to three", allreduce("shm", 1, 3, mib), 1},
		{"ring reorders, and flat does not scale", ordered, 0},
		{"get needs goroutines", allreduce("shm", 1, 64, mib), 0},
		{"too many ranks", allreduce("shm", 1, 1024, mib), 0},
	} {
		want := Default(test.at, layoutOf(test.at))
		if test.entry > 0 {
			want = table.Entries[test.entry-1].Rules[0].Choice
		}
		if got := table.Select(test.at, layoutOf(test.at)); got != want {
			t.Errorf("%s: got %v, want %v", test.why, got, want)
		}
	}
}

func TestRulesChangeAtTheirSize(t *testing.T) {
	table := mustRead(t, version1(t))
	for bytes, want := range map[int]string{0: "recursive-doubling", 4095: "recursive-doubling", 4096: "ring", 1 << 32: "ring"} {
		at := allreduce("shm", 1, 4, bytes)
		if got := table.Select(at, layoutOf(at)); got.Algorithm.Name != want {
			t.Errorf("%d bytes take %v, want %s", bytes, got, want)
		}
	}
}

func TestMergeKeepsSizesThatWereNotTunedAgain(t *testing.T) {
	older, again := mustRead(t, version1(t)), Entry{Case: allreduce("shm", 1, 4, 0).Case}
	again.Add(1024, builtIn(pattern.AllReduce, "flat"))
	again.Add(65536, builtIn(pattern.AllReduce, "rabenseifner"))
	merged := older.Merge(&Table{Entries: []Entry{again}})
	const want = "[{8 recursive-doubling,inline <nil>} {1024 flat,push <nil>} {8192 rabenseifner,push <nil>} {65537 ring,pull,segment=32KiB,stream <nil>}]"
	if got := fmt.Sprint(merged.Entries[1].Rules); got != want || len(merged.Entries) != 3 {
		t.Errorf("got %s", got)
	}
	if merged.Digest() == older.Digest() || older.Digest() != mustRead(t, version1(t)).Digest() {
		t.Error("merging must change the digest, and leave the older table alone")
	}
}
