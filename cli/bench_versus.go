package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/tutti-hpc/tutti/tuner/mpi"
)

// versusBench is what the commands share that time fixed cases beside an MPI.
type versusBench struct {
	transport string
	rounds    int
	mpi       mpi.Config
	worker    bool
}

func (b *versusBench) addFlags(cmd *cobra.Command) {
	enumFlag(cmd, &b.transport, "transport", "how the ranks reach each other", "shm", "local", "tcp", "ofi")
	cmd.Flags().IntVar(&b.rounds, "rounds", 15, "turns that each side takes")
	cmd.Flags().StringVar(&b.mpi.Compiler, "mpi", "", "compare with the MPI that has this compiler wrapper, such as `mpicc`")
	cmd.Flags().StringVar(&b.mpi.Launcher, "mpi-launcher", "", "the `COMMAND` that starts that MPI, with {n} for the ranks")
	cmd.Flags().BoolVar(&b.worker, "worker", false, "be a rank, and time the cases given as arguments")
	cmd.Flag("worker").Hidden = true
}

// prepare gives the command of a rank, and the MPI if one is asked for.
func (b *versusBench) prepare(cmd *cobra.Command) (worker []string, library *mpi.Library, err error) {
	switch {
	case b.rounds < 1:
		return nil, nil, usageErrorf("--rounds must be at least 1")
	case b.mpi.Launcher != "" && b.mpi.Compiler == "":
		return nil, nil, usageErrorf("--mpi-launcher needs --mpi")
	}
	self, err := os.Executable()
	if err == nil && b.mpi.Compiler != "" {
		library, err = mpi.Build(cmd.Context(), b.mpi)
	}
	if err != nil {
		return nil, nil, err
	}
	fmt.Fprintf(progressWriter(cmd), "Measuring %d rounds...\n", b.rounds)
	return []string{self, "bench", cmd.Name(), "--worker"}, library, nil
}

func (b *versusBench) writeTitle(cmd *cobra.Command, ranks any) {
	fmt.Fprintf(cmd.OutOrStdout(), "%v ranks on %s; medians of %d rounds, with their 95%% intervals\n", ranks, b.transport, b.rounds)
}
