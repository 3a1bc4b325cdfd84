package pgas_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tutti-hpc/tutti/internal/runtime/launch/launchtest"
	"github.com/tutti-hpc/tutti/pgas"
)

// scenarios hold for any number of ranks on any transport. They fail by a panic, which ends the job
// with its message and stack.
var scenarios = []func(*pgas.Rank){
	putAndGet, largeTransfers, putsLandInOrder, views, stridedAgainstModel, manyPieces, startedTransfers, shortStartedTransfers,
	batchAgainstModel, flushesCompleteBatches, globalIndexing,
	atomicsAgainstModel[int32], atomicsAgainstModel[uint32], atomicsAgainstModel[int], atomicsAgainstModel[uint64],
	concurrentAtomics,
	concurrentAccumulates[int32], concurrentAccumulates[uint64], concurrentAccumulates[float32],
	concurrentAccumulates[float64], concurrentAccumulates[complex64], concurrentAccumulates[complex128], complexScale,
	accumulatesMeetInOneArray, longRows, writesOfEveryKindLandInOrder,
	mutexesAgainstModel, mutexRules, events, signals, pairwiseSync, busyTarget,
	badArguments, useAfterFree, badAllocations, heapAgainstModel,
	activeMessages, messageStorm, heldUpHandler,
}

// transports are those named in TUTTI_TEST_TRANSPORTS, or else all that need no special build.
func transports() []string {
	return strings.Split(cmp.Or(os.Getenv("TUTTI_TEST_TRANSPORTS"), "local,shm,tcp,mixed"), ",")
}

func runScenarios(ctx context.Context, ranks int) error {
	return pgas.Run(ctx, func(r *pgas.Rank) error {
		for _, scenario := range scenarios {
			scenario(r)
			ok(r.Barrier())
		}
		return nil
	}, pgas.Ranks(ranks))
}

func TestScenarios(t *testing.T) {
	sizes := []int{1, 2, 5}
	if testing.Short() {
		sizes = []int{3}
	}
	for _, transport := range transports() {
		for _, ranks := range sizes {
			if transport == "mixed" && ranks < 3 {
				continue // it takes three to have both a near and a far peer
			}
			t.Run(fmt.Sprint(transport, "-", ranks), func(t *testing.T) {
				launchtest.Run(t, transport, ranks, func(ctx context.Context) error { return runScenarios(ctx, ranks) })
			})
		}
	}
}

// TestAsLaunched runs the scenarios in whatever job this process is part of, as in
//
//	mpiexec -n 4 ./pgas.test -test.run TestAsLaunched
func TestAsLaunched(t *testing.T) {
	if err := runScenarios(t.Context(), 4); err != nil {
		t.Fatal(err)
	}
}

func ok(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	ok(err)
	return value
}

func errorOf[T any](_ T, err error) error { return err }

func expect(holds bool, format string, args ...any) {
	if !holds {
		panic(fmt.Sprintf(format, args...))
	}
}

func same[T comparable](got, want T) { expect(got == want, "got %v, want %v", got, want) }

func sameSlice[T comparable](got, want []T) {
	same(len(got), len(want))
	for i := range got {
		if got[i] != want[i] {
			panic(fmt.Sprintf("element %d of %d is %v, want %v", i, len(got), got[i], want[i]))
		}
	}
}

// describes reports whether err is of the kind, if one is given, and has all the phrases.
func describes(err, kind error, phrases ...string) bool {
	return err != nil && (kind == nil || errors.Is(err, kind)) &&
		!slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(err.Error(), phrase) })
}

func refused(err, kind error, phrases ...string) {
	expect(describes(err, kind, phrases...), "got error %v, want %v with %q", err, kind, phrases)
}

func neighbours(r *pgas.Rank) (next, previous int) {
	return (r.ID() + 1) % r.Size(), (r.ID() + r.Size() - 1) % r.Size()
}

// seeded gives all ranks that ask with the same number the same sequence.
func seeded(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 1)) }

func counting(from, n int) []int {
	s := make([]int, n)
	for i := range s {
		s[i] = from + i
	}
	return s
}
