package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/tutti-hpc/tutti/internal/output"
	"github.com/tutti-hpc/tutti/internal/results"
)

// The exit codes.
const (
	exitFailure      = 1
	exitUsage        = 2
	exitRegression   = 3
	exitInconclusive = 4
	exitInterrupted  = 130
)

// exitError is an error that sets the exit code.
type exitError struct {
	code int
	error
}

func (e exitError) Unwrap() error { return e.error }

// usageError is a mistake on the command line.
type usageError struct{ error }

func usageErrorf(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

var commands []func() *cobra.Command

// register adds a command. Each command's file calls it from init.
func register(build func() *cobra.Command) { commands = append(commands, build) }

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "tutti",
		Short: "Tune, compare and run collective operations",
		Long: `tutti finds the fastest way to run each collective operation on this machine,
and hands the result to your programs as a table.

Exit codes: 0 success, 1 failure, 2 a mistake on the command line,
3 "report --against" found a regression or a missing point, 4 it cannot tell,
130 interrupted.`,
		Example: `  tutti tune                            # measure for up to 25 s, then conclude
  tutti run -n 4 --db tutti.db -- ./app # run a program with the tuned choices`,
		Version:       results.Version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	for _, build := range commands {
		root.AddCommand(build())
	}
	return root
}

// execute runs the command line, prints any error and returns the exit code.
func execute(ctx context.Context, root *cobra.Command) int {
	root.SetOut(output.Printable(root.OutOrStdout()))
	root.SetErr(output.Printable(root.ErrOrStderr()))
	accepted := false
	beforeEachRun(root, func() { accepted = true })
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	fmt.Fprintf(root.ErrOrStderr(), "tutti: %v\n", err)
	var exit exitError
	switch {
	case !accepted || errors.As(err, new(usageError)):
		fmt.Fprintf(root.ErrOrStderr(), "Run '%s --help' for usage.\n", cmd.CommandPath())
		return exitUsage
	case errors.As(err, &exit):
		return exit.code
	case ctx.Err() != nil:
		return exitInterrupted
	}
	return exitFailure
}

// beforeEachRun calls hook once cobra has accepted a command's flags and arguments.
func beforeEachRun(cmd *cobra.Command, hook func()) {
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			hook()
			return run(cmd, args)
		}
	}
	for _, sub := range cmd.Commands() {
		beforeEachRun(sub, hook)
	}
}

// progressWriter is where progress goes: standard error if that is a terminal, and else nowhere.
func progressWriter(cmd *cobra.Command) io.Writer {
	if isTerminal(cmd.ErrOrStderr()) {
		return output.Raw(cmd.ErrOrStderr())
	}
	return io.Discard
}

func isTerminal(w io.Writer) bool {
	file, ok := output.Raw(w).(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
