package endpoint

import (
	"testing"
	"time"
)

// pauseAfter has every yield take a time slice for five seconds, while the job works on a share of its cores.
func pauseAfter(share float64) (p *yieldPolicy, now time.Duration) {
	p = new(yieldPolicy)
	p.init(Config{MachineRanks: 8, Cores: 2}, 8)
	at := func(t time.Duration) mark { return mark{t, time.Duration(2 * share * float64(t))} }
	for ; now < 5*time.Second; now += 3 * time.Millisecond {
		if p.mayYield(now) {
			p.noteSlowYield(at(now), at(now+3*time.Millisecond))
		}
	}
	return p, now
}

func TestYieldsToOtherProgramsPauseYielding(t *testing.T) {
	p, now := pauseAfter(0.01)
	if p.pause != longestPause {
		t.Errorf("the pause is %v", p.pause)
	}
	later := now + 3*time.Second
	if !p.mayYield(later) {
		t.Error("the pause never ends")
	}
	if p.noteSlowYield(mark{time: later}, mark{time: later + 3*time.Millisecond}); p.pause != shortestPause {
		t.Errorf("one slow yield, long after, gives a pause of %v", p.pause)
	}
}

func TestYieldsToTheJobsOwnWorkDoNot(t *testing.T) {
	if p, _ := pauseAfter(0.9); p.pause != 0 {
		t.Errorf("the pause is %v", p.pause)
	}
}

// sharing has every yield of one of 32 tcp ranks take 3 ms for five seconds, while it gets a part of its fair share.
func sharing(began time.Duration, part float64) *yieldPolicy {
	p := new(yieldPolicy)
	p.init(Config{MachineRanks: 32, Cores: 2, Processes: true}, 1)
	for now := began; now < 5*time.Second; now += 3 * time.Millisecond {
		if p.mayYield(now) {
			p.noteShare(mark{now, time.Duration(part * float64(now) / 16)})
		}
	}
	return p
}

func TestRanksThatShareNoMemoryGoByTheirOwnShare(t *testing.T) {
	if p := sharing(0, 0.8); !p.byOwnShare || p.pause != 0 {
		t.Errorf("with most of its share, the pause is %v", p.pause)
	}
	early, late := sharing(0, 0.1), sharing(1234*time.Millisecond, 0.1)
	if early.pause != longestPause || early.pauseEnd.Load()%int64(longestPause) != late.pauseEnd.Load()%int64(longestPause) {
		t.Errorf("with little of it, the pause is %v, and two ranks' end at %d and %d ns", early.pause, early.pauseEnd.Load(), late.pauseEnd.Load())
	}
}
