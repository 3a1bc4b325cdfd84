//go:build !linux

package endpoint

import (
	"runtime"
	"time"
)

func yieldThread() { runtime.Gosched() }

// processTime counts all time, since a yield here gives none to other programs.
func processTime() time.Duration { return clock() }
