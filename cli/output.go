package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/tutti-hpc/tutti/internal/output"
	"github.com/tutti-hpc/tutti/internal/results"
	"github.com/tutti-hpc/tutti/internal/results/access"
	"github.com/tutti-hpc/tutti/reports"
)

// writeOutput sends what write produces to a file or, for "" or "-", to standard output.
// If write fails, an earlier file stays as it was.
func writeOutput(cmd *cobra.Command, file string, write func(io.Writer) error) error {
	if isDatabase(file) {
		return usageErrorf("%s is a database, and would be overwritten; give -o another file", file)
	}
	var text bytes.Buffer
	if err := write(output.Printable(&text)); err != nil {
		return err
	}
	if file == "" || file == "-" {
		_, err := text.WriteTo(output.Raw(cmd.OutOrStdout()))
		return err
	}
	return output.WriteFile(file, text.Bytes())
}

func isDatabase(file string) bool {
	const magic = "SQLite format 3\x00"
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
		return false
	}
	f, err := os.Open(file)
	if err != nil {
		return false
	}
	defer f.Close()
	start := make([]byte, len(magic))
	_, err = io.ReadFull(f, start)
	return err == nil && string(start) == magic
}

// printReport shows the conclusions of a sweep that has just ended.
func printReport(cmd *cobra.Command, run results.Run) error {
	report := reports.New([]results.Run{run}, reports.Filter{})
	if report.Empty() {
		return errors.New(strings.TrimSpace("nothing was measured. " + strings.Join(run.Notes, " ")))
	}
	report.Hints = append(exportHints(cmd, run, false), "See every time, with plots:\n"+commandLine(cmd, "report")+" -o report.html")
	opts := reports.Options{}
	access.OnlyConclusions(&opts)
	fitTerminal(&opts, cmd.OutOrStdout())
	return report.Write(cmd.OutOrStdout(), opts)
}

// exportHints say how to use what a run tuned.
func exportHints(cmd *cobra.Command, run results.Run, thatRunAlone bool) (hints []string) {
	export := commandLine(cmd, "export")
	if thatRunAlone {
		export += fmt.Sprint(" --run ", run.ID)
	} else if run.Origin == results.Simulated {
		export += " --platform " + shellWord(run.Platform.Name)
	}
	if slices.ContainsFunc(run.Series, func(s results.Series) bool { return s.Role == results.Winner }) {
		hints = append(hints, "Save the tuned choices:\n"+export+" -o table.json", "Run with them:\nTUTTI_TABLE=table.json ./app")
	}
	if slices.ContainsFunc(run.Series, func(s results.Series) bool { return s.Role == results.TunedMPI && s.Library == "Open MPI" }) {
		hints = append(hints, "Save Open MPI's rules:\n"+export+" --format openmpi -o rules")
	}
	if slices.ContainsFunc(run.Series, func(s results.Series) bool { return s.Role == results.TunedMPI && s.Library == "MPICH" }) {
		hints = append(hints, "Save MPICH's rules:\n"+export+" --format mpich -o rules.json")
	}
	return hints
}

// commandLine is another command on this one's database.
func commandLine(cmd *cobra.Command, name string) string {
	if flag := cmd.Flag("db"); flag != nil && flag.Changed {
		name += " --db " + shellWord(flag.Value.String())
	}
	return "tutti " + name
}

// shellWord quotes text, if a shell would otherwise take it apart.
func shellWord(text string) string {
	if !strings.ContainsAny(text, " \t\n\"'\\$`!&|;<>()[]{}*?#~") {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// fitTerminal takes the width from COLUMNS, or else from the terminal if w is one.
func fitTerminal(opts *reports.Options, w io.Writer) {
	opts.Colour = wantsColour(w)
	if columns, err := strconv.Atoi(os.Getenv("COLUMNS")); err == nil {
		access.SetWidth(opts, columns)
	} else if file, ok := output.Raw(w).(*os.File); ok {
		columns, _, _ = term.GetSize(int(file.Fd())) // without one, the default serves
		access.SetWidth(opts, columns)
	}
}

func wantsColour(w io.Writer) bool {
	return isTerminal(w) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}
