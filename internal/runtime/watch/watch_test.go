package watch_test

import (
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tutti-hpc/tutti/internal/runtime/transport"
	"github.com/tutti-hpc/tutti/internal/runtime/transport/endpoint"
	"github.com/tutti-hpc/tutti/internal/runtime/transport/local"
	"github.com/tutti-hpc/tutti/internal/runtime/watch"
)

// sleeping waits without spinning, so that a fake clock can advance.
type sleeping struct{ transport.Endpoint }

func (sleeping) Await(_ *atomic.Uint64, _ uint64, _ int, limit time.Duration) error {
	time.Sleep(limit)
	return nil
}

func TestARankThatHasJustTimedOutIsNotTakenForIdle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var watchers []*watch.Watcher
		for rank, host := range local.New(2) {
			ep := endpoint.New(endpoint.Config{Rank: rank, Hosts: []int{0, 0}, Host: host})
			watchers = append(watchers, watch.New(sleeping{ep}, 1, time.Millisecond, nil))
		}
		wantTimeout := func(rank int, want string) {
			t.Helper()
			err := watchers[rank].Watch(transport.Wait{Word: new(atomic.Uint64), Writer: 1 - rank, Purpose: "in a test"})
			if err == nil || !strings.HasSuffix(err.Error(), want) {
				t.Errorf("rank %d got %v, want it to end in %q", rank, err, want)
			}
		}
		wantTimeout(0, "rank 1 waits for nobody")
		wantTimeout(1, "rank 0 waits for rank 1 in a test")
		time.Sleep(time.Minute)
		wantTimeout(1, "rank 0 waits for nobody")
	})
}
