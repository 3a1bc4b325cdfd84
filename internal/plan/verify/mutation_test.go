package verify

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/registry"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
)

const testElem = 512

func find(t *testing.T, collective pattern.Collective, name string) *pattern.Algorithm {
	t.Helper()
	a, err := registry.Find(collective, name)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

// twice is a scenario of two equal calls that are long enough to wrap around.
func twice(t *testing.T, a *pattern.Algorithm, near schedule.Protocol, layout *pattern.Layout) *Scenario {
	t.Helper()
	c := &Call{
		Choice: schedule.Choice{Algorithm: a, Params: a.Defaults(), Near: near, Far: schedule.DefaultFar(near), Segment: testElem},
		Count:  wrapAround * a.BlocksPerShare(layout, a.Defaults()),
	}
	return &Scenario{Layout: layout, Elem: testElem, Slot: 2 * testElem, Barrier: find(t, pattern.Barrier, "flat"), Calls: []*Call{c, c}}
}

// lowerProven lowers a scenario, which must be right as it stands.
func lowerProven(t *testing.T, s *Scenario) plan {
	t.Helper()
	p, err := s.lower(t.Context())
	if err == nil {
		err = newMachine(s, p).run(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func faultOf(t *testing.T, err error) Fault {
	t.Helper()
	if err == nil {
		return ""
	}
	failure, ok := errors.AsType[*Failure](err)
	if !ok {
		t.Fatal(err)
	}
	return failure.Fault
}

// unfuse gives each operation a step of its own.
func unfuse(steps []schedule.Step) (single []schedule.Step) {
	for _, s := range steps {
		acquire, move, release := s, s, s
		acquire.Move, acquire.Release = schedule.None, schedule.None
		move.Acquire, move.Release = schedule.None, schedule.None
		release.Acquire, release.Move = schedule.None, schedule.None
		single = append(single, acquire, move, release)
	}
	return slices.DeleteFunc(single, func(s schedule.Step) bool { return s.Ops() == [schedule.StepOps]schedule.Op{} })
}

func has(s schedule.Step, op schedule.Op) bool {
	return s.Acquire == op || s.Move == op || s.Release == op
}

// mutation changes the step at an index, and reports whether it applies there.
type mutation func(steps []schedule.Step, i int) ([]schedule.Step, bool)

func deleting(op schedule.Op) mutation {
	return func(steps []schedule.Step, i int) ([]schedule.Step, bool) {
		applies := has(steps[i], op)
		return slices.Delete(steps, i, i+1), applies
	}
}

// hastening moves a step with the given op ahead of the data that moves just before it.
func hastening(op schedule.Op) mutation {
	return func(steps []schedule.Step, i int) ([]schedule.Step, bool) {
		if i == 0 || !has(steps[i], op) || steps[i-1].Move == schedule.None {
			return nil, false
		}
		steps[i-1], steps[i] = steps[i], steps[i-1]
		return steps, true
	}
}

func swappingOperands(steps []schedule.Step, i int) ([]schedule.Step, bool) {
	steps[i].A, steps[i].B = steps[i].B, steps[i].A
	return steps, steps[i].Move == schedule.Reduce
}

func shiftingSource(steps []schedule.Step, i int) ([]schedule.Step, bool) {
	steps[i].A.Offset += testElem
	return steps, steps[i].Move == schedule.Copy
}

func TestAShareThatSpillsIntoAGapIsCaught(t *testing.T) {
	s := twice(t, find(t, pattern.Gather, "flat"), schedule.ProtoPush, pattern.EvenLayout(2, 1))
	s.Calls[0].Counts, s.Calls[0].Displs = []int{1, 1}, [][2][]int{{nil, {2, 0}}, {}}
	p := lowerProven(t, s)
	loop := &p[0][0].Loops[0]
	loop.Steps = append(loop.Steps, schedule.Step{Move: schedule.Copy, Len: testElem, Dst: schedule.Ref{Space: schedule.Out, Offset: testElem}})
	if fault := faultOf(t, newMachine(s, p).run(t.Context())); fault != BadAccess {
		t.Errorf("got the fault %q", fault)
	}
}

func TestEveryMutantIsCaught(t *testing.T) {
	one, two := pattern.EvenLayout(3, 1), pattern.EvenLayout(4, 2)
	doubling := find(t, pattern.AllReduce, "recursive-doubling")
	scenarios := []*Scenario{
		twice(t, doubling, schedule.ProtoPush, two),
		twice(t, doubling, schedule.ProtoInline, one),
		twice(t, doubling, schedule.ProtoPull, one),
		twice(t, find(t, pattern.Broadcast, "flat"), schedule.ProtoPull, two),
		twice(t, find(t, pattern.Exchange, "pairwise"), schedule.ProtoTwoSided, two),
	}
	mutations := map[string]mutation{
		"no wait": deleting(schedule.Wait), "no credit": deleting(schedule.Credit), "no reserve": deleting(schedule.Reserve),
		"no claim": deleting(schedule.Claim), "no signal": deleting(schedule.Signal), "no copy": deleting(schedule.Copy),
		"no put": deleting(schedule.Put), "no reduce": deleting(schedule.Reduce),
		"early signal": hastening(schedule.Signal), "early credit": hastening(schedule.Credit),
		"swapped operands": swappingOperands, "shifted source": shiftingSource,
	}
	for name, mutate := range mutations {
		t.Run(name, func(t *testing.T) {
			mutants := 0
			for _, s := range scenarios {
				mutants += killMutants(t, s, mutate)
			}
			if mutants == 0 {
				t.Error("the mutation applies nowhere")
			}
		})
	}
}

func killMutants(t *testing.T, s *Scenario, mutate mutation) (mutants int) {
	p := lowerProven(t, s)
	for rank, lowered := range p[0] {
		loop := &lowered.Loops[0]
		fused := loop.Steps
		good := unfuse(fused)
		for i := range good {
			if steps, applies := mutate(slices.Clone(good), i); applies {
				mutants++
				loop.Steps = steps
				if faultOf(t, newMachine(s, p).run(t.Context())) == "" {
					t.Errorf("%s: a change to step %d of rank %d goes unseen", s.Calls[0], i, rank)
				}
			}
		}
		loop.Steps = fused
	}
	return mutants
}

// Each case is lowered for one call and then held against another, which asks for more.
func TestWeakerSchedulesAreCaught(t *testing.T) {
	sync := func(in, out schedule.Mode) func(*Call) {
		return func(c *Call) { c.Symmetric, c.Sync = true, schedule.Sync{In: in, Out: out} }
	}
	const no, my, all = schedule.NoSync, schedule.MySync, schedule.AllSync
	for name, test := range map[string]struct {
		collective    pattern.Collective
		near          schedule.Protocol
		lowered, held func(*Call)
		want          Fault
	}{
		"get before entry":    {pattern.Broadcast, schedule.ProtoGet, sync(no, my), sync(my, my), BrokenSync},
		"get after return":    {pattern.Broadcast, schedule.ProtoGet, sync(my, no), sync(my, my), BrokenSync},
		"put before entry":    {pattern.Gather, schedule.ProtoPut, sync(no, my), sync(my, my), BrokenSync},
		"put after return":    {pattern.Gather, schedule.ProtoPut, sync(my, no), sync(my, my), BrokenSync},
		"no barrier on entry": {pattern.Broadcast, schedule.ProtoPush, sync(my, my), sync(all, my), BrokenSync},
		"no barrier on exit":  {pattern.Broadcast, schedule.ProtoPush, sync(my, my), sync(my, all), BrokenSync},
		"not symmetric":       {pattern.Broadcast, schedule.ProtoGet, sync(no, no), func(c *Call) { c.Symmetric = false }, BadAccess},
		"another root":        {pattern.Gather, schedule.ProtoPush, func(*Call) {}, func(c *Call) { c.Root = 1 }, BadAccess},
		"one rank in place":   {pattern.Exchange, schedule.ProtoGet, func(*Call) {}, func(c *Call) { c.InPlace = []bool{false, true, false} }, Race},
	} {
		t.Run(name, func(t *testing.T) {
			s := twice(t, find(t, test.collective, "flat"), test.near, pattern.EvenLayout(3, 1))
			test.lowered(s.Calls[0])
			p := lowerProven(t, s)
			test.held(s.Calls[0])
			if err := newMachine(s, p).run(t.Context()); faultOf(t, err) != test.want {
				t.Errorf("want %s, got %v", test.want, err)
			}
		})
	}
}

func TestLimitsOfMemoryAreEnforced(t *testing.T) {
	for name, shrink := range map[string]func(*Scenario, plan){
		"a shorter buffer": func(_ *Scenario, p plan) {
			root := &p[0][0].Loops[0]
			root.Steps = unfuse(root.Steps)
			root.Steps[0].Len = testElem / 2
		},
		"another host": func(s *Scenario, _ plan) { s.Layout = pattern.EvenLayout(2, 2) },
	} {
		for _, near := range []schedule.Protocol{schedule.ProtoPush, schedule.ProtoPull} {
			s := twice(t, find(t, pattern.Broadcast, "flat"), near, pattern.EvenLayout(2, 1))
			p := lowerProven(t, s)
			shrink(s, p)
			if err := newMachine(s, p).run(t.Context()); faultOf(t, err) != BadAccess {
				t.Errorf("%s with %s: got %v", name, near, err)
			}
		}
	}
}

func TestAClaimMustCountItsReaders(t *testing.T) {
	for _, wrong := range []int32{1, 3} {
		s := twice(t, find(t, pattern.Broadcast, "flat"), schedule.ProtoPull, pattern.EvenLayout(3, 1))
		p := lowerProven(t, s)
		p[0][0].Loops[0].Steps[0].Readers = wrong
		if err := newMachine(s, p).run(t.Context()); faultOf(t, err) != BrokenFlow {
			t.Errorf("%d readers in place of 2: got %v", wrong, err)
		}
	}
}

func TestARaceNamesBothItsSteps(t *testing.T) {
	s := twice(t, find(t, pattern.Broadcast, "flat"), schedule.ProtoPush, pattern.EvenLayout(2, 1))
	s.Calls = s.Calls[:1]
	p := lowerProven(t, s)
	root := &p[0][0].Loops[0]
	root.Steps = unfuse(root.Steps)
	if _, applies := hastening(schedule.Signal)(root.Steps, 2); !applies {
		t.Fatal("the third step of the root is no signal")
	}
	err := newMachine(s, p).run(t.Context())
	if faultOf(t, err) != Race {
		t.Fatalf("got %v", err)
	}
	for _, want := range []string{"rank 1's eager buffer", "rank 1, call 0, loop 0, step 0, segment 0: copy 512 bytes, out+0 = incoming+0", "rank 0, call 0, loop 0, step 2"} {
		if !strings.Contains(err.Error(), want) {
			t.Errorf("%q is missing from\n%v", want, err)
		}
	}
}

func TestFaultyPatternsAreCaught(t *testing.T) {
	for name, test := range map[string]struct {
		want Fault
		pattern.Algorithm
	}{
		"waits first": {Deadlock, pattern.Algorithm{Pattern: func(p *pattern.Builder) {
			p.Round(p.Await(p.Behind(1)))
			p.Round(p.Notify(p.Ahead(1)))
		}}},
		"hears one neighbour": {BrokenSync, pattern.Algorithm{Pattern: func(p *pattern.Builder) {
			p.Round(p.Notify(p.Ahead(1)), p.Await(p.Behind(1)))
		}}},
		"notifies twice": {Leftover, pattern.Algorithm{Pattern: func(p *pattern.Builder) {
			p.Round(p.Notify(p.Ahead(1), p.Ahead(2)), p.Await(p.Behind(1), p.Behind(2)))
			p.Round(p.Notify(p.Ahead(1)))
		}}},
		"own operand first":   {WrongOrder, pattern.Algorithm{Collective: pattern.ReduceScatter, Pattern: ownFirst}},
		"a sum for each rank": {UnequalBits, pattern.Algorithm{Collective: pattern.AllReduce, Reorders: true, Pattern: ownFirst}},
		"one operand thrice": {WrongResult, pattern.Algorithm{Collective: pattern.AllReduce, Reorders: true, Pattern: func(p *pattern.Builder) {
			p.Round(p.Combine(p.Out, p.In, p.In, p.In))
		}}},
		"writes its input": {SourceChanged, pattern.Algorithm{Collective: pattern.Scan, Pattern: func(p *pattern.Builder) {
			p.Round(p.Combine(p.In, p.In, p.In))
		}}},
		"reads a new temporary": {StaleRead, pattern.Algorithm{Collective: pattern.Scan, Pattern: func(p *pattern.Builder) {
			p.Round(p.Copy(p.Out, p.Temp(p.In)))
		}}},
		"uses Out off the root": {BadAccess, pattern.Algorithm{Collective: pattern.Reduce, Pattern: func(p *pattern.Builder) {
			p.Round(p.Copy(p.Out, p.In))
		}}},
		"panics": {Unlowered, pattern.Algorithm{Pattern: func(p *pattern.Builder) { p.Param("radix") }}},
	} {
		t.Run(name, func(t *testing.T) {
			s := twice(t, &test.Algorithm, schedule.ProtoPush, pattern.EvenLayout(3, 1))
			if err := Prove(t.Context(), s); faultOf(t, err) != test.want {
				t.Errorf("want %s, got %v", test.want, err)
			}
		})
	}
}

// ownFirst reduces among three ranks, each starting from its own operand.
func ownFirst(p *pattern.Builder) {
	part := func(rank int) pattern.Buffer {
		if len(p.In) == len(p.Out) {
			return p.In
		}
		return p.Share(p.In, rank)
	}
	a, b := p.Ahead(1), p.Ahead(2)
	p.Round(p.Send(part(a), a), p.Send(part(b), b), p.Combine(p.Out, part(p.Rank), p.From(a), p.From(b)))
}
