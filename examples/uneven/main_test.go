package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/tutti-hpc/tutti/internal/plan/learn"
	"github.com/tutti-hpc/tutti/pgas"
)

func TestSumsStayRightWhileItLearns(t *testing.T) {
	defer learn.Hurry()()
	t.Setenv("TUTTI_LEARN", filepath.Join(t.TempDir(), "uneven.json"))
	var out strings.Builder
	err := pgas.Run(t.Context(), func(r *pgas.Rank) error { return run(r, &out, settings{100, 300, 2}) }, pgas.Ranks(3))
	if err != nil || !strings.HasPrefix(out.String(), "100 steps in ") {
		t.Errorf("it printed %q: %v", &out, err)
	}
}
