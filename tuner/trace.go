package tuner

import (
	"cmp"
	"io"
	"slices"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/results/traces"
)

const mostTraced = 200 // points to tune

// Use is what an application spent at one point, on average over the ranks that called there.
type Use struct {
	choice.Point
	Choice  string
	Calls   int
	Seconds float64
}

// ReadTrace adds up a file that TUTTI_TRACE named. The dearest point comes first.
func ReadTrace(r io.Reader) ([]Use, error) {
	profile, err := traces.Read(r)
	if err != nil {
		return nil, err
	}
	var uses []Use
	for _, u := range profile.Uses {
		uses = append(uses, Use{u.Point, u.Choice, u.Calls, u.Seconds})
	}
	return uses, nil
}

// TracedPlan covers the dearest uses, and weighs each by its share of their time. Ranks that were
// processes are started by each of the launchers, if there are any.
func TracedPlan(uses []Use, launchers []string) (plan []Task) {
	uses = slices.DeleteFunc(slices.Clone(uses), func(u Use) bool { return u.Ranks == 1 })
	if len(uses) > 0 && uses[0].Seconds > 0 { // without times, none is the dearer
		uses = uses[:min(len(uses), mostTraced)]
	}
	var total float64
	for _, u := range uses {
		total += u.Seconds
	}
	for _, u := range uses {
		const least = 0.25 // even a rare call gets a look
		target := Target{u.Point, least + u.Seconds*float64(len(uses))/cmp.Or(total, 1)}
		if u.Collective != pattern.Barrier {
			target.Bytes = wholeElements(u.Bytes)
		}
		if u.Transport == "local" || len(launchers) == 0 {
			plan = withTarget(plan, Job{Ranks: u.Ranks, Transport: u.Canonical().Transport}, target)
			continue
		}
		for _, launcher := range launchers {
			plan = withTarget(plan, Job{Ranks: u.Ranks, Launcher: launcher}, target)
		}
	}
	return plan
}

func withTarget(plan []Task, job Job, target Target) []Task {
	i := slices.IndexFunc(plan, func(task Task) bool { return task.Job == job })
	if i < 0 {
		i, plan = len(plan), append(plan, Task{Job: job})
	}
	plan[i].Targets = append(plan[i].Targets, target)
	return plan
}
