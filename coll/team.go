package coll

import (
	"errors"
	"fmt"
	"os"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/runtime/engine"
	"github.com/tutti-hpc/tutti/pgas"
)

// Team is one rank's handle on a group of ranks. It takes calls from one goroutine at a time.
// Calls on one team run in the order issued; calls on two teams can overlap.
type Team struct {
	team     *engine.Team
	requests *[32]Request // allocated together, since one by one they slow a short call
	used     int
	values   *values // nil until it moves any
}

var errNoTeam = errors.New("the team is nil, or was not made by World, Dup or Split")

// TeamOption is a setting of a new team.
type TeamOption struct {
	table    *choice.Table
	hasTable bool
}

// WithTable gives the team a tuned table, or with nil the built-in defaults.
// All its ranks must hold the same one.
func WithTable(t *Table) TeamOption {
	if t == nil {
		return TeamOption{hasTable: true}
	}
	return TeamOption{t.table, true}
}

// lastTable is the last of the options that gives a table, if any does.
func lastTable(opts []TeamOption) (last TeamOption) {
	for _, o := range opts {
		if o.hasTable {
			last = o
		}
	}
	return last
}

// World makes a team of all the job's ranks, all of which must call it. Its table is the one given by
// [WithTable], or else the one in the file that the variable TUTTI_TABLE names, if it is set.
func World(r *pgas.Rank, opts ...TeamOption) (*Team, error) {
	rank := engine.RankOf(r)
	if rank == nil {
		return nil, errors.New("the rank is nil, or was not made by pgas.Run")
	}
	option := lastTable(opts)
	if file := os.Getenv("TUTTI_TABLE"); !option.hasTable && file != "" {
		table, err := LoadTable(file)
		if err != nil {
			return nil, fmt.Errorf("TUTTI_TABLE: %w", err)
		}
		option = WithTable(table)
	}
	return wrap(rank.World().Dup(engine.Config{Table: option.table}))
}

func wrap(team *engine.Team, err error) (*Team, error) {
	if err != nil || team == nil {
		return nil, err
	}
	return &Team{team: team}, nil
}

func (t *Team) missing() bool { return t == nil || t.team == nil }

func (t *Team) childConfig(opts []TeamOption) engine.Config {
	if option := lastTable(opts); option.hasTable {
		return engine.Config{Table: option.table}
	}
	return engine.Config{Table: t.team.Table()}
}

// Rank is this rank's place in the team, from 0. It is -1 for a nil team.
func (t *Team) Rank() int {
	if t.missing() {
		return -1
	}
	return t.team.Rank()
}

// Size is the number of ranks in the team. It is 0 for a nil team.
func (t *Team) Size() int {
	if t.missing() {
		return 0
	}
	return t.team.Size()
}

// Dup makes another team of the same ranks, all of which must call it.
// The new team has this one's table unless it is given another. If it is refused, for want of memory
// or for tables that differ, all its ranks get the error and this team stays usable.
func (t *Team) Dup(opts ...TeamOption) (*Team, error) {
	if t.missing() {
		return nil, errNoTeam
	}
	return wrap(t.team.Dup(t.childConfig(opts)))
}

// Split makes a team of the ranks that pass the same color, ordered by key and then by their rank here.
// All ranks must call it; one that passes a negative color gets a nil team.
// The new team has this one's table unless it is given another.
func (t *Team) Split(color, key int, opts ...TeamOption) (*Team, error) {
	if t.missing() {
		return nil, errNoTeam
	}
	return wrap(t.team.Split(color, key, t.childConfig(opts)))
}

// Translate gives the place in another team of one of this team's ranks, and whether it has one.
func (t *Team) Translate(rank int, to *Team) (int, bool) {
	if rank >= 0 && rank < t.Size() {
		for other := range to.Size() {
			if to.team.JobRank(other) == t.team.JobRank(rank) {
				return other, true
			}
		}
	}
	return -1, false
}

// LastChoice tells how the team's latest call ran. It waits for started calls first.
func (t *Team) LastChoice() Choice {
	if t.missing() {
		return Choice{}
	}
	return Choice{choice: new(t.team.LastChoice())}
}

// Close ends this rank's part in the team. It waits for the rank's started calls, but not for other ranks,
// so it may be deferred. Once all have closed the team, its memory is freed, at the latest when the next one
// is made; teams also end by themselves with the job. Closing a nil or closed team does nothing.
func (t *Team) Close() error {
	if t.missing() {
		return nil
	}
	return t.team.Close()
}
