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
	values   *values       // nil until it moves any
	slices   *engine.Lists // of AllReduceSlices, which would otherwise allocate or copy them
}

var errNoTeam = errors.New("the team is nil, or was not made by World, Dup or Split")

// TeamOption is a setting of a new team.
type TeamOption struct {
	table    *choice.Table
	hasTable bool
	file     string
	hasFile  bool
}

// WithTable gives the team a tuned table, or with nil the built-in defaults.
// All its ranks must hold the same one.
func WithTable(t *Table) TeamOption {
	if t == nil {
		return TeamOption{hasTable: true}
	}
	return TeamOption{table: t.table, hasTable: true}
}

// WithLearning has the team tune itself on the program's own calls, and keep the result in a table's file.
// It starts from that file if it exists, and else from the table that it would have had. With an empty
// name the team does not learn. All ranks must pass the same.
//
// While a team learns, a floating-point sum may differ in its last bits from one call to the next, unless
// it is [Reproducible], and any call may wait for all ranks to enter it.
func WithLearning(file string) TeamOption { return TeamOption{file: file, hasFile: true} }

// joinOptions takes the last of each kind.
func joinOptions(opts []TeamOption) (all TeamOption) {
	for _, o := range opts {
		if o.hasTable {
			all.table, all.hasTable = o.table, true
		}
		if o.hasFile {
			all.file, all.hasFile = o.file, true
		}
	}
	return all
}

// World makes a team of all the job's ranks, all of which must call it. Its table is the one given by
// [WithTable], or else the one in the file that the variable TUTTI_TABLE names, if it is set.
// Likewise, TUTTI_LEARN stands in for [WithLearning].
func World(r *pgas.Rank, opts ...TeamOption) (*Team, error) {
	rank := engine.RankOf(r)
	if rank == nil {
		return nil, errors.New("the rank is nil, or was not made by pgas.Run")
	}
	option := joinOptions(opts)
	if file := os.Getenv("TUTTI_TABLE"); !option.hasTable && file != "" {
		table, err := LoadTable(file)
		if err != nil {
			return nil, fmt.Errorf("TUTTI_TABLE: %w", err)
		}
		option.table, option.hasTable = table.table, true
	}
	if !option.hasFile {
		option.file = os.Getenv(learnVariable)
	}
	return derive(rank.World(), option, rank.World().Dup)
}

const learnVariable = "TUTTI_LEARN"

// derive makes a team, which takes after its parent in what the option leaves open.
func derive(parent *engine.Team, option TeamOption, create func(engine.Config) (*engine.Team, error)) (*Team, error) {
	config := engine.Config{Table: option.table, Learns: option.file != ""}
	if !option.hasTable {
		if config.Table = parent.Table(); !option.hasFile {
			config.Learning = parent.Learning()
		}
	}
	team, err := create(config)
	if err != nil || team == nil {
		return nil, err
	}
	if config.Learns {
		if err := team.Learn(option.file); err != nil {
			_ = team.Close() // it can only repeat the cause
			if !option.hasFile {
				return nil, fmt.Errorf("%s: %w", learnVariable, err)
			}
			return nil, fmt.Errorf("learning: %w", err)
		}
	}
	return &Team{team: team}, nil
}

func (t *Team) missing() bool { return t == nil || t.team == nil }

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
// The new team has this one's table, and learns if this one does, unless it is given a table. If it is
// refused, for want of memory or for tables that differ, all its ranks get the error and this team stays usable.
func (t *Team) Dup(opts ...TeamOption) (*Team, error) {
	if t.missing() {
		return nil, errNoTeam
	}
	return derive(t.team, joinOptions(opts), t.team.Dup)
}

// Split makes a team of the ranks that pass the same color, ordered by key and then by their rank here.
// All ranks must call it; one that passes a negative color gets a nil team.
// The new team has this one's table, and learns if this one does, unless it is given a table.
func (t *Team) Split(color, key int, opts ...TeamOption) (*Team, error) {
	if t.missing() {
		return nil, errNoTeam
	}
	return derive(t.team, joinOptions(opts), func(config engine.Config) (*engine.Team, error) {
		return t.team.Split(color, key, config)
	})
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
