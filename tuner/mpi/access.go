package mpi

import "github.com/tutti-hpc/tutti/internal/results/access"

func init() {
	access.MPICHSelection = mpichSelection
	access.JobLayout = func(job any) (int, bool) { return job.(*Job).hosts, job.(*Job).oversubscribed }
}
