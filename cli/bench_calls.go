package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tutti-hpc/tutti/cli/internal/calls"
	"github.com/tutti-hpc/tutti/cli/internal/versus"
	"github.com/tutti-hpc/tutti/internal/runtime/launch"
	"github.com/tutti-hpc/tutti/tuner/mpi"
)

type callsBench struct {
	versusBench
	ranks int
}

func newBenchCallsCommand() *cobra.Command {
	var b callsBench
	cmd := &cobra.Command{
		Use:   "calls [CASE...]",
		Short: "Time the calls that no sweep does, beside an MPI's nearest equivalents",
		Long: `Times calls of package coll as a program meets them: write the source, call, read the result.
With --mpi, a C program that does the same jobs takes turns with them.

The cases are ` + strings.Join(calls.Names(), ", ") + ".",
		Example: "  tutti bench calls --mpi mpicc",
		RunE:    b.run,
	}
	b.addFlags(cmd)
	cmd.Flags().IntVar(&b.ranks, "ranks", 2, "ranks in the job")
	return cmd
}

func (b *callsBench) work(ctx context.Context, out io.Writer, cases []string) error {
	return calls.Work(ctx, out, b.ranks, cases)
}

func (b *callsBench) run(cmd *cobra.Command, args []string) error {
	ctx := cmd.Context()
	if b.worker {
		return b.work(ctx, cmd.OutOrStdout(), args)
	}
	cases, err := calls.Select(args)
	switch {
	case err != nil:
		return usageError{err}
	case b.ranks < 2 || b.ranks > launch.MaxLocalRanks:
		return usageErrorf("--ranks must be from 2 to %d", launch.MaxLocalRanks)
	}
	worker, library, err := b.prepare(cmd)
	if err != nil {
		return err
	}
	tutti := versus.Tutti(b.transport, b.ranks, append(worker, fmt.Sprint("--ranks=", b.ranks)), b.work)
	if library != nil {
		defer library.Close()
	}
	rows, err := calls.Compare(ctx, b.rounds, cases, tutti, library, mpi.Site{Ranks: b.ranks, Transport: b.transport})
	if err != nil {
		return err
	}
	b.writeTitle(cmd, b.ranks)
	return versus.WriteTable(cmd.OutOrStdout(), rows)
}
