package choice

import (
	"bytes"
	"slices"
	"strings"
	"testing"
)

func TestWarningsLastAsLongAsTheirRules(t *testing.T) {
	table := func(warning, rules string) *Table {
		read, err := ReadTable(strings.NewReader(`{"format": "tutti-table", "version": 1, "warnings": ["` + warning +
			`"], "cases": [{"collective": "allreduce", "transport": "shm", "ranks": 2, ` + rules + `}]}`))
		if err != nil {
			t.Fatal(err)
		}
		return read
	}
	whole, part := table("whole", `"rules": [{"from": 0, "choice": "ring"}]`), table("part", `"largest": 64, "rules": [{"from": 0, "choice": "flat"}]`)
	if got := part.Merge(whole).Warnings; !slices.Equal(got, []string{"whole"}) {
		t.Errorf("after all rules were replaced: %q", got)
	}
	var text bytes.Buffer
	if err := whole.Merge(part).Merge(part).Write(&text); err != nil {
		t.Fatal(err)
	}
	if got, err := ReadTable(&text); err != nil || !slices.Equal(got.Warnings, []string{"whole", "part"}) {
		t.Errorf("after some were: %+v, %v", got, err)
	}
}
