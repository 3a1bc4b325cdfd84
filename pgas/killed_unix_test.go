//go:build unix

package pgas_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"syscall"
	"testing"
	"time"

	"github.com/tutti-hpc/tutti/internal/runtime/launch"
	"github.com/tutti-hpc/tutti/internal/runtime/launch/launchtest"
	"github.com/tutti-hpc/tutti/pgas"
)

func die() error {
	time.Sleep(50 * time.Millisecond) // for the others to fall asleep
	ok(syscall.Kill(os.Getpid(), syscall.SIGKILL))
	select {}
}

// Rank 1 dies while it holds the mutex, with two ranks queued behind it and others in other waits.
func TestKilledWhileHoldingAMutex(t *testing.T) {
	const ranks = 6
	body := func(r *pgas.Rank) error {
		k := newKit(r).withHandler(die).lockedBy(1)
		call := func() error { return errorOf(k.handler.Call(1, nil)) }
		err := k.byRank(k.mutex.Lock, k.pollUntilTheEnd, k.mutex.Lock, k.waitForEvent, call, k.Barrier)
		<-r.Context().Done()
		if about, ok := errors.AsType[pgas.RankError](err); ok && about.Rank() == 1 && errors.Is(err, pgas.ErrRankFailed) {
			fmt.Printf("survivor %d: %v\n", k.ID(), err)
		}
		return err
	}
	for _, transport := range transports() {
		if transport == "local" {
			continue
		}
		t.Run(transport, func(t *testing.T) {
			job := launchtest.Job(t, transport, ranks, func(ctx context.Context) error { return pgas.Run(ctx, body) })
			var output bytes.Buffer
			job.Stdout, job.Stderr = &output, &output
			err := job.Run(t.Context())
			launchtest.SkipIfUnsupported(t, err)
			if exit := new(launch.ExitError); !errors.As(err, &exit) || exit.Rank != 1 {
				t.Errorf("the job ended with %v, not with the death of rank 1", err)
			}
			if told := regexp.MustCompile(`survivor \d: .*rank 1\b`).FindAll(output.Bytes(), -1); len(told) != ranks-1 {
				t.Errorf("%d ranks were told that rank 1 died:\n%s", len(told), &output)
			}
		})
	}
}
