// Package importer reads the output of the OSU Micro-Benchmarks, the Intel MPI Benchmarks,
// nccl-tests and ucc_perftest, and the tables that programs have learned.
package importer

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/results"
)

// The limits on a file.
const (
	MaxBytes = 32 << 20 // once it is decompressed
	MaxRanks = choice.MaxRanks
	MaxTimes = 200_000 // rows
)

// longestLine is far more than any of the tools prints. A longer line is noise.
const longestLine = 4096

// What a file leaves open, and the Options too.
var (
	ErrNeedRanks      = errors.New("the file does not say how many ranks ran")
	ErrNeedCollective = errors.New("the file does not say which collective nccl-tests ran")
)

// ErrNoTable says that the text has no collective's times.
var ErrNoTable = errors.New("no table that tutti can use")

// Options adds what the files leave out.
type Options struct {
	Ranks        int    // for tables that do not say
	RanksPerNode int    // likewise
	Collective   string // likewise, for nccl-tests
	Repeats      bool   // tables of one call are pooled even if they disagree

	Label    string
	Library  string // the MPI's name in reports; by default the label, or else the tool's
	Platform string
}

// Import is what one file held.
type Import struct {
	// Run has no start time. Its settings are a digest of the figures, so they are equal for the
	// same results under any file name, label, encoding or surrounding noise.
	Run      results.Run
	Table    *choice.Table // of a file that a program has learned into
	Took     []string
	Skipped  []string
	Warnings []string
}

// Read fails if the text, which may be gzipped, has no table of a collective's times.
func Read(r io.Reader, opts Options) (*Import, error) {
	if opts.Ranks < 0 || opts.Ranks > MaxRanks {
		return nil, fmt.Errorf("the number of ranks must be from 1 to %d, not %d", MaxRanks, opts.Ranks)
	}
	text, err := readText(r)
	if err != nil {
		return nil, err
	}
	if isTable(text) {
		return readLearned(text, opts)
	}
	p := newParser(opts)
	for line := range strings.Lines(lineEnds.Replace(text)) {
		if p.line++; len(line) > longestLine {
			continue
		}
		if err := p.read(line); err != nil {
			return nil, fmt.Errorf("line %d: %w", p.line, err)
		}
	}
	return p.finish()
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func readText(r io.Reader) (_ string, err error) {
	buffered := bufio.NewReader(r)
	r = buffered
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		if r, err = gzip.NewReader(buffered); err != nil {
			return "", fmt.Errorf("its gzip header is damaged: %w", err)
		}
	}
	limited := &io.LimitedReader{R: r, N: MaxBytes + 1}
	text, err := io.ReadAll(transform.NewReader(limited, unicode.BOMOverride(transform.Nop)))
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the compressed file is cut short; to import what is left, pipe it through zcat")
	} else if limited.N == 0 {
		err = fmt.Errorf("larger than the limit of %d MiB; split it, or keep only the benchmarks' output", MaxBytes>>20)
	}
	return string(text), err
}

func (p *parser) finish() (*Import, error) {
	pool := newPool(p.Repeats)
	var guesses []string
	for _, t := range p.tables {
		if len(t.rows) == 0 {
			if t.tool != ucc || t.columns != nil { // a job's own "Collective: ..." is no table
				p.skipped.add(t.line, "table", cmp.Or(t.unusable, "no rows of times follow the title"))
			}
			continue
		}
		series, err := t.series(p.Options, &p.skipped)
		if err == nil {
			err = pool.add(t, series)
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", t.rows[0].line, err)
		}
		if t.uccSizeInDoubt() {
			guesses = []string{uccSizeWarning}
		}
	}
	skipped := p.skipped.lines()
	if len(pool.series) == 0 && len(skipped) > 0 {
		return nil, fmt.Errorf("%w; skipped\n  %s", ErrNoTable, strings.Join(skipped, "\n  "))
	}
	if len(pool.series) == 0 {
		return nil, fmt.Errorf("%w; give the plain text output of the OSU or Intel MPI benchmarks, nccl-tests or ucc_perftest, with its titles", ErrNoTable)
	}
	settings, err := digest(pool.series)
	if err != nil {
		return nil, err
	}
	imported := &Import{Took: describe(pool.series), Skipped: skipped, Warnings: slices.Concat(pool.warnings, guesses)}
	imported.Run = results.Run{
		Platform: namedPlatform(p.Platform),
		Origin:   results.Imported, Goal: results.Latency, Label: p.Label, Finished: true,
		Settings: settings, Notes: slices.Concat(methodNotes(pool.series), imported.Warnings), Series: pool.series,
	}
	for i, s := range pool.series {
		pool.series[i].Library = cmp.Or(p.Library, p.Label, s.Tool)
	}
	return imported, nil
}

func namedPlatform(name string) results.Platform {
	if name == "" {
		return results.Platform{Fingerprint: "imported", Name: "unknown machine"}
	}
	return results.Platform{Fingerprint: "imported-" + strings.ToLower(name), Name: name}
}

// digest hashes the times in the shape that format 1 stored, so that a file imported then is still known.
func digest(series []results.Series) (string, error) {
	var shaped []results.Series
	for _, s := range series {
		subject := results.Subject{Library: s.Tool, Setting: strings.TrimSuffix(s.Setting+", "+s.Form.Datatype, ", "), Configuration: s.Configuration}
		s.Form.Datatype = ""
		s.Transport = s.Form.String()
		shaped = append(shaped, results.NewSeries(s.Point, subject, s.Role, s.Samples...))
	}
	text, err := json.Marshal(shaped)
	return fmt.Sprintf("sha256:%x", sha256.Sum256(append(text, '\n'))), err
}

const (
	cycleNote = "By default OSU and IMB time calls on buffers that never change, so imported times " +
		"leave out cache traffic that tutti's include."
	uccNote  = "ucc_perftest times calls on buffers that never change, so its times leave out cache traffic that tutti's include."
	ncclNote = "By default nccl-tests queues its calls back to back, so its times can be less than one call's latency."
	meanNote = "Some imported times are the mean of the ranks, where tutti takes the slowest; " +
		"OSU's -f option prints both."
)

func methodNotes(series []results.Series) (notes []string) {
	for _, s := range series {
		of := []string{map[string]string{osu: cycleNote, imb: cycleNote, ucc: uccNote, nccl: ncclNote}[s.Tool]}
		if s.Setting == meanOfRanks && s.Tool != nccl {
			of = append(of, meanNote)
		}
		for _, note := range of {
			if !slices.Contains(notes, note) {
				notes = append(notes, note)
			}
		}
	}
	return notes
}
