//go:build unix

// Package networktest runs the networks of a job in one process. Its tests are those that every
// transport.Network must pass.
package networktest

import (
	"context"
	"encoding/binary"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/runtime/transport"
)

// Opener is a network's Open function.
type Opener func(transport.NetworkConfig) (transport.Network, error)

// WithTLS opens networks that encrypt.
func WithTLS(open Opener) Opener {
	return func(config transport.NetworkConfig) (transport.Network, error) {
		config.TLS = true
		return open(config)
	}
}

// Heap is the region that each rank of a test job registers.
const Heap = transport.FirstHeapRegion

// Secret is that of every test job.
var Secret = []byte("known to the job's ranks only")

// longestWait is long enough for anything that works at all, even on a loaded machine.
const longestWait = 30 * time.Second

// Rank is one end of a test job.
type Rank struct {
	transport.Network
	Memory []byte
	Posts  chan Message

	woken  chan struct{}
	failed context.Context
	fail   context.CancelCauseFunc
}

// Message is what a rank was posted.
type Message struct {
	From int
	Data []byte
}

// target is a Rank as its network sees it.
type target struct{ *Rank }

func (t target) Deliver(from int, message []byte) { t.Posts <- Message{from, message} }
func (t target) Yield() bool                      { return true }
func (t target) Abort(cause error)                { t.fail(cause) }

func (t target) Wake() {
	select {
	case t.woken <- struct{}{}:
	default:
	}
}

// Map gives memory outside Go's heap, as a job's regions are. Call it before opening the networks
// that will use it, so that it outlives them.
func Map(t testing.TB, size int) []byte {
	t.Helper()
	memory, err := syscall.Mmap(-1, 0, size, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	Must(t, err)
	t.Cleanup(func() { Must(t, syscall.Munmap(memory)) })
	return memory
}

// Open opens one rank of a job on loopback, with the given bytes of memory, but does not start it.
func Open(t testing.TB, open Opener, rank, size, memory int) *Rank {
	t.Helper()
	r := &Rank{Memory: Map(t, memory), Posts: make(chan Message, 1024), woken: make(chan struct{}, 1)}
	r.failed, r.fail = context.WithCancelCause(context.Background())
	var err error
	r.Network, err = open(transport.NetworkConfig{Rank: rank, Size: size, Secret: Secret, OneHost: true, Target: target{r}})
	Must(t, err)
	t.Cleanup(func() { r.Close() })
	Must(t, r.Register(Heap, r.Memory))
	return r
}

// Start runs a whole job in this process until the test ends.
func Start(t testing.TB, open Opener, size, memory int) []*Rank {
	t.Helper()
	ranks, addresses := make([]*Rank, size), make([]string, size)
	for i := range ranks {
		ranks[i] = Open(t, open, i, size, memory)
		addresses[i] = ranks[i].Address()
	}
	Each(t, ranks, func(_ int, r *Rank) error { return r.Start(addresses) })
	return ranks
}

// Each runs body for all the ranks at once.
func Each(t testing.TB, ranks []*Rank, body func(rank int, r *Rank) error) {
	t.Helper()
	var all sync.WaitGroup
	for i, r := range ranks {
		all.Go(func() {
			if err := body(i, r); err != nil {
				t.Errorf("rank %d: %v", i, err)
			}
		})
	}
	all.Wait()
}

// Noise is reproducible random bytes.
func Noise(seed, length int) []byte {
	b := make([]byte, length)
	var key [32]byte
	binary.LittleEndian.PutUint64(key[:], uint64(seed))
	_, _ = rand.NewChaCha8(key).Read(b) // never fails
	return b
}

// At is one piece in the Heap.
func At(offset int, data []byte) []transport.Piece {
	return []transport.Piece{{At: Heap.At(offset), Data: data}}
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Word is the word at an offset in the rank's memory.
func (r *Rank) Word(offset int) *atomic.Uint64 {
	return (*atomic.Uint64)(unsafe.Pointer(&r.Memory[offset]))
}

// Sleep waits, without polling, until the word at offset reaches value. Only Wake makes it look again.
func (r *Rank) Sleep(offset int, value uint64) error {
	for r.Word(offset).Load() < value {
		select {
		case <-r.woken:
		case <-r.failed.Done():
			return r.Err()
		case <-time.After(longestWait):
			return context.DeadlineExceeded
		}
	}
	return nil
}

// Err is the cause with which the network ended the job, or nil.
func (r *Rank) Err() error { return context.Cause(r.failed) }

// WantAbort waits for the network to end the job with a cause that contains the text.
func (r *Rank) WantAbort(t testing.TB, text string) {
	t.Helper()
	select {
	case <-r.failed.Done():
	case <-time.After(longestWait):
	}
	WantError(t, r.Err(), text)
}

// WantError checks that there is an error, and that it contains the text.
func WantError(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}
