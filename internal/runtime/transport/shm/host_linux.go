package shm

import (
	"errors"
	"fmt"
	"math"
	"net"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tutti-hpc/tutti/internal/runtime/transport"
	"github.com/tutti-hpc/tutti/internal/runtime/transport/endpoint"
)

// longestShortSleep outlasts most waits that are due to oversubscription.
const longestShortSleep = 5 * time.Millisecond

// Host is one local rank. It implements endpoint.Host.
type Host struct {
	localRank int
	members   []Member
	timeout   time.Duration // for a full message ring

	spareProcessors bool // GOMAXPROCS is above 1

	header *header
	blocks []rankBlock
	free   freeList
	space  *space

	target  transport.Target
	links   []*net.UnixConn
	helpers sync.WaitGroup

	abortMu sync.Mutex
	ended   atomic.Pointer[error]
}

func newHost(file int, config Config) (*Host, error) {
	space, err := newSpace(file, len(config.Members), config.LocalRank)
	if err != nil {
		return nil, err
	}
	h := &Host{localRank: config.LocalRank, members: config.Members, timeout: config.Timeout, space: space}
	h.spareProcessors = runtime.GOMAXPROCS(0) > 1
	h.header, h.blocks, h.free = splitControl(space.control, len(config.Members))
	if h.localRank == 0 { // no other has the file yet
		h.free[0], h.header.freeCount = extent{int64(len(space.control)), math.MaxInt64 / 2}, 1
	}
	// Not at Close: after a failure, other goroutines may still be in the middle of a transfer.
	runtime.AddCleanup(h, release, space)
	return h, nil
}

// Attach implements endpoint.Host.
func (h *Host) Attach(target transport.Target) {
	h.target = target
	h.helpers.Go(func() {
		if err := h.receiveMessages(); !errors.Is(err, transport.ErrClosed) {
			target.Abort(err)
		}
	})
}

// Doorbell implements endpoint.Host.
func (h *Host) Doorbell(localRank int) *endpoint.Doorbell { return &h.blocks[localRank].doorbell }

// Sleep implements endpoint.Host.
func (h *Host) Sleep(rings uint32, limit time.Duration) {
	doorbell := h.Doorbell(h.localRank)
	if h.spareProcessors && (limit <= 0 || limit > longestShortSleep) {
		if shortSleep(doorbell, rings, longestShortSleep) {
			return
		}
		limit -= longestShortSleep
	}
	sleep(doorbell, rings, limit)
}

// Ring implements endpoint.Host.
func (h *Host) Ring(localRank int) { ring(h.Doorbell(localRank)) }

// Worked implements endpoint.Host.
func (h *Host) Worked() *atomic.Int64 { return &h.header.worked }

// Abort implements endpoint.Host.
func (h *Host) Abort(cause error) {
	h.abortMu.Lock()
	defer h.abortMu.Unlock()
	if h.ended.Load() != nil || h.header.aborter.Load() != 0 {
		return
	}
	// The text comes first, in a place of its own, so that dying here leaves nothing half done.
	own := &h.blocks[h.localRank]
	own.causeSize.Store(uint32(copy(own.cause[:], transport.EncodeCause(h.members[h.localRank].Rank, cause))))
	if h.header.aborter.CompareAndSwap(0, uint32(h.localRank)+1) {
		h.ended.Store(&cause)
		h.ringAll()
	}
}

func (h *Host) ringAll() {
	for i := range h.blocks {
		ring(&h.blocks[i].doorbell)
		ring(&h.blocks[i].messages.filled)
		ring(&h.blocks[i].messages.freed)
	}
}

// Err implements endpoint.Host.
func (h *Host) Err() error {
	if ended := h.ended.Load(); ended != nil {
		return *ended
	}
	if h.header.aborter.Load() == 0 {
		return nil
	}
	return h.readCause()
}

func (h *Host) readCause() error {
	h.abortMu.Lock()
	defer h.abortMu.Unlock()
	first := &h.blocks[h.header.aborter.Load()-1]
	cause := transport.DecodeCause(string(first.cause[:first.causeSize.Load()]))
	h.ended.CompareAndSwap(nil, &cause)
	return *h.ended.Load()
}

// watch keeps a link open, and ends the job if the local rank at its other end goes without leaving.
func (h *Host) watch(link *net.UnixConn, localRank int) {
	h.links = append(h.links, link)
	h.helpers.Go(func() {
		_, err := link.Read(make([]byte, 1)) // nothing more is ever sent
		if errors.Is(err, net.ErrClosed) || h.blocks[localRank].left.Load() {
			return
		}
		if h.Err() != nil {
			h.ringAll() // it may have died while it was doing so
		}
		member := h.members[localRank]
		h.Abort(transport.Failed(member.Rank, fmt.Errorf("%v died, or exited in the middle of the job", member)))
	})
}

// Close implements endpoint.Host.
func (h *Host) Close() error {
	failed := h.Err() != nil
	h.ended.CompareAndSwap(nil, &transport.ErrClosed)
	own := &h.blocks[h.localRank]
	own.left.Store(true)
	ring(&own.doorbell)
	ring(&own.messages.filled)
	ring(&own.messages.freed)
	for _, link := range h.links {
		link.Close()
	}
	h.helpers.Wait()

	var err error
	if !failed { // or else peers that have yet to see the failure would read zeros and take them for data
		for _, region := range h.space.ownRegions() {
			err = errors.Join(err, h.Unmap(region))
		}
	}
	return errors.Join(err, h.space.close())
}
