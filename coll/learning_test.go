package coll_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tutti-hpc/tutti/coll"
	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/learn"
	"github.com/tutti-hpc/tutti/pgas"
)

const fileVariable = "TUTTI_TEST_FILE"

// sharedFile names a new file, which is the test's own in the processes that it has passed fileVariable to.
func sharedFile(t *testing.T) string {
	return cmp.Or(os.Getenv(fileVariable), filepath.Join(t.TempDir(), "app.json"))
}

func readTable(file string) (*choice.Table, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	return choice.ReadTable(strings.NewReader(string(text)))
}

func learnedRules(t testing.TB, file string) (rules []choice.Rule) {
	t.Helper()
	table, err := readTable(file)
	if err != nil {
		t.Fatal(err)
	}
	for _, e := range table.Entries {
		rules = append(rules, slices.DeleteFunc(e.Rules, func(r choice.Rule) bool { return r.Evidence == nil })...)
	}
	return rules
}

func oneRule(ranks int, collective, choice string) string {
	return fmt.Sprintf(`{"format": "tutti-table", "version": 1, "cases": [
		{"collective": %q, "transport": "local", "ranks": %d, "rules": [{"from": 0, "choice": %q}]}]}`, collective, ranks, choice)
}

func writeFile(t testing.TB, text string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "table.json")
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

// sums makes checked allreduces, and lists the choices that ran.
func sums(team *coll.Team, calls, length int) (ran []string, err error) {
	x := make([]int64, length)
	for call := range calls {
		x[0] = int64(call)
		if err := coll.AllReduce(team, x, x, coll.Sum); err != nil {
			return nil, err
		} else if x[0] != int64(call*team.Size()) {
			return nil, fmt.Errorf("call %d gives %d by %s", call, x[0], team.LastChoice())
		}
		ran = append(ran, team.LastChoice().String())
	}
	return ran, nil
}

func distinct(names []string) int { return len(slices.Compact(slices.Sorted(slices.Values(names)))) }

func TestRanksThatLearnSwitchAtTheSameCalls(t *testing.T) {
	defer learn.Hurry()()
	file := sharedFile(t)
	t.Setenv("TUTTI_LEARN", file)
	var ran [3][]string
	runJob(t, "local", len(ran), func(r *pgas.Rank, team *coll.Team) (err error) {
		ran[r.ID()], err = sums(team, 100, 500)
		return err
	})
	if !slices.Equal(ran[0], ran[1]) || !slices.Equal(ran[0], ran[2]) || distinct(ran[0]) < 4 {
		t.Fatalf("the ranks differ, or have run only %d choices", distinct(ran[0]))
	}
	rules := learnedRules(t, file)
	if len(rules) != 1 || rules[0].Evidence.Bytes != 4000 || rules[0].Evidence.Start != ran[0][0] || len(rules[0].Evidence.Tried()) < 4 {
		t.Fatalf("the file has %+v", rules)
	}
	for _, variable := range []string{"TUTTI_LEARN", "TUTTI_TABLE"} {
		t.Setenv("TUTTI_LEARN", "")
		t.Setenv(variable, file)
		runJob(t, "local", len(ran), func(_ *pgas.Rank, team *coll.Team) error {
			next, err := sums(team, 1, 500)
			if err == nil && next[0] != rules[0].Choice.String() {
				err = fmt.Errorf("with %s the next run starts with %s, not %s", variable, next[0], rules[0].Choice)
			}
			return err
		})
	}
}

func TestLearningStartsFromTheTableUntilTheFileExists(t *testing.T) {
	file := sharedFile(t)
	t.Setenv("TUTTI_LEARN", file)
	for _, given := range []string{"ring", "flat"} {
		t.Setenv("TUTTI_TABLE", writeFile(t, oneRule(3, "allreduce", given)))
		runJob(t, "local", 3, func(_ *pgas.Rank, team *coll.Team) error {
			ran, err := sums(team, 1, 500)
			if err == nil && !strings.HasPrefix(ran[0], "ring") {
				err = fmt.Errorf("given %s, it ran %s", given, ran[0])
			}
			return err
		})
	}
	if left, _ := os.ReadDir(filepath.Dir(file)); len(left) != 1 {
		t.Errorf("the folder has %v", left)
	}
}

func TestWhichTeamsLearn(t *testing.T) {
	defer learn.Hurry()()
	t.Setenv("TUTTI_LEARN", sharedFile(t))
	for name, c := range map[string]struct {
		opts   []coll.TeamOption
		learns bool
	}{
		"no option":          {nil, true},
		"a table":            {[]coll.TeamOption{coll.WithTable(nil)}, false},
		"no file":            {[]coll.TeamOption{coll.WithLearning("")}, false},
		"a file and a table": {[]coll.TeamOption{coll.WithLearning(sharedFile(t)), coll.WithTable(nil)}, true},
	} {
		runJob(t, "local", 4, func(r *pgas.Rank, world *coll.Team) error {
			team, err := world.Split(r.ID()%2, 0, c.opts...)
			if err != nil {
				return err
			}
			ran, err := sums(team, 40, 500)
			if err == nil && (distinct(ran) > 1) != c.learns {
				err = fmt.Errorf("with %s a team ran %d choices", name, distinct(ran))
			}
			return err
		})
	}
}

