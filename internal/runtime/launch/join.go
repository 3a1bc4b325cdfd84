package launch

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/tutti-hpc/tutti/internal/runtime/topology"
	"github.com/tutti-hpc/tutti/internal/runtime/transport"
	"github.com/tutti-hpc/tutti/internal/runtime/transport/endpoint"
	"github.com/tutti-hpc/tutti/internal/runtime/transport/local"
)

// Member is a rank that has joined its job.
type Member struct {
	*endpoint.Endpoint
	job     jobInfo
	network transport.Network // nil if all ranks share memory

	// What Open holds for it. Leave calls one first and the other last, unless they are nil.
	leaving, release func()
}

// Join makes this process a rank of a job. It reads no launcher's variables, and the context
// bounds only this call. If any rank cannot start, all get an error and keep nothing.
//
// The allgather is called on the caller's goroutine, equally often on all ranks, and never after Join
// has returned. Only a failure of the allgather itself can leave the ranks with different outcomes.
func Join(ctx context.Context, b Bootstrap) (*Member, error) {
	if err := checkPlace(b.Rank, b.Size); err != nil {
		return nil, err
	}
	s := &startUp{Bootstrap: b, config: endpoint.Config{Report: b.Report}}
	err := s.run(ctx)
	if err == nil {
		return &Member{Endpoint: s.ep, job: s.job, network: s.network}, nil
	}
	if s.ep != nil {
		s.ep.Abort(err)
		_ = s.ep.Close() // err says more
	}
	return nil, err
}

func checkPlace(rank, size int) error {
	if size > MaxRanks || rank < 0 || rank >= size {
		return fmt.Errorf("cannot be rank %d of %d: a job has from 1 to %d ranks", rank, size, MaxRanks)
	}
	return nil
}

// HostName is the name of a rank's host.
func (m *Member) HostName(rank int) string { return m.job.hostName(rank) }

// Route names the interface or the provider by which this rank has reached one on another host.
func (m *Member) Route(peer int) string { return m.network.Route(peer) }

// Leave closes the endpoint, once. With no cause it first waits for all ranks to leave, and with one
// it ends the job. It returns the first cause if the job has failed.
func (m *Member) Leave(ctx context.Context, cause error) error {
	if m.release != nil {
		defer m.release()
	}
	if m.leaving != nil {
		m.leaving()
	}
	if cause == nil {
		cause = m.Fence(ctx)
	}
	if cause != nil {
		m.Abort(cause)
		cause = m.Err()
	}
	return cmp.Or(cause, m.Close())
}

// startUp is one rank's way from a bootstrap to a working endpoint.
type startUp struct {
	Bootstrap
	config  endpoint.Config
	routes  routes
	job     jobInfo
	memory  sharedMemory
	ep      *endpoint.Endpoint
	network transport.Network // nil if all ranks share memory
}

// run takes up to three steps. Each ends in an allgather, which tells all ranks of any rank's failure.
func (s *startUp) run(ctx context.Context) error {
	defer s.memory.close()
	own, err := s.describe()
	all, err := gather(ctx, s.Bootstrap, own, err)
	if err != nil {
		return err
	}
	s.job = jobInfo(all)
	if err := s.configure(); err != nil { // alike on all ranks
		return err
	}
	address, err := s.open(ctx)
	addresses, err := gather(ctx, s.Bootstrap, summary{Lines: address}, err)
	if err = errors.Join(err, s.memory.close()); err != nil || s.network == nil {
		return err
	}
	_, err = gather(ctx, s.Bootstrap, summary{}, s.network.Start(addresses.lines()))
	return err
}

// describe reads this rank's settings, and returns what the others must know of it.
func (s *startUp) describe() (own summary, err error) {
	host := hostInfo{hostKey: hostKey{Part: os.Getenv(partVariable)}}
	if host.Transport, err = parseTransport(os.Getenv(transportVariable)); err != nil {
		return own, fmt.Errorf("%s: %w", transportVariable, err)
	}
	s.routes = transports[host.Transport]
	if host.TLS, err = wantsTLS(s.tls, s.routes); err != nil {
		return own, err
	}
	host.Name, _ = os.Hostname() // only for messages
	if s.config.Timeout, err = transport.Timeout(); err != nil {
		return own, err
	}
	if s.Rank == 0 {
		own.Secret = []byte(rand.Text() + rand.Text())
	}
	describeMachine(&host)
	own.Hosts, own.HostOf = []hostInfo{host}, []int{0}
	own.locate(os.DirFS("/"), topology.Allowed())
	if s.routes.share {
		own.Lines, err = s.memory.listen()
	}
	return own, err
}

func (s *startUp) configure() error {
	if err := s.job.checkTransports(); err != nil {
		return err
	}
	c := &s.config
	c.Name, c.Rank, c.Hosts, c.Processes = "shm", s.Rank, s.job.labels(s.routes.share), true
	c.Places = s.job.places()
	c.MachineRanks, c.MachineRank, c.Cores = s.job.machine(s.Rank)
	firstRanks, _, firstCores := s.job.machine(0)
	c.JobOversubscribed = firstRanks > firstCores
	if elsewhere := slices.Index(c.Hosts, 1); elsewhere >= 0 && s.routes.network == "" {
		return fmt.Errorf("the transport is shm, but ranks 0 and %d cannot share memory; unset %s", elsewhere, transportVariable)
	} else if elsewhere >= 0 || !s.routes.share {
		c.Name = s.routes.network
	}
	return nil
}

// open makes the endpoint, and returns a line with its address on the network if it needs one.
func (s *startUp) open(ctx context.Context) (address string, err error) {
	if !s.routes.share || s.job.host(s.Rank).Host == "" {
		s.config.Host = local.New(1)[0]
	} else if s.config.Host, err = s.memory.join(ctx, s.job, s.config); err != nil {
		return "", err
	}
	s.ep = endpoint.New(s.config)
	if s.config.Name == "shm" {
		return "", nil
	}
	s.network, err = networks[s.routes.network](transport.NetworkConfig{
		Rank: s.Rank, Size: s.Size, Secret: s.job.Secret, OneHost: s.job.oneHost(), Target: s.ep.Target(),
		TLS: s.job.Hosts[0].TLS, HostName: s.job.hostName,
		MachineRank: s.config.MachineRank, RanksPerCore: s.config.RanksPerCore(),
	})
	if err != nil {
		return "", err
	}
	return s.network.Address() + "\n", s.ep.Connect(s.network)
}
