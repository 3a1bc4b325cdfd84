package algorithms

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/tutti-hpc/tutti/internal/plan/pattern"
)

var update = flag.Bool("update", false, "rewrite docs/catalog.md")

func TestManualIsCurrent(t *testing.T) {
	const file = "../docs/catalog.md"
	want := manual(t)
	if *update {
		if err := os.WriteFile(file, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if readText(t, file) != want {
		t.Error("docs/catalog.md is out of date; run go generate ./algorithms")
	}
}

func readText(t *testing.T, file string) string {
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func manual(t *testing.T) string {
	var tables strings.Builder
	for _, c := range pattern.Collectives() {
		fmt.Fprintf(&tables, "\n## %s\n\n| Algorithm | Idea | Rounds; bytes | Parameters; notes |\n|---|---|---|---|\n", c)
		for _, a := range For(c) {
			var params []string
			for _, p := range a.Params {
				params = append(params, fmt.Sprintf("`%s` %s", p.Name, p.Values()))
			}
			cost := strings.NewReplacer(" rounds,", ";", " round,", ";", " bytes sent per rank", "").Replace(a.Cost.Text) // the heading has the units
			fmt.Fprintf(&tables, "| `%s` | %s | %s | %s |\n", a.Name, a.Summary, cost, strings.Join(append(params, a.Traits()...), "; "))
		}
	}
	return strings.NewReplacer(
		"{count}", fmt.Sprint(len(All())), "{legend}", pattern.CostLegend, "{tables}\n", tables.String(),
	).Replace(readText(t, "testdata/catalog.md"))
}

func TestGuideShowsRealCode(t *testing.T) {
	_, rest, _ := strings.Cut(readText(t, "../docs/adding-an-algorithm.md"), "```go\n")
	example, _, _ := strings.Cut(rest, "```")
	if example == "" || !strings.HasSuffix(readText(t, "../examples/algorithm/two_level.go"), example) {
		t.Error("the example in docs/adding-an-algorithm.md is not the end of examples/algorithm/two_level.go")
	}
}
