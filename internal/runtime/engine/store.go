package engine

import (
	"errors"
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/plan/schedule"
	"github.com/tutti-hpc/tutti/internal/runtime/heap"
	"github.com/tutti-hpc/tutti/internal/runtime/transport"
)

// store is the memory that a rank's teams share, and that its peers can reach. It is mapped as needed.
//
// Three things bound it. Messages under way hold at most schedule.MaxUnderWay a call, and nothing once
// they are read. Wide rings and eager buffers for other hosts, which only make a link faster, have
// a quota each. A link that comes too late for them takes a narrow ring, of 1 KiB, and nothing else.
type store struct {
	endpoint transport.Endpoint
	rank     int32

	mu      sync.Mutex
	heap    heap.Heap
	pools   [][]byte
	used    map[int]int // by pool: the offset from which nothing was ever handed out
	mapped  int
	classes [bufferClasses]class
	lent    []transport.Region // pairs of spare regions that are not in use
	regions int                // how many such pairs there have been

	placed    map[int]*store // in other NUMA domains, by their label
	firstPool int            // of a placed store, which has no endpoint: its pool's number in the rank's store

	rings, grants atomic.Int64 // bytes of the quotas that are taken
}

const (
	ringQuota  = 3 << 20
	grantQuota = 6 << 20

	firstPool = 128 << 10
	// sweepFrom is the size from which a store looks for idle buffers before it grows.
	sweepFrom = 4 << 20

	maxPools   = 1024
	firstSpare = transport.FirstTeamRegion + maxPools
)

// block is a piece of this rank's store.
type block struct {
	span   *heap.Span
	memory unsafe.Pointer
	at     transport.Addr
	zeroed bool // it was never used, so clearing it would only fault its pages in
}

// alloc gives a block that starts on a line. It may hold anything, unless it is zeroed.
func (s *store) alloc(bytes int) (block, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.allocLocked(bytes)
}

func (s *store) allocLocked(bytes int) (block, error) {
	bytes = roundUp(bytes, line)
	span := s.heap.Alloc(bytes)
	if span == nil && (s.mapped >= sweepFrom || s.endpoint == nil) {
		s.sweep()
		span = s.heap.Alloc(bytes)
	}
	if span == nil {
		if err := s.grow(bytes); err != nil {
			return block{}, err
		}
		span = s.heap.Alloc(bytes)
	}
	region := transport.FirstTeamRegion + transport.Region(s.firstPool+span.Pool)
	if s.used == nil {
		s.used = map[int]int{}
	}
	used := s.used[span.Pool]
	s.used[span.Pool] = max(used, span.Offset+span.Size)
	return block{span, start(s.pools[span.Pool][span.Offset:]), region.At(span.Offset), span.Offset >= used}, nil
}

func (s *store) grow(bytes int) error {
	if s.endpoint == nil {
		return errPlacedFull
	}
	if len(s.pools) == maxPools {
		return errors.New("the staging memory is full; close the teams that are done")
	}
	size := max(firstPool, s.mapped/8/bytes*bytes, bytes)
	pool, err := s.endpoint.Map(transport.FirstTeamRegion+transport.Region(len(s.pools)), size)
	if err == nil {
		s.heap.AddPool(len(s.pools), size)
		s.pools, s.mapped = append(s.pools, pool), s.mapped+size
	}
	return err
}

func (s *store) free(blocks ...block) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, b := range blocks {
		s.heap.Free(b.span)
	}
}

// takeQuota reports whether so many more bytes fit a quota, and if so counts them.
func takeQuota(taken *atomic.Int64, bytes, quota int) bool {
	if taken.Add(int64(bytes)) > int64(quota) {
		taken.Add(-int64(bytes))
		return false
	}
	return true
}

// buffer is a staging buffer of some rank on this host. The line before it counts those who have yet to
// read it, and its owner may use it anew once that is zero.
type buffer struct {
	memory unsafe.Pointer
	at     transport.Addr
	owner  int32
}

func (b buffer) readers() *atomic.Uint64 { return (*atomic.Uint64)(unsafe.Add(b.memory, -line)) }

