//go:build unix

package tcp

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/tutti-hpc/tutti/internal/runtime/transport"
	nt "github.com/tutti-hpc/tutti/internal/runtime/transport/networktest"
)

// transcript is a target that notes what it is delivered.
type transcript struct{ bytes.Buffer }

func (t *transcript) Wake()                         {}
func (t *transcript) Yield() bool                   { return true }
func (t *transcript) Abort(error)                   {}
func (t *transcript) Deliver(_ int, message []byte) { fmt.Fprintf(t, "post %q\n", message) }

// feed gives a link a stream, in reads of at most step bytes.
func feed(t *testing.T, l *link, stream []byte, step int) (err error) {
	for len(stream) > 0 && err == nil {
		var direct, buffer []byte
		if direct, buffer, err = l.in.space(l); err == nil {
			read := stream[:min(step, len(stream))]
			count := copy(direct, read)
			count += copy(buffer, read[count:])
			if count == 0 {
				t.Fatal("the inbox has no room left")
			}
			stream, err = stream[count:], l.in.advance(l, count)
			l.in.release()
		}
	}
	return err
}

// decode describes all that comes of a stream.
func decode(t *testing.T, stream []byte, step int) string {
	const guard, size = 64, 256
	var seen transcript
	memory := make([]byte, guard+size+guard)
	n := &network{NetworkConfig: transport.NetworkConfig{Target: &seen}}
	nt.Must(t, n.regions.offer(nt.Heap, memory[guard:guard+size]))
	l := newLink(n, 1, socket{})
	c := &call{into: [][]byte{make([]byte, 8), nil}, done: make(chan struct{}, 1)}
	l.calls.open <- c

	err := feed(t, l, stream, step)
	if untouched := make([]byte, guard); !bytes.HasPrefix(memory, untouched) || !bytes.HasSuffix(memory, untouched) {
		t.Fatal("a record wrote outside its region")
	}
	for _, d := range l.responses.queue {
		if d.length < 0 || d.length > 0 && (d.at.Region() != nt.Heap || d.at.Offset()+d.length > size) {
			t.Fatalf("the link would respond with memory outside its region: %+v", d)
		}
	}
	return fmt.Sprint(seen.String(), string(memory), l.responses.queue, c.into, err)
}

// Whatever a peer sends, it stays within the region, and its effect does not depend on how reads divide it.
func FuzzInbox(f *testing.F) {
	for _, at := range []transport.Addr{nt.Heap.At(0), nt.Heap.At(248), nt.Heap.At(250), 0, 1<<64 - 1} {
		var out outbox
		out.add(header{kind: kindPost}, []byte("hello"))
		out.addWords(header{kind: kindResponse}, 7)
		out.add(header{kind: kindResponse}, nil)
		out.add(header{kind: kindPut, at: at}, []byte("12345678"))
		out.addUpdate(kindFetch, transport.Update{At: at, Op: transport.Add, Bytes: 4, Operand: 3})
		out.addUpdate(kindUpdate, transport.Update{At: at, Op: transport.Xor, Bytes: 8, Operand: 5})
		out.addWords(header{kind: kindAccumulate, op: uint8(transport.Int32), at: at}, 9)
		out.addRow(transport.Row{Piece: transport.Piece{At: at, Data: []byte("abcdef")}, Run: 2, Count: 3, Local: 2, Remote: 3}, 0, 3)
		out.addWords(header{kind: kindSignal, at: at}, 1)
		out.addWords(header{kind: kindGet, at: at}, 8)
		out.add(header{kind: kindFlush}, nil)
		out.addWords(header{kind: kindOffer, at: at}, 1<<64-1)
		f.Add(out.copied, uint8(0))
		f.Add(out.copied, uint8(22))
	}
	f.Add(append(header{kind: kindAbort, padding: 2, length: 3}.append(nil), "..why"...), uint8(1))
	f.Fuzz(func(t *testing.T, stream []byte, step uint8) {
		if whole, cut := decode(t, stream, len(stream)), decode(t, stream, 1+int(step)); whole != cut {
			t.Errorf("in one read:\n%s\nin reads of %d:\n%s", whole, 1+int(step), cut)
		}
	})
}
