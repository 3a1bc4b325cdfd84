// Package transport is how one rank reaches the memory of the others.
package transport

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/tutti-hpc/tutti/internal/plan/pattern"
)

// Region numbers a stretch of one rank's memory that peers can reach.
type Region uint32

// Who numbers which regions. Region 0 is the transport's own.
const (
	FirstHeapRegion Region = 1    // pools of the symmetric heap, the same on all ranks
	FirstTeamRegion Region = 64   // each rank's own numbering of its teams' staging and lent buffers
	Regions                = 4096 // one more than the highest
)

// Addr is a place in a rank's memory: a region and an offset.
type Addr uint64

const offsetBits = 40

// At is the address of an offset in the region.
func (r Region) At(offset int) Addr { return Addr(r)<<offsetBits + Addr(offset) }

// Plus is the address so many bytes further on.
func (a Addr) Plus(bytes int) Addr { return a + Addr(bytes) }

// Region is the region that the address lies in.
func (a Addr) Region() Region { return Region(a >> offsetBits) }

// Offset is the distance from the start of the region.
func (a Addr) Offset() int { return int(a & (1<<offsetBits - 1)) }

// Piece pairs local bytes with a remote address.
type Piece struct {
	At   Addr
	Data []byte
}

// AtomicOp is an indivisible change to an integer.
type AtomicOp uint8

// Swap with its result ignored is a store.
const (
	Load AtomicOp = iota
	Swap
	Add
	And
	Or
	Xor
	CompareSwap
)

// Update is an atomic operation on an aligned word.
type Update struct {
	At      Addr
	Op      AtomicOp
	Bytes   uint8 // 4 or 8
	Operand uint64
	Compare uint64
}

// Number is an element type that Accumulate adds. A complex number is two floats.
type Number uint8

// Unsigned integers add as signed ones do.
const (
	Int32 Number = iota
	Int64
	Float32
	Float64
)

// OneSided operations finish with no call from their target, and are safe for concurrent use.
// Those from one goroutine to one peer take effect in order. None keeps its arguments.
type OneSided interface {
	// Put writes the pieces, then applies the updates, which wake the peer if it is in Await.
	// Either list may be empty. It is one message, and returns when the sources may be reused.
	Put(peer int, pieces []Piece, then []Update) error
	// Get fills the pieces.
	Get(peer int, pieces []Piece) error
	// Accumulate adds the pieces to the peer's memory, each element atomically.
	Accumulate(peer int, pieces []Piece, number Number) error
	// Fetch applies an update, wakes the peer, and returns the word's earlier value.
	Fetch(peer int, update Update) (uint64, error)
	// Post delivers a message of at most MaxPost bytes to the peer's handler. Messages from one
	// goroutine arrive in order, after its earlier writes to that peer. It does not wait for the
	// handler, so the caller must bound how much is yet to be handled.
	Post(peer int, message []byte) error
	// Flush waits until all writes to the peer, or to AllPeers, have landed.
	// It is nearly free when none is outstanding.
	Flush(peer int) error
}

// AllPeers stands for every peer in Flush, and for an unknown one in Await.
const AllPeers = -1

// MaxPost is the longest message that Post takes.
const MaxPost = 64<<10 + 64

// ErrClosed is what an endpoint reports after its job has ended well.
var ErrClosed = Closed("the job has ended; a rank may be used only until its function returns")

// Wait describes a wait that has lasted, for Endpoint.Watch.
type Wait struct {
	Word    *atomic.Uint64
	Old     uint64
	Writer  int    // as for Await
	Purpose string // goes on from "rank 0 waits for rank 1"

	EndsOnRetire bool          // the writer will not change the word once it has called Retire
	Slack        time.Duration // is added to the timeout
	Check        func() error  // if not nil, is called now and then, and gives any certain cause to give up
}

