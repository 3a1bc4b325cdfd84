package choice

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	formatName    = "tutti-table"
	formatVersion = 1
)

// Limits of a table.
const (
	MaxTableBytes = 16 << 20
	MaxRanks      = 1 << 20
	MaxBytes      = 1 << 40
)

// Transports names those that a case can have.
var Transports = []string{"local", "shm", "tcp", "ofi"}

// ParseTransport reads a transport's name as a file may spell it.
func ParseTransport(text string) (string, error) {
	name := strings.ToLower(strings.TrimSpace(text))
	if !slices.Contains(Transports, name) {
		return "", fmt.Errorf("unknown transport %q; choose from %s", text, strings.Join(Transports, ", "))
	}
	return name, nil
}

type header struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
}

type tableFile struct {
	header
	Platform    string            `json:"platform,omitempty"`
	Fingerprint string            `json:"fingerprint,omitempty"`
	Simulated   bool              `json:"simulated,omitempty"`
	Warnings    []string          `json:"warnings,omitempty"`
	Cases       []json.RawMessage `json:"cases"` // decoded one by one, so that an error can say which
}

type entryFile struct {
	Case
	Groups  int        `json:"groups,omitempty"`
	Largest *int       `json:"largest"`
	Rules   []ruleFile `json:"rules"`
}

type ruleFile struct {
	From     int       `json:"from"`
	Choice   string    `json:"choice"`
	Evidence *Evidence `json:"evidence,omitempty"`
}

// Write writes the table as JSON.
func (t *Table) Write(w io.Writer) error {
	file := tableFile{header{formatName, formatVersion}, t.Platform, t.Fingerprint, t.Simulated, t.Warnings, []json.RawMessage{}}
	for _, e := range t.Entries {
		entry := entryFile{Case: e.Case, Groups: e.Groups, Largest: &e.Largest}
		for _, rule := range e.Rules {
			entry.Rules = append(entry.Rules, ruleFile{rule.From, rule.Choice.String(), rule.Evidence})
		}
		raw, err := json.Marshal(entry)
		if err != nil {
			return err
		}
		file.Cases = append(file.Cases, raw)
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(file)
}

// ReadTable reads what Write wrote, or what a person has made of it. An error says where the fault is.
func ReadTable(r io.Reader) (*Table, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), MaxTableBytes+1))
	if err != nil {
		return nil, err
	}
	if err := checkHeader(text); err != nil {
		return nil, err
	}
	var file tableFile
	if err := decodeStrictly(text, &file); err != nil {
		return nil, err
	}
	t := &Table{Platform: file.Platform, Fingerprint: file.Fingerprint, Simulated: file.Simulated, Warnings: file.Warnings}
	seen, offset := map[string]int{}, 0
	for i, raw := range file.Cases {
		offset += bytes.Index(text[offset:], raw)
		e, err := readEntry(raw)
		if first, repeated := seen[e.Describe()]; err == nil && repeated {
			err = fmt.Errorf("%s is also case %d; keep one of them", e.Describe(), first)
		}
		if err != nil {
			return nil, fmt.Errorf("line %d, case %d: %w", lineAt(text, offset), i+1, err)
		}
		seen[e.Describe()], offset = i+1, offset+len(raw)
		t.Entries = append(t.Entries, e)
	}
	return t, nil
}

