package mpi

import (
	"context"
	"os"
	"path/filepath"

	_ "github.com/tutti-hpc/tutti" // the preloaded library's source
	"github.com/tutti-hpc/tutti/internal/preload"
)

// startPreloaded launches the MPI under the preloaded library, which takes its choices from the table alone.
func (l *Library) startPreloaded(ctx context.Context, site Site, table []byte) (*Job, error) {
	shim, err := preload.Build(ctx, l.Compiler, l.folder)
	if err != nil {
		return nil, err
	}
	file := filepath.Join(l.folder, "table.json")
	if err := os.WriteFile(file, table, 0o644); err != nil {
		return nil, err
	}
	return l.start(ctx, site, "", nil, "env", "LD_PRELOAD="+shim, "TUTTI_TABLE="+file,
		"TUTTI_TRANSPORT=", "TUTTI_TRACE=", "TUTTI_LEARN=", "TUTTI_CHECK=", "TUTTI_REPRODUCIBLE=")
}
