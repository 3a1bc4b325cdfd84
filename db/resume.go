package db

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"time"
)

// silence is how long a writer whose lock file cannot be seen must have been quiet to count as gone.
const silence = 10 * time.Minute

// Resume continues the newest run like the given one, if that is unfinished and nobody is writing
// it, and else begins the given run. It returns what the run holds so far.
func (d *DB) Resume(ctx context.Context, run Run) (*Recording, Run, error) {
	run.Finished, run.UID = false, rand.Text()
	r, err := d.claim(ctx, func(tx *sql.Tx) (id int64, err error) {
		var writer string
		var written int64
		var finished bool
		err = tx.QueryRow(`SELECT runs.id, finished, writer_host, written
			FROM runs JOIN platforms ON platforms.id = platform_id
			WHERE (fingerprint, origin, goal, label, version, settings) = (?, ?, ?, ?, ?, ?)
			ORDER BY runs.id DESC LIMIT 1`,
			run.Platform.Fingerprint, run.Origin, run.Goal, run.Label, run.Version, run.Settings,
		).Scan(&id, &finished, &writer, &written)
		gone := false
		if err == nil && !finished {
			gone, err = d.gone(tx, writer, time.Unix(written, 0))
		}
		if errors.Is(err, sql.ErrNoRows) || err == nil && !gone {
			return insertRun(tx, run)
		}
		return id, err
	})
	if err != nil {
		return nil, Run{}, err
	}
	earlier, err := d.Run(ctx, r.ID)
	return r, earlier, err
}

// claim makes d the writer of the run that find returns.
func (d *DB) claim(ctx context.Context, find func(*sql.Tx) (int64, error)) (*Recording, error) {
	r := &Recording{db: d}
	err := d.write(ctx, func(tx *sql.Tx) (err error) {
		if err := d.takeLock(); err != nil {
			return err
		}
		if r.ID, err = find(tx); err != nil {
			return err
		}
		_, err = tx.Exec(`UPDATE runs SET writer_host = ?, writer_pid = 0, written = unixepoch() WHERE id = ?`, d.writer, r.ID)
		return err
	})
	if err != nil {
		return nil, err
	}
	return r, nil
}

// A writer has a random name, and shows that it lives by a lock on an empty file of that name,
// which the kernel drops when the process ends. SQLite takes the lock, so it reaches exactly as far
// as those that guard the database: across containers, and across hosts on a shared file system.
func (d *DB) lockFile(writer string) string { return d.path + "-lock-" + url.PathEscape(writer) }

func (d *DB) takeLock() error {
	if d.lock != nil {
		return nil
	}
	writer := rand.Text()
	lock, err := openSQLite(d.lockFile(writer), "mode=rwc&_journal=OFF")
	if err != nil {
		return err
	}
	if _, err := lock.Exec("BEGIN EXCLUSIVE"); err != nil {
		return errors.Join(err, lock.Close(), os.RemoveAll(d.lockFile(writer)))
	}
	d.writer, d.lock = writer, lock
	return nil
}

// release leaves d's unfinished runs for any later sweep.
func (d *DB) release() error {
	if d.lock == nil {
		return nil
	}
	err := d.write(context.Background(), func(tx *sql.Tx) error { return releaseRuns(tx, d.writer) })
	closed := d.lock.Close()
	if d.lock = nil; err != nil {
		return err // the file stays, to show that its writer has gone
	}
	return errors.Join(closed, os.RemoveAll(d.lockFile(d.writer)))
}

func releaseRuns(tx *sql.Tx, writer string) error {
	_, err := tx.Exec(`UPDATE runs SET writer_host = '', written = 0 WHERE writer_host = ?`, writer)
	return err
}

// gone never waits. It releases a dead writer's runs and removes its lock file. There is none to see if an
// older release is writing, or a container that shares the database but not its folder.
func (d *DB) gone(tx *sql.Tx, writer string, written time.Time) (bool, error) {
	file := d.lockFile(writer)
	if !isRegular(file) {
		return time.Since(written) > silence, nil
	}
	if free := tryRead(file, "ro") == nil; !free {
		return false, nil
	}
	_ = os.Remove(file) // it may be another user's
	return true, releaseRuns(tx, writer)
}

func isRegular(file string) bool {
	info, err := os.Stat(file)
	return err == nil && info.Mode().IsRegular()
}

// write refuses a run that another sweep has resumed during a long silence.
func (r *Recording) write(ctx context.Context, change func(*sql.Tx) error) error {
	return r.db.write(ctx, func(tx *sql.Tx) error {
		err := tx.QueryRow(`UPDATE runs SET written = unixepoch() WHERE id = ? AND writer_host = ? RETURNING id`,
			r.ID, r.db.writer).Scan(new(int64))
		if errors.Is(err, sql.ErrNoRows) {
			return fmt.Errorf("run %d has been removed, or resumed by another sweep", r.ID)
		} else if err != nil {
			return err
		}
		return change(tx)
	})
}
