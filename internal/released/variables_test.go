package released

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tutti-hpc/tutti/coll"
	"github.com/tutti-hpc/tutti/internal/runtime/launch/launchtest"
	"github.com/tutti-hpc/tutti/pgas"
)

// variables are those that the released manual gives Go programs, and whether a job on one host refuses a bad value.
var variables = map[string]bool{
	"TUTTI_HEAP_LIMIT": true, "TUTTI_PORTS": true, "TUTTI_RANK": true, "TUTTI_SIZE": true,
	"TUTTI_START_TIMEOUT": true, "TUTTI_TABLE": true, "TUTTI_TCP_EAGER": true, "TUTTI_TIMEOUT": true,
	"TUTTI_TRACE": true, "TUTTI_TRANSPORT": true, "TUTTI_WATCH": true,
	"TUTTI_HOST_PART": false, "TUTTI_INTERFACE": false, "TUTTI_JOB": false, "TUTTI_MEET_DIR": false,
	"TUTTI_CHECK": false, "TUTTI_LEARN": false, "TUTTI_MEET": false, "TUTTI_REPRODUCIBLE": false,
	"TUTTI_SECRET": false, "TUTTI_SECRET_FILE": false, "TUTTI_TLS": false,
}

func TestVariablesAreStillRead(t *testing.T) {
	for name, refused := range variables {
		t.Run(name, func(t *testing.T) {
			if !refused {
				if !strings.Contains(librarySource(t), `"`+name+`"`) {
					t.Error("the library does not name it")
				}
				return
			}
			launchtest.Run(t, "tcp", 2, func(ctx context.Context) error {
				t.Setenv(name, filepath.Join(t.TempDir(), "missing", "file"))
				err := pgas.Run(ctx, func(r *pgas.Rank) error {
					world, err := coll.World(r)
					if err != nil {
						return err
					}
					return coll.Barrier(world)
				})
				if text := fmt.Sprint(err); !strings.Contains(strings.ReplaceAll(text, os.Getenv(name), ""), name) {
					return fmt.Errorf("a bad value gives: %s", text)
				}
				return nil
			})
		})
	}
}

func librarySource(t *testing.T) string {
	const format = `{{if not .Standard}}{{range .GoFiles}}{{$.Dir}}/{{.}}{{"\n"}}{{end}}{{end}}`
	var source strings.Builder
	for file := range strings.Lines(goCommand(t, ".", "list", "-deps", "-f", format, module+"coll")) {
		text, err := os.ReadFile(strings.TrimSpace(file))
		if err != nil {
			t.Fatal(err)
		}
		source.Write(text)
	}
	return source.String()
}
