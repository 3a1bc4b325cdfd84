package db

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tutti-hpc/tutti/internal/results"
)

// merge copies the runs of another database that this one lacks, each whole or not at all. A run
// that was merged unfinished is brought up to date. It returns the runs that it wrote, by their IDs here.
func (d *DB) merge(ctx context.Context, from *DB) (written []int64, err error) {
	runs, err := from.list(ctx)
	if err != nil {
		return nil, err
	}
	for _, listed := range runs {
		run, err := from.whole(ctx, "runs.id = ?", listed.ID)
		if err != nil {
			return written, err
		}
		if run == nil {
			continue // deleted since
		}
		if id, err := d.mergeRun(ctx, run); err != nil {
			return written, err
		} else if id != 0 {
			written = append(written, id)
		}
	}
	return written, nil
}

// wholeRun is a run as it is stored, with its table if it has one.
type wholeRun struct {
	Run
	table string
	saved int64
}

// whole gives nil if no run meets the condition. It reads in the reverse of the order in which a
// sweep writes, so a run that is finished has all its parts.
func (d *DB) whole(ctx context.Context, condition string, args ...any) (*wholeRun, error) {
	runs, err := d.runs(ctx, condition, args...)
	if err != nil || len(runs) == 0 {
		return nil, err
	}
	run := &wholeRun{Run: runs[0]}
	err = d.each(ctx, func(rows *sql.Rows) error { return rows.Scan(&run.table, &run.saved) },
		`SELECT json, saved FROM tuned_tables WHERE run_id = ?`, run.ID)
	if err == nil {
		run.Series, err = d.series(ctx, "run_id = ?", run.ID)
	}
	return run, err
}

// holds reports whether a copy of a run has got at least as far as another, by the same way.
func (r *wholeRun) holds(other *wholeRun) bool {
	samples := map[results.Key][]float64{}
	for _, s := range r.Series {
		samples[s.Key] = s.Samples
	}
	return (r.Finished || !other.Finished) && !slices.ContainsFunc(other.Series, func(s Series) bool {
		ours := samples[s.Key]
		return !slices.Equal(ours[:min(len(ours), len(s.Samples))], s.Samples)
	})
}

// versions are the stored runs that began as the given one. When two copies of a file resume a run, they make
// two, and whichever is merged later gets a plus sign after its UID. So files differ in which has the sign.
func (d *DB) versions(ctx context.Context, run *wholeRun) (all []*wholeRun, err error) {
	const condition = "uid BETWEEN ?1 AND ?1 || ',' AND rtrim(uid, '+') = ?1" // the range is for the index
	runs, err := d.runs(ctx, condition, strings.TrimRight(run.UID, "+"))
	for i := 0; i < len(runs) && err == nil; i++ {
		var version *wholeRun
		if version, err = d.whole(ctx, "runs.id = ?", runs[i].ID); version != nil {
			all = append(all, version)
		}
	}
	return all, err
}

// mergeRun gives 0 if the database has the run.
func (d *DB) mergeRun(ctx context.Context, run *wholeRun) (id int64, err error) {
	versions, err := d.versions(ctx, run)
	covers := func(v *wholeRun) bool { return run.Origin == results.Imported || v.holds(run) } // an import changes only by its label
	if err != nil || slices.ContainsFunc(versions, covers) {
		return 0, err
	}
	for slices.ContainsFunc(versions, func(v *wholeRun) bool { return v.UID == run.UID }) {
		run.UID += "+"
	}
	err = d.write(ctx, func(tx *sql.Tx) error {
		if older := slices.IndexFunc(versions, run.holds); older >= 0 {
			id = versions[older].ID
			return d.update(tx, id, run)
		}
		// Another process may have merged it since, or the same file been imported on both sides.
		err := tx.QueryRow(`SELECT id FROM runs WHERE uid = ?`, run.UID).Scan(new(int64))
		if errors.Is(err, sql.ErrNoRows) && run.Origin == results.Imported {
			_, err = findEqual(tx, run.Run)
		}
		if !errors.Is(err, sql.ErrNoRows) {
			return err
		}
		if id, err = insertRun(tx, run.Run); err != nil {
			return fmt.Errorf("merging run %d: %w", run.ID, err)
		}
		return run.insertTable(tx, id)
	})
	return id, err
}

// update keeps the run's number and label.
func (d *DB) update(tx *sql.Tx, id int64, run *wholeRun) error {
	if err := d.idle(tx, id); err != nil {
		return err
	}
	_, err := tx.Exec(`DELETE FROM series WHERE run_id = ?; UPDATE runs SET finished = ? WHERE id = ?`, id, run.Finished, id)
	if err == nil {
		err = insertContents(tx, id, run.Run)
	}
	if err == nil {
		err = run.insertTable(tx, id)
	}
	return err
}

func (r *wholeRun) insertTable(tx *sql.Tx, id int64) (err error) {
	if r.table != "" {
		_, err = tx.Exec(`INSERT OR REPLACE INTO tuned_tables (run_id, json, saved) VALUES (?, ?, ?)`, id, r.table, r.saved)
	}
	return err
}
