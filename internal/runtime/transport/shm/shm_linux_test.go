package shm

import (
	"context"
	"errors"
	"fmt"
	"net"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tutti-hpc/tutti/internal/runtime/transport"
)

// recorder is a target that keeps the cause of the job's end.
type recorder chan error

func (recorder) Wake()               {}
func (recorder) Yield() bool         { return true }
func (recorder) Deliver(int, []byte) {}
func (r recorder) Abort(cause error) { r <- cause }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func listenAll(t *testing.T, ranks int) (listeners []*Listener, members []Member) {
	for localRank := range ranks {
		listener, err := Listen()
		check(t, err)
		t.Cleanup(func() { listener.Close() })
		listeners, members = append(listeners, listener), append(members, Member{Rank: 10 + localRank, Socket: listener.Address()})
	}
	return listeners, members
}

// join joins all members in this process, each with mappings of its own.
func join(t *testing.T, listeners []*Listener, members []Member) []*Host {
	hosts := make([]*Host, len(listeners))
	var joining errgroup.Group
	for localRank, listener := range listeners {
		joining.Go(func() (err error) {
			hosts[localRank], err = Join(t.Context(), Config{Members: members, LocalRank: localRank, Timeout: 20 * time.Millisecond})
			if err != nil {
				return err
			}
			return listener.Serve(t.Context(), hosts[localRank])
		})
	}
	check(t, joining.Wait())
	t.Cleanup(func() {
		for _, h := range hosts {
			h.Close()
		}
	})
	return hosts
}

func newHosts(t *testing.T, ranks int) []*Host {
	listeners, members := listenAll(t, ranks)
	return join(t, listeners, members)
}

func TestOnlyUsedPagesTakeMemory(t *testing.T) {
	const size, used = 1 << 30, 8 << 20
	hosts := newHosts(t, 2)
	_, err := hosts[0].Map(1, size)
	check(t, err)
	view, err := hosts[1].Region(0, 1)
	check(t, err)
	for i := range view[:used] {
		view[i] = 1
	}
	before, _ := hosts[0].Resident()
	check(t, hosts[0].Unmap(1))
	after, _ := hosts[0].Resident()
	if before < used || before > 2*used || after > before-used {
		t.Errorf("%d bytes are resident with the region, and %d without", before, after)
	}
}

func TestStaleHeapSlicesAndViewsFault(t *testing.T) {
	const heap = transport.FirstHeapRegion
	hosts := newHosts(t, 2)
	own, err1 := hosts[0].Map(heap, 1<<20)
	_, err2 := hosts[1].Map(heap, 1<<20)
	view, err3 := hosts[0].Region(1, heap)
	check(t, errors.Join(err1, err2, err3))
	for _, h := range hosts {
		check(t, h.Unmap(heap))
		_, err := h.Map(heap, 1<<20)
		check(t, err)
	}
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	for _, stale := range [][]byte{own, view} {
		func() {
			defer func() { _ = recover() }()
			stale[0] = 1
			t.Error("the write went somewhere")
		}()
	}
}

func TestFreedAddressesAreGivenBack(t *testing.T) {
	h := newHosts(t, 1)[0]
	for range 3 * quarantineRanges {
		_, err := h.Map(transport.FirstHeapRegion, 1<<28)
		check(t, errors.Join(err, h.Unmap(transport.FirstHeapRegion)))
	}
	quarantine.mu.Lock()
	defer quarantine.mu.Unlock()
	if len(quarantine.ranges) > quarantineRanges || h.header.freeCount != 1 {
		t.Errorf("%d ranges are reserved, and the file has %d free extents", len(quarantine.ranges), h.header.freeCount)
	}
}

func TestAFailedRankLeavesItsDataIntact(t *testing.T) {
	hosts := newHosts(t, 2)
	memory, err := hosts[0].Map(transport.FirstTeamRegion, 1)
	check(t, err)
	memory[0] = 42
	view, err := hosts[1].Region(0, transport.FirstTeamRegion)
	check(t, err)
	hosts[0].Abort(errors.New("failed"))
	check(t, hosts[0].Close())
	if view[0] != 42 {
		t.Errorf("a peer in the middle of a transfer reads %d", view[0])
	}
}

func TestADeathDeepInTheTreeReachesAll(t *testing.T) {
	hosts := newHosts(t, 2*fanOut+3)
	causes := make(recorder, len(hosts))
	for _, h := range hosts {
		h.Attach(causes)
	}
	last := hosts[len(hosts)-1]
	last.links[0].Close()
	for range hosts {
		if cause := <-causes; !strings.Contains(cause.Error(), fmt.Sprintf("rank %d ", 10+last.localRank)) {
			t.Fatal(cause)
		}
	}
}

func TestAPostToAStoppedRankTimesOut(t *testing.T) {
	hosts := newHosts(t, 2) // not attached, so nothing reads the ring
	var err error
	for err == nil {
		err = hosts[0].Post(1, make([]byte, transport.MaxPost))
	}
	if !strings.Contains(err.Error(), "rank 11 ") || !strings.Contains(err.Error(), "TUTTI_TIMEOUT") {
		t.Error(err)
	}
}

func TestAWrongCallerIsTurnedAway(t *testing.T) {
	listeners, members := listenAll(t, 2)
	wrong, err := net.Dial("unix", listeners[0].Address())
	check(t, err)
	defer wrong.Close()
	_, err = wrong.Write([]byte{200})
	check(t, err)
	join(t, listeners, members)
	if n, _ := wrong.Read(make([]byte, 1)); n != 0 {
		t.Error("it was given the file")
	}
}

func TestJoinNamesAMissingMember(t *testing.T) {
	for localRank, missing := range []string{"rank 11 ", "rank 10 "} {
		listeners, members := listenAll(t, 2)
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		h, err := Join(ctx, Config{Members: members, LocalRank: localRank})
		if err == nil {
			err = errors.Join(listeners[localRank].Serve(ctx, h), h.Close())
		}
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) || !strings.Contains(err.Error(), missing) {
			t.Errorf("local rank %d: %v", localRank, err)
		}
	}
}
