package tuner

import (
	"slices"
	"strings"
	"testing"
)

const trace = `{"collective":"allreduce","transport":"shm","ranks":2,"hosts":1,"sync":"my-my","bytes":4,"rank":0,"choice":"flat,inline","calls":10,"seconds":1}
{"collective":"allreduce","transport":"shm","ranks":2,"hosts":1,"sync":"my-my","bytes":4,"rank":1,"choice":"flat,inline","calls":10,"seconds":3}
{"collective":"exchange","transport":"shm","ranks":2,"hosts":1,"sync":"my-my","bytes":4096,"rank":0,"choice":"flat,pull","calls":5,"seconds":6}
{"collective":"barrier","transport":"shm","ranks":1,"hosts":1,"sync":"my-my","bytes":0,"rank":0,"choice":"flat,inline","calls":5,"seconds":0.1}
`

func TestATraceBecomesAPlan(t *testing.T) {
	for _, text := range []string{trace, "\ufeff\r\n" + strings.ReplaceAll(trace, "\n", "\r\n\r\n")} {
		uses, err := ReadTrace(strings.NewReader(text))
		if err != nil {
			t.Fatal(err)
		}
		if len(uses) != 3 || uses[0].Bytes != 4096 || uses[1].Calls != 10 || uses[1].Seconds != 2 {
			t.Fatalf("got %+v", uses)
		}
		plan := TracedPlan(uses, nil)
		if len(plan) != 1 || plan[0].Job != (Job{Ranks: 2, Transport: "shm"}) || len(plan[0].Targets) != 2 {
			t.Fatalf("got %+v", plan)
		}
		if dear, cheap := plan[0].Targets[0], plan[0].Targets[1]; cheap.Bytes != 8 || dear.Weight < 2*cheap.Weight {
			t.Errorf("got %+v", plan)
		}
	}
}

func TestFaultyTracesSayWhere(t *testing.T) {
	for text, want := range map[string]string{
		"\n":                       "holds no calls",
		trace[:len(trace)-9]:       "line 4 is not",
		`{"transport":"udp"}`:      `unknown transport "udp"`,
		`{"transport":"shm"}`:      "no collective",
		trace + "{}":               "line 5 is not",
		strings.Repeat("x", 1<<17): "line 1 is not",
	} {
		if _, err := ReadTrace(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzReadTrace(f *testing.F) {
	f.Add(trace)
	f.Fuzz(func(t *testing.T, text string) {
		uses, _ := ReadTrace(strings.NewReader(text))
		for _, task := range TracedPlan(uses, nil) {
			if task.Ranks < 2 || slices.ContainsFunc(task.Targets, func(t Target) bool { return t.Bytes%8 != 0 || t.Weight <= 0 }) {
				t.Errorf("got %+v", task)
			}
		}
	})
}

func TestSizes(t *testing.T) {
	for ends, want := range map[[2]int][]int{
		{8, 4096}: {8, 64, 256, 1024, 4096}, {0, 1}: {8}, {100, 2000}: {104, 256, 1024, 2000}, {1024, 1024}: {1024},
	} {
		if got := Sizes(ends[0], ends[1]); !slices.Equal(got, want) {
			t.Errorf("%v gives %v", ends, got)
		}
	}
}
