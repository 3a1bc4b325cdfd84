package pattern_test

import (
	"errors"
	"fmt"
	"hash/fnv"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/tutti-hpc/tutti/algorithms"
	"github.com/tutti-hpc/tutti/algorithms/pattern"
	"github.com/tutti-hpc/tutti/coll"
	"github.com/tutti-hpc/tutti/internal/plan/choice"
	plan "github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/registry"
)

// Registering lasts for the process, so these tests have a binary of their own, and start it again for each case.

// inNewProcess gives what body prints in a process that has registered nothing.
func inNewProcess(t *testing.T, name string, body func() error) string {
	const variable = "TUTTI_TEST_CHILD"
	switch os.Getenv(variable) {
	case "":
	case name:
		if err := body(); err != nil {
			t.Fatal(err)
		}
		t.SkipNow()
	default:
		return ""
	}
	cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), variable+"="+name)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", name, err, out)
	}
	first, _, _ := strings.Cut(string(out), "\n")
	return first
}

// mine is a right allreduce, with the changes made.
func mine(changes ...func(*pattern.Algorithm)) pattern.Algorithm {
	a := pattern.Algorithm{Collective: pattern.AllReduce, Name: "mine", Cost: pattern.CostOf("1", "n(p-1)"), Pattern: allToAll}
	for _, change := range changes {
		change(&a)
	}
	return a
}

func allToAll(p *pattern.Builder) {
	p.Round(p.Send(p.In, p.Others()...), p.Merge(p.Out, p.In, p.Others()...))
}

func named(name string) func(*pattern.Algorithm) { return func(a *pattern.Algorithm) { a.Name = name } }

func running(f pattern.Func) func(*pattern.Algorithm) {
	return func(a *pattern.Algorithm) { a.Pattern = f }
}

func taking(params ...pattern.Param) func(*pattern.Algorithm) {
	return func(a *pattern.Algorithm) { a.Params = params }
}

func TestWrongAlgorithmsAreRefused(t *testing.T) {
	k := pattern.Param{Name: "k", Min: 1, Max: 2, Try: []int{1}}
	for _, test := range []struct {
		want   string
		change func(*pattern.Algorithm)
	}{
		{"wrong result", running(func(p *pattern.Builder) { p.Round(p.Copy(p.Out, p.In)) })},
		{"deadlock", running(func(p *pattern.Builder) { p.Round(p.Merge(p.Out, p.In, p.Others()...)) })},
		{"wrong operand order", running(func(p *pattern.Builder) {
			operands := []pattern.Operand{p.In}
			for _, peer := range p.Others() {
				operands = append(operands, p.From(peer))
			}
			p.Round(p.Send(p.In, p.Others()...), p.Combine(p.Out, operands...))
		})},
		{"11 ranks", running(func(p *pattern.Builder) {
			if p.Size != 11 {
				allToAll(p)
			}
		})},
		{"root 6", func(a *pattern.Algorithm) {
			flat, _ := algorithms.Find(pattern.Reduce, "flat")
			a.Collective, a.Pattern = pattern.Reduce, func(p *pattern.Builder) {
				if p.Root != 6 {
					flat.Pattern(p)
				}
			}
		}},
		{"2 ranks", running(func(p *pattern.Builder) { p.Round(p.Send(p.In, p.Size), p.Recv(p.Out, p.Size)) })},
		{"panics: oops", running(func(*pattern.Builder) { panic("oops") })},
		{"parameter k, which its algorithm does not declare", running(func(p *pattern.Builder) { p.Param("k") })},
		{"panics: oops", func(a *pattern.Algorithm) { a.Blocks = func(*pattern.Layout, pattern.Params) int { panic("oops") } }},
		{"into 0 blocks", func(a *pattern.Algorithm) { a.Blocks = func(*pattern.Layout, pattern.Params) int { return 0 } }},
		{"refuses every team", func(a *pattern.Algorithm) {
			a.Needs = func(*pattern.Layout, pattern.Params) error { return errors.New("never runs") }
		}},
		{"needs a Pattern", running(nil)},
		{"and a Cost", func(a *pattern.Algorithm) { a.Cost = pattern.Cost{} }},
		{"malformed", func(a *pattern.Algorithm) { a.Cost = pattern.CostOf("1", "n*p") }},
		{"malformed", func(a *pattern.Algorithm) { a.Cost = pattern.CostOf("p^2", "n") }},
		{"no such collective", func(a *pattern.Algorithm) { a.Collective = 99 }},
		{"the name is taken", named("ring")},
		{`name ""`, named("")},
		{`name "a,b"`, named("a,b")},
		{`name "Mine"`, named("Mine")},
		{`name "push"`, named("push")},
		{`name "stream"`, named("stream")},
		{`name "default"`, named("default")},
		{"up to 40", named(strings.Repeat("a", 41))},
		{`name "segment"`, taking(pattern.Param{Name: "segment", Try: []int{0}})},
		{`name "k"`, taking(k, k)},
		{"at most 2 parameters", taking(k, k, k)},
		{"values to Try", taking(pattern.Param{Name: "k"})},
		{"values to Try", taking(pattern.Param{Name: "k", Try: []int{1}})},
	} {
		if err := algorithms.Register(mine(test.change)); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("got %v, want %q", err, test.want)
		}
	}
	if len(algorithms.All()) != len(plan.BuiltIn) {
		t.Error("a refused algorithm is in the catalog")
	}
}

