package coll_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/tutti-hpc/tutti/coll"
	"github.com/tutti-hpc/tutti/internal/runtime/launch/launchtest"
	"github.com/tutti-hpc/tutti/pgas"
)

// classifiedAs says how an error fails to be of just this kind, and about one of these ranks.
func classifiedAs(err, kind error, ranks ...int) error {
	for _, other := range []error{pgas.ErrRankFailed, pgas.ErrMismatch, pgas.ErrTimeout, pgas.ErrClosed} {
		if errors.Is(err, other) != errors.Is(kind, other) {
			return fmt.Errorf("errors.Is gives %v for %q: %w", errors.Is(err, other), other.Error(), err)
		}
	}
	about, named := errors.AsType[pgas.RankError](err)
	if named != (len(ranks) > 0) || named && !slices.Contains(ranks, about.Rank()) {
		return fmt.Errorf("want an error about ranks %v (it names a rank: %v): %w", ranks, named, err)
	}
	return nil
}

// The team's ranks are the job's in reverse, and errors must name the job's.
func TestATeamsErrorHasItsKindOnEveryRank(t *testing.T) {
	onTransports(t, func(t *testing.T, transport string) {
		runJob(t, transport, 3, func(r *pgas.Rank, world *coll.Team) error {
			var teams [3]*coll.Team
			for i := range teams {
				var err error
				if teams[i], err = world.Split(0, -r.ID()); err != nil {
					return err
				}
			}
			length := 1
			if r.ID() == 0 {
				length = 2
			}
			mistake := coll.AllReduce(teams[0], ints(length), ints(1), coll.Sum)
			mismatch := coll.AllReduce(teams[1], ints(length), ints(length), coll.Sum)
			return errors.Join(
				classifiedAs(mistake, pgas.ErrRankFailed, 0), classifiedAs(mismatch, pgas.ErrMismatch, 0, 1, 2),
				teams[2].Close(), classifiedAs(coll.Barrier(teams[2]), pgas.ErrClosed), r.Context().Err())
		})
	})
}

func TestAJobsErrorHasItsKindOnEveryRank(t *testing.T) {
	const culprit = 2
	own := fmt.Errorf("out of time: %w", context.DeadlineExceeded)
	for name, test := range map[string]struct {
		kind    error
		timeout string
		act     func(r *pgas.Rank) error
	}{
		"error":  {kind: pgas.ErrRankFailed, act: func(*pgas.Rank) error { return own }},
		"panic":  {kind: pgas.ErrRankFailed, act: func(*pgas.Rank) error { panic("oh no") }},
		"return": {kind: pgas.ErrMismatch, act: func(*pgas.Rank) error { return nil }},
		"late":   {kind: pgas.ErrTimeout, timeout: "1s", act: func(r *pgas.Rank) error { <-r.Context().Done(); return nil }},
	} {
		t.Run(name, func(t *testing.T) {
			onTransports(t, func(t *testing.T, transport string) {
				if test.timeout != "" && testing.Short() {
					t.Skip("takes a second")
				}
				t.Setenv("TUTTI_TIMEOUT", test.timeout)
				launchtest.Run(t, transport, 3, func(ctx context.Context) error {
					var seen [3][]error
					err := pgas.Run(ctx, withWorld(func(r *pgas.Rank, team *coll.Team) error {
						switch err := coll.Barrier(team); {
						case r.ID() == culprit:
							return test.act(r)
						case r.ID() == 0: // rank 1 makes no call, and must learn of the failure all the same
							if err == nil {
								err = coll.Broadcast(team, ints(1), culprit, using("broadcast", "flat"))
							}
							seen[0] = []error{err}
							return err
						}
						<-r.Context().Done()
						seen[1] = []error{context.Cause(r.Context()), r.Barrier(), coll.Barrier(team)}
						return nil
					}))
					errs := slices.Concat(seen[:]...)
					if name != "error" || transport != "local" && len(errs) > 0 {
						errs = append(errs, err)
					} else if err != own { //nolint:errorlint // it must be that very error
						return fmt.Errorf("Run did not give the function's own error, but: %w", err)
					}
					for i, err := range errs {
						if errs[i] = classifiedAs(err, test.kind, culprit); name == "error" && !errors.Is(err, context.DeadlineExceeded) {
							return fmt.Errorf("the context's error is lost: %w", err)
						}
					}
					return errors.Join(errs...)
				})
			})
		})
	}
}
