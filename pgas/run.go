package pgas

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/tutti-hpc/tutti/internal/runtime/engine"
	"github.com/tutti-hpc/tutti/internal/runtime/launch"
	"github.com/tutti-hpc/tutti/internal/runtime/transport"
	"github.com/tutti-hpc/tutti/pgas/internal/rma"
)

// Option is a setting for [Run].
type Option struct{ apply func(*settings) }

type settings struct {
	ranks, heapLimit int
	meeting          *Meeting
}

// Ranks sets the number of goroutine ranks. The default, 0, is one per core.
// It is ignored when a launcher has started this process as one rank of a job.
func Ranks(n int) Option { return Option{func(s *settings) { s.ranks = n }} }

// HeapLimit sets the most bytes that each rank's symmetric heap may grow to, in place of the variable
// TUTTI_HEAP_LIMIT. With neither, or with 0, only the machine's memory limits it.
func HeapLimit(bytes int) Option { return Option{func(s *settings) { s.heapLimit = bytes }} }

// Meeting places a rank in a job whose ranks find each other at an address, with no launcher.
type Meeting struct {
	Address    string // a host and a port: rank 0 listens there, and the others dial it until it does
	Secret     string // long, random and the same on all ranks; it never crosses the network
	Rank, Size int
	Job        string // optional; ranks with another are turned away, so a new name keeps out those of an earlier try
	TLS        bool   // encrypt all traffic between hosts, as TUTTI_TLS=1 does
}

// Meet makes the call one rank of the job that meets at an address, whatever started this process.
func Meet(m Meeting) Option { return Option{func(s *settings) { s.meeting = &m }} }

// Run calls body on every rank, and returns when all have returned.
// It returns the first cause if the job has failed on any rank. If that is an error that body returned
// in this process, it is that very error.
//
// If a launcher (tutti run, srun, mpiexec or mpirun) started this process, or it has TUTTI_MEET or [Meet], it
// joins that job as one rank. Otherwise the ranks are goroutines. All arrays, events and mutexes are freed when Run returns.
func Run(ctx context.Context, body func(r *Rank) error, options ...Option) error {
	s, err := settle(options)
	if err != nil {
		return err
	}
	if body == nil {
		return errors.New("pgas.Run was given a nil function")
	}
	rank := func(endpoint transport.Endpoint) error { return serve(ctx, endpoint, s.heapLimit, body) }
	if s.meeting != nil {
		err = launch.Meeting(*s.meeting).Run(ctx, rank)
	} else {
		err = launch.Run(ctx, s.ranks, rank)
	}
	if own, ok := err.(*returned); ok { //nolint:errorlint // one that is wrapped is another job's
		return own.original
	}
	return err
}

// returned is a rank's error, as other ranks' calls give it.
type returned struct {
	error
	original error
}

func (r *returned) Unwrap() error { return r.error }

func serve(ctx context.Context, endpoint transport.Endpoint, heapLimit int, body func(*Rank) error) (err error) {
	r := new(Rank)
	if r.engine, err = engine.Open(ctx, endpoint); err != nil {
		return err
	}
	if r.runtime, err = rma.Open(ctx, endpoint, r.engine, heapLimit); err != nil {
		return err
	}
	// Within a host a put is plain stores, which no processor lets a barrier's signal overtake.
	if !r.runtime.OneHost() {
		r.engine.CompletePuts = r.FlushAll
	}
	var cancel context.CancelCauseFunc
	r.ctx, cancel = context.WithCancelCause(ctx)
	defer context.AfterFunc(endpoint.Context(), func() { cancel(endpoint.Err()) })()
	err = transport.Failed(r.ID(), fmt.Errorf("rank %d: its goroutine exited", r.ID()))
	defer func() {
		if err != nil {
			r.engine.Abort(transport.Failed(r.ID(), err))
		}
		cancel(cmp.Or(endpoint.Err(), transport.ErrClosed))
		r.runtime.Close()
	}()
	return r.engine.Guard(func() error {
		if err := body(r); err != nil {
			return &returned{transport.Failed(r.ID(), err), err}
		}
		if err := r.runtime.Finish(); err != nil {
			return err
		}
		return r.engine.Close(ctx)
	})
}

func settle(options []Option) (s settings, err error) {
	if text := strings.TrimSpace(os.Getenv("TUTTI_HEAP_LIMIT")); text != "" {
		limit, err := humanize.ParseBytes(text)
		if err != nil || limit > math.MaxInt {
			return s, fmt.Errorf("TUTTI_HEAP_LIMIT is %q; set it to a size such as 512MiB, or to 0 for none", text)
		}
		s.heapLimit = int(limit)
	}
	for _, option := range options {
		if option.apply != nil {
			option.apply(&s)
		}
	}
	switch {
	case s.ranks < 0:
		return s, fmt.Errorf("pgas.Ranks(%d) is %w; give a positive number, or 0 for one rank per core", s.ranks, ErrRange)
	case s.heapLimit < 0:
		return s, fmt.Errorf("pgas.HeapLimit(%d) is %w; give a number of bytes, or 0 for none", s.heapLimit, ErrRange)
	}
	return s, nil
}
