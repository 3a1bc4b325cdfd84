package tuner

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
	"github.com/tutti-hpc/tutti/internal/results"
	"github.com/tutti-hpc/tutti/internal/runtime/launch"
	"github.com/tutti-hpc/tutti/platforms"
	"github.com/tutti-hpc/tutti/tuner/mpi"
)

// Options are the flags of "tutti tune", with the same names for values. Any may be left out.
// A sweep covers every combination of the lists.
type Options struct {
	Collectives        []string // as in "allreduce"; all by default
	Ranks              []int    // team sizes; one rank for each core by default
	Transports         []string // "local" and "shm" by default, or what the launchers give; also "tcp" and "ofi"
	Launchers          []string // shell commands that start {n} ranks; this host by default
	MinBytes, MaxBytes int      // 8 B and 16 MiB by default; see [Sizes]
	Syncs              []string // "my-my" by default; also "no-all" and the like, or "every"
	Buffers            []string // "plain" by default; also "symmetric"
	Operators          []string // "commutative" by default; also "ordered"
	Trace              []Use    // from [ReadTrace]; its calls replace all of the above but Launchers

	Goal       string        // "throughput" by default, or "latency"
	Budget     time.Duration // by default 25 s, and no limit for a simulation
	Exhaustive bool          // time every candidate, whatever the budget
	Platform   string        // simulate the profile with this name, or in this file; needs Ranks or Trace

	RanksPerNode int // of a simulated platform; one for each core by default

	MPIs    []mpi.Config // to time in turns with tutti
	TuneMPI bool         // spend half the budget on their settings
	OnlyMPI bool         // time none of tutti's algorithms; [Tune] then returns no table

	Database string // "tutti.db" by default
	Export   string // a file that gets the table; in a job, on every rank
	Label    string // names the run in reports
	Fresh    bool   // do not resume an interrupted sweep

	Workers  Workers            // its Stderr also gets the sweep's warnings
	Started  func(run int64)    // gets the run's ID in the database
	Progress func(doing string) // is called between samples

	ownJob Meter // if this process is its rank 0
}

// Plan checks the options, and lists the points that they ask for.
func (o Options) Plan() ([]Task, error) {
	if o.OnlyMPI {
		return o.planOnlyMPI()
	}
	if err := o.check(); err != nil {
		return nil, err
	}
	if o.Trace != nil {
		if plan := TracedPlan(o.Trace, o.Launchers); len(plan) > 0 {
			return plan, nil
		}
		return nil, errors.New("the trace holds only calls on teams of one rank, which leave nothing to tune")
	}
	var g Grid
	var errs [5]error
	g.Collectives, errs[0] = parseAll(o.Collectives, "all", parseCollectives)
	g.Syncs, errs[1] = parseAll(o.Syncs, "my-my", parseSyncs)
	g.Symmetric, errs[2] = parseAll(o.Buffers, "plain", parseEither("buffer", "plain", "symmetric"))
	g.Ordered, errs[3] = parseAll(o.Operators, "commutative", parseEither("operator", "commutative", "ordered"))
	g.Jobs, errs[4] = o.jobs()
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	g.Sizes = Sizes(o.MinBytes, o.maxBytes())
	return g.Plan(), nil
}

func (o Options) maxBytes() int { return cmp.Or(o.MaxBytes, max(o.MinBytes, 16<<20)) }

func (o Options) goal() results.Goal {
	return cmp.Or(results.Goal(strings.ToLower(o.Goal)), results.Throughput)
}

