package pgas_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/tutti-hpc/tutti/internal/runtime/launch/launchtest"
	"github.com/tutti-hpc/tutti/pgas"
)

// kit has one of everything that a rank can wait on.
type kit struct {
	*pgas.Rank
	flags   *pgas.Array[uint64]
	event   *pgas.Event
	mutex   *pgas.Mutex
	handler *pgas.Handler
}

func newKit(r *pgas.Rank) kit {
	return kit{Rank: r, flags: must(pgas.Alloc[uint64](r, 1)), event: must(pgas.NewEvent(r)), mutex: must(pgas.NewMutex(r, 0))}
}

func (k kit) withHandler(handle func() error) kit {
	k.handler = must(pgas.NewHandler(k.Rank, func(int, []byte) ([]byte, error) { return nil, handle() }))
	return k
}

// lockedBy has the rank take the mutex before any other tries.
func (k kit) lockedBy(rank int) kit {
	if k.ID() == rank {
		ok(k.mutex.Lock())
	}
	ok(k.Barrier())
	return k
}

// byRank does the call that belongs to this rank, if there is one.
func (k kit) byRank(calls ...func() error) error {
	if k.ID() >= len(calls) {
		return nil
	}
	return calls[k.ID()]()
}

func (k kit) waitForEvent() error { return k.event.Wait(1) }

func (k kit) waitForFlag() error {
	return errorOf(pgas.WaitUntil(k.flags, 0, func(flag uint64) bool { return flag != 0 }))
}

// pollUntilTheEnd stands for a rank that computes, and never waits.
func (k kit) pollUntilTheEnd() (err error) {
	for ; err == nil; time.Sleep(time.Millisecond) {
		_, err = pgas.Load(k.flags, k.ID(), 0)
	}
	return err
}

func returnAtOnce() error { return nil }

func TestFailuresEndTheJob(t *testing.T) {
	for name, test := range map[string]struct {
		ranks   int
		timeout string
		body    func(k kit) error
		phrases []string
	}{
		"error": {ranks: 5, phrases: []string{"out of ideas"}, body: func(k kit) error {
			return k.lockedBy(0).byRank(
				func() error { time.Sleep(20 * time.Millisecond); return errors.New("out of ideas") },
				k.mutex.Lock, k.waitForEvent, k.waitForFlag, func() error { return k.Sync(0) })
		}},
		"panic with a mutex": {ranks: 3, phrases: []string{"rank 1 panicked", "oh no"}, body: func(k kit) error {
			return k.lockedBy(1).byRank(k.mutex.Lock, func() error { panic("oh no") }, k.pollUntilTheEnd)
		}},
		"return with a mutex": {ranks: 2, phrases: []string{"rank 1 returned while it held a mutex"}, body: func(k kit) error {
			return k.lockedBy(1).byRank(k.mutex.Lock)
		}},
		"event that nobody will post": {ranks: 3, timeout: "1s", phrases: []string{"TUTTI_TIMEOUT", "rank 1 waits for any rank to post the event"}, body: func(k kit) error {
			return k.byRank(returnAtOnce, k.waitForEvent)
		}},
		"sync with a rank that returned": {ranks: 3, phrases: []string{"rank 0 waits for rank 2", "has returned"}, body: func(k kit) error {
			return k.byRank(func() error { return k.Sync(2) }, k.pollUntilTheEnd)
		}},
		"allocation by one rank": {ranks: 2, phrases: []string{"rank 1 has returned"}, body: func(k kit) error {
			return k.byRank(func() error { return errorOf(pgas.Alloc[int](k.Rank, 1)) })
		}},
		"ignored barrier with a rank that returned": {ranks: 2, phrases: []string{"barrier", "rank 1 has returned"}, body: func(k kit) error {
			return k.byRank(func() error { _ = k.Barrier(); return nil })
		}},
		"handler panics": {ranks: 2, phrases: []string{"handler on rank 1 panicked", "oh no"}, body: func(k kit) error {
			k = k.withHandler(func() error { panic("oh no") })
			return k.byRank(func() error { return errorOf(k.handler.Call(1, nil)) })
		}},
		"handler fails with no caller": {ranks: 2, phrases: []string{"rank 1", "from rank 0", "no thanks"}, body: func(k kit) error {
			k = k.withHandler(func() error { return errors.New("no thanks") })
			return k.byRank(func() error { return k.handler.Send(1, nil) })
		}},
		"timeout in Lock": {ranks: 2, timeout: "2s", phrases: []string{"TUTTI_TIMEOUT", "for rank 1 to pass on the mutex"}, body: func(k kit) error {
			return k.lockedBy(1).byRank(k.mutex.Lock, k.pollUntilTheEnd)
		}},
	} {
		for _, transport := range transports() {
			if test.timeout != "" && (testing.Short() || transport == "local" || transport == "mixed") {
				continue // it takes seconds, and shm and tcp cover both ways to wait
			}
			t.Run(name+"/"+transport, func(t *testing.T) {
				t.Setenv("TUTTI_TIMEOUT", test.timeout)
				launchtest.Run(t, transport, test.ranks, func(ctx context.Context) error {
					err := pgas.Run(ctx, func(r *pgas.Rank) error { return test.body(newKit(r)) })
					if !describes(err, nil, test.phrases...) {
						return fmt.Errorf("want an error with %q, got %w", test.phrases, err)
					}
					return nil
				})
			})
		}
	}
}