// Endpoint is one rank's end of a job. It is safe for concurrent use.
type Endpoint interface {
	OneSided // for every peer: near, far, or this rank itself

	// Signal is Put for the engine: after the pieces it stores value in the 8-byte flag. Flush does not
	// wait for it, since its receiver waits for the flag. The receiver must have made room for the pieces,
	// which may overtake earlier operations. Later updates and flags follow it, but puts and gets need not.
	Signal(peer int, pieces []Piece, flag Addr, value uint64) error

	// AddUnder reports whether all accumulates to this host's ranks can be made under their guards, as they
	// can with no network or a GuardedAdder. If so, Accumulate must no longer be used on a near rank.
	AddUnder(guard Guard) bool
	// Rows takes rows for far ranks, and is nil unless the network is a RowPutter.
	Rows() RowPutter
	// Starter is for far ranks, and is nil unless the network is one.
	Starter() Starter

	Rank() int
	Size() int
	// Name is local, shm, tcp or ofi. A job that spans hosts has its network's name.
	Name() string
	// Hosts labels the ranks: two with the same label share memory. A job that is told to use the
	// network even within a host gives each rank a label of its own.
	Hosts() []int
	// Places says where each rank is bound within its host. It is empty if none is.
	Places() []pattern.Place
	// Oversubscribed reports whether the ranks on this machine outnumber its usable cores.
	Oversubscribed() bool
	// JobOversubscribed is what Oversubscribed gives on rank 0. All ranks know it, so selection may use it.
	JobOversubscribed() bool

	// Map gives this rank zeroed memory, aligned to a page, as a region. Peers may use it once they
	// have heard, by any means, that Map has returned.
	Map(region Region, size int) ([]byte, error)
	// Unmap gives the memory back. The region may then be mapped anew.
	Unmap(region Region) error
	// View is memory of a rank on the same host, valid until that rank unmaps it. A view of a heap
	// region also ends when this rank unmaps its own of that number.
	View(peer int, at Addr, size int) ([]byte, error)
	// Expose gives the address at which ranks on the same host can View buf: its own if it lies in a
	// region. Otherwise goroutine ranks lend it as the spare region, until the next Expose with that
	// spare, and processes report false. An empty buf withdraws the loan. It does not allocate.
	Expose(spare Region, buf []byte) (Addr, bool)

	// Await returns when the word, which is in a region on this host, no longer holds old; or when
	// the timeout, if positive, has run out; or with the job's error. It may also return early. The
	// writer, if known, is the rank that changes the word: another's change may go unnoticed. It does
	// not allocate.
	Await(word *atomic.Uint64, old uint64, writer int, timeout time.Duration) error
	// Watch goes on from an Await whose timeout has run out. It returns when the word has changed, or
	// with the job's error, a certain cause, or at TUTTI_TIMEOUT. Meanwhile others can see the wait.
	Watch(wait Wait) error
	// Retire tells those who wait for this rank that it makes no more calls. Its writes must have landed.
	Retire(farewell string)
	// SetProgress gives the endpoint a function that every wait calls again and again, on the waiting
	// thread, which is then never moved to another core. No wait may be under way.
	SetProgress(progress func())
	// Poll is Await for a caller that must not wait: it takes in what the writer has sent, and lets
	// others run if they may need this core.
	Poll(writer int)
	// Sleepers is not zero while a rank on the same host sleeps in Await. Whoever changes a word by a
	// sync/atomic store then loads this, and calls Wake unless it is zero.
	Sleepers(peer int) *atomic.Uint32
	// Wake rouses the sleepers of a rank on the same host.
	Wake(peer int)

	// Handle sets, once, the function that takes posted messages, one at a time, on a goroutine of its own.
	// Messages posted earlier wait for it. It may use the endpoint, and may keep the message.
	Handle(handler func(from int, message []byte))

	// Fence waits for all ranks of the job, with no region. It is slow, and meant for start and end.
	Fence(ctx context.Context) error
	// Abort ends the job: on every rank, Await, Fence, Err and remote operations give the first cause.
	// The transport aborts by itself, naming the rank, when a peer dies.
	Abort(cause error)
	// Err is the cause of the job's end, or nil. It costs about one atomic load.
	Err() error
	// Ended is a flag for paths on which even that call costs too much. It rises soon after the job has
	// failed, and at the latest when Err first says so.
	Ended() *atomic.Bool
	// Context ends soon after the job has failed, with its cause, whether or not the rank makes calls.
	Context() context.Context
}
