package onesided

import (
	"context"
	_ "embed"

	"github.com/tutti-hpc/tutti/cli/internal/versus"
	"github.com/tutti-hpc/tutti/tuner/mpi"
)

//go:embed driver/rma.c
var driverSource []byte

// MPI builds the library's side, once for each kind of window that suits the transport: libraries
// serve MPI_Win_allocate and MPI_Win_allocate_shared with different code, and either may be faster.
func MPI(ctx context.Context, library *mpi.Library, transport string) (sides []versus.Job, err error) {
	program, err := library.Compile(ctx, "rma", driverSource)
	if err != nil {
		return nil, err
	}
	windows := []string{"allocate"}
	if transport == "local" || transport == "shm" {
		windows = append(windows, "shared")
	}
	for _, window := range windows {
		sides = append(sides, func(ctx context.Context, cases []string) (string, error) {
			return library.RunOnce(ctx, mpi.Site{Ranks: 2, Transport: transport}, program, append([]string{window}, cases...)...)
		})
	}
	return sides, nil
}