// A wait looks for ranks that have returned. It must not mistake a slow one for such.
func TestSlowRankIsNoError(t *testing.T) {
	for _, transport := range transports() {
		t.Run(transport, func(t *testing.T) {
			launchtest.Run(t, transport, 4, func(ctx context.Context) error {
				return pgas.Run(ctx, func(r *pgas.Rank) error {
					k := newKit(r)
					return k.byRank(returnAtOnce, k.waitForEvent, func() error { return k.Sync(3) }, func() error {
						time.Sleep(600 * time.Millisecond)
						return errors.Join(k.event.Post(1), k.Sync(2))
					})
				})
			})
		})
	}
}

func TestARankMayPostToItselfAfterTheOthersHaveReturned(t *testing.T) {
	err := pgas.Run(t.Context(), func(r *pgas.Rank) error {
		k := newKit(r)
		return k.byRank(func() error {
			time.AfterFunc(400*time.Millisecond, func() { ok(k.event.Post(0)) })
			return k.waitForEvent()
		})
	}, pgas.Ranks(2))
	if err != nil {
		t.Error(err)
	}
}

func TestCancelEndsWaits(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err := pgas.Run(ctx, func(r *pgas.Rank) error {
		k := newKit(r).withHandler(returnAtOnce).lockedBy(0)
		time.AfterFunc(10*time.Millisecond, cancel)
		return k.byRank(k.waitForEvent, k.mutex.Lock, k.waitForFlag)
	}, pgas.Ranks(3))
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestUseAfterRun(t *testing.T) {
	for _, transport := range transports() {
		t.Run(transport, func(t *testing.T) {
			launchtest.Run(t, transport, 1, func(ctx context.Context) error {
				var k kit
				ok(pgas.Run(ctx, func(r *pgas.Rank) error { k = newKit(r).withHandler(returnAtOnce); return nil }))
				allRefused([]error{
					k.flags.Put(0, 0, []uint64{1}), k.flags.Free(), k.waitForEvent(), k.mutex.Lock(), k.handler.Send(0, nil),
					k.Barrier(), k.Sync(0), k.FlushAll(), errorOf(pgas.Alloc[int](k.Rank, 1)), pgas.NewBatch(k.Rank).Flush(),
				}, pgas.ErrClosed, "ended")
				expect(errors.Is(context.Cause(k.Context()), pgas.ErrClosed), "a rank's context outlives its job")
				expect(k.flags.Local() == nil, "an array outlives its job")
				return nil
			})
		})
	}
}