func TestJobsThatShareAFileLoseNothing(t *testing.T) {
	defer learn.Hurry()()
	const jobs = 6
	file, errs := sharedFile(t), make([]error, jobs)
	var running sync.WaitGroup
	for job := range jobs {
		running.Go(func() {
			errs[job] = pgas.Run(t.Context(), func(r *pgas.Rank) error {
				team, err := coll.World(r, coll.WithLearning(file))
				if err == nil {
					_, err = sums(team, 40, 16<<job)
				}
				return err
			}, pgas.Ranks(2))
		})
	}
	running.Wait()
	if err, rules := errors.Join(errs...), learnedRules(t, file); err != nil || len(rules) != jobs {
		t.Errorf("%d jobs have left %d rules: %v", jobs, len(rules), err)
	}
}

func TestTheFileIsSavedWhileTheJobRunsAndWhenItFails(t *testing.T) {
	defer learn.Hurry()()
	file := writeFile(t, oneRule(2, "barrier", "dissemination"))
	t.Setenv("TUTTI_LEARN", file)
	failure := errors.New("out of luck")
	err := pgas.Run(t.Context(), withWorld(func(r *pgas.Rank, team *coll.Team) error {
		_, err := sums(team, 40, 100)
		for err == nil && len(learnedRules(t, file)) == 0 {
			time.Sleep(20 * time.Millisecond)
			err = context.Cause(r.Context())
		}
		var ran, more []string
		for changes := 0; err == nil && changes < 3; ran = more { // by then a block at this size has ended
			if more, err = sums(team, 1, 1000); ran != nil && distinct(append(ran, more...)) > 1 {
				changes++
			}
		}
		if err == nil {
			_, err = sums(team, 20, 1000)
		}
		return cmp.Or(err, failure)
	}), pgas.Ranks(2))
	if rules := learnedRules(t, file); !errors.Is(err, failure) || len(rules) != 2 {
		t.Errorf("%d rules after %v", len(rules), err)
	}
}

func TestAFileThatCannotBeLearnedIntoIsRefusedAndKept(t *testing.T) {
	const notes = "my notes\n"
	other := writeFile(t, notes)
	for file, want := range map[string]string{
		other:       "table.json: line 1: a table is JSON",
		t.TempDir(): "is not a regular file",
		filepath.Join(t.TempDir(), "missing", "app.json"): "cannot make a file in the folder of",
	} {
		t.Setenv("TUTTI_LEARN", file)
		err := pgas.Run(t.Context(), func(r *pgas.Rank) error {
			_, err := coll.World(r)
			return errors.Join(mentions(err, "TUTTI_LEARN: "), mentions(err, want))
		}, pgas.Ranks(3))
		if err != nil {
			t.Error(err)
		}
	}
	if text, _ := os.ReadFile(other); string(text) != notes {
		t.Errorf("the file now has %q", text)
	}
}

func TestAllRanksMustLearnOrNone(t *testing.T) {
	files := []string{"", sharedFile(t)}
	runJob(t, "local", 2, func(r *pgas.Rank, world *coll.Team) error {
		_, err := world.Dup(coll.WithLearning(files[r.ID()]))
		return mentions(err, "only one of ranks 0 and 1 has TUTTI_LEARN or WithLearning set")
	})
}

func TestReproducibleSumsKeepTheirBitsWhileATeamLearns(t *testing.T) {
	defer learn.Hurry()()
	const ranks, length = 5, 300
	random := rand.New(rand.NewPCG(1, 1))
	var src [ranks][length]float64
	var want [length]float64
	for i := range length {
		column := make([]float64, ranks)
		for rank := range column {
			column[rank] = random.NormFloat64() * math.Pow(10, 8*random.Float64())
			src[rank][i] = column[rank]
		}
		want[i] = releasedOrder(column, func(a, b float64) float64 { return a + b })
	}
	for _, c := range []struct {
		variable string
		option   coll.Option
		same     bool
	}{{"1", coll.Option{}, true}, {"", coll.Reproducible(), true}, {"0", coll.Option{}, false}} {
		t.Setenv("TUTTI_LEARN", writeFile(t, oneRule(ranks, "allreduce", "ring")))
		t.Setenv("TUTTI_REPRODUCIBLE", c.variable)
		runJob(t, "local", ranks, func(r *pgas.Rank, team *coll.Team) error {
			same := true
			for range 60 {
				var got [length]float64
				if err := coll.AllReduce(team, got[:], src[r.ID()][:], coll.Sum, c.option); err != nil {
					return err
				}
				same = same && got == want
			}
			if same != c.same {
				return fmt.Errorf("with TUTTI_REPRODUCIBLE=%s, that the bits stay is %v", c.variable, same)
			}
			return nil
		})
	}
}
