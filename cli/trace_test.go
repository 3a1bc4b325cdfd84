//go:build cgo && linux

package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestATraceSurvivesItsJobAndNamesTheLateRank(t *testing.T) {
	for _, ending := range []string{"interrupt", "kill"} {
		t.Run(ending, func(t *testing.T) {
			folder := t.TempDir()
			file := filepath.Join(folder, "calls.jsonl")
			job := exec.CommandContext(t.Context(), "tutti", "run", "-n", "3", "--", "uneven", ending)
			job.Env = append(os.Environ(), "TUTTI_TRACE="+file)
			if out, err := job.CombinedOutput(); err == nil {
				t.Fatalf("the job did not fail: %s", out)
			}
			for args, want := range map[string]string{
				"explain":                    `(?s)in collectives\.\n.* waiting for a late rank: [\d.]+% for rank 1\b.* at most about .*allreduce on shm 1x3 +64 B`,
				"tune --budget 100ms --db x": `Predicted for the whole program: \d\.\d\dx as fast`,
			} {
				cmd := exec.CommandContext(t.Context(), "tutti", append(strings.Fields(args), "--trace", file)...)
				cmd.Dir = folder
				if out, err := cmd.CombinedOutput(); err != nil || !regexp.MustCompile(want).Match(out) {
					t.Errorf("%s: %v\n%s", args, err, out)
				}
			}
		})
	}
}