func checkHeader(text []byte) error {
	const remedy = "write one with `tutti export`"
	switch {
	case len(text) > MaxTableBytes:
		return fmt.Errorf("a table may have at most %d MiB", MaxTableBytes>>20)
	case len(bytes.TrimSpace(text)) == 0:
		return errors.New("the table is empty; " + remedy)
	case bytes.HasPrefix(text, []byte("SQLite format")):
		return errors.New("this is a database, not a table; " + remedy)
	}
	var h header
	var syntax *json.SyntaxError
	decoder := json.NewDecoder(bytes.NewReader(text))
	switch err := decoder.Decode(&h); {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("line %d: the table is cut short; copy or export it again", lineAt(text, len(text)))
	case errors.As(err, &syntax):
		return fmt.Errorf("line %d: a table is JSON, and this is not: %w", lineAt(text, int(syntax.Offset)), err)
	case !strings.EqualFold(h.Format, formatName):
		return fmt.Errorf(`this JSON is not a table, as it lacks "format": %q; %s`, formatName, remedy)
	case h.Version > formatVersion:
		return fmt.Errorf("the table has version %d, and this tutti reads only up to %d; upgrade tutti, or tune again", h.Version, formatVersion)
	case h.Version < 1:
		return fmt.Errorf(`the table lacks a whole-number version, as in "version": %d`, formatVersion)
	}
	if rest := bytes.TrimLeft(text[decoder.InputOffset():], " \t\r\n"); len(rest) > 0 {
		return fmt.Errorf("line %d: there is more text after the table", lineAt(text, len(text)-len(rest)))
	}
	return nil
}

func lineAt(text []byte, offset int) int { return 1 + bytes.Count(text[:offset], []byte("\n")) }

// decodeStrictly refuses unknown fields, since a misspelt one would silently change what a rule means.
func decodeStrictly(text []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%q cannot be a JSON %s", strings.TrimPrefix(mistyped.Field, "Case."), mistyped.Value)
	}
	return err
}

func readEntry(raw []byte) (Entry, error) {
	const unnamed, unsaid = 255, math.MinInt
	file := entryFile{Case: Case{Collective: unnamed, Hosts: unsaid}}
	if err := decodeStrictly(raw, &file); err != nil {
		return Entry{}, err
	}
	var unknown error
	file.Transport, unknown = ParseTransport(file.Transport)
	if file.Hosts == unsaid {
		file.Hosts = 1
		if file.Transport == "tcp" || file.Transport == "ofi" {
			file.Hosts = file.Ranks
		}
	}
	switch {
	case file.Collective == unnamed:
		return Entry{}, errors.New("it names no collective")
	case unknown != nil:
		return Entry{}, unknown
	case file.Ranks < 1 || file.Ranks > MaxRanks:
		return Entry{}, fmt.Errorf("ranks must be from 1 to %d, not %d", MaxRanks, file.Ranks)
	case file.Hosts < 1 || file.Hosts > file.Ranks:
		return Entry{}, fmt.Errorf("hosts must be from 1 to the %d ranks, not %d", file.Ranks, file.Hosts)
	case file.Groups != 0 && (file.Groups <= file.Hosts || file.Groups >= file.Ranks):
		return Entry{}, fmt.Errorf("groups must be more than the %d hosts and fewer than the %d ranks, not %d", file.Hosts, file.Ranks, file.Groups)
	case len(file.Rules) == 0:
		return Entry{}, fmt.Errorf("%s has no rules", file.Describe())
	}
	e := Entry{Case: file.Canonical(), Groups: file.Groups, Largest: MaxBytes}
	if file.Largest != nil {
		e.Largest = *file.Largest
	}
	for i, rule := range file.Rules {
		if err := e.addRule(rule); err != nil {
			return Entry{}, fmt.Errorf("%s, rule %d: %w", e.Describe(), i+1, err)
		}
	}
	return e, nil
}

func (e *Entry) addRule(rule ruleFile) error {
	switch {
	case rule.From < 0 || rule.From > e.Largest || e.Largest > MaxBytes:
		return fmt.Errorf(`"from" (%d) and "largest" (%d) must ascend from 0 to %d`, rule.From, e.Largest, MaxBytes)
	case len(e.Rules) > 0 && rule.From <= e.Rules[len(e.Rules)-1].From:
		return fmt.Errorf("sizes must ascend, and %d follows %d", rule.From, e.Rules[len(e.Rules)-1].From)
	}
	if strings.EqualFold(strings.TrimSpace(rule.Choice), noChoice) {
		e.Rules = append(e.Rules, Rule{From: rule.From})
		return nil
	}
	c, err := ParseRule(e.Collective, rule.Choice)
	e.Rules = append(e.Rules, Rule{rule.From, c, rule.Evidence})
	return cmp.Or(err, rule.Evidence.check())
}
