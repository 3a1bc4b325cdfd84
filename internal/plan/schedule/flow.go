package schedule

import "github.com/tutti-hpc/tutti/internal/plan/pattern"

// The windows of a link. A receiver withholds fewer credits than would keep a sender from finishing a round.
const (
	RingSlots  = 16                                   // messages under way
	EagerSlots = pattern.MaxMessages + eagerBatch - 1 // of those, how many may have a staging buffer

	ringBatch  = 8
	eagerBatch = 2
)

// Sizes, in bytes.
const (
	HeaderBytes = 32
	InlineBytes = 1120 // the most payload behind a header
	MaxSegment  = 256 << 10
	// MaxUnderWay is the staging that a rank's messages of one call may hold.
	MaxUnderWay = 6 << 20
	minSegment  = 1 << 10
)

// LongestSegment is the limit on a choice's segments. It is MaxSegment in a team of any size, but for
// an algorithm that sends to so many peers at once that their windows would pass MaxUnderWay.
func LongestSegment(layout *pattern.Layout, c Choice) int {
	buffers, moves := c.Algorithm.FanOut(layout, c.Params)
	if !c.Near.Networked() && len(layout.Hosts) == 1 { // the peers of a move share a buffer
		buffers = moves
	}
	return segmentFor(buffers)
}

// segmentFor is the longest segment at which so many windows fit MaxUnderWay.
func segmentFor(buffers int) int {
	segment := MaxSegment
	for segment > minSegment && segment*EagerSlots*buffers > MaxUnderWay {
		segment /= 2
	}
	return segment
}

// Link is the flow control between this rank and one peer, shared by the executor, the verifier and
// the simulator. Its counters only rise. Message n, counted from 1, uses header slot n mod RingSlots.
type Link struct {
	Sent     uint64 // messages signalled to the peer
	Acked    uint64 // of those, how many it is known to have consumed
	Consumed uint64 // messages from the peer that this rank is done with
	Slot     int    // the eager slot that the next staged message takes
	PeerSlot int    // and the peer's

	told      uint64 // the last Consumed that the peer was told
	eagerHeld int    // staged messages consumed since then
	slotUser  [EagerSlots]uint64
}

// Needs is the value that Acked must reach before the next message may be written.
func (l *Link) Needs(place Place) uint64 {
	needs := max(l.Sent+1, RingSlots) - RingSlots
	if place.Staged() {
		needs = max(needs, l.slotUser[l.Slot])
	}
	return needs
}

// Ack takes in a credit: the peer's Consumed.
func (l *Link) Ack(consumed uint64) { l.Acked = max(l.Acked, consumed) }

// Send counts a message as signalled, with Consumed in its header.
func (l *Link) Send(place Place) {
	l.Sent++
	l.told, l.eagerHeld = l.Consumed, 0
	if place.Staged() {
		l.slotUser[l.Slot] = l.Sent
		l.Slot = (l.Slot + 1) % EagerSlots
	}
}

// Consume counts a message as read, and reports whether the peer must now be told Consumed.
func (l *Link) Consume(place Place) (due bool) {
	l.Consumed++
	if place.Staged() {
		l.eagerHeld++
		l.PeerSlot = (l.PeerSlot + 1) % EagerSlots
	}
	if l.eagerHeld < eagerBatch && l.Consumed-l.told < ringBatch {
		return false
	}
	l.told, l.eagerHeld = l.Consumed, 0
	return true
}
