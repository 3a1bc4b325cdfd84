package transport

// Network reaches ranks that share no memory with this one. The endpoint drives it.
type Network interface {
	OneSided

	// Signal is Endpoint.Signal.
	Signal(peer int, pieces []Piece, flag Addr, value uint64) error

	// Address is how peers find this rank: under 900 bytes, with no spaces.
	Address() string
	// Start begins to serve peers. It is given every rank's address, and connects on first use.
	Start(addresses []string) error

	// Route names the interface or the provider by which an earlier operation reached the peer.
	Route(peer int) string

	// Register offers a newly mapped region to peers, and Unregister withdraws it.
	Register(region Region, memory []byte) error
	Unregister(region Region) error

	// Poll applies, without blocking, what has arrived from the peer or from AllPeers, and reports
	// whether anything had. Await calls it in a loop, so that no other goroutine need be woken.
	Poll(peer int) bool
	// Rest says that the caller stops polling and goes to sleep. Progress never depends on this call:
	// it only makes the background take over at once.
	Rest()

	// Abort tells the connected peers why the job ends, and fails all current and later operations.
	// It keeps the first cause, and never waits.
	Abort(cause error)
	// Close ends the connections in order, so that peers do not take it for a death.
	Close() error
}

// Target is the local rank, as a network sees it.
type Target interface {
	// Wake rouses the rank's sleepers, if it has any, after a word was changed.
	Wake()
	// Yield is for a rank between two polls. It offers the core if ranks share cores, and reports false if
	// the rank should rather sleep.
	Yield() bool
	// Deliver queues a posted message, which it keeps, for the handler. It does not wait.
	Deliver(from int, message []byte)
	// Abort ends the job, because a peer has died or has aborted.
	Abort(cause error)
}

// NetworkConfig is what a network is opened with.
type NetworkConfig struct {
	Rank, Size   int
	MachineRank  int                   // this rank's place among those on its machine
	RanksPerCore int                   // on its machine, rounded down
	Secret       []byte                // random, and known to the job's ranks only
	OneHost      bool                  // all ranks are on this machine, so listen on loopback only
	TLS          bool                  // encrypt all traffic
	HostName     func(rank int) string // for errors; may be nil
	Target       Target
}

// DirectPlacer is a Network that can spare its rank a copy, by reading a piece straight into private memory.
type DirectPlacer interface {
	// PlaceDirectly asks that the peer's piece of just this address and length go to Data instead, unless it
	// has all arrived. If it reports true, EndPlacement must follow.
	PlaceDirectly(peer int, piece Piece) bool
	// EndPlacement reports whether Data holds the piece. The network no longer touches Data.
	EndPlacement(peer int) bool
}
