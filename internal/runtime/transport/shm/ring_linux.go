package shm

import (
	"encoding/binary"
	"fmt"
	"sync/atomic"

	"github.com/tutti-hpc/tutti/internal/runtime/transport"
	"github.com/tutti-hpc/tutti/internal/runtime/transport/endpoint"
)

const (
	ringBytes   = 256 << 10
	prefixBytes = 8 // before each message: its sender's local rank and its length
)

// messageRing holds posted messages. It has doorbells of its own, so that its reader, which nearly
// always sleeps, does not make every signal to the rank a system call.
type messageRing struct {
	filled endpoint.Doorbell // wakes the reader
	freed  endpoint.Doorbell // wakes senders, when there is room or the lock is open

	written, read atomic.Uint64
	locked        atomic.Bool // by a sender
	_             [108]byte

	ring [ringBytes]byte
}

func (m *messageRing) fits(bytes int) bool {
	read := m.read.Load()
	return m.written.Load()-read+uint64(bytes) <= ringBytes
}

// claim takes the lock if it is open and there is room.
func (m *messageRing) claim(bytes int) bool {
	if !m.fits(bytes) || !m.locked.CompareAndSwap(false, true) {
		return false
	}
	if !m.fits(bytes) {
		m.unlock()
		return false
	}
	return true
}

func (m *messageRing) unlock() {
	m.locked.Store(false)
	ringIfAsleep(&m.freed)
}

func (m *messageRing) copyIn(at uint64, data []byte) uint64 {
	n := copy(m.ring[at%ringBytes:], data)
	copy(m.ring[:], data[n:])
	return at + uint64(len(data))
}

func (m *messageRing) copyOut(data []byte, at uint64) uint64 {
	n := copy(data, m.ring[at%ringBytes:])
	copy(data[n:], m.ring[:])
	return at + uint64(len(data))
}

// Post implements endpoint.Host.
func (h *Host) Post(localRank int, message []byte) error {
	m, claimed := &h.blocks[localRank].messages, false
	inTime := sleepUntil(&m.freed, h.timeout, func() bool {
		claimed = m.claim(prefixBytes + len(message))
		return claimed || h.Err() != nil || h.blocks[localRank].left.Load()
	})
	if !inTime {
		h.Abort(transport.Classify(transport.ErrTimeout, h.members[localRank].Rank, fmt.Errorf(
			"%v has taken no message from rank %d for %v (TUTTI_TIMEOUT); it may be stopped",
			h.members[localRank], h.members[h.localRank].Rank, h.timeout)))
	}
	if !claimed {
		return h.Err()
	}
	var prefix [prefixBytes]byte
	binary.NativeEndian.PutUint32(prefix[:], uint32(h.localRank))
	binary.NativeEndian.PutUint32(prefix[4:], uint32(len(message)))
	m.written.Store(m.copyIn(m.copyIn(m.written.Load(), prefix[:]), message))
	m.unlock()
	ringIfAsleep(&m.filled)
	return nil
}

// receiveMessages hands messages to the target until the job ends, and returns why it did.
func (h *Host) receiveMessages() error {
	m := &h.blocks[h.localRank].messages
	for {
		sleepUntil(&m.filled, 0, func() bool { return m.written.Load() != m.read.Load() || h.Err() != nil })
		if err := h.Err(); err != nil {
			return err
		}
		var prefix [prefixBytes]byte
		at := m.copyOut(prefix[:], m.read.Load())
		message := make([]byte, binary.NativeEndian.Uint32(prefix[4:]))
		m.read.Store(m.copyOut(message, at))
		ringIfAsleep(&m.freed)
		h.target.Deliver(int(binary.NativeEndian.Uint32(prefix[:])), message)
	}
}