func (o Options) check() error {
	switch {
	case o.Budget < 0:
		return errors.New("the budget must be a positive time, such as 60s")
	case o.MinBytes < 0 || o.MinBytes > o.maxBytes() || o.maxBytes() > choice.MaxBytes:
		return fmt.Errorf("sizes rise from 0 to 1TiB, and not from %d to %d bytes", o.MinBytes, o.maxBytes())
	case o.goal() != results.Throughput && o.goal() != results.Latency:
		return fmt.Errorf("unknown goal %q; choose throughput or latency", o.Goal)
	case o.Platform != "" && len(o.Ranks)+len(o.Trace) == 0:
		return errors.New("a simulated platform needs ranks, the team sizes to simulate")
	case o.Platform != "" && len(o.Transports)+len(o.Launchers)+len(o.MPIs) > 0:
		return errors.New("a simulated platform takes no transport, launcher or MPI")
	case o.RanksPerNode < 0 || o.RanksPerNode > choice.MaxRanks:
		return fmt.Errorf("%d is not a number of ranks per node from 1 to %d", o.RanksPerNode, choice.MaxRanks)
	case o.RanksPerNode > 0 && o.Platform == "":
		return errors.New("ranks per node are for a simulated platform; on a real one, the launcher places the ranks")
	case o.TuneMPI && len(o.MPIs) == 0:
		return errors.New("there is no MPI to tune")
	case len(o.Launchers) > 0 && slices.ContainsFunc(o.MPIs, func(c mpi.Config) bool { return c.Launcher == "" }):
		return errors.New("with a launcher, each MPI needs its own launcher too, so that it runs on the same hosts")
	}
	for _, launcher := range o.Launchers {
		if strings.TrimSpace(launcher) == "" || len(o.Ranks) > 1 && !strings.Contains(launcher, "{n}") {
			return fmt.Errorf("the launcher is %q; write {n} in a command where the number of ranks goes, as in 'srun --mpi=pmi2 -n {n}'", launcher)
		}
	}
	return nil
}

func (o Options) jobs() (jobs []Job, err error) {
	transports := []string{"local", "shm"}
	switch {
	case len(o.Transports) > 0:
		transports, err = parseAll(o.Transports, "", func(text string) ([]string, error) {
			name, err := choice.ParseTransport(text)
			return []string{name}, err
		})
	case len(o.Launchers) > 0 || o.Platform != "":
		transports = []string{""}
	case runtime.GOOS != "linux":
		transports = []string{"local"}
	}
	for _, launcher := range orElse(o.Launchers, "") {
		for _, transport := range transports {
			for _, ranks := range orElse(o.Ranks, max(platforms.Detect().UsableCores, 2)) {
				switch job := (Job{ranks, transport, launcher}); {
				case ranks < 1 || ranks > choice.MaxRanks:
					return nil, fmt.Errorf("%d is not a number of ranks from 1 to %d", ranks, choice.MaxRanks)
				case launcher == "" && transport != "" && ranks > launch.MaxLocalRanks:
					return nil, fmt.Errorf("one machine takes up to %d ranks; for %d, give a launcher", launch.MaxLocalRanks, ranks)
				case launcher != "" && transport == "local":
					return nil, errors.New("the local transport's ranks are goroutines, which no launcher starts")
				case !slices.Contains(jobs, job):
					jobs = append(jobs, job)
				}
			}
		}
	}
	return jobs, err
}

func orElse[T any](list []T, byDefault T) []T {
	if len(list) == 0 {
		return []T{byDefault}
	}
	return list
}

func parseAll[T any](texts []string, byDefault string, parse func(string) ([]T, error)) (all []T, err error) {
	for _, text := range orElse(texts, byDefault) {
		values, err := parse(strings.ToLower(strings.TrimSpace(text)))
		if err != nil {
			return nil, err
		}
		all = append(all, values...)
	}
	return all, nil
}

func parseCollectives(text string) ([]pattern.Collective, error) {
	if text == "all" {
		return pattern.Collectives(), nil
	}
	c, err := pattern.ParseCollective(text)
	return []pattern.Collective{c}, err
}

func parseSyncs(text string) ([]schedule.Sync, error) {
	if text == "every" {
		return schedule.Syncs(), nil
	}
	syncs := make([]schedule.Sync, 1)
	return syncs, syncs[0].UnmarshalText([]byte(text))
}

func parseEither(what, no, yes string) func(string) ([]bool, error) {
	return func(text string) ([]bool, error) {
		if text != no && text != yes {
			return nil, fmt.Errorf("unknown kind of %s %q; choose %s or %s", what, text, no, yes)
		}
		return []bool{text == yes}, nil
	}
}
