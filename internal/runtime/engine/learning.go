package engine

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/learn"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
	"github.com/tutti-hpc/tutti/internal/runtime/kernel"
	"github.com/tutti-hpc/tutti/internal/runtime/learnfile"
)

// learning is a team's part in tuning the program on its own calls.
type learning struct {
	learn.Member
	file *learnfile.File

	// A meeting is two calls within one of the program's, which may be suspended in either.
	meeting        Call
	meets          bool
	stamps, latest learn.Stamps
	step           learn.Step
}

var latestOperator = &Operator{Builtin: kernel.Max}

// Learn is collective, and follows the making of a team whose Config has Learns set. The team takes
// its table from the file as its first rank finds it, if it exists. An error is alike on all ranks.
func (t *Team) Learn(name string) error {
	learned, err := ReadLearned(name, t.table, t.rank == 0, func(data []byte) error {
		var c Call
		c.Collective, c.Flags = pattern.Broadcast, setup
		Bind(&c, data, nil)
		if err := t.run(&c); err != nil {
			return t.Fail(err)
		}
		return nil
	})
	if err == nil {
		t.table, t.cache = learned.Table, cache{}
		t.startLearning(t.owner.OpenLearning(learned), nil)
	}
	return err
}

// Learned is a file to learn into, as the first of some ranks has found it.
type Learned struct {
	Table  *choice.Table
	path   string
	create bool
}

// ReadLearned is collective among the ranks that a broadcast from the first one reaches. It gives them the
// table in the named file, or else the other one. All get the first rank's error.
func ReadLearned(name string, other *choice.Table, first bool, broadcast func([]byte) error) (Learned, error) {
	var text []byte
	var header struct{ bytes, failed int }
	path, err := filepath.Abs(name)
	if first {
		if err == nil {
			text, err = learnfile.Read(name)
		}
		if err != nil {
			text, header.failed = []byte(err.Error()), 1
		}
		header.bytes = len(text)
	}
	if err := broadcast(bytesAt(unsafe.Pointer(&header), int(unsafe.Sizeof(header)))); err != nil {
		return Learned{}, err
	}
	if text = slices.Grow(text, header.bytes-len(text))[:header.bytes]; len(text) > 0 {
		if err := broadcast(text); err != nil {
			return Learned{}, err
		}
	}
	if header.failed != 0 {
		return Learned{}, errors.New(string(text))
	}
	table, err := learnfile.Parse(name, text, other)
	return Learned{table, path, first && len(text) == 0}, err
}

// OpenLearning gives the file, which all teams of the rank that name it share.
func (r *Rank) OpenLearning(l Learned) *learnfile.File {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.learned[l.path] == nil {
		r.learned[l.path] = learnfile.Open(l.path, l.Table)
	}
	if l.create {
		r.learned[l.path].Create()
	}
	return r.learned[l.path]
}

// StopLearning saves what the rank has learned. It follows the last call, and Close and Abort include it.
func (r *Rank) StopLearning() (err error) {
	r.mu.Lock()
	files := slices.Collect(maps.Values(r.learned))
	clear(r.learned)
	r.mu.Unlock()
	for _, file := range files {
		err = errors.Join(err, file.Save())
	}
	return err
}

// Learning is the file that the team learns into, or nil.
func (t *Team) Learning() *learnfile.File {
	if t.learning == nil {
		return nil
	}
	return t.learning.file
}

func (t *Team) startLearning(file *learnfile.File, outside *learn.Outside) {
	var leader *learn.Leader
	if t.rank == 0 {
		leader = learn.NewLeader(file.Learner, learn.Team{
			Case: t.point(&Call{}, 0).Case, Layout: t.layout, Usual: t.usual, Outside: outside,
		})
	}
	t.learning = &learning{Member: learn.NewMember(t.layout, leader, file.Clock), file: file}
}

// usual is a call's choice without learning.
func (t *Team) usual(at choice.Point) schedule.Choice {
	if t.selections != nil {
		return t.selections.selector.Select(at, t.layout)
	}
	return t.table.Select(at, t.layout)
}

// learns reports whether a team that learns is to begin a call with runLearning, or to go on there.
func (t *Team) learns(c *Call) bool {
	return c.Forced == nil && (!t.execution.suspended && !t.learning.Skips(c.Collective) || t.learning.meets)
}

// runLearning runs a call as the team's current step says, after a meeting if one is due.
func (t *Team) runLearning(c *Call) error {
	l := t.learning
	key, bytes := t.learningKey(c)
	if l.meets || l.Due(key) {
		if err := t.meet(); err != nil {
			return err
		}
	}
	err := t.runAs(l.Enter(key, bytes), c)
	if !errors.Is(err, ErrDeclined) { // else it has yet to run
		l.Leave()
	}
	return err
}

// learningKey is zero for the calls that keep their choice: those whose size not all ranks know, and
// those that must keep their bits.
func (t *Team) learningKey(c *Call) (key learn.Key, bytes int) {
	count := t.count(c)
	switch {
	case t.keepsBits(c):
		return key, 0
	case !c.is(Variable):
	case c.Collective.Rooted() || !c.sharesCounts() || c.is(appends):
		return key, 0
	default:
		count = sum(c.Lists.Counts) / t.Size()
	}
	bytes = count * c.elemBytes()
	return learn.KeyOf(c.Collective, c.Sync, c.is(Symmetric), c.Operator.Ordered(), bytes), bytes
}

// meet gives the first rank the latest of the ranks' stamps, and all ranks the step that it decides on.
func (t *Team) meet() error {
	l, c := t.learning, &t.learning.meeting
	if !l.meets {
		l.meets, l.stamps, *c = true, l.Arrive(), Call{}
		c.Collective, c.Flags, c.Operator = pattern.Reduce, setup, latestOperator
		Bind(c, l.latest[:], l.stamps[:])
	}
	if c.Collective == pattern.Reduce {
		if err := t.run(c); err != nil {
			return err
		}
		if t.rank == 0 {
			l.step = l.Decide(&l.latest)
			l.file.SaveSoon()
		}
		c.Collective, c.Operator = pattern.Broadcast, nil
		Bind(c, l.step.Bytes(), nil)
	}
	if err := t.run(c); err != nil {
		return err
	}
	l.meets = false
	if err := l.Begin(&l.step); err != nil {
		return fmt.Errorf("learning: %w", err)
	}
	return nil
}
