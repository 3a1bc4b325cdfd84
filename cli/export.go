package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/tutti-hpc/tutti/db"
)

func init() { register(newExportCommand) }

func newExportCommand() *cobra.Command {
	var database, format, output string
	var from db.Select
	var rules mpiExport
	cmd := &cobra.Command{
		Use:   "export",
		Short: "Write the tuned table to a file",
		Long: `Export writes the newest rules for everything that was tuned on this machine's hardware.
Programs load a JSON table with coll.LoadTable or TUTTI_TABLE, and need no SQLite for it.`,
		Example: `  tutti export -o table.json
  tutti export --platform cray-xt3 -o xt3.json  # another machine's, or a simulated one
  tutti export --format mpich -o rules.json     # what "tune --tune-mpi" found for MPICH`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return writeOutput(cmd, output, func(w io.Writer) error {
				d, err := db.OpenReadOnly(cmd.Context(), database)
				if err != nil {
					return err
				}
				defer d.Close()
				if format != "json" {
					return rules.export(cmd, w, d, from, format)
				}
				table, err := d.Table(cmd.Context(), from)
				if err != nil {
					return err
				}
				printWarnings(cmd, database, table)
				return table.Write(w)
			})
		},
	}
	rules.addTo(cmd)
	dbFlag(cmd, &database, defaultDB)
	enumFlag(cmd, &format, "format", "what to write", "json", "openmpi", "mpich")
	cmd.Flags().StringVarP(&output, "output", "o", "", "write to `FILE`, not to standard output")
	cmd.Flags().StringVar(&from.Platform, "platform", "", "export the platform with this `NAME` or fingerprint")
	cmd.Flags().Int64Var(&from.Run, "run", 0, "export only run `N`")
	cmd.MarkFlagsMutuallyExclusive("platform", "run")
	return cmd
}
