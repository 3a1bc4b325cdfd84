//go:build cgo

package cli

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/tutti-hpc/tutti/coll"
	"github.com/tutti-hpc/tutti/pgas"
)

// uneven is a program whose rank 1 is always late. Once all ranks are in the trace, that one ends it as its
// argument says: by interrupting the launcher, or by killing itself.
func uneven() {
	traced := func(ranks int) bool {
		text, _ := os.ReadFile(os.Getenv("TUTTI_TRACE"))
		for rank := range ranks {
			if !bytes.Contains(text, fmt.Appendf(nil, `"rank":%d,`, rank)) {
				return false
			}
		}
		return true
	}
	err := pgas.Run(context.Background(), func(r *pgas.Rank) error {
		team, err := coll.World(r)
		for values, ended := make([]float64, 8), false; err == nil; err = coll.AllReduce(team, values, values, coll.Sum) {
			if r.ID() != 1 {
				continue
			}
			if time.Sleep(30 * time.Millisecond); !ended && traced(team.Size()) {
				pid, signal := os.Getppid(), os.Interrupt
				if ended = true; os.Args[1] == "kill" {
					pid, signal = os.Getpid(), os.Kill
				}
				process, _ := os.FindProcess(pid)
				_ = process.Signal(signal)
			}
		}
		return err
	})
	fmt.Fprintln(os.Stderr, err)
	os.Exit(1)
}
