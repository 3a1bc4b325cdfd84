package learn_test

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/learn"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
)

const µs = time.Microsecond

var (
	at     = choice.Point{Case: choice.Case{Collective: pattern.AllReduce, Transport: "shm", Ranks: 4, Hosts: 1}, Bytes: 32 << 10}
	layout = pattern.GroupedLayout(at.Ranks, 1, 0)
	usual  = choice.Default(at, layout)
	theMPI = schedule.Choice{MPI: schedule.MPIAlone}
)

// program is a simulated loop of one call. Its ranks' clocks start far apart.
type program struct {
	t       *testing.T
	learner *learn.Learner
	members []learn.Member
	now     []time.Duration
	random  *rand.Rand
	bytes   func() int
	// leave gives the time from the last rank's entry to a rank's exit.
	leave func(c schedule.Choice, rank int) time.Duration
}

func newProgram(t *testing.T, table *choice.Table, leave func(schedule.Choice, int) time.Duration) *program {
	p := &program{t: t, learner: learn.New(table), now: make([]time.Duration, at.Ranks), random: rand.New(rand.NewPCG(1, 1)), leave: leave}
	p.bytes = func() int { return at.Bytes }
	leader := learn.NewLeader(p.learner, learn.Team{
		Case: at.Case, Layout: layout, Outside: &learn.Outside{Choices: choice.Delegations},
		Usual: func(at choice.Point) schedule.Choice {
			if match, ok := table.Lookup(at, layout); ok {
				return match.Choice()
			}
			return usual
		},
	})
	for rank := range at.Ranks {
		p.members = append(p.members, learn.NewMember(layout, leader, func() time.Duration { return p.now[rank] + time.Duration(rank)*time.Hour }))
		leader = nil
	}
	return p
}

func (p *program) last() time.Duration { return max(p.now[0], p.now[1], p.now[2], p.now[3]) }

func (p *program) meet() {
	var latest learn.Stamps
	for rank := range p.members {
		for i, stamp := range p.members[rank].Arrive() {
			latest[i] = max(latest[i], stamp)
		}
	}
	p.now[0] = p.last() + 5*µs
	step := p.members[0].Decide(&latest)
	for rank := range p.members {
		p.now[rank] = p.now[0]
		if err := p.members[rank].Begin(&step); err != nil {
			p.t.Fatal(err)
		}
	}
}

// run makes calls, after each of which the ranks work for 20 to 22 µs. It counts them by choice.
func (p *program) run(calls int, start schedule.Choice) map[schedule.Choice]int {
	key, ran := learn.KeyOf(at.Collective, at.Sync, false, false, at.Bytes), map[schedule.Choice]int{}
	for call := range calls {
		due := 0
		for rank := range p.members {
			if p.members[rank].Due(key) {
				due++
			}
		}
		if due == at.Ranks {
			p.meet()
		}
		chosen, bytes := map[schedule.Choice]bool{}, p.bytes()
		for rank := range p.members {
			c := start
			if other := p.members[rank].Enter(key, bytes); other != nil {
				c = *other
			}
			chosen[c] = true
		}
		if due%at.Ranks != 0 || len(chosen) != 1 {
			p.t.Fatalf("before call %d, %d ranks meet; they run %v", call, due, chosen)
		}
		for c := range chosen {
			ran[c]++
			entered := p.last()
			for rank := range p.members {
				p.now[rank] = entered + p.leave(c, rank)
				p.members[rank].Leave()
				p.now[rank] += 20*µs + time.Duration(p.random.IntN(2000))
			}
		}
	}
	return ran
}

func (p *program) save() (table *choice.Table, rule choice.Rule) {
	if err := p.learner.Save(nil, func(t *choice.Table) error { table = t; return nil }); err != nil || table == nil {
		p.t.Fatal("nothing was saved: ", err)
	}
	match, _ := table.Lookup(at, layout)
	return table, match.Entry.Rules[match.Rule]
}

func fastest(winner *schedule.Choice) func(schedule.Choice, int) time.Duration {
	return func(c schedule.Choice, _ int) time.Duration {
		if c == *winner {
			return 10 * µs
		}
		return 40 * µs
	}
}

func TestItSettlesOnTheFastestAndTheNextRunTriesNothing(t *testing.T) {
	p := newProgram(t, nil, fastest(&theMPI))
	if ran := p.run(10_000, usual); ran[theMPI] < 8500 {
		t.Errorf("the first run: %v", ran)
	}
	p.run(100_000, usual)
	table, rule := p.save()
	if gain := rule.Gain().Speedup(); rule.Choice != theMPI || !rule.Evidence.Settled || gain < 1.9 || gain > 2 { // 61.6 µs over 31.6
		t.Fatalf("%v gains %v, and settled is %v", rule.Choice, gain, rule.Evidence.Settled)
	}
	if ran := newProgram(t, table, fastest(&theMPI)).run(50_000, theMPI); len(ran) != 1 {
		t.Errorf("the next run: %v", ran)
	}
}

func TestAChoiceThatOnlyLetsTheFirstRankLeaveEarlyLoses(t *testing.T) {
	p := newProgram(t, nil, func(c schedule.Choice, rank int) time.Duration {
		switch {
		case c == usual:
			return 30 * µs
		case rank == 0:
			return µs
		}
		return 36 * µs
	})
	const calls = 100_000
	ran := p.run(calls, usual)
	if _, rule := p.save(); rule.Choice != usual || len(ran) < 4 || p.last() > calls*51600*102/100 {
		t.Errorf("it chose %v of %d, in %v", rule.Choice, len(ran), p.last())
	}
	for c := range ran {
		if strings.HasPrefix(c.String(), "flat") { // which sends each rank every whole vector
			t.Errorf("it tried %v", c)
		}
	}
}

func TestNothingIsTriedWhereSizesDoNotRepeat(t *testing.T) {
	p := newProgram(t, nil, fastest(&theMPI))
	p.bytes = func() int { return at.Bytes - p.random.IntN(at.Bytes/2) }
	if ran := p.run(20_000, usual); len(ran) != 1 {
		t.Error(ran)
	}
}

func TestItLooksAgainWhenASettledChoiceSlows(t *testing.T) {
	winner := theMPI
	p := newProgram(t, nil, fastest(&winner))
	p.run(110_000, usual)
	table, rule := p.save()
	if !rule.Evidence.Settled || rule.Choice != theMPI {
		t.Fatalf("%v, settled %v", rule.Choice, rule.Evidence.Settled)
	}
	winner = usual
	for name, p := range map[string]*program{"the same run": p, "a later run": newProgram(t, table, fastest(&winner))} {
		p.run(10_000, theMPI)
		if ran := p.run(10_000, theMPI); ran[usual] < 9000 {
			t.Errorf("%s: %v", name, ran)
		}
	}
}
