package trace

import (
	"bytes"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
)

func open(t *testing.T) *Writer {
	t.Setenv("TUTTI_TRACE", filepath.Join(t.TempDir(), "trace"))
	w, err := Open(0, 2)
	if err != nil {
		t.Fatal(err)
	}
	return w
}

// written adds up the lines so far.
func written(t *testing.T, w *Writer) (sum Line, lines int) {
	text, _ := os.ReadFile(w.file)
	for decoder := json.NewDecoder(bytes.NewReader(text)); decoder.More(); lines++ {
		var l Line
		if err := decoder.Decode(&l); err != nil {
			t.Fatal(err)
		}
		sum.Calls, sum.Seconds, sum.Wall, sum.Samples = sum.Calls+l.Calls, sum.Seconds+l.Seconds, l.Wall, append(sum.Samples, l.Samples...)
	}
	return sum, lines
}

func call(team *Team, first, wait time.Duration) {
	c := team.Counter(choice.Point{}, schedule.Choice{}, false)
	team.Begin(c)
	if time.Sleep(first); wait > 0 {
		team.Wait()
		time.Sleep(wait)
	}
	team.End(c)
}

func TestShortCallsAreSampledAndRareWaitsAreNot(t *testing.T) {
	var numbers [2][]int64
	for rank := range numbers {
		synctest.Test(t, func(t *testing.T) {
			const calls = 40_000
			w := open(t)
			team, timed, want := w.Team([]int{0, 1}), 0, time.Duration(0)
			for i := range calls {
				first, wait := time.Duration(300+100*(i%2)+200*rank), time.Duration(i%8000/7999)*4*time.Millisecond
				if call(team, first, wait); team.began != 0 {
					timed++
				}
				want += first + wait
			}
			time.Sleep(time.Second)
			if err := w.Close(); err != nil {
				t.Fatal(err)
			}
			got, _ := written(t, w)
			if got.Calls != calls || math.Abs(got.Seconds/want.Seconds()-1) > 0.02 || got.Wall < 1+want.Seconds()/2 || timed > calls/15 {
				t.Errorf("%d calls of %v s in %v s, with %d timed; they took %v", got.Calls, got.Seconds, got.Wall, timed, want)
			}
			var weight int64
			for _, s := range got.Samples {
				numbers[rank], weight = append(numbers[rank], s.Number()), weight+s.Weight()
			}
			if len(got.Samples) > 400 || weight < calls*9/10 || weight > calls {
				t.Errorf("%d samples stand for %d calls", len(got.Samples), weight)
			}
		})
	}
	if !slices.Equal(numbers[0], numbers[1]) {
		t.Errorf("the ranks sampled other calls: %v", numbers)
	}
}

func TestMostOfARunIsWrittenAtAnyTimeInFewLines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := open(t)
		defer w.Close()
		for second := 1; second <= 3600; second++ {
			team := w.Team([]int{0, 1})
			call(team, 0, time.Second)
			if team.Close(); second%300 != 0 {
				continue
			}
			synctest.Wait()
			if got, lines := written(t, w); got.Calls < second*3/4 || lines > 50 {
				t.Fatalf("after %d s there are %d calls in %d lines", second, got.Calls, lines)
			}
		}
	})
}

func TestAFileThatCannotBeWrittenIsAnError(t *testing.T) {
	w := open(t)
	call(w.Team([]int{0}), 0, 0)
	if err := os.RemoveAll(filepath.Dir(w.file)); err != nil {
		t.Fatal(err)
	}
	_, atStart := Open(0, 1)
	for _, err := range []error{atStart, w.Close()} {
		if err == nil || !strings.Contains(err.Error(), "TUTTI_TRACE") {
			t.Errorf("got %v", err)
		}
	}
}

func TestATraceStaysWhereItWasOpened(t *testing.T) {
	folder := t.TempDir()
	t.Chdir(folder)
	t.Setenv("TUTTI_TRACE", "calls.jsonl")
	w, err := Open(0, 2)
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	call(w.Team([]int{0, 1}), 0, 0)
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	if text, err := os.ReadFile(filepath.Join(folder, "calls.jsonl")); !bytes.Contains(text, []byte(`"calls":1`)) {
		t.Errorf("got %q, %v", text, err)
	}
}
