package tcp

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/tutti-hpc/tutti/internal/runtime/transport"
	"github.com/tutti-hpc/tutti/internal/runtime/transport/auth"
)

// defaultEager is the longest Put that is sent without asking first. At this size the round trip
// of asking is lost in the time of the transfer.
const defaultEager = 4 << 20

// network is one rank's end of all its links.
type network struct {
	transport.NetworkConfig
	eager      uint64
	timeout    time.Duration
	port       uint16
	interfaces []Interface // at which it listens
	key        auth.Key
	tls        *tls.Config // nil for none
	regions    regions
	guard      atomic.Pointer[transport.Guard] // nil while accumulates are atomic
	progress   progress
	workers    sync.WaitGroup

	byPeer []atomic.Pointer[link]
	links  atomic.Pointer[[]*link] // in the order opened

	mu           sync.Mutex
	addresses    []string // set once; each is parsed when it is dialed
	openings     map[int]*opening
	patience     time.Duration // with an address that does not connect
	handshakes   *watchlist[*handshake]
	listener     *handshake // so that it is watched with them
	unproven     []*handshake
	acceptFailed bool // the last time

	started atomic.Bool

	ending    atomic.Pointer[ending]
	ended     chan struct{}   // closed once ending is set
	open      context.Context // done when Close stops waiting for peers
	shut      context.CancelFunc
	closeOnce sync.Once
}

// Open listens for the job's other ranks.
func Open(config transport.NetworkConfig) (transport.Network, error) {
	if len(config.Secret) == 0 {
		return nil, errors.New("the tcp transport needs the job's secret")
	}
	n := &network{
		NetworkConfig: config,
		key:           auth.Key{Protocol: protocol, Secret: config.Secret},
		byPeer:        make([]atomic.Pointer[link], config.Size),
		openings:      map[int]*opening{},
		patience:      connectPatience,
		ended:         make(chan struct{}),
	}
	n.links.Store(new([]*link))
	var err error
	if config.TLS {
		if n.tls, err = n.key.TLS(); err != nil {
			return nil, err
		}
	}
	if n.eager, err = eagerLimit(); err != nil {
		return nil, err
	}
	if n.timeout, err = transport.Timeout(); err != nil {
		return nil, err
	}
	if err := n.progress.init(); err != nil {
		return nil, err
	}
	if err := n.startListening(); err != nil {
		n.progress.sockets.close()
		return nil, err
	}
	n.open, n.shut = context.WithCancel(context.Background())
	n.workers.Go(n.serveHandshakes)
	return n, nil
}

func (n *network) startListening() error {
	listener, interfaces, err := listen(n.OneHost)
	if err != nil {
		return err
	}
	defer listener.Close()
	n.port, n.interfaces, n.listener = uint16(listener.Addr().(*net.TCPAddr).Port), interfaces, &handshake{watched: true}
	if n.handshakes, err = newWatchlist[*handshake](); err != nil {
		return err
	}
	if n.listener.socket, err = detach(listener); err == nil {
		if err = n.handshakes.add(&n.listener.socket, n.listener, false); err != nil {
			n.listener.socket.close()
		}
	}
	if err != nil {
		n.handshakes.close()
	}
	return err
}

func eagerLimit() (uint64, error) {
	text := setting("TUTTI_TCP_EAGER")
	if text == "" {
		return defaultEager, nil
	}
	limit, err := humanize.ParseBytes(text)
	if err != nil {
		return 0, fmt.Errorf("TUTTI_TCP_EAGER is %q; set it to a size such as 64KiB", os.Getenv("TUTTI_TCP_EAGER"))
	}
	return limit, nil
}

// Address is a list with commas, the best first.
func (n *network) Address() string {
	var list []string
	for _, i := range n.interfaces {
		list = append(list, netip.AddrPortFrom(i.Addr, n.port).String())
	}
	return strings.Join(list, ",")
}

// interfaceAt gives the place of one of this host's addresses in interfaces, or -1.
func (n *network) interfaceAt(addr netip.Addr) int {
	return slices.IndexFunc(n.interfaces, func(i Interface) bool { return i.Addr == addr })
}

// Start also joins this rank to a binomial tree of links. News of a death or an abort spreads
// along it to ranks that have no link to the rank concerned.
func (n *network) Start(addresses []string) error {
	if len(addresses) != n.Size {
		return fmt.Errorf("got %d addresses for %d ranks", len(addresses), n.Size)
	}
	defer n.started.Store(true)
	n.mu.Lock()
	n.addresses = addresses
	n.mu.Unlock()
	n.startBackground()
	if n.Rank == 0 {
		return nil
	}
	_, err := n.link(n.Rank & (n.Rank - 1))
	return err
}

func (n *network) Register(region transport.Region, memory []byte) error {
	return n.regions.offer(region, memory)
}

func (n *network) Unregister(region transport.Region) error {
	if err := n.regions.withdraw(region); err != nil {
		return err
	}
	// Region memory is touched only under a link's locks, and looked up anew under them.
	for _, l := range *n.links.Load() {
		l.quiesce()
	}
	return nil
}
