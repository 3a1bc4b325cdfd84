package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tutti-hpc/tutti/cli/internal/importer"
	"github.com/tutti-hpc/tutti/db"
	"github.com/tutti-hpc/tutti/internal/results"
	"github.com/tutti-hpc/tutti/internal/results/access"
)

func init() { register(newImportCommand) }

// mostFolderEntries refuses a home folder that was named by mistake.
const mostFolderEntries = 20_000

// importCommand is the flags, and what the files so far have left.
type importCommand struct {
	importer.Options
	cmd      *cobra.Command
	database string
	date     time.Time

	db      *db.DB // opened for the first good file, so that a bad one creates nothing
	earlier []importedFile
}

type importedFile struct {
	name string
	*importer.Import
}

func newImportCommand() *cobra.Command {
	var c importCommand
	c.cmd = &cobra.Command{
		Use:   "import FILE...",
		Short: "Store the output of the OSU or Intel MPI benchmarks, nccl-tests or ucc_perftest, or a learned table",
		Long: `Import stores the times that those benchmarks printed, so that reports set them beside
each other and tutti's. It says what it took and what it skipped. From a file that TUTTI_LEARN
has written it stores the learned rules and their evidence, for report, explain and export.

A FILE may be gzipped, a folder, or - for standard input. One that cannot be used is an
error, and the others are still stored. Importing the same results again adds nothing.
Reports take the files of one label as repeats.`,
		Example: `  tutti import --ranks 64 --label "Open MPI 5" osu_allreduce.out osu_bcast.out
  tutti import --label before --mpi "Intel MPI" --platform north results/
  mpirun -n 8 osu_bcast | tutti import --ranks 8 -`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, files []string) error { return c.run(files) },
	}
	flags := c.cmd.Flags()
	dbFlag(c.cmd, &c.database, defaultDB)
	flags.IntVar(&c.Ranks, "ranks", 0, "`N` ranks ran, where neither a table nor its launch line says")
	flags.IntVar(&c.RanksPerNode, "ranks-per-node", 0, "each node ran `N` ranks, where the file does not say")
	flags.StringVar(&c.Collective, "collective", "", "the `NAME` of what nccl-tests ran, where the file does not say")
	flags.BoolVar(&c.Repeats, "repeats", false, "pool a file's tables of one call even if they disagree")
	flags.StringVar(&c.Label, "label", "", "a `NAME` for these runs")
	flags.StringVar(&c.Library, "mpi", "", "the library's `NAME` in reports (default the label, or else the benchmark's)")
	flags.StringVar(&c.Platform, "platform", "", "the `NAME` of the machine that they ran on")
	flags.TimeVar(&c.date, "date", time.Time{}, []string{time.DateOnly, time.DateTime, time.RFC3339}, "the `DATE` when they ran, as in 2024-05-31 (default now)")
	return c.cmd
}

func (c *importCommand) run(files []string) error {
	for _, text := range []*string{&c.Label, &c.Library, &c.Platform} {
		*text = strings.TrimSpace(*text)
	}
	for flag, n := range map[string]int{"ranks": c.Ranks, "ranks-per-node": c.RanksPerNode} {
		if c.cmd.Flags().Changed(flag) && (n < 1 || n > importer.MaxRanks) {
			return usageErrorf("--%s must be from 1 to %d", flag, importer.MaxRanks)
		}
	}
	var errs []error
	for _, file := range files {
		if info, err := os.Stat(file); file != "-" && err == nil && info.IsDir() {
			errs = append(errs, c.importFolder(file))
		} else {
			errs = append(errs, c.importFile(file))
		}
	}
	if c.db != nil {
		errs = append(errs, c.db.Close())
	}
	return errors.Join(errs...)
}

// importFolder passes over files with no table, such as job scripts, unless all are so.
func (c *importCommand) importFolder(folder string) error {
	files, err := listFolder(folder)
	if err != nil {
		return fmt.Errorf("%s: %w", folder, err)
	}
	var errs []error
	for _, file := range files {
		if err := c.cmd.Context().Err(); err != nil {
			return err
		}
		if err := c.importFile(file); errors.Is(err, importer.ErrNoTable) {
			fmt.Fprintf(c.cmd.OutOrStdout(), "%s: passed over, with %v\n", file, importer.ErrNoTable)
		} else {
			errs = append(errs, err)
		}
	}
	if len(errs) == 0 {
		return fmt.Errorf("%s: no file in the folder has a table that tutti can use", folder)
	}
	return errors.Join(errs...)
}

// listFolder gives the files at any depth, in the order of their names, but for hidden ones.
func listFolder(folder string) (files []string, err error) {
	entries := 0
	err = fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		switch entries++; {
		case err != nil || name == ".":
			return err
		case entries > mostFolderEntries:
			return fmt.Errorf("more than the limit of %d files; name the folders of results within it", mostFolderEntries)
		case entry.Name()[0] == '.' && entry.IsDir():
			return fs.SkipDir
		}
		file := filepath.Join(folder, name)
		if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() && entry.Name()[0] != '.' {
			files = append(files, file)
		}
		return nil
	})
	return files, err
}

func (c *importCommand) importFile(file string) error {
	imported, err := c.read(file)
	switch {
	case errors.Is(err, importer.ErrNeedRanks):
		return usageErrorf("%s: %w; give it with --ranks", file, err)
	case errors.Is(err, importer.ErrNeedCollective):
		return usageErrorf("%s: %w; give it with --collective", file, err)
	case err != nil:
		return fmt.Errorf("%s: %w", file, err)
	}
	if c.db == nil {
		if c.db, err = db.Open(c.cmd.Context(), c.database); err != nil {
			return err
		}
	}
	imported.Run.Version, imported.Run.Started = results.Version(), c.date
	id, added, err := access.AddRun(c.cmd.Context(), c.db, imported.Run, imported.Table)
	if err != nil {
		return err
	}
	out := c.cmd.OutOrStdout()
	if !added {
		fmt.Fprintf(out, "%s: already imported as run %d; nothing added\n", file, id)
		return nil
	}
	fmt.Fprintf(out, "%s: imported as run %d\n", file, id)
	for _, line := range imported.Took {
		fmt.Fprintln(out, "  took", line)
	}
	for _, line := range imported.Skipped {
		fmt.Fprintln(out, "  skipped", line)
	}
	for _, line := range slices.Concat(imported.Warnings, c.doubtRepeat(importedFile{file, imported})) {
		fmt.Fprintln(out, " ", line)
	}
	return nil
}

// doubtRepeat warns of a file that its label makes a repeat of a recent one, and that does not look like it.
func (c *importCommand) doubtRepeat(file importedFile) []string {
	const recent = 20
	if c.Label == "" || file.Table != nil {
		return nil
	}
	earlier := c.earlier[max(len(c.earlier)-recent, 0):]
	c.earlier = append(earlier, file)
	for _, other := range earlier {
		if ratio := importer.Disagreement(other.Import, file.Import); ratio > 0 {
			return []string{fmt.Sprintf("It disagrees with %s by a factor of %.3g. Reports pool the files of a label; if it is no repeat, "+
				"give it another with \"tutti db label\".", other.name, ratio)}
		}
	}
	return nil
}

func (c *importCommand) read(file string) (*importer.Import, error) {
	if file == "-" {
		return importer.Read(c.cmd.InOrStdin(), c.Options)
	}
	f, err := os.Open(file)
	if err != nil {
		return nil, errors.Unwrap(err) // the caller names the file
	}
	defer f.Close()
	return importer.Read(f, c.Options)
}
