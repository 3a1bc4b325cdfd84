package cli

import (
	"github.com/spf13/cobra"

	"github.com/tutti-hpc/tutti/cli/internal/onesided"
	"github.com/tutti-hpc/tutti/cli/internal/versus"
)

type oneSidedBench struct{ versusBench }

func newBenchOneSidedCommand() *cobra.Command {
	var b oneSidedBench
	cmd := &cobra.Command{
		Use:   "onesided",
		Short: "Time puts, gets and atomics, beside those of an MPI",
		Long: `Times one-sided operations between two ranks on this machine, each followed by a flush.
With --mpi, the same MPI-3 calls take turns with them. On shared memory MPI is run with
both MPI_Win_allocate and MPI_Win_allocate_shared, and the faster counts.`,
		Example: "  tutti bench onesided --mpi mpicc",
		RunE:    b.run,
	}
	b.addFlags(cmd)
	return cmd
}

func (b *oneSidedBench) run(cmd *cobra.Command, args []string) error {
	ctx := cmd.Context()
	switch {
	case b.worker:
		return onesided.Work(ctx, cmd.OutOrStdout(), args)
	case len(args) > 0:
		return usageErrorf("unexpected argument %q", args[0])
	}
	worker, library, err := b.prepare(cmd)
	if err != nil {
		return err
	}
	var mpiJobs []versus.Job
	var name string
	if library != nil {
		defer library.Close()
		name = library.String()
		if mpiJobs, err = onesided.MPI(ctx, library, b.transport); err != nil {
			return err
		}
	}
	comparison, err := onesided.Compare(ctx, b.rounds, versus.Tutti(b.transport, 2, worker, onesided.Work), mpiJobs)
	if err != nil {
		return err
	}
	b.writeTitle(cmd, "Two")
	return comparison.Write(cmd.OutOrStdout(), name)
}