func (b block) buffer(owner int32) buffer {
	return buffer{unsafe.Add(b.memory, line), b.at + line, owner}
}

// class holds the buffers of one length, a power of two.
//
// A core that has read a cache line can usually write it at no cost, whereas any other must fetch it
// first. So a receiver recycles the buffer that it has just read for its own next message, whoever owns
// it. Each line then crosses between the cores once a message, not twice.
type class struct {
	own      []block
	next     int // where a search of many goes on
	recycled [8]buffer
	warm     int // how many of those there are
}

const (
	shortestBuffer = 256
	bufferClasses  = 17 // up to maxElemBytes
	fewBuffers     = 32
	recycledBytes  = 2 * schedule.MaxSegment // in a class

	page         = 4 << 10
	leastAligned = 32 << 10
)

func classOf(bytes int) int { return bits.Len(uint(max(bytes, 1)-1) / shortestBuffer) }

// take gives a buffer for so many readers. If it may be any rank's, warm says that it was recycled.
func (s *store) take(bytes, readers int, anyOwner bool) (b buffer, warm bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := &s.classes[classOf(bytes)]
	if anyOwner && c.warm > 0 {
		c.warm--
		return c.recycled[c.warm], true, nil
	}
	i := c.findIdle()
	if i < 0 {
		fresh, err := s.allocBuffer(shortestBuffer << classOf(bytes))
		if err != nil {
			return b, false, err
		}
		i, c.own = len(c.own), append(c.own, fresh)
	}
	b = c.own[i].buffer(s.rank)
	storeInOrder(b.readers(), uint64(readers))
	return b, false, nil
}

// allocBuffer starts a long buffer on a page, as long slices start. A copy whose ends lie a few lines apart
// within their pages is slower, since the core mistakes its loads for ones that follow its stores.
func (s *store) allocBuffer(bytes int) (block, error) {
	if bytes < leastAligned {
		return s.allocLocked(line + bytes)
	}
	b, err := s.allocLocked(page + bytes)
	if err == nil {
		skip := int(-uintptr(b.memory)-line) & (page - 1)
		b.memory, b.at = unsafe.Add(b.memory, skip), b.at.Plus(skip)
	}
	return b, err
}

func idle(b block) bool { return (*atomic.Uint64)(b.memory).Load() == 0 }

// findIdle prefers the first buffers, so that few stay in the cache, unless that takes a long search.
func (c *class) findIdle() int {
	if len(c.own) <= fewBuffers {
		return slices.IndexFunc(c.own, idle)
	}
	for range c.own {
		if c.next = (c.next + 1) % len(c.own); idle(c.own[c.next]) {
			return c.next
		}
	}
	return -1
}

// recycle takes a buffer that only this rank had to read, and that it is done with.
func (s *store) recycle(b buffer, bytes int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := &s.classes[classOf(bytes)]; c.warm < len(c.recycled) && (c.warm+1)*bytes <= recycledBytes {
		c.recycled[c.warm] = b
		c.warm++
	} else {
		storeInOrder(b.readers(), 0)
	}
}

// sweep frees the idle buffers, so that their memory can serve other lengths.
func (s *store) sweep() {
	for i := range s.classes {
		s.classes[i].own = slices.DeleteFunc(s.classes[i].own, func(b block) bool {
			free := idle(b)
			if free {
				s.heap.Free(b.span)
			}
			return free
		})
	}
}

// takeSpares gives the first of two regions under which a goroutine rank can lend a call's buffers.
func (s *store) takeSpares() (transport.Region, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if last := len(s.lent) - 1; last >= 0 {
		first := s.lent[last]
		s.lent = s.lent[:last]
		return first, nil
	}
	first := firstSpare + transport.Region(2*s.regions)
	if first+1 >= transport.Regions {
		return 0, errors.New("too many calls that get or put are under way at once")
	}
	s.regions++
	return first, nil
}

func (s *store) returnSpares(first transport.Region) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lent = append(s.lent, first)
}
