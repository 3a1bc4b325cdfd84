package traces

import (
	"slices"
	"strings"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
	"github.com/tutti-hpc/tutti/internal/plan/stats"
	"github.com/tutti-hpc/tutti/internal/results"
)

// SpeedUp predicts that of the whole program with a sweep's table: each call saves what its new choice saved
// in the sweep over the one that it ran with. It needs a wall time.
func (p *Profile) SpeedUp(sweep []results.Series, table *choice.Table) float64 {
	byPoint := map[choice.Point][]results.Series{}
	for _, s := range sweep {
		byPoint[s.Point] = append(byPoint[s.Point], s)
	}
	var saved float64
	for call, t := range p.tunable {
		const element = 8 // a sweep rounds sizes up to it
		at := choice.Point{Case: call.Canonical(), Bytes: (call.Bytes + element - 1) / element * element}
		if tuned, ok := ruleAt(table, at); ok {
			saved += min(float64(t.calls)*saving(byPoint[at], p.nameOf(call.choice), p.nameOf(tuned.String())), t.seconds)
		}
	}
	return p.Wall / max(p.Wall-saved, p.Least, p.Wall/1000)
}

func ruleAt(table *choice.Table, at choice.Point) (c schedule.Choice, found bool) {
	if i := slices.IndexFunc(table.Entries, func(e choice.Entry) bool { return e.Case == at.Case }); i >= 0 {
		for _, rule := range table.Entries[i].Rules {
			if rule.From <= at.Bytes {
				c, found = rule.Choice, true
			}
		}
	}
	return c, found
}

// nameOf names the part of a rule that the program runs.
func (p *Profile) nameOf(rule string) string {
	mpi, own, both := strings.Cut(rule, ",else=")
	if both && !p.Preloaded {
		return own
	}
	return mpi
}

// choiceOf names the choice that a series timed. A tuned MPI is none.
func choiceOf(s results.Series) string {
	switch {
	case s.Library == "":
		return s.Setting
	case s.Role != results.MPI:
		return ""
	case strings.HasPrefix(s.Library, results.OverMPI):
		return schedule.DelegationNames[schedule.MPIBetweenHosts]
	}
	return schedule.DelegationNames[schedule.MPIAlone]
}

// saving is 0 unless both were timed. It prefers the samples of the confirmation, which took turns.
func saving(series []results.Series, old, tuned string) float64 {
	samples := func(name string) (seconds []float64, confirmed bool) {
		for _, s := range series {
			if choiceOf(s) == name && !confirmed {
				seconds, confirmed = s.Samples, s.Role != results.Search
			}
		}
		return seconds, confirmed
	}
	before, oldConfirmed := samples(old)
	after, tunedConfirmed := samples(tuned)
	ratio := stats.Unpaired(after, before)
	if oldConfirmed && tunedConfirmed {
		ratio = stats.Paired(after, before)
	}
	return stats.Median(before) * (1 - 1/ratio.Speedup())
}
