package tcp

import (
	"sync"

	"github.com/tutti-hpc/tutti/internal/runtime/transport"
)

// inboxSize holds any buffered record, and takes a payload of 16 KiB with its headers in one read. It is also the
// most that is copied of a long payload.
const inboxSize = 17 << 10

// receiver acts on the records of one stream.
type receiver interface {
	// destination is where the payload of a streamed record goes. It is asked again before each
	// read, since memory may be withdrawn in the middle of a record.
	destination(h header) ([]byte, error)
	// receive is called when a record is complete.
	receive(h header, payload []byte) error
}

// inbox cuts a stream into records, however the reads happen to divide it.
type inbox struct {
	current header // the streamed record that is under way
	payload []byte // its destination, or nil between records
	arrived int

	buffered int              // bytes of an incomplete record at the start of buffer
	buffer   *[inboxSize]byte // nil between reads, unless it holds something
}

// Links share their buffers, so that an idle one takes little memory and a read finds its buffer in the cache.
var inboxBuffers = sync.Pool{New: func() any { return new([inboxSize]byte) }}

// room is the free part of the buffer, until release.
func (in *inbox) room() []byte {
	if in.buffer == nil {
		in.buffer = inboxBuffers.Get().(*[inboxSize]byte)
	}
	return in.buffer[in.buffered:]
}

func (in *inbox) release() {
	if in.buffer != nil && in.buffered == 0 {
		inboxBuffers.Put(in.buffer)
		in.buffer = nil
	}
}

// space is where the next read goes: first the rest of a streamed payload, if any, then the buffer.
func (in *inbox) space(r receiver) (direct, buffer []byte, err error) {
	if in.payload != nil {
		if in.payload, err = r.destination(in.current); err != nil {
			return nil, nil, err
		}
		direct = in.payload[in.arrived:]
	}
	return direct, in.room(), nil
}

// advance takes n bytes that were read into space.
func (in *inbox) advance(r receiver, n int) error {
	if in.payload != nil {
		direct := min(n, len(in.payload)-in.arrived)
		if err := in.streamed(r, direct); err != nil {
			return err
		}
		n -= direct
	}
	rest := in.buffer[:in.buffered+n]
	for len(rest) >= headerSize {
		used, err := in.next(r, rest)
		if err != nil {
			return err
		}
		if used == 0 {
			break
		}
		rest = rest[used:]
	}
	in.buffered = copy(in.buffer[:], rest)
	return nil
}

// next takes what it can of the record at the start of b, and returns how many bytes that was.
func (in *inbox) next(r receiver, b []byte) (int, error) {
	h, err := parseHeader(b)
	if err != nil {
		return 0, err
	}
	start := headerSize + int(h.padding)
	if len(b) < start {
		return 0, nil
	}
	b = b[start:]
	if !h.kind.streams() {
		if len(b) < h.length {
			return 0, nil
		}
		return start + h.length, r.receive(h, b[:h.length])
	}
	in.current, in.arrived = h, 0
	if in.payload, err = r.destination(h); err != nil {
		return 0, err
	}
	n := copy(in.payload, b)
	return start + n, in.streamed(r, n)
}

// streamed counts n more bytes of the current payload.
func (in *inbox) streamed(r receiver, n int) error {
	if in.arrived += n; in.arrived < len(in.payload) {
		return nil
	}
	payload := in.payload
	in.payload = nil
	return r.receive(in.current, payload)
}

func (h header) update(payload []byte) transport.Update {
	return transport.Update{
		At: h.at, Op: transport.AtomicOp(h.op), Bytes: h.width,
		Operand: wire.Uint64(payload), Compare: wire.Uint64(payload[8:]),
	}
}
