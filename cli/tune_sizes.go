package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/tutti-hpc/tutti/db"
	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/results/access"
	"github.com/tutti-hpc/tutti/tuner"
)

// storedCalls makes a trace of the calls that stored runs timed, with no times. They are on
// the runs' own team sizes, unless others are given.
func storedCalls(ctx context.Context, database, name string, ranks []int) (uses []tuner.Use, err error) {
	d, err := db.OpenReadOnly(ctx, database)
	if err != nil {
		return nil, err
	}
	defer d.Close()
	runs, err := access.ListRuns(ctx, d)
	if err != nil {
		return nil, err
	}
	ids := runsNamed(runs, name)
	if ids == nil {
		return nil, fmt.Errorf("no run has the number or label %q; \"tutti db list\" shows the runs", name)
	}
	seen := map[choice.Point]bool{}
	for _, id := range ids {
		run, err := d.Run(ctx, id)
		if err != nil {
			return nil, err
		}
		for _, s := range run.Series {
			teams := ranks
			if teams == nil {
				teams = []int{s.Ranks}
			}
			for _, team := range teams {
				at := choice.Point{Case: choice.Case{Collective: s.Collective, Transport: "shm", Ranks: team, Hosts: 1}, Bytes: s.Bytes}
				if !seen[at] {
					seen[at], uses = true, append(uses, tuner.Use{Point: at})
				}
			}
		}
	}
	if uses == nil {
		return nil, fmt.Errorf("%s has no times under %q", database, name)
	}
	if slices.ContainsFunc(ranks, func(n int) bool { return n < 1 || n > choice.MaxRanks }) {
		return nil, usageErrorf("--ranks must be from 1 to %d", choice.MaxRanks)
	}
	return uses, nil
}
