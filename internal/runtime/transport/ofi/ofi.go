//go:build ofi && cgo

package ofi

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/tutti-hpc/tutti/internal/runtime/topology"
	"github.com/tutti-hpc/tutti/internal/runtime/transport"
	"github.com/tutti-hpc/tutti/internal/runtime/transport/tcp"
)

type network struct {
	transport.NetworkConfig
	control transport.Network
	address string
	timeout time.Duration
	peers   []peer
	keys    keys
	offer   offer
	token   uint64 // of the job's messages

	mu           sync.Mutex // guards these
	fabric       fabric     // nil once closed
	slots        slots
	exposed      exposures
	unsettled    map[int]bool // the peers that a flush must look at
	answers      []answer
	answerBuffer [headerBytes]byte

	polled atomic.Bool
	work   chan struct{} // tells the background that there is work

	alive   context.Context // done when the job has failed or the network has closed
	end     context.CancelCauseFunc
	workers sync.WaitGroup
	close   sync.Once
}

// Open opens the provider that libfabric prefers, which FI_PROVIDER can choose.
func Open(config transport.NetworkConfig) (transport.Network, error) {
	return open(config, func(s site) (fabric, offer, error) { return openLibfabric("", s) })
}

func open(config transport.NetworkConfig, openFabric func(site) (fabric, offer, error)) (transport.Network, error) {
	mac := hmac.New(sha256.New, config.Secret)
	mac.Write([]byte("the token of ofi's messages"))
	n := &network{
		NetworkConfig: config, peers: make([]peer, config.Size), token: native.Uint64(mac.Sum(nil)), work: make(chan struct{}, 1),
		exposed: exposures{map[*exposure]bool{}, map[transport.Region]*exposure{}}, unsettled: map[int]bool{},
	}
	n.alive, n.end = context.WithCancelCause(context.Background())
	n.slots.init()
	for rank := range n.peers {
		n.peers[rank].rank = rank
	}
	var err error
	if n.timeout, err = transport.Timeout(); err != nil {
		return nil, err
	}
	config.Target = controlTarget{n}
	if n.control, err = tcp.Open(config); err != nil {
		return nil, err
	}
	if err = errors.Join(n.openFabric(openFabric), n.keys.init(n)); err != nil {
		n.Abort(err)
		return nil, errors.Join(err, n.Close())
	}
	return n, nil
}

func (n *network) openFabric(open func(site) (fabric, offer, error)) error {
	first, _, _ := strings.Cut(n.control.Address(), ",")
	listening, err := netip.ParseAddrPort(first)
	if err != nil {
		return err
	}
	s := site{root: os.DirFS("/"), address: listening.Addr(), machineRank: n.MachineRank, peers: n.Size, oneHost: n.OneHost}
	s.node = topology.PlaceOf(s.root, topology.Allowed()).NUMA - 1
	if n.fabric, n.offer, err = open(s); err != nil {
		return err
	}
	name, err := n.fabric.name()
	// Launchers give the characters = and ; a meaning of their own.
	n.address = n.control.Address() + "/" + encoding.EncodeToString([]byte(n.offer.provider)) + "/" + encoding.EncodeToString(name)
	return err
}

var encoding = base64.RawURLEncoding

func (n *network) Address() string { return n.address }

func (n *network) Route(int) string { return n.offer.provider + "=" + n.offer.card }

// Provider is libfabric's name for it.
func (n *network) Provider() string { return n.offer.provider }

func (n *network) Start(addresses []string) error {
	if len(addresses) != n.Size {
		return fmt.Errorf("got %d addresses for %d ranks", len(addresses), n.Size)
	}
	controls := make([]string, n.Size)
	for rank, address := range addresses {
		var err error
		if controls[rank], err = n.introduce(&n.peers[rank], address); err != nil {
			return fmt.Errorf("rank %d cannot reach rank %d: %w", n.Rank, rank, err)
		}
	}
	n.workers.Go(n.background)
	return n.control.Start(controls)
}

// introduce tells the fabric of a peer, and returns the peer's address on the control network.
func (n *network) introduce(p *peer, address string) (control string, err error) {
	fields := strings.Split(address, "/")
	if len(fields) != 3 {
		return "", errors.New("it does not use the ofi transport")
	}
	provider, err1 := encoding.DecodeString(fields[1])
	name, err2 := encoding.DecodeString(fields[2])
	if err := errors.Join(err1, err2); err != nil {
		return "", err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if err := n.err(); err != nil {
		return "", err
	}
	if string(provider) != n.offer.provider {
		return "", fmt.Errorf("it uses the provider %s and this rank %s; set FI_PROVIDER alike on all hosts", provider, n.offer.provider)
	}
	if p.rank != n.Rank {
		p.handle, err = n.fabric.resolve(name)
	}
	return fields[0], err
}

func (n *network) err() error { return context.Cause(n.alive) }

func (n *network) Abort(cause error) {
	n.end(cause)
	n.control.Abort(n.err())
}

// fail ends the job for a reason that the network found, and returns the first cause.
func (n *network) fail(cause error) error {
	if n.err() == nil {
		n.Target.Abort(cause)
		n.Abort(cause)
	}
	return n.err()
}

// Close withdraws all regions first, so that no peer addresses an endpoint that has gone.
func (n *network) Close() (err error) {
	n.close.Do(func() {
		if n.err() == nil {
			err = errors.Join(n.drainAll(), n.keys.withdrawAll())
		}
		n.end(errors.New("the job has ended"))
		err = errors.Join(err, n.control.Close())
		n.workers.Wait()
		_ = syscall.Munmap(n.keys.directory) // at worst it stays mapped
		n.mu.Lock()
		defer n.mu.Unlock()
		n.closeFabric()
	})
	return err
}

// The first byte of a message on the control network.
const (
	tagPost   = iota // the rest is for the handler
	tagUses          // the sender is about to read the key of the region that follows
	tagForget        // the sender withdraws the region that follows
)

// controlTarget is the rank as the control network sees it.
type controlTarget struct{ *network }

// Wake is the ring of this rank's doorbell.
func (t controlTarget) Wake() { t.wakeBackground() }

func (t controlTarget) Yield() bool { return t.Target.Yield() }

func (t controlTarget) Abort(cause error) { _ = t.fail(cause) }

func (t controlTarget) Deliver(from int, message []byte) {
	if len(message) > 0 && message[0] == tagPost {
		t.Target.Deliver(from, message[1:])
	} else if err := t.keys.receive(from, message); err != nil {
		_ = t.fail(err)
	}
}
