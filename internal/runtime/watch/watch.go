// Package watch looks after waits that last. It ends one only for a cause that is certain, or at
// TUTTI_TIMEOUT. Until then it reads no rank but the one that is waited for, and only memory that
// lasts as long as the job.
package watch

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tutti-hpc/tutti/internal/runtime/transport"
)

// The timers of a wait. Tests shorten them.
var (
	// FirstCheck is how long a wait lasts before it is watched. The time between checks then doubles.
	FirstCheck   = 20 * time.Millisecond
	longestCheck = 250 * time.Millisecond
	reportAfter  = time.Second
)

// ranksInFirstCheck is how many ranks get a time slice on one core within FirstCheck.
const ranksInFirstCheck = 5

// lateWake is how much longer than asked a sleep may last on a busy machine. More is taken for a suspension.
const lateWake = 50 * time.Millisecond

// shownAfterTimeout is how long peers still see a wait that has timed out. The ranks of a deadlock time
// out together, and one that has yet to report its failure must not be taken for idle.
const shownAfterTimeout = time.Second

// ShortenTimers divides the timers, so that a test reaches all of a wait's stages quickly.
// No job may be running, now or when they are restored.
func ShortenTimers(by time.Duration) (restore func()) {
	first, longest, report := FirstCheck, longestCheck, reportAfter
	FirstCheck, longestCheck, reportAfter = first/by, longest/by, report/by
	return func() { FirstCheck, longestCheck, reportAfter = first, longest, report }
}

// Watcher watches the waits of one rank, on any number of goroutines.
type Watcher struct {
	endpoint     transport.Endpoint
	ranksPerCore int
	timeout      time.Duration
	report       func(Report)
	status       *status
	waits        atomic.Uint64
}

// New makes a rank's watcher. A timeout of 0 is none, and report may be nil.
func New(endpoint transport.Endpoint, ranksPerCore int, timeout time.Duration, report func(Report)) *Watcher {
	return &Watcher{endpoint: endpoint, ranksPerCore: ranksPerCore, timeout: timeout, report: report, status: ownStatus(endpoint)}
}

// Watch implements transport.Endpoint.
func (w *Watcher) Watch(wait transport.Wait) (err error) {
	over := func() bool { return wait.Word.Load() != wait.Old }
	report := Report{Rank: w.endpoint.Rank(), Writer: wait.Writer, ID: w.waits.Add(1)}
	report.Text = fmt.Sprintf("rank %d waits for %s %s", report.Rank, rankName(wait.Writer), wait.Purpose)
	withdraw := w.status.publish(report)
	defer func() {
		if !errors.Is(err, transport.ErrTimeout) {
			withdraw()
			return
		}
		time.AfterFunc(shownAfterTimeout, func() {
			withdraw()
			runtime.KeepAlive(w) // and so the endpoint's memory
		})
	}()

	var watch Stopwatch
	// Where many ranks take turns on a core, any wait may last this long, and their checks would prolong it.
	grace := min(FirstCheck*time.Duration(w.ranksPerCore/ranksInFirstCheck), reportAfter)
	watch.Lap(0)
	if err := w.sleep(wait, grace); err != nil && !over() {
		return err
	}
	watch.Lap(grace + lateWake)
	reported := false
	for interval := FirstCheck; !over(); interval = min(2*interval, longestCheck) {
		waited := watch.Lap(interval + lateWake)
		if waited > reportAfter && !reported {
			reported = true
			defer w.announce(report)()
		}
		err := w.check(wait, report.Text, waited)
		if err == nil {
			err = w.sleep(wait, interval)
		}
		if err != nil && !over() {
			return err
		}
	}
	return nil
}

func rankName(rank int) string {
	if rank == transport.AllPeers {
		return "any rank"
	}
	return fmt.Sprint("rank ", rank)
}

func (w *Watcher) sleep(wait transport.Wait, interval time.Duration) error {
	for end := time.Now().Add(interval); interval > 0 && wait.Word.Load() == wait.Old; interval = time.Until(end) {
		if err := w.endpoint.Await(wait.Word, wait.Old, wait.Writer, interval); err != nil {
			return err
		}
	}
	return nil
}

// check gives the reason to end a wait, if there is one.
func (w *Watcher) check(wait transport.Wait, text string, waited time.Duration) error {
	// Read first: whatever the writer did before it left is then there for Check to explain.
	farewell, left := "", false
	if wait.EndsOnRetire {
		farewell, left = readFarewell(w.endpoint, wait.Writer)
	}
	if wait.Check != nil {
		if err := wait.Check(); err != nil {
			return err
		}
	}
	switch {
	case left:
		return transport.Classify(transport.ErrMismatch, wait.Writer, fmt.Errorf("%s, but %s; all ranks must make the same calls", text, farewell))
	case w.timeout > 0 && waited > w.timeout+wait.Slack:
		texts, late := w.chain(text, wait.Writer)
		return transport.Classify(transport.ErrTimeout, late, fmt.Errorf("timed out after %v (TUTTI_TIMEOUT) waiting for %s: %s",
			w.timeout, rankName(wait.Writer), strings.Join(texts, "; ")))
	}
	return nil
}

// longestChain bounds the connections that explaining a timeout may open.
const longestChain = 16

// chain follows the waits from rank to rank. The late rank is one that waits for nobody, or else the writer.
func (w *Watcher) chain(text string, writer int) (texts []string, late int) {
	texts, late = []string{text}, writer
	seen := []int{transport.AllPeers, w.endpoint.Rank()}
	for next := []int{writer}; len(next) > 0 && len(texts) < longestChain; next = next[1:] {
		if slices.Contains(seen, next[0]) {
			continue
		}
		seen = append(seen, next[0])
		waits := readWaits(w.endpoint, next[0])
		if len(waits) == 0 {
			texts, late = append(texts, fmt.Sprintf("rank %d waits for nobody", next[0])), next[0]
		}
		for _, wait := range waits {
			texts, next = append(texts, wait.Text), append(next, wait.Writer)
		}
	}
	return texts, late
}

// announce tells the launcher and the file in TUTTI_WATCH of a wait, and returns what to call at its end.
func (w *Watcher) announce(report Report) (end func()) {
	if file := os.Getenv(fileVariable); file != "" { // an aid, so its failure is not the job's
		_ = AppendFile(file, []byte(time.Now().Format(time.TimeOnly)+" "+report.Text+"\n"))
	}
	if w.report == nil {
		return func() {}
	}
	w.report(report)
	report.Over, report.Text = true, ""
	return func() { w.report(report) }
}

// Retire implements transport.Endpoint.
func (w *Watcher) Retire(farewell string) { w.status.farewell.write(1, farewell) }
