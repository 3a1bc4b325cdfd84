package db

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/stats"
	"github.com/tutti-hpc/tutti/internal/results"
)

// Recording is a run that is being written. Each of its methods commits before it returns.
type Recording struct {
	ID int64
	db *DB
}

var _ results.Recorder = (*Recording)(nil)

// Begin stores a new, unfinished run.
func (d *DB) Begin(ctx context.Context, run Run) (*Recording, error) {
	run.Finished, run.UID = false, rand.Text()
	return d.claim(ctx, func(tx *sql.Tx) (int64, error) { return insertRun(tx, run) })
}

// Add stores a whole run at once, unless a finished one has its origin, settings and platform, and
// its label if it has one. It returns the ID of whichever is then in the database.
func (d *DB) Add(ctx context.Context, run Run) (id int64, added bool, err error) {
	return d.add(ctx, run, nil)
}

// add stores the run's table with it, unless that is nil.
func (d *DB) add(ctx context.Context, run Run, table *choice.Table) (id int64, added bool, err error) {
	err = d.write(ctx, func(tx *sql.Tx) error {
		var err error
		id, err = findEqual(tx, run)
		if added = errors.Is(err, sql.ErrNoRows); added {
			run.UID = rand.Text()
			if id, err = insertRun(tx, run); err == nil && table != nil {
				err = saveTable(tx, id, table)
			}
		}
		return err
	})
	return id, added && err == nil, err
}

func findEqual(tx *sql.Tx, run Run) (id int64, err error) {
	err = tx.QueryRow(`SELECT runs.id FROM runs JOIN platforms ON platforms.id = platform_id
		WHERE (origin, settings, fingerprint) = (?1, ?2, ?3) AND finished AND (?4 = '' OR label = ?4 COLLATE NOCASE)`,
		run.Origin, run.Settings, run.Platform.Fingerprint, run.Label).Scan(&id)
	return id, err
}

// Record adds samples, to an earlier series if one has the same key.
func (r *Recording) Record(ctx context.Context, series ...Series) error {
	return r.write(ctx, func(tx *sql.Tx) error { return insertSeries(tx, r.ID, series) })
}

// Note adds a warning, unless the run has it already.
func (r *Recording) Note(ctx context.Context, text string) error {
	return r.write(ctx, func(tx *sql.Tx) error { return insertNote(tx, r.ID, text) })
}

// Finish marks the run as complete, so that no sweep resumes it.
func (r *Recording) Finish(ctx context.Context) error {
	return r.write(ctx, func(tx *sql.Tx) error {
		_, err := tx.Exec(`UPDATE runs SET finished = 1 WHERE id = ?`, r.ID)
		return err
	})
}

func insertRun(tx *sql.Tx, run Run) (id int64, err error) {
	platform, err := insertPlatform(tx, run.Platform)
	if err != nil {
		return 0, err
	}
	if run.Started.IsZero() {
		run.Started = time.Now()
	}
	err = tx.QueryRow(`INSERT INTO runs (uid, platform_id, origin, goal, label, version, settings, started, finished)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id`,
		run.UID, platform, run.Origin, run.Goal, run.Label, run.Version, run.Settings, run.Started.Unix(), run.Finished).Scan(&id)
	if err != nil {
		return 0, err
	}
	return id, insertContents(tx, id, run)
}

func insertContents(tx *sql.Tx, id int64, run Run) error {
	for _, note := range run.Notes {
		if err := insertNote(tx, id, note); err != nil {
			return err
		}
	}
	return insertSeries(tx, id, run.Series)
}

func insertPlatform(tx *sql.Tx, p results.Platform) (id int64, err error) {
	details, err := json.Marshal(p.Details)
	if err != nil {
		return 0, err
	}
	// The idle update makes RETURNING give the row that was there already.
	err = tx.QueryRow(`INSERT INTO platforms (fingerprint, name, details) VALUES (?, ?, ?)
		ON CONFLICT DO UPDATE SET name = name RETURNING id`, p.Fingerprint, p.Name, string(details)).Scan(&id)
	return id, err
}

func insertNote(tx *sql.Tx, run int64, text string) error {
	_, err := tx.Exec(`INSERT INTO notes (run_id, text) VALUES (?, ?) ON CONFLICT DO NOTHING`, run, text)
	return err
}

const seriesColumns = `collective, transport, ranks, hosts, sync, symmetric, ordered, bytes,
	library, library_version, launch, setting, role, tool, configuration, counts, memory, mode, datatype, operator,
	oversubscribed, estimated, library_rules`

func insertSeries(tx *sql.Tx, run int64, series []Series) error {
	upsert, err := tx.Prepare(`INSERT INTO series (run_id, ` + seriesColumns + `)
		VALUES (?` + strings.Repeat(", ?", 1+strings.Count(seriesColumns, ",")) + `)
		ON CONFLICT DO UPDATE SET oversubscribed = excluded.oversubscribed, estimated = excluded.estimated RETURNING id`)
	if err != nil {
		return err
	}
	addSample, err := tx.Prepare(`INSERT INTO samples (series_id, seconds) VALUES (?, ?)`)
	if err != nil {
		return err
	}
	for _, s := range series {
		var id int64
		err := upsert.QueryRow(run, s.Collective.String(), s.Transport, s.Ranks, s.Hosts, s.Sync.String(), s.Symmetric,
			s.Ordered, s.Bytes, s.Library, s.Version, s.Launch, s.Setting, s.Role, s.Tool, s.Configuration,
			s.Form.Counts, s.Form.Memory, s.Form.Mode, s.Form.Datatype, s.Form.Operator,
			s.Oversubscribed, s.Estimated, s.LibraryRules).Scan(&id)
		if err != nil {
			return err
		}
		for _, seconds := range s.Samples {
			if !stats.Valid(seconds) {
				return fmt.Errorf("%v seconds is not a time (%s of %d bytes by %s)", seconds, s.Collective, s.Bytes, s.Name())
			}
			if _, err := addSample.Exec(id, seconds); err != nil {
				return err
			}
		}
		if err := insertMetrics(tx, id, s); err != nil {
			return err
		}
	}
	return nil
}

// The names in the table of metrics.
const (
	tailMetric    = "tail seconds"
	overlapMetric = "overlap percent"
)

func insertMetrics(tx *sql.Tx, id int64, s Series) (err error) {
	insert := func(name string, percentile int, values []float64) {
		for i := 0; i < len(values) && err == nil; i++ {
			_, err = tx.Exec(`INSERT INTO metrics (series_id, name, percentile, value) VALUES (?, ?, ?, ?)`, id, name, percentile, values[i])
		}
	}
	for percentile, seconds := range s.Tails {
		insert(tailMetric, percentile, seconds)
	}
	insert(overlapMetric, 0, s.Overlap)
	return err
}
