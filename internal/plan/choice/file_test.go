package choice

import (
	"bytes"
	"io"
	"math/rand/v2"
	"os"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
)

// version1 must stay as it is: every later release has to read it.
func version1(t testing.TB) string {
	t.Helper()
	text, err := os.ReadFile("testdata/version1.json")
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func mustRead(t *testing.T, text string) *Table {
	t.Helper()
	table, err := ReadTable(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func TestVersion1(t *testing.T) {
	table := mustRead(t, version1(t))
	want := Entry{
		Case{pattern.Reduce, "tcp", 8, 2, schedule.Sync{In: schedule.NoSync, Out: schedule.AllSync}, true, true},
		[]Rule{{From: 64, Choice: builtIn(pattern.Reduce, "flat,get,network=inline,stream-all")}}, 65536, 0,
	}
	if len(table.Entries) != 3 || !reflect.DeepEqual(table.Entries[2], want) {
		t.Errorf("got %+v", table.Entries)
	}
	var written strings.Builder
	if err := table.Write(&written); err != nil || written.String() != version1(t) {
		t.Errorf("written back as %s, %v", &written, err)
	}
}

func TestTablesAsEditorsSaveThem(t *testing.T) {
	text := version1(t)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	for name, variant := range map[string]string{
		"CRLF": strings.ReplaceAll(text, "\n", "\r\n"), "BOM": "\ufeff" + text, "UTF-16": utf16,
		"upper case": strings.ReplaceAll(strings.ToUpper(text), "TRUE", "true"), "blank lines": "\n\n" + text + "\n \n",
	} {
		if mustRead(t, variant).Digest() != mustRead(t, text).Digest() {
			t.Errorf("%s changes the table", name)
		}
	}
}

func TestHostsFollowTheTransportUnlessGiven(t *testing.T) {
	for transport, hosts := range map[string]int{"local": 1, "shm": 1, "tcp": 4, "ofi": 4} {
		got := mustRead(t, `{"format": "tutti-table", "version": 1, "cases": [{"collective": "barrier", "transport": "`+transport+
			`", "ranks": 4, "rules": [{"from": 0, "choice": "flat"}]}]}`).Entries[0]
		if got.Transport != transport || got.Hosts != hosts {
			t.Errorf("%s: got %s", transport, got.Describe())
		}
	}
}

func TestEveryCutIsNoticed(t *testing.T) {
	text := strings.TrimSpace(version1(t))
	for n := 1; n < len(text); n++ {
		if _, err := ReadTable(strings.NewReader(text[:n])); err == nil || !strings.Contains(err.Error(), "cut short") {
			t.Fatalf("the first %d bytes give %v", n, err)
		}
	}
}

func TestFaultsSayWhere(t *testing.T) {
	text := version1(t)
	edit := func(old, new string) string { return strings.Replace(text, old, new, 1) }
	for want, faulty := range map[string]string{
		"empty":                  " \n",
		"a database":             "SQLite format 3\x00",
		"line 1: a table is":     "My table\n" + text,
		"not a table":            `[1, 2]`,
		"line 57: there is more": text + text,
		"has version 2":          edit(`"version": 1`, `"version": 2, "novelty": 1`),
		"whole-number version":   edit(`"version": 1`, `"version": "1"`),
		`line 21, case 2: allreduce on shm 1x4, rule 2: choice "rnig,`: edit("ring,", "rnig,"),
		`line 7, case 1: unknown collective "fence"`:                   edit("barrier", "fence"),
		"case 1: it names no collective":                               edit(`"collective": "barrier",`, ""),
		`case 3: unknown transport "udp"`:                              edit("tcp", "udp"),
		`case 3: json: unknown field "symetric"`:                       edit("symmetric", "symetric"),
		`case 1: "ranks" cannot be a JSON string`:                      edit(`"ranks": 4`, `"ranks": "4"`),
		"ranks must be from 1":                                         edit(`"ranks": 4`, `"ranks": 9999999`),
		"hosts must be from 1":                                         edit(`"hosts": 2`, `"hosts": 9`),
		"rule 2: sizes must ascend":                                    edit("4096", "8"),
		"must ascend from 0":                                           edit("16777216", "1024"),
		"is also case 1":                                               edit(`"allreduce"`, `"barrier"`)[:strings.Index(text, `"recursive`)-2] + `"flat"}]}]}`,
	} {
		if _, err := ReadTable(strings.NewReader(faulty)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want %q", err, want)
		}
	}
}

func TestEndlessInputIsRefused(t *testing.T) {
	endless := io.MultiReader(strings.NewReader("{  "), rand.NewChaCha8([32]byte{}))
	if _, err := ReadTable(endless); err == nil || !strings.Contains(err.Error(), "at most 16 MiB") {
		t.Errorf("got %v", err)
	}
}

func FuzzReadTable(f *testing.F) {
	f.Add([]byte(version1(f)))
	f.Fuzz(func(t *testing.T, text []byte) {
		table, err := ReadTable(bytes.NewReader(text))
		if err != nil {
			return
		}
		var written strings.Builder
		if err := table.Write(&written); err != nil {
			t.Fatal(err)
		}
		if mustRead(t, written.String()).Digest() != table.Digest() {
			t.Errorf("writing changes the table to %s", &written)
		}
		for _, e := range table.Entries {
			at := Point{e.Case, e.Rules[0].From}
			at.Ranks = min(at.Ranks, 64)
			at.Hosts = min(at.Hosts, at.Ranks)
			if err := Legal(table.Select(at, layoutOf(at)), at.Case, layoutOf(at)); err != nil {
				t.Error(err)
			}
		}
	})
}
