package db

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/tutti-hpc/tutti/internal/results"
)

// label gives the runs a label, which may be empty. An import whose MPI was named by its label is renamed too.
func (d *DB) label(ctx context.Context, label string, ids ...int64) error {
	return d.edit(ctx, ids, func(tx *sql.Tx, id int64) error {
		_, err := tx.Exec(`UPDATE series SET library = coalesce(nullif(?1, ''), nullif(tool, ''), library) FROM runs
			WHERE run_id = ?2 AND runs.id = ?2 AND origin = ?3 AND library = iif(label = '', tool, label)`, label, id, results.Imported)
		if err == nil {
			_, err = tx.Exec(`UPDATE runs SET label = ? WHERE id = ?`, label, id)
		}
		return err
	})
}

// delete removes the runs with their samples and tables. Their numbers are not used again.
func (d *DB) delete(ctx context.Context, ids ...int64) error {
	return d.edit(ctx, ids, func(tx *sql.Tx, id int64) error {
		_, err := tx.Exec(`DELETE FROM runs WHERE id = ?`, id)
		return err
	})
}

// edit changes all the runs or none.
func (d *DB) edit(ctx context.Context, ids []int64, change func(*sql.Tx, int64) error) error {
	return d.write(ctx, func(tx *sql.Tx) error {
		for _, id := range ids {
			if err := d.idle(tx, id); err != nil {
				return err
			}
		}
		for _, id := range ids {
			if err := change(tx, id); err != nil {
				return err
			}
		}
		return nil
	})
}

// idle fails unless the run exists and no sweep is writing it.
func (d *DB) idle(tx *sql.Tx, id int64) error {
	var writer string
	var written int64
	var finished bool
	switch err := tx.QueryRow(`SELECT finished, writer_host, written FROM runs WHERE id = ?`, id).Scan(&finished, &writer, &written); {
	case errors.Is(err, sql.ErrNoRows):
		return fmt.Errorf("there is no run %d", id)
	case err != nil || finished:
		return err
	}
	if gone, err := d.gone(tx, writer, time.Unix(written, 0)); gone || err != nil {
		return err
	}
	return fmt.Errorf("a sweep is still writing run %d; wait for it, or stop it", id)
}
