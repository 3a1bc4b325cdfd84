package mpi

import (
	"context"

	"github.com/tutti-hpc/tutti/internal/results/access"
)

func init() {
	access.MPICHSelection = mpichSelection
	access.JobLayout = func(job any) (int, bool) { return job.(*Job).hosts, job.(*Job).oversubscribed }
	access.StartPreloaded = func(ctx context.Context, job any, table []byte) (any, error) {
		return job.(*Job).library.startPreloaded(ctx, job.(*Job).site, table)
	}
}
