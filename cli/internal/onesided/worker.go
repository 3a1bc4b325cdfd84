package onesided

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/tutti-hpc/tutti/cli/internal/versus"
	"github.com/tutti-hpc/tutti/pgas"
)

// Work is tutti's side of the benchmark, as a rank of a launched job or else on two goroutines.
func Work(ctx context.Context, out io.Writer, cases []string) error {
	return pgas.Run(ctx, func(r *pgas.Rank) error {
		w, err := newWorker(r)
		if err != nil {
			return err
		}
		for _, text := range cases {
			c, err := parseCase(text)
			if err != nil {
				return err
			}
			if c.Operation == stridedLoop && !r.Near(1-r.ID()) {
				continue
			}
			seconds, err := w.time(c)
			if err != nil {
				return err
			}
			if r.ID() == 0 {
				versus.Report(out, text, seconds)
			}
		}
		return nil
	}, pgas.Ranks(2))
}

type worker struct {
	rank   *pgas.Rank
	window *pgas.Array[float64]
	words  *pgas.Array[uint64]
	short  *pgas.Array[uint32]
	buffer []float64
	signal uint64 // the last that was sent
}

// The words, a cache line apart.
const (
	counterWord = 0
	flagWord    = 8
	enoughWord  = 16
)

func newWorker(r *pgas.Rank) (w *worker, err error) {
	w = &worker{rank: r, buffer: make([]float64, largest/8)}
	if w.window, err = pgas.Alloc[float64](r, 2*len(w.buffer)); err != nil {
		return nil, err
	}
	for i := range w.buffer { // untouched pages would all be one page of zeros
		w.buffer[i], w.window.Local()[i] = 1, 1
	}
	if w.short, err = pgas.Alloc[uint32](r, 1); err != nil {
		return nil, err
	}
	w.words, err = pgas.Alloc[uint64](r, enoughWord+1)
	return w, err
}

func (w *worker) time(c Case) (seconds float64, err error) {
	for count := 2; ; count *= 2 {
		if err := w.rank.Barrier(); err != nil {
			return 0, err
		}
		start := time.Now()
		if err := w.repeat(c, count); err != nil {
			return 0, err
		}
		elapsed := time.Since(start)
		w.words.Local()[enoughWord] = uint64(elapsed / leastTime)
		if err := w.rank.Barrier(); err != nil {
			return 0, err
		}
		enough, err := pgas.Load(w.words, 0, enoughWord)
		if err != nil || enough > 0 {
			return elapsed.Seconds() / float64(count), err
		}
	}
}

func (w *worker) repeat(c Case, count int) error {
	if c.Operation == pingPong {
		return w.pingPong(c.Bytes/8, count/2)
	}
	if w.rank.ID() != 0 {
		return nil
	}
	operation, err := w.operation(c)
	for i := 0; i < count && err == nil; i++ {
		if err = operation(); err == nil {
			err = w.rank.Flush(1)
		}
	}
	return err
}

func (w *worker) operation(c Case) (func() error, error) {
	data, run := w.buffer[:c.Bytes/8], c.Run/8
	switch c.Operation {
	case put:
		return func() error { return w.window.Put(1, 0, data) }, nil
	case get:
		return func() error { return w.window.Get(data, 1, 0) }, nil
	case accumulate:
		return func() error { return pgas.Accumulate(w.window, 1, 0, data, 1) }, nil
	case fetchAdd:
		return func() error { _, err := pgas.FetchAndUpdate(w.words, 1, counterWord, pgas.Add, 1); return err }, nil
	case compareSwap:
		var held uint32
		return func() (err error) { held, err = pgas.CompareAndSwap(w.short, 1, 0, held, held); return err }, nil
	case stridedPut:
		stride := pgas.Stride{Count: len(data) / run, Local: run, Remote: 2 * run}
		return func() error { return w.window.PutStrided(1, 0, data, run, stride) }, nil
	case stridedLoop:
		view, err := w.window.View(1)
		return func() error { spread(view, data, run); return nil }, err
	}
	return nil, fmt.Errorf("unknown one-sided operation %q", c.Operation)
}

// spread is the loop that a user would write to leave a gap after each run.
func spread(dst, src []float64, run int) {
	if run == 1 {
		for i, x := range src {
			dst[2*i] = x
		}
		return
	}
	for i := 0; i < len(src); i += run {
		copy(dst[2*i:], src[i:i+run])
	}
}

// pingPong sends back what has just arrived.
func (w *worker) pingPong(length, trips int) (err error) {
	data, peer := w.window.Local()[:length], 1-w.rank.ID()
	send := func() error { return w.window.PutSignal(peer, 0, data, w.words, flagWord, w.signal) }
	receive := func() error {
		_, err := pgas.WaitUntil(w.words, flagWord, func(flag uint64) bool { return flag == w.signal })
		return err
	}
	if peer == 0 {
		send, receive = receive, send
	}
	for i := 0; i < trips && err == nil; i++ {
		w.signal++
		err = cmp.Or(send(), receive())
	}
	return err
}
