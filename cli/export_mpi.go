package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tutti-hpc/tutti/db"
	"github.com/tutti-hpc/tutti/internal/results"
	"github.com/tutti-hpc/tutti/internal/results/access"
	"github.com/tutti-hpc/tutti/tuner/mpi"
)

type mpiExport struct {
	mpi.Promises
	which string
}

func (f *mpiExport) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&f.Commutative, "reorder", false, "openmpi: allow rules that give wrong results for ordered operators")
	flags.BoolVar(&f.SameCounts, "same-counts", false, "openmpi: allow rules that need all ranks to pass the same counts and datatypes")
	flags.StringVar(&f.which, "mpi", "", "openmpi, mpich: the version or transport to export, as `TEXT` in its name, if several were tuned")
}

func (f *mpiExport) export(cmd *cobra.Command, w io.Writer, d *db.DB, from db.Select, format string) error {
	sweeps, err := d.Sweeps(cmd.Context(), from)
	if err != nil {
		return err
	}
	var runs []results.Run
	for _, sweep := range slices.Backward(sweeps) {
		run, err := d.Run(cmd.Context(), sweep.ID)
		if err != nil {
			return err
		}
		runs = append(runs, run)
	}
	file := cmd.Flag("output").Value.String()
	if file == "-" {
		file = ""
	}
	if file != "" {
		// An MPI may say nothing if it cannot find the file, so the path must hold wherever ranks start.
		if file, err = filepath.Abs(file); err != nil {
			return err
		}
	}
	if format == "mpich" {
		return f.exportMPICH(cmd, w, runs, file)
	}
	rules, err := mpi.OpenMPIRules(runs, f.which, f.Promises)
	if err != nil {
		return err
	}
	if file != "" {
		fmt.Fprintf(cmd.ErrOrStderr(), "Load the rules with: mpirun %s\n", rules.Flags(shellWord(file)))
	}
	_, err = io.WriteString(w, rules.String())
	return err
}

// exportMPICH puts the device's file, if one is needed, beside the main one.
func (f *mpiExport) exportMPICH(cmd *cobra.Command, w io.Writer, runs []results.Run, file string) error {
	selection, err := access.MPICHSelection(runs, f.which)
	if err != nil {
		return err
	}
	if info, err := os.Stat(file); err == nil && !info.Mode().IsRegular() || strings.HasPrefix(file, "/dev/fd/") || file == "/dev/stdout" {
		file = ""
	}
	device := ""
	if selection.Device != nil && file != "" {
		device = strings.TrimSuffix(file, ".json") + ".ch4.json"
		if err := writeOutput(cmd, device, func(w io.Writer) error { _, err := w.Write(selection.Device); return err }); err != nil {
			return err
		}
	}
	variables := selection.Variables(shellWord(cmp.Or(file, "FILE")), shellWord(device))
	fmt.Fprintf(cmd.ErrOrStderr(), "Load the rules with: export %s\n", strings.Join(variables, " "))
	if selection.Device != nil && device == "" {
		fmt.Fprintln(cmd.ErrOrStderr(), "That turns off the device's own algorithms even where there is no rule. With -o FILE, a second file keeps them.")
	}
	_, err = w.Write(selection.Main)
	return err
}
