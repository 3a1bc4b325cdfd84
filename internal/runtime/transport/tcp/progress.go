package tcp

import (
	"sync"
	"sync/atomic"
	"time"
)

const (
	// While ranks poll, the background only looks in now and then. Each look takes a core from a rank
	// for a moment, so it looks less often the longer the polling goes on.
	shortestPause = time.Millisecond
	longestPause  = 8 * time.Millisecond
	// ranksPerPause can poll within the shortest pause. One that waits for more to take their turns has not stopped.
	ranksPerPause = 4
	// sweepEvery says how often a rank that polls one peer also serves the others.
	sweepEvery = 16
)

// progress decides who reads the links.
type progress struct {
	polled   atomic.Bool   // somebody has polled since the background last looked
	watching atomic.Bool   // the background is waiting for the sockets
	polls    atomic.Uint32 // paces the sweeps
	rest     chan struct{} // ends the background's pause
	sockets  *watchlist[*link]
	start    sync.Once

	sweepMu sync.Mutex
	sweep   readyList[*link]
}

func (p *progress) init() (err error) {
	p.rest = make(chan struct{}, 1)
	p.sockets, err = newWatchlist[*link]()
	return err
}

func (n *network) Poll(peer int) bool {
	p := &n.progress
	if !p.polled.Load() {
		p.polled.Store(true)
	}
	arrived := n.poll(peer)
	// Left watching, the background would be woken in vain by every packet that a rank reads first.
	if arrived && p.watching.Load() && p.watching.Swap(false) {
		p.sockets.interrupt()
	}
	return arrived
}

func (n *network) poll(peer int) bool {
	links := *n.links.Load()
	if len(links) == 1 {
		return links[0].poll()
	}
	l := n.existing(peer)
	if l == nil || n.progress.polls.Add(1)%sweepEvery == 0 {
		return n.pollAll(links)
	}
	return l.poll()
}

func (n *network) pollAll(links []*link) (arrived bool) {
	p := &n.progress
	if len(links) == 0 || !p.sweepMu.TryLock() {
		return false
	}
	defer p.sweepMu.Unlock()
	for _, l := range p.sockets.check(&p.sweep) {
		if l.poll() {
			arrived = true
		}
	}
	return arrived
}

func (n *network) Rest() {
	n.progress.polled.Store(false)
	select {
	case n.progress.rest <- struct{}{}:
	default:
	}
}

func (n *network) startBackground() {
	n.progress.start.Do(func() { n.workers.Go(n.background) })
}

// background reads the links whenever nobody else does.
func (n *network) background() {
	p := &n.progress
	var list readyList[*link]
	stretch := time.Duration(max(1, n.RanksPerCore/ranksPerPause))
	pause, alarm := shortestPause, time.NewTimer(0)
	for n.open.Err() == nil {
		if p.polled.Swap(false) {
			p.sockets.mute()
			alarm.Reset(stretch * pause)
			select {
			case <-alarm.C:
				pause = min(2*pause, longestPause)
			case <-p.rest:
			}
			continue
		}
		pause = shortestPause
		p.watching.Store(true)
		ready := p.sockets.wait(&list)
		p.watching.Store(false)
		for _, l := range ready {
			if !p.polled.Load() {
				l.readMu.Lock()
				l.readAndUnlock()
			}
		}
	}
}
