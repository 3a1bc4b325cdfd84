package worker

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"math"
	"os"

	"github.com/tutti-hpc/tutti/coll"
	"github.com/tutti-hpc/tutti/internal/runtime/engine"
	"github.com/tutti-hpc/tutti/internal/runtime/transport/endpoint"
	"github.com/tutti-hpc/tutti/pgas"
	"github.com/tutti-hpc/tutti/platforms"
)

// Serve answers requests until in ends. It is one rank of a job if a launcher started this process,
// and else so many goroutine ranks.
func Serve(ctx context.Context, ranks int, in io.Reader, out io.Writer) error {
	return work(ctx, ranks, "", func(s *sampler) error {
		if s.team.Rank() == 0 {
			return lead(s, bufio.NewReader(in), out)
		}
		return follow(s)
	})
}

// work runs body on the ranks of a job, over the transport if one is named.
func work(ctx context.Context, ranks int, transport string, body func(*sampler) error) error {
	// A trace and a table are meant for applications: the trace would slow the calls and fill up with them.
	const transportVariable = "TUTTI_TRANSPORT"
	for name, value := range map[string]string{"TUTTI_TRACE": "", "TUTTI_TABLE": "", "TUTTI_LEARN": "", "TUTTI_REPRODUCIBLE": "", transportVariable: cmp.Or(transport, os.Getenv(transportVariable))} {
		if old := os.Getenv(name); old != value {
			if err := os.Setenv(name, value); err != nil {
				return err
			}
			defer os.Setenv(name, old)
		}
	}
	defer holdCollector()()
	return pgas.Run(ctx, func(r *pgas.Rank) error {
		team, err := coll.World(r)
		if err != nil {
			return err
		}
		return body(newSampler(r, team))
	}, pgas.Ranks(ranks))
}

func lead(s *sampler, in *bufio.Reader, out io.Writer) error {
	var reply any = describe(s.rank)
	for {
		if err := send(out, reply); err != nil {
			return err
		}
		message, err := receive(in, io.Discard)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if reply, err = s.answer(message); err != nil || message == nil {
			return err
		}
	}
}

func follow(s *sampler) error {
	for {
		if outcomes, err := s.answer(nil); err != nil || outcomes == nil {
			return err
		}
	}
}

// share gives all ranks rank 0's message, or nil if that is empty.
func (s *sampler) share(message []byte) ([]byte, error) {
	length := []int64{int64(len(message))}
	if err := coll.Broadcast(s.team, length, 0); err != nil || length[0] == 0 {
		return nil, err
	}
	if message == nil {
		message = make([]byte, length[0])
	}
	return message, coll.Broadcast(s.team, message, 0)
}

// answer shares rank 0's message and does what it asks. An empty one gets nil, and ends the job.
func (s *sampler) answer(message []byte) ([]Outcome, error) {
	message, err := s.share(message)
	if err != nil || message == nil {
		return nil, err
	}
	var request Request
	if err := json.Unmarshal(message, &request); err != nil {
		return nil, err
	}
	collectIfDue()
	return s.run(request)
}

// describe takes rank 0's machine for all. Buffers may fill a quarter of its free memory, since those
// of smaller sizes linger and other programs need some too.
func describe(r *pgas.Rank) Site {
	ep := engine.RankOf(r).Endpoint()
	site := Site{
		Platform: platforms.Detect().Platform(), Transport: ep.Name(), Hosts: ep.Hosts(), Crowded: ep.Oversubscribed(),
		Places: ep.Places(),
		Room:   256 << 20, // where the system does not tell
	}
	if own, ok := ep.(*endpoint.Endpoint); ok {
		site.Platform = site.Platform.WithProvider(own.Provider())
		if share, known := own.MemoryShare(); known {
			site.Room = int(min(share/4, math.MaxInt))
		}
	}
	return site
}
