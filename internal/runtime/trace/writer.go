package trace

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/tutti-hpc/tutti/internal/runtime/watch"
)

const leastInterval = 100 * time.Millisecond

// Writer is one rank's trace. It writes in the background, since a rank that is killed has no say in
// its end. A nil Writer records nothing.
type Writer struct {
	file      string
	rank      int
	detail    int64 // the calls at a point that are all sampled; less in a larger job, to bound the file
	preloaded bool
	start     time.Time

	writing sync.Mutex
	err     error

	mu      sync.Mutex // also guards each counter's line
	teams   map[uint32]*Team
	changed []*Counter
	latest  *Counter
	timer   *time.Timer // runs while any counter has changed
}

// Open checks that the file can be written. It gives nil if TUTTI_TRACE is not set.
func Open(rank, ranks int) (*Writer, error) {
	file := os.Getenv("TUTTI_TRACE")
	if file == "" {
		return nil, nil
	}
	if absolute, err := filepath.Abs(file); err == nil { // the program may change its folder
		file = absolute
	}
	w := &Writer{file: file, rank: rank, detail: detailFor(ranks), start: time.Now(), teams: map[uint32]*Team{}}
	return w, w.append(nil)
}

func detailFor(ranks int) int64 { return int64(min(max(2048/ranks, 2), 32)) }

// SetMPIRank names the rank as its MPI does. It must come before the first call.
func (w *Writer) SetMPIRank(rank, ranks int) {
	if w != nil {
		w.rank, w.detail, w.preloaded = rank, detailFor(ranks), true
	}
}

// Team takes the members' ranks in the job. It goes on with the counters of a closed team of the same
// members, so that a program that makes teams in a loop has no longer a trace.
func (w *Writer) Team(members []int) *Team {
	if w == nil {
		return nil
	}
	hash := fnv.New32a()
	fmt.Fprint(hash, members)
	w.mu.Lock()
	defer w.mu.Unlock()
	id := hash.Sum32()
	for w.teams[id] != nil && w.teams[id].open {
		id++
	}
	if w.teams[id] == nil {
		w.teams[id] = &Team{writer: w, id: id, counters: map[key]*Counter{}}
	}
	w.teams[id].open = true
	return w.teams[id]
}

// noteChange needs the lock. The intervals grow with the run, so the file grows with the logarithm of its length.
func (w *Writer) noteChange(c *Counter) {
	if c.changed {
		return
	}
	if w.changed == nil {
		elapsed := time.Since(w.start)
		w.timer = time.AfterFunc(max(min(elapsed*8/time.Duration(w.detail), elapsed), leastInterval), w.Flush)
	}
	c.changed, w.changed, w.latest = true, append(w.changed, c), c
}

// Flush writes what has been timed. Calls may be under way.
func (w *Writer) Flush() {
	if w == nil {
		return
	}
	w.writing.Lock()
	defer w.writing.Unlock()
	text := bytes.NewBufferString("\n") // ends a line that a killed rank left unfinished
	lines := w.takeLines()
	for _, line := range lines {
		w.err = cmp.Or(w.err, json.NewEncoder(text).Encode(line))
	}
	if len(lines) > 0 {
		w.err = cmp.Or(w.err, w.append(text.Bytes()))
	}
}

func (w *Writer) takeLines() (lines []Line) {
	w.mu.Lock()
	defer w.mu.Unlock()
	wall := time.Since(w.start).Seconds()
	for _, c := range w.changed {
		c.line.Start, c.line.Wall, c.line.Rank, c.line.Preloaded = w.start.UnixNano(), wall, w.rank, w.preloaded
		lines = append(lines, c.line)
		c.line.Calls, c.line.Seconds, c.line.Samples, c.changed = 0, 0, nil, false
	}
	if w.changed = nil; w.timer != nil {
		w.timer.Stop()
	}
	return lines
}

// Close follows the rank's last call. It reports the first write that failed.
func (w *Writer) Close() error {
	if w == nil {
		return nil
	}
	w.mu.Lock()
	for _, t := range w.teams {
		for _, c := range t.counters {
			if untimed := c.calls - c.estimated; untimed > 0 {
				w.add(c, time.Duration(untimed)*c.typical)
			}
		}
	}
	if w.latest != nil { // some line must tell the whole wall time
		w.noteChange(w.latest)
	}
	w.mu.Unlock()
	w.Flush()
	w.writing.Lock()
	defer w.writing.Unlock()
	return w.err
}

// add needs the lock.
func (w *Writer) add(c *Counter, took time.Duration) {
	c.line.Calls, c.added = c.line.Calls+int(c.calls-c.added), c.calls
	c.line.Seconds += took.Seconds()
	w.noteChange(c)
}

func (w *Writer) append(text []byte) error {
	if err := watch.AppendFile(w.file, text); err != nil {
		return fmt.Errorf("TUTTI_TRACE: %w", err)
	}
	return nil
}
