package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/tutti-hpc/tutti/internal/output"
	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/results"
	"github.com/tutti-hpc/tutti/internal/runtime/transport/tcp"
	"github.com/tutti-hpc/tutti/platforms"
)

// readTableFile reads an exported table, and warns if it was not measured on this hardware and network.
func readTableFile(cmd *cobra.Command, file string) (*choice.Table, error) {
	table, err := parseFile(file, choice.ReadTable)
	if err != nil {
		return nil, err
	}
	hardware, network := results.SplitFingerprint(table.Fingerprint)
	switch here := platforms.Detect().Platform(); {
	case table.Simulated:
		cmd.PrintErrf("tutti: warning: %s was simulated for %q, not measured\n", file, table.Platform)
	case hardware != "" && hardware != here.Fingerprint:
		cmd.PrintErrf("tutti: warning: %s was tuned on %q (%s), and this is %q (%s)\n",
			file, table.Platform, table.Fingerprint, here.Name, here.Fingerprint)
	case results.IsTCP(network) && network != tcp.Hardware():
		cmd.PrintErrf("tutti: warning: %s was tuned on the network %q, and this host has %q\n", file, network, cmp.Or(tcp.Hardware(), "none"))
	}
	printWarnings(cmd, file, table)
	return table, nil
}

func printWarnings(cmd *cobra.Command, file string, table *choice.Table) {
	for _, text := range table.Warnings {
		cmd.PrintErrf("tutti: warning: %s: %s\n", file, output.Line(text))
	}
}
