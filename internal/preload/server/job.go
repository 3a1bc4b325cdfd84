//go:build linux && cgo

package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
	"github.com/tutti-hpc/tutti/internal/runtime/engine"
	"github.com/tutti-hpc/tutti/internal/runtime/launch"
	"github.com/tutti-hpc/tutti/internal/runtime/learnfile"
	"github.com/tutti-hpc/tutti/internal/runtime/transport"
	"github.com/tutti-hpc/tutti/internal/runtime/watch"
)

// job is this rank's part in MPI_COMM_WORLD.
type job struct {
	table          *choice.Table
	hosts          []int // a label for each rank
	oversubscribed bool  // on any host

	// Unless the engine is to reach other hosts, each host is a job of its own to it, and it opens no port.
	networked bool
	ownChoice bool // TUTTI_TRANSPORT asks for tutti's own algorithms between hosts, also with no table
	member    *launch.Member
	engine    *engine.Rank

	reproducible bool
	learning     *learnfile.File // nil without TUTTI_LEARN
	mpiSpins     bool            // so it is no candidate

	laneCount atomic.Int32 // of teams that hold a communicator of their own
}

// startJob is collective. It ends the job for a faulty setting. Any other error is alike on all ranks,
// and leaves the work to the MPI.
func startJob(world communicator) (*job, error) {
	j := &job{}
	if rank, err := world.agree(j.readSettings()); err != nil {
		fatal(err, rank != world.rank)
	}
	type introduction struct {
		host, table uint64
		ownChoice   bool
	}
	all := gather(world, introduction{launch.HostDigest(), j.table.Digest(), os.Getenv("TUTTI_TRANSPORT") != ""})
	for rank, other := range all {
		if other.table != all[0].table {
			fatal(fmt.Errorf("TUTTI_TABLE: ranks 0 and %d have different tables; give all ranks the same", rank), world.rank != 0)
		}
		j.hosts, j.ownChoice = append(j.hosts, int(other.host)), j.ownChoice || other.ownChoice
	}
	var learned engine.Learned
	learnInto := os.Getenv("TUTTI_LEARN") // the shim has seen to it that all ranks have it, or none
	if learnInto != "" {
		learned = j.readLearned(world, learnInto)
		j.table = learned.Table
	}
	j.networked = j.ownChoice || j.reproducible || j.table.UsesNetwork()

	members, worldRanks := world, make([]int, world.size)
	for rank := range worldRanks {
		worldRanks[rank] = rank
	}
	if layout := pattern.NewLayout(j.hosts); len(layout.Hosts) > 1 && !j.networked {
		host := layout.HostOf[world.rank]
		worldRanks = layout.Hosts[host]
		members = world.split(host, slices.Index(worldRanks, world.rank), len(worldRanks))
		defer members.free()
	}
	if rank, err := world.agree(j.join(members)); err != nil {
		if j.member != nil {
			_ = j.member.Leave(context.Background(), err) // it returns the cause
		}
		return nil, fmt.Errorf("rank %d: %w", rank, err)
	}
	if j.networked {
		j.hosts = j.member.Hosts()
	}
	j.oversubscribed = slices.Contains(gather(world, j.member.Oversubscribed()), true)
	j.member.SetProgress(progress)
	if learnInto != "" {
		j.mpiSpins = j.oversubscribed && spins(world)
		j.learning = j.engine.OpenLearning(learned)
	}
	j.engine.TraceAs(worldRanks, world.size)
	return j, nil
}

func (j *job) readSettings() error {
	_, err := transport.Timeout()
	if err == nil {
		j.reproducible, err = engine.AllReproducible()
	}
	if file := os.Getenv("TUTTI_TRACE"); file != "" && err == nil {
		if err := watch.AppendFile(file, nil); err != nil {
			return fmt.Errorf("TUTTI_TRACE: %w", err)
		}
	}
	if file := os.Getenv("TUTTI_TABLE"); file != "" && err == nil {
		text, err := os.Open(file)
		if err != nil {
			return fmt.Errorf("TUTTI_TABLE: %w", err)
		}
		defer text.Close()
		if j.table, err = choice.ReadTable(text); err != nil {
			return fmt.Errorf("TUTTI_TABLE: %s: %w", file, err)
		}
	}
	return cmp.Or(err, watch.CheckFile())
}

func (j *job) join(members communicator) (err error) {
	bootstrap := launch.Bootstrap{Rank: members.rank, Size: members.size, AllGather: launch.EqualLengths(members.size, members.allGather)}
	if j.member, err = launch.Join(context.Background(), bootstrap); err != nil {
		return err
	}
	if j.engine, err = engine.Open(context.Background(), j.member.Endpoint); err != nil {
		j.member.Abort(err)
	}
	return err
}

func (j *job) stop() error {
	j.stopLearning()
	if err := j.engine.Close(context.Background()); err != nil {
		return err
	}
	return j.member.Leave(context.Background(), nil)
}

// must ends the job after an error in a call that was served: the MPI cannot take that up half way.
func (j *job) must(err error) {
	if err != nil {
		fatal(err, strings.Contains(err.Error(), " died")) // only the text of a cause passes between ranks
	}
}

// choose is the table's choice, or else the default. Either may name the MPI.
func (j *job) choose(at choice.Point, layout *pattern.Layout) schedule.Choice {
	if j.reproducible && at.Collective.Reduces() {
		return j.table.Select(at, layout) // which never names the MPI
	}
	if match, ok := j.table.Lookup(at, layout); ok {
		if chosen := match.Choice(); chosen.MPI != schedule.NoMPI {
			return schedule.Choice{MPI: chosen.MPI}
		}
		return match.Choice()
	}
	if at.Hosts > 1 && !j.ownChoice {
		return choice.DefaultWithMPI(at)
	}
	return choice.Default(at, layout)
}
