package released

import (
	"flag"
	"go/build"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/exp/apidiff"

	"github.com/tutti-hpc/tutti/internal/testenv"
)

var record = flag.String("record", "", "write testdata/api.txt from the checkout of a release in this `folder`")

// breaks lists the incompatible changes between two flattened APIs.
func breaks(t *testing.T, before, after string) string {
	var text strings.Builder
	if err := apidiff.Changes(check(t, before), check(t, after)).TextIncompatible(&text, false); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

// testdata/api.txt is the API of the latest release, so the test needs no history. Only a new release rewrites it.
func TestAPIIsKept(t *testing.T) {
	const file = "testdata/api.txt"
	if !build.Default.CgoEnabled {
		testenv.Missing(t, "the API was recorded with cgo")
	}
	testenv.ReadsModule("../..")
	if *record != "" {
		write(t, file, flatten(t, *record))
	}
	released, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	if text := breaks(t, string(released), flatten(t, "../..")); text != "" {
		t.Errorf("released programs would break:\n%s", text)
	}
}

func write(t *testing.T, file, text string) {
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(file, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

var toyModule = map[string]string{
	"go.mod": "module " + strings.TrimSuffix(module, "/") + "\ngo 1.26\n",
	"coll/coll.go": `package coll
		import "` + module + `internal/choice"
		const Limit = 8
		type Team struct{ Name string }
		func (*Team) Close() {}
		func Load(file string) *choice.Table { return nil }
		func Sum[T any](values []T) {}`,
	"internal/choice/choice.go": `package choice
		type Table struct{ Entries []Entry; cache hidden }
		type Entry struct{ Case; Largest int }
		type Case struct{ Ranks int }
		func (Case) Shape() (text string) { return }
		type hidden struct{ Unreached bool }`,
}

func TestPlantedBreaksAreFound(t *testing.T) {
	changed := func(t *testing.T, edits ...string) string {
		dir, edit := t.TempDir(), strings.NewReplacer(edits...)
		for file, text := range toyModule {
			write(t, filepath.Join(dir, edit.Replace(file)), edit.Replace(text))
		}
		return flatten(t, dir)
	}
	before := changed(t)
	const from, to = "internal/choice", "internal/plan/choice"
	for name, test := range map[string]struct {
		edits []string
		want  string
	}{
		"an internal move":           {[]string{from, to}, ""},
		"an internal type's name":    {[]string{"Table", "Rules"}, ""},
		"an unreachable field":       {[]string{"Unreached bool", ""}, ""},
		"an added field":             {[]string{"Largest int", "Largest, Least int"}, ""},
		"a moved public package":     {[]string{"coll/", "team/"}, "Coll_Load: removed"},
		"a removed function":         {[]string{"Load", "load"}, "Coll_Load: removed"},
		"a changed argument":         {[]string{"file string", "file []byte"}, "Coll_Load: changed"},
		"a tighter constraint":       {[]string{"T any", "T comparable"}, "Coll_Sum: changed"},
		"a changed constant":         {[]string{"= 8", "= 9"}, "Coll_Limit: value changed"},
		"a removed method":           {[]string{"Close", "close"}, "Close: removed"},
		"lost comparability":         {[]string{"Name string", "Name string; peers []int"}, "old is comparable"},
		"a removed internal field":   {[]string{from, to, "Largest int", ""}, "Entry.Largest: removed"},
		"a changed internal field":   {[]string{from, to, "Ranks int", "Ranks int64"}, "Case.Ranks: changed"},
		"a removed internal method":  {[]string{from, to, "Shape", "shape"}, "Case.Shape: removed"},
		"a changed internal method":  {[]string{from, to, "text string", "hosts int"}, "Case.Shape: changed"},
		"a renamed embedded type":    {[]string{"Case", "Key"}, "Entry.Case: removed"},
		"a field no longer promoted": {[]string{"Case;", "Case Case;"}, "Entry.Ranks: removed"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if got := breaks(t, before, changed(t, test.edits...)); !strings.Contains(got, test.want) || test.want == "" && got != "" {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}
