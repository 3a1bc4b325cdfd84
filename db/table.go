package db

import (
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/tutti-hpc/tutti/internal/output"
	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/results"
	"github.com/tutti-hpc/tutti/internal/runtime/transport/tcp"
	"github.com/tutti-hpc/tutti/platforms"
)

// SaveTable replaces the run's table.
func (r *Recording) SaveTable(ctx context.Context, table *choice.Table) error {
	return r.write(ctx, func(tx *sql.Tx) error { return saveTable(tx, r.ID, table) })
}

func saveTable(tx *sql.Tx, run int64, table *choice.Table) error {
	var text bytes.Buffer
	if err := table.Write(&text); err != nil {
		return err
	}
	_, err := tx.Exec(`INSERT OR REPLACE INTO tuned_tables (run_id, json, saved)
			SELECT ?, ?, max(unixepoch(), coalesce(max(saved), 0)) FROM tuned_tables`, run, text.String())
	return err
}

// Select picks sweeps. Its zero value picks those measured on this machine's hardware, and what programs learned on it.
type Select struct {
	// Platform is a name or a fingerprint. Its simulated sweeps count if it has no measured ones.
	Platform string
	Run      int64 // just this run, whatever its platform
}

// Sweeps returns the selected runs, oldest first and without their series. There is at least one.
func (d *DB) Sweeps(ctx context.Context, from Select) ([]Run, error) {
	all, err := d.runs(ctx, "origin != ?", results.Imported)
	if err != nil {
		return nil, err
	}
	pick := func(wanted func(Run) bool) []Run {
		return slices.DeleteFunc(slices.Clone(all), func(r Run) bool { return !wanted(r) })
	}
	if from.Run != 0 {
		if found := pick(func(r Run) bool { return r.ID == from.Run }); len(found) > 0 {
			return found, nil
		}
		return nil, fmt.Errorf("%s has no sweep that is run %d; \"tutti report --list\" shows its runs", d.file, from.Run)
	}
	if len(all) == 0 {
		return nil, fmt.Errorf("%s holds no tuned table; \"tutti tune\" makes one", d.file)
	}
	if from.Platform == "" {
		here := platforms.Detect().Platform()
		found := onHardware(pick(func(r Run) bool { return isOf(r, results.Measured) }), here.Fingerprint)
		if len(found) == 0 {
			return nil, fmt.Errorf("%s holds nothing measured on this hardware, %s, only results for %s; "+
				"run \"tutti tune\" here, or ask for one of those with \"tutti export --platform\" or db.Platform",
				d.file, describe(here), inventory(all))
		}
		return found, nil
	}
	for _, origin := range []results.Origin{results.Measured, results.Simulated} {
		runs, fingerprint := pick(func(r Run) bool { return isOf(r, origin) }), strings.TrimSpace(from.Platform)
		if named := pick(func(r Run) bool { return isOf(r, origin) && strings.EqualFold(r.Platform.Name, fingerprint) }); len(named) > 0 {
			if slices.ContainsFunc(named, func(r Run) bool { return hardwareOf(r) != hardwareOf(named[0]) }) {
				return nil, fmt.Errorf("%s has several platforms named %q: %s; give a fingerprint", d.file, from.Platform, inventory(named))
			}
			fingerprint = hardwareOf(named[0])
		}
		found := onHardware(runs, fingerprint)
		if len(found) > 0 {
			return found, nil
		}
	}
	return nil, fmt.Errorf("%s has no platform %q, only %s", d.file, from.Platform, inventory(all))
}

// isOf takes a learned run as a measured one.
func isOf(r Run, origin results.Origin) bool {
	return r.Origin == origin || r.Origin == results.Learned && origin == results.Measured
}

func hardwareOf(r Run) string {
	hardware, _ := results.SplitFingerprint(r.Platform.Fingerprint)
	return hardware
}

func networkOf(r Run) string {
	_, network := results.SplitFingerprint(r.Platform.Fingerprint)
	return network
}

// onHardware keeps the runs on the fingerprint's hardware, but for each of tcp and ofi those of one network
// only: the fingerprint's own, which must have runs, or else this host's if it has, or else the newest.
func onHardware(runs []Run, fingerprint string) []Run {
	hardware, named := results.SplitFingerprint(strings.ToLower(fingerprint))
	runs = slices.DeleteFunc(runs, func(r Run) bool { return !strings.EqualFold(hardwareOf(r), hardware) })
	var tuned []string
	for _, r := range runs {
		tuned = append(tuned, networkOf(r))
	}
	if named != "" && !slices.Contains(tuned, named) {
		return nil
	}
	provider, _, _ := strings.Cut(strings.ToLower(os.Getenv("FI_PROVIDER")), ";")
	chosen := map[bool]string{}
	for _, network := range append(tuned, provider, tcp.Hardware(), named) { // the last stands
		if network != "" && slices.Contains(tuned, network) {
			chosen[results.IsTCP(network)] = network
		}
	}
	return slices.DeleteFunc(runs, func(r Run) bool { return networkOf(r) != "" && networkOf(r) != chosen[results.IsTCP(networkOf(r))] })
}

func describe(p results.Platform) string {
	return fmt.Sprintf("%q (%s)", p.Name, output.Line(p.Fingerprint))
}

func inventory(runs []Run) string {
	var names []string
	for _, r := range runs {
		if name := output.Line(string(r.Origin)) + " " + describe(r.Platform); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return strings.Join(names, ", ")
}

// Table lays the tables of the selected sweeps over each other, in the order they were saved.
func (d *DB) Table(ctx context.Context, from Select) (*choice.Table, error) {
	sweeps, err := d.Sweeps(ctx, from)
	if err != nil {
		return nil, err
	}
	var merged *choice.Table
	err = d.each(ctx, func(rows *sql.Rows) error {
		var run int64
		var text sql.RawBytes
		if err := rows.Scan(&run, &text); err != nil {
			return err
		}
		if !slices.ContainsFunc(sweeps, func(r Run) bool { return r.ID == run }) {
			return nil
		}
		table, err := choice.ReadTable(bytes.NewReader(text))
		if err != nil {
			return fmt.Errorf("the table of run %d: %w", run, err)
		}
		merged = merged.Merge(table)
		return nil
	}, `SELECT run_id, json FROM tuned_tables ORDER BY saved, id`)
	if err != nil {
		return nil, err
	}
	newest := sweeps[len(sweeps)-1]
	if merged == nil || len(merged.Entries) == 0 {
		return nil, fmt.Errorf("%s holds no tuned table, as run %d ended before it chose anything; run \"tutti tune\" again", d.file, newest.ID)
	}
	merged.Platform, merged.Fingerprint = newest.Platform.Name, newest.Platform.Fingerprint
	for _, r := range sweeps {
		if networkOf(r) != "" {
			merged.Fingerprint = r.Platform.Fingerprint
		}
	}
	merged.Simulated = newest.Origin == results.Simulated
	return merged, nil
}

// ReadTable opens a database just to get its Table.
func ReadTable(ctx context.Context, file string, from Select) (*choice.Table, error) {
	d, err := OpenReadOnly(ctx, file)
	if err != nil {
		return nil, err
	}
	defer d.Close()
	return d.Table(ctx, from)
}
