package layers

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/tutti-hpc/tutti/internal/testenv"
)

const module = "github.com/tutti-hpc/tutti/"

// order lists the layers from the top. A package belongs to the longest entry that it lies under,
// and may import only from its own layer and those below.
//
// The built-in algorithms are pure and need only their vocabulary, so they lie below the registry.
var order = []string{
	"examples", "cmd", "cli", "reports", "tuner", ".", "internal/preload", "db", "internal/fit", "platforms", "internal/model", "internal/results",
	"coll", "pgas", "algorithms",
	"internal/runtime/engine", "internal/runtime/launch", "internal/runtime",
	"internal/plan", "internal/plan/registry", "algorithms/builtin", "algorithms/internal",
	"internal/plan/schedule", "internal/plan/pattern",
	"internal",
}

func layer(pkg string) int {
	if pkg+"/" == module {
		pkg = module + "."
	}
	best := -1
	for i, folder := range order {
		if strings.HasPrefix(pkg+"/", module+folder+"/") && (best < 0 || len(folder) > len(order[best])) {
			best = i
		}
	}
	return best
}

func list(t *testing.T, args ...string) []string {
	t.Helper()
	testenv.ReadsModule("../..")
	t.Setenv("CGO_ENABLED", "1") // or files that need it would be left out
	out, err := exec.Command("go", append([]string{"list"}, args...)...).Output()
	if err != nil || len(out) == 0 {
		t.Fatalf("go list %q: %v", args, err)
	}
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}

func TestImportsPointDown(t *testing.T) {
	for _, line := range list(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"...") {
		pkg, imports, _ := strings.Cut(line, " ")
		if layer(pkg) < 0 {
			t.Errorf("%s is in no layer", pkg)
		}
		for imported := range strings.FieldsSeq(imports) {
			if below := layer(imported); below >= 0 && below < layer(pkg) {
				t.Errorf("%s imports %s, which is above it", pkg, imported)
			}
		}
	}
}

// The order keeps the command and the database out of these packages, and the runtime out of internal/plan.
func TestApplicationsPullInLittle(t *testing.T) {
	allowed := []string{
		strings.TrimSuffix(module, "/"), "golang.org/x/sys", "golang.org/x/sync", "golang.org/x/term", "golang.org/x/text",
		"github.com/dustin/go-humanize",
	}
	const format = `{{if not .Standard}}{{.ImportPath}} {{.Module.Path}} {{len .CgoFiles}}{{end}}`
	for _, line := range list(t, "-deps", "-f", format, module+"coll", module+"pgas", module+"algorithms/...", module+"internal/plan/...") {
		fields := strings.Fields(line)
		if pkg := fields[0]; !slices.Contains(allowed, fields[1]) || fields[2] != "0" {
			t.Errorf("applications would depend on %s, which has cgo or is from another module", pkg)
		}
	}
}
