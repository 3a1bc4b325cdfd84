//go:build unix

package tcp

import (
	"bytes"
	"errors"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	nt "github.com/tutti-hpc/tutti/internal/runtime/transport/networktest"
)

// relay passes one connection on to a rank. It keeps what the dialer sends, and can damage it.
type relay struct {
	net.Listener
	to     net.Conn
	damage atomic.Bool

	mu   sync.Mutex
	seen []byte
}

func (r *relay) Write(b []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.seen = append(r.seen, b...); r.damage.Load() {
		b = bytes.Clone(b)
		b[len(b)-1]++
	}
	return r.to.Write(b)
}

func listenOnLoopback(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	nt.Must(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener
}

// refusingAddress is the dialing end of a connection. A closed listener's port might be given to another.
func refusingAddress(t *testing.T) string {
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}}
	conn, err := dialer.Dial("tcp", listenOnLoopback(t).Addr().String())
	nt.Must(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn.LocalAddr().String()
}

func startRelayed(t *testing.T, open nt.Opener) ([]*nt.Rank, *relay) {
	ranks := []*nt.Rank{nt.Open(t, open, 0, 2, 4096), nt.Open(t, open, 1, 2, 4096)}
	r := &relay{Listener: listenOnLoopback(t), to: dial(t, ranks[0])}
	go func() {
		if conn, err := r.Accept(); err == nil {
			defer conn.Close()
			go func() { _, _ = io.Copy(r, conn) }()
			_, _ = io.Copy(conn, r.to)
		}
	}()
	nt.Each(t, ranks, func(_ int, rank *nt.Rank) error { return rank.Start([]string{r.Addr().String(), ranks[1].Address()}) })
	return ranks, r
}

func TestTLSHidesDataAndFindsDamage(t *testing.T) {
	text := []byte("the patient's record")
	for encrypts, open := range map[bool]nt.Opener{false: Open, true: nt.WithTLS(Open)} {
		ranks, r := startRelayed(t, open)
		nt.Must(t, ranks[1].Put(0, nt.At(0, text), nil))
		nt.Must(t, ranks[1].Flush(0))
		r.mu.Lock()
		if bytes.Contains(r.seen, text) == encrypts || bytes.Contains(r.seen, nt.Secret) || !bytes.HasPrefix(ranks[0].Memory, text) {
			t.Errorf("with TLS %v, the network carried %q", encrypts, r.seen)
		}
		r.mu.Unlock()
		if r.damage.Store(encrypts); encrypts {
			nt.Must(t, ranks[1].Put(0, nt.At(100, text), nil))
			ranks[0].WantAbort(t, "bad record MAC")
		}
	}
}

func TestSignalsDoNotWaitForTheirLink(t *testing.T) {
	ranks := nt.Start(t, Open, 8, 16)
	nt.Each(t, ranks, func(rank int, r *nt.Rank) (err error) {
		for value := uint64(1); value <= 2*maxEarlySignals && rank%2 == 1; value++ {
			err = errors.Join(err, r.Signal(rank^2, nil, nt.Heap.At(0), value))
		}
		if rank%2 == 1 {
			err = errors.Join(err, r.Sleep(0, 2*maxEarlySignals))
		}
		return err
	})
	nt.Must(t, errors.Join(ranks[7].Signal(1, nil, nt.Heap.At(8), 1), ranks[7].Close(), ranks[1].Sleep(8, 1)))

	silent, pair := listenOnLoopback(t), nt.Open(t, Open, 0, 2, 8)
	nt.Must(t, pair.Start([]string{pair.Address(), silent.Addr().String()}))
	nt.Must(t, pair.Signal(1, nil, nt.Heap.At(0), 1))
	pair.Abort(errors.New("enough"))
}

func TestTheAddressThatAnswersAsThePeerIsUsed(t *testing.T) {
	wrong := refusingAddress(t) + "," + nt.Open(t, Open, 2, 3, 8).Address()

	ranks := []*nt.Rank{nt.Open(t, Open, 0, 2, 8), nt.Open(t, Open, 1, 2, 8)}
	nt.Each(t, ranks, func(_ int, r *nt.Rank) error {
		return r.Start([]string{wrong + "," + ranks[0].Address(), ranks[1].Address()})
	})
	nt.Must(t, ranks[1].Get(0, nt.At(0, make([]byte, 8))))
	if got := ranks[1].Route(0); got != "lo=127.0.0.1" {
		t.Errorf("the route is %q", got)
	}

	err := nt.Open(t, Open, 1, 2, 8).Start([]string{wrong, ""})
	first, second, _ := strings.Cut(wrong, ",")
	nt.WantError(t, err, "rank 1, which has [lo=127.0.0.1], cannot connect to rank 0 at "+first+": connect: connection refused, or at "+second+": it does not know")
}
