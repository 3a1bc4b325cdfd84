package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/tutti-hpc/tutti/db"
	"github.com/tutti-hpc/tutti/internal/results/access"
	"github.com/tutti-hpc/tutti/reports"
)

func init() { register(newDBCommand) }

func newDBCommand() *cobra.Command {
	var database string
	cmd := &cobra.Command{
		Use:   "db",
		Short: "List, label, delete and merge stored runs",
		Long:  "Db looks after the runs in a database. A RUN is a run's number, or a label for all the runs that have it.",
		Example: `  tutti db list
  tutti db merge --db all.db north.db south.db`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return listRuns(cmd, database, "table") },
	}
	var format string
	list := &cobra.Command{
		Use: "list", Short: "List the runs, oldest first", Args: cobra.NoArgs,
		Example: "  tutti db list --format csv",
		RunE:    func(cmd *cobra.Command, _ []string) error { return listRuns(cmd, database, format) },
	}
	enumFlag(list, &format, "format", "what to write", "table", "markdown", "csv", "json")
	cmd.AddCommand(list, &cobra.Command{
		Use: "label LABEL RUN...", Short: `Give runs a label, or take theirs away with ""`, Args: cobra.MinimumNArgs(2),
		Example: "  tutti db label accepted 3 4",
		RunE: func(cmd *cobra.Command, args []string) error {
			label := strings.TrimSpace(args[0])
			if _, err := strconv.ParseInt(label, 10, 64); err == nil {
				return usageErrorf("the label comes first, and cannot be a number such as %s, which would be taken for a run's", label)
			}
			return editRuns(cmd, database, args[1:], "Labelled", func(d *db.DB, ids []int64) error { return access.LabelRuns(cmd.Context(), d, label, ids...) })
		},
	}, &cobra.Command{
		Use: "delete RUN...", Short: "Remove runs, with their samples and tables", Args: cobra.MinimumNArgs(1),
		Example: "  tutti db delete 5 trial",
		RunE: func(cmd *cobra.Command, args []string) error {
			return editRuns(cmd, database, args, "Deleted", func(d *db.DB, ids []int64) error { return access.DeleteRuns(cmd.Context(), d, ids...) })
		},
	}, &cobra.Command{
		Use: "merge FILE...", Short: "Copy in the runs of other databases that this one lacks", Args: cobra.MinimumNArgs(1),
		Example: "  tutti db merge --db all.db north.db south.db",
		RunE: func(cmd *cobra.Command, files []string) error {
			var errs []error
			for _, file := range files {
				errs = append(errs, mergeFile(cmd, database, file))
			}
			return errors.Join(errs...)
		},
	})
	for _, c := range append(slices.Clone(cmd.Commands()), cmd) {
		dbFlag(c, &database, defaultDB)
	}
	return cmd
}

func storedRuns(cmd *cobra.Command, database string) ([]db.Run, error) {
	d, err := db.OpenReadOnly(cmd.Context(), database)
	if err != nil {
		return nil, err
	}
	defer d.Close()
	return access.ListRuns(cmd.Context(), d)
}

func listRuns(cmd *cobra.Command, database, format string) error {
	runs, err := storedRuns(cmd, database)
	if err != nil {
		return err
	}
	opts := reports.Options{Format: format}
	fitTerminal(&opts, cmd.OutOrStdout())
	return reports.List(runs).Write(cmd.OutOrStdout(), opts)
}

// runsNamed takes a number or a label. Unlike a report's runs, they may be of any platforms.
func runsNamed(runs []db.Run, name string) (ids []int64) {
	name = strings.TrimSpace(name)
	number, notNumber := strconv.ParseInt(name, 10, 64)
	for _, r := range runs {
		if notNumber == nil && r.ID == number || notNumber != nil && name != "" && strings.EqualFold(r.Label, name) {
			ids = append(ids, r.ID)
		}
	}
	return ids
}

// editRuns finds the runs before it opens the database for writing, so that a mistake creates and upgrades nothing.
func editRuns(cmd *cobra.Command, database string, names []string, done string, edit func(*db.DB, []int64) error) error {
	runs, err := storedRuns(cmd, database)
	if err != nil {
		return err
	}
	var ids []int64
	for _, name := range names {
		named := runsNamed(runs, name)
		if ids = append(ids, named...); named == nil {
			return fmt.Errorf("no run has the number or label %q, so nothing was changed; \"tutti db list\" shows the runs", name)
		}
	}
	ids = slices.Compact(slices.Sorted(slices.Values(ids)))
	d, err := db.Open(cmd.Context(), database)
	if err != nil {
		return err
	}
	defer d.Close()
	if err := edit(d, ids); err != nil {
		return err
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s %s.\n", done, runNumbers(ids))
	return err
}

func mergeFile(cmd *cobra.Command, database, file string) error {
	from, err := db.OpenReadOnly(cmd.Context(), file)
	if err != nil {
		return err
	}
	defer from.Close()
	d, err := db.Open(cmd.Context(), database)
	if err != nil {
		return err
	}
	defer d.Close()
	ids, err := access.MergeRuns(cmd.Context(), d, from)
	if len(ids) > 0 {
		fmt.Fprintf(cmd.OutOrStdout(), "%s: merged as %s\n", file, runNumbers(ids))
	} else if err == nil {
		fmt.Fprintf(cmd.OutOrStdout(), "%s: no new runs; nothing added\n", file)
	}
	return err
}

func runNumbers(ids []int64) string {
	return english.PluralWord(len(ids), "run", "") + " " + english.WordSeries(strings.Fields(strings.Trim(fmt.Sprint(ids), "[]")), "and")
}
