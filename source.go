// Package tutti exports nothing. Programs use packages coll and pgas.
//
// It carries the source from which "tutti preload" builds its library, so that an installed command
// needs no checkout, and its library runs the same engine as the command itself.
package tutti

import (
	"embed"

	"github.com/tutti-hpc/tutti/internal/preload"
)

//go:embed go.mod go.sum algorithms/builtin algorithms/internal internal/output internal/plan internal/runtime
//go:embed internal/preload/server internal/preload/shim
var source embed.FS

func init() { preload.Source = source }