func TestRegisteringEndsAtFirstUse(t *testing.T) {
	got := inNewProcess(t, "late", func() error {
		algorithms.All() // looking is no use
		if err := algorithms.Register(mine()); err != nil {
			return err
		}
		_, err := coll.ParseChoice("allreduce", "Mine, pull")
		fmt.Println(algorithms.Register(mine(named("late"))))
		return err
	})
	if !strings.Contains(got, "already in use") {
		t.Errorf("got %q", got)
	}
}

func TestTheCatalogCannotBeAltered(t *testing.T) {
	describe := func() (text string) {
		for _, a := range append(registry.SoFar(), plan.BuiltIn...) {
			text += fmt.Sprintln(a.Name, a.Params, a.Pattern == nil)
		}
		return text
	}
	inNewProcess(t, "alter", func() error {
		own := mine(taking(pattern.Param{Name: "k", Min: 1, Max: 2, Try: []int{1}}))
		if err := algorithms.Register(own); err != nil {
			return err
		}
		before := describe()
		found, err := algorithms.Find(pattern.Broadcast, "k-ary")
		for _, list := range [][]*pattern.Algorithm{algorithms.All(), algorithms.For(pattern.Reduce), {found, &own}} {
			for i, a := range list {
				a.Name, a.Pattern, list[i] = "altered", nil, nil
				for j := range a.Params {
					a.Params[j].Try[0], a.Params[j].Max = -1, -1
				}
			}
		}
		if describe() != before {
			return errors.New("the catalog has changed")
		}
		return err
	})
}

func TestRegisteringLeavesTheDefaults(t *testing.T) {
	defaults := func() error {
		hash := fnv.New64a()
		for ranks := 2; ranks <= 200; ranks += 1 + ranks/8 {
			for _, hosts := range []int{1, 2, ranks} {
				for bytes := 8; bytes <= 8<<20; bytes *= 8 {
					at := choice.Case{Collective: pattern.AllReduce, Transport: "tcp", Ranks: ranks, Hosts: hosts}
					fmt.Fprintln(hash, choice.Default(choice.Point{Case: at, Bytes: bytes}, plan.EvenLayout(ranks, hosts)))
				}
			}
		}
		fmt.Println(hash.Sum64())
		return nil
	}
	without := inNewProcess(t, "without", defaults)
	with := inNewProcess(t, "with", func() error {
		return errors.Join(algorithms.Register(mine(func(a *pattern.Algorithm) { a.Cost = pattern.CostOf("1", "0") })), defaults())
	})
	if with != without {
		t.Error("an algorithm that claims to cost nothing changes what the built-in ones are picked for")
	}
}

func TestDigest(t *testing.T) {
	digest := func(name string, all ...pattern.Algorithm) string {
		return inNewProcess(t, name, func() (err error) {
			for _, a := range all {
				err = errors.Join(err, algorithms.Register(a))
			}
			fmt.Println(registry.Digest())
			return err
		})
	}
	other := mine(named("other"))
	none, one := digest("none"), digest("one", mine())
	both, swapped := digest("both", mine(), other), digest("swapped", other, mine())
	later := digest("later", mine(running(func(p *pattern.Builder) { p.Skip(1); allToAll(p) })))
	if none != "0" || both != swapped || one == none || one == both || one == later {
		t.Errorf("none %s, one %s, one with other moves %s, both %s, both in the other order %s", none, one, later, both, swapped)
	}
}

func TestATableWithAnUnknownAlgorithmSaysWhatToDo(t *testing.T) {
	_, err := coll.ReadTable(strings.NewReader(`{"format": "tutti-table", "version": 1, "cases": [
		{"collective": "allreduce", "transport": "shm", "ranks": 2, "rules": [{"from": 0, "choice": "mine,pull"}]}]}`))
	for _, want := range []string{"line 2", `unknown allreduce algorithm "mine"`, "a program that registers it"} {
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
