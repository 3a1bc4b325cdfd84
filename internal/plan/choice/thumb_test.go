package choice

import (
	"testing"

	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
)

// signals counts the messages of all ranks.
func signals(t *testing.T, c schedule.Choice, at Point, layout *pattern.Layout) (count int) {
	for rank := range at.Ranks {
		s, err := schedule.Lower(schedule.Call{CallContext: pattern.CallContext{Layout: layout, Rank: rank}, Elem: 8, Count: at.Bytes / 8}, c)
		if err != nil {
			t.Fatal(err)
		}
		for _, loop := range s.Loops {
			for _, step := range loop.Steps {
				if step.Release == schedule.Signal {
					count += (step.Len + s.Segment - 1) / s.Segment
				}
			}
		}
	}
	return count
}

func TestTheRuleOfThumbIsLegalAndNeverCutsMessagesToSendThemInline(t *testing.T) {
	for _, team := range []struct{ ranks, hosts int }{{2, 2}, {4, 4}, {8, 8}, {16, 1}, {16, 4}, {64, 64}} {
		for _, oversubscribed := range []bool{false, true} {
			layout := *pattern.EvenLayout(team.ranks, team.hosts)
			layout.Oversubscribed = oversubscribed
			for collective := pattern.Broadcast; collective <= pattern.ExScan; collective++ {
				for bytes := 8; bytes <= 1<<20; bytes *= 2 {
					at := Point{Case: Case{Collective: collective, Transport: "tcp", Ranks: team.ranks, Hosts: team.hosts}, Bytes: bytes}
					ordered := at
					ordered.Ordered = collective.Reduces()
					if err := Legal(RuleOfThumb(ordered, &layout), ordered.Case, &layout); err != nil {
						t.Errorf("%s, %d B: %v", ordered.Describe(), bytes, err)
					}
					inline := RuleOfThumb(at, &layout)
					if inline.Near != schedule.ProtoInline {
						continue
					}
					pushed := inline
					pushed.Near, pushed.Far = schedule.ProtoPush, schedule.ProtoPush
					if got, least := signals(t, inline, at, &layout), signals(t, pushed, at, &layout); got > least {
						t.Errorf("%s, %d B: %s sends %d messages where %d would do", at.Describe(), bytes, inline, got, least)
					}
				}
			}
		}
	}
}
