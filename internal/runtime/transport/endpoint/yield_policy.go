package endpoint

import (
	"math"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

const (
	forever = time.Duration(math.MaxInt64)

	timeSlice = time.Millisecond       // about the shortest that Linux gives
	turn      = 10 * time.Microsecond  // at most what a waiting rank takes to look and yield again
	longWork  = 100 * time.Microsecond // a stretch between waits that is worth accounting for

	shortestPause = 2 * time.Millisecond
	longestPause  = shortestPause << 9
	recurrence    = 20 * time.Millisecond // a slow yield this soon after a pause makes the next longer
)

var epoch = time.Now()

func clock() time.Duration { return time.Since(epoch) }

// yieldPolicy decides whether yielding pays. A yield to another program gives that a whole time slice, a
// thousand times the wait, whereas a sleeper is run as soon as it is woken. So slow yields that the
// job's own work does not explain bring on a pause in yielding, longer each time.
type yieldPolicy struct {
	oversubscribed bool
	oneProcessor   bool // GOMAXPROCS is 1
	byOwnShare     bool // other ranks on these cores share no memory with this one, so their work is unknown
	ranks, cores   int
	slowYield      time.Duration // for one yield; also how long a wait goes on yielding

	left     atomic.Int64                  // when the last wait ended
	pauseEnd atomic.Int64                  // when yielding may resume
	stalled  atomic.Pointer[atomic.Uint64] // the word on which a time limit last ran out

	mu     sync.Mutex
	judged mark          // from which noteShare measures
	paused mark          // when the last pause began
	pause  time.Duration // and its length
}

func (p *yieldPolicy) init(config Config, hostRanks int) {
	p.oversubscribed = config.MachineRanks > config.Cores
	p.oneProcessor = runtime.GOMAXPROCS(0) == 1
	p.byOwnShare = p.oversubscribed && config.Processes && hostRanks < config.MachineRanks
	p.ranks, p.cores = config.MachineRanks, max(1, config.Cores)
	p.slowYield = timeSlice + turn*time.Duration(config.RanksPerCore())
	p.left.Store(int64(clock()))
}

// arrive accounts for the work since the last wait, and returns the time.
func (p *yieldPolicy) arrive(worked *atomic.Int64) time.Duration {
	now := clock()
	if stretch := now - time.Duration(p.left.Load()); p.oversubscribed && stretch > longWork {
		worked.Add(int64(stretch))
	}
	return now
}

func (p *yieldPolicy) leave(now time.Duration) { p.left.Store(int64(now)) }

func (p *yieldPolicy) mayYield(now time.Duration) bool { return int64(now) >= p.pauseEnd.Load() }

// mark is a moment, and how long the host's ranks, or else this process, had worked by then.
type mark struct{ time, worked time.Duration }

// noteSlowYield lengthens or restarts the pause, unless the job explains the yield.
func (p *yieldPolicy) noteSlowYield(from, to mark) {
	if p.explained(from, to) {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	// Work is accounted for only when it ends, so one yield can mislead. A whole pause does not.
	p.setPause(from.time < p.paused.time+p.pause+recurrence && !p.explained(p.paused, to))
	p.paused = to
	p.pauseEnd.Store(int64(to.time + p.pause))
}

func (p *yieldPolicy) setPause(recurs bool) {
	if p.pause = min(max(shortestPause, 4*p.pause), longestPause); !recurs {
		p.pause = shortestPause
	}
}

// noteShare is noteSlowYield for a rank that knows only its own processor time. It pauses if that has been
// under a third of its fair share for several slow yields' time, and reports whether a pause is on.
func (p *yieldPolicy) noteShare(now mark) (paused bool) {
	const leastWindow = 5 // slow yields
	p.mu.Lock()
	defer p.mu.Unlock()
	from, end := p.judged, time.Duration(p.pauseEnd.Load())
	if from.time > end && now.time-from.time < leastWindow*p.slowYield {
		return false
	}
	if p.judged = now; from.time <= end { // a sleeper gets its share whoever else runs
		return now.time < end
	}
	if fair := (now.time - from.time) / time.Duration(p.ranks) * time.Duration(p.cores); now.worked-from.worked > fair/3 {
		return false
	}
	// A rank that yields among sleepers is starved too. So pauses end on multiples of their length, for all at once.
	p.setPause(from.time < end+recurrence)
	latest := now.time + p.pause*3/2
	p.pauseEnd.Store(int64(latest - (time.Duration(epoch.UnixNano())+latest)%p.pause))
	return true
}

// explained reports whether the job had a fair part of its cores between two moments.
func (p *yieldPolicy) explained(from, to mark) bool {
	return (to.worked-from.worked)/time.Duration(p.cores) > (to.time-from.time)/5
}

func (p *yieldPolicy) noteStall(w wait) {
	if w.over() {
		p.stalled.Store(nil)
	} else {
		p.stalled.Store(w.word)
	}
}
