// Package learnfile keeps what a rank learns in a table's file, which other ranks and jobs may share.
package learnfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/tutti-hpc/tutti/internal/output"
	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/learn"
)

// What is new is saved after leastDelay, or later if saving would take more than a share of the time.
const (
	leastDelay = time.Second
	mostDelay  = time.Minute
	saveShare  = 0.002
)

// File is one rank's searches, and the file that they are saved in.
type File struct {
	Learner *learn.Learner

	path   string
	start  *choice.Table // stands in for a file that does not exist
	opened time.Time

	mu      sync.Mutex
	timer   *time.Timer // nil unless a save is due
	delay   time.Duration
	missing bool // the file is to be written even if nothing is learned

	saving sync.Mutex
}

// Read gives a file's text, or nil if it is missing or blank. It is an error if the file could not be written later.
func Read(name string) ([]byte, error) {
	text, err := read(name)
	if err != nil {
		return nil, err
	}
	probe, err := os.CreateTemp(filepath.Dir(target(name)), ".tutti-")
	if err != nil {
		return nil, fmt.Errorf("cannot make a file in the folder of %s: %w", name, errors.Unwrap(err))
	}
	return text, cmp.Or(probe.Close(), os.Remove(probe.Name()))
}

func read(name string) ([]byte, error) {
	switch info, err := os.Stat(name); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err == nil && !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", name)
	}
	f, err := os.OpenFile(name, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	// Twice the limit, and more, since the text may be UTF-16.
	text, err := io.ReadAll(io.LimitReader(f, 2*choice.MaxTableBytes+8))
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, err
	}
	return text, err
}

// Parse gives the table in a file's text, or the other table if there is no text.
func Parse(name string, text []byte, other *choice.Table) (*choice.Table, error) {
	if len(text) == 0 {
		return other, nil
	}
	table, err := choice.ReadTable(bytes.NewReader(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return table, nil
}

// target follows links, so that all names of a file have one lock.
func target(name string) string {
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		return resolved
	}
	return name
}

// Open starts learning from a table, which may be nil. The path is absolute, since the program may change its folder.
func Open(path string, start *choice.Table) *File {
	return &File{Learner: learn.New(start), path: path, start: start, opened: time.Now(), delay: leastDelay}
}

// Clock is the time since the file was opened.
func (f *File) Clock() time.Duration { return time.Since(f.opened) }

// Create has the next Save write the file, so that a job which learns nothing leaves a table too.
func (f *File) Create() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.missing = true
}

// SaveSoon has anything new saved in the background.
func (f *File) SaveSoon() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.timer == nil && f.Learner.Changed() {
		f.timer = time.AfterFunc(f.delay, func() { _ = f.Save() }) // what fails stays new, for the last Save to report
	}
}

// Save adds what is new to the file as it is now.
func (f *File) Save() error {
	f.saving.Lock()
	defer f.saving.Unlock()
	f.mu.Lock()
	if f.timer != nil {
		f.timer.Stop()
	}
	missing := f.missing
	f.timer, f.missing = nil, false
	f.mu.Unlock()
	if !missing && !f.Learner.Changed() {
		return nil
	}
	began := time.Now()
	err := f.merge()
	f.mu.Lock()
	defer f.mu.Unlock()
	f.delay = min(max(time.Duration(float64(time.Since(began))/saveShare), leastDelay), mostDelay)
	if err != nil {
		return fmt.Errorf("saving what was learned: %w", err)
	}
	return nil
}

func (f *File) merge() error {
	unlock, err := lock(target(f.path) + ".lock")
	if err != nil {
		return err
	}
	defer unlock()
	text, err := read(f.path)
	if err != nil {
		return err
	}
	table, err := Parse(f.path, text, cmp.Or(f.start, &choice.Table{}))
	if err != nil {
		return err
	}
	return f.Learner.Save(table, func(merged *choice.Table) error {
		var text bytes.Buffer
		if err := merged.Write(&text); err != nil {
			return err
		}
		if text.Len() > choice.MaxTableBytes {
			return fmt.Errorf("%s would grow past the %d MiB that a table may have; give this program a file of its own", f.path, choice.MaxTableBytes>>20)
		}
		return output.WriteFileUnsynced(f.path, text.Bytes())
	})
}
