package tuner

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
	"github.com/tutti-hpc/tutti/internal/plan/stats"
	"github.com/tutti-hpc/tutti/internal/results"
	"github.com/tutti-hpc/tutti/internal/results/access"
	"github.com/tutti-hpc/tutti/tuner/mpi"
)

// betweenHosts is an MPI under the preloaded library, with the choice mpi-between-hosts.
type betweenHosts struct {
	RivalJob
	collectives []pattern.Collective
}

func (b betweenHosts) Subject() results.Subject {
	subject := b.RivalJob.Subject()
	subject.Library = results.OverMPI + subject.Library
	return subject
}

func (b betweenHosts) Time(ctx context.Context, c pattern.Collective, bytes, cycles int) (float64, error) {
	if !slices.Contains(b.collectives, c) {
		return 0, errors.ErrUnsupported
	}
	return b.RivalJob.Time(ctx, c, bytes, cycles)
}

// startBetweenHosts adds a betweenHosts for each untuned MPI, if any of the targets has that choice.
func (j *jobSweep) startBetweenHosts(ctx context.Context, targets []Target) error {
	var table choice.Table
	var collectives []pattern.Collective
	for _, same := range placed(targets, j.site.Transport, j.layout) {
		at := choice.Case{Collective: same[0].Collective, Transport: "tcp", Ranks: same[0].Ranks, Hosts: same[0].Hosts}
		if choice.HasBetweenHosts(at) && !slices.Contains(collectives, at.Collective) {
			rules := []choice.Rule{{Choice: schedule.Choice{MPI: schedule.MPIBetweenHosts}}}
			collectives, table.Entries = append(collectives, at.Collective), append(table.Entries, choice.Entry{Case: at, Rules: rules, Largest: choice.MaxBytes})
		}
	}
	var text bytes.Buffer
	if err := table.Write(&text); err != nil || collectives == nil {
		return err
	}
	for _, m := range j.mpis {
		if _, launched := m.RivalJob.(*mpi.Job); !launched || m.role() != results.MPI {
			continue
		}
		started, err := access.StartPreloaded(ctx, m.RivalJob, text.Bytes())
		if err == nil {
			j.mpis = append(j.mpis, &runningMPI{RivalJob: betweenHosts{started.(RivalJob), collectives}})
		} else if err := j.warn(ctx, fmt.Sprintf("mpi-between-hosts was not timed with %s: %v", m.Subject().Name(), err)); err != nil {
			return err
		}
	}
	return nil
}

// rule is what the table holds for a point.
func (p *point) rule() schedule.Choice {
	c := p.Incumbent()
	c.MPI = p.delegation
	return c
}

// delegate picks for the preloaded library among tutti's winner and the MPIs, from a point's series.
// The library's own default stays unless it is beaten with every MPI, since a table does not say which one it is for.
func delegate(at choice.Point, series []results.Series) schedule.Delegation {
	times := map[schedule.Delegation]map[string][]float64{schedule.NoMPI: {}, schedule.MPIAlone: {}, schedule.MPIBetweenHosts: {}}
	for _, s := range series {
		name, between := strings.CutPrefix(s.Name()+s.Launch, results.OverMPI)
		switch {
		case s.Role == results.Winner:
			times[schedule.NoMPI][""] = s.Samples
		case s.Role == results.MPI && between:
			times[schedule.MPIBetweenHosts][name] = append(times[schedule.MPIBetweenHosts][name], s.Samples...)
		case s.Role == results.MPI:
			times[schedule.MPIAlone][name] = append(times[schedule.MPIAlone][name], s.Samples...)
		}
	}
	best := schedule.NoMPI
	if at.Transport == "local" || len(times[schedule.MPIAlone]) == 0 {
		return best
	} else if at.Hosts > 1 {
		if best = choice.DefaultWithMPI(at).MPI; len(times[best]) == 0 {
			best = schedule.MPIAlone
		}
	}
	with := func(d schedule.Delegation, library string) []float64 {
		if d == schedule.NoMPI {
			library = ""
		}
		return times[d][library]
	}
	for _, challenger := range []schedule.Delegation{schedule.MPIAlone, schedule.MPIBetweenHosts, schedule.NoMPI} {
		wins := true
		for library := range times[schedule.MPIAlone] {
			wins = wins && stats.Unpaired(with(challenger, library), with(best, library)).Verdict(stats.Margin, stats.Alpha) == stats.Faster
		}
		if wins {
			best = challenger
		}
	}
	return best
}
