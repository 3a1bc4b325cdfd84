package db

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/tutti-hpc/tutti/internal/results"
)

// Run is one sweep or one imported file: its ID, Platform, Origin, Goal, Label, Notes and Series.
type Run = results.Run

// Series is the raw Samples, in seconds, of one Library or Setting in one Role at one point: a
// Collective, Transport, number of Ranks and size in Bytes.
type Series = results.Series

// list returns all runs, oldest first, without their series.
func (d *DB) list(ctx context.Context) ([]Run, error) { return d.runs(ctx, "true") }

// Runs returns all runs, oldest first, with their [DB.Confirmed] series, which is what reports take.
func (d *DB) Runs(ctx context.Context) ([]Run, error) {
	runs, err := d.list(ctx)
	for i := 0; i < len(runs) && err == nil; i++ {
		runs[i].Series, err = d.Confirmed(ctx, runs[i].ID)
		runs[i] = runs[i].Usable()
	}
	return runs, err
}

// Run returns one run with all its series. Like Runs, it leaves out impossible values and adds a note.
func (d *DB) Run(ctx context.Context, id int64) (Run, error) {
	runs, err := d.runs(ctx, "runs.id = ?", id)
	if err != nil {
		return Run{}, err
	}
	if len(runs) == 0 {
		return Run{}, fmt.Errorf("%s has no run %d; \"tutti report --list\" shows its runs", d.file, id)
	}
	runs[0].Series, err = d.series(ctx, "run_id = ?", id)
	return runs[0].Usable(), err
}

// Confirmed returns a run's series as they are stored, without those of a sweep's search, which are most of them.
func (d *DB) Confirmed(ctx context.Context, id int64) ([]Series, error) {
	return d.series(ctx, "run_id = ?1 AND (role != ?2 OR (SELECT origin FROM runs WHERE id = ?1) = ?3)", id, results.Search, results.Learned)
}

func (d *DB) runs(ctx context.Context, condition string, args ...any) (runs []Run, err error) {
	err = d.each(ctx, func(rows *sql.Rows) error {
		var r Run
		var details, notes []byte
		var started int64
		err := rows.Scan(&r.ID, &r.UID, &r.Platform.Fingerprint, &r.Platform.Name, &details,
			&r.Origin, &r.Goal, &r.Label, &r.Version, &r.Settings, &started, &r.Finished, &notes)
		if err != nil {
			return err
		}
		r.Started = time.Unix(started, 0).UTC()
		err = errors.Join(json.Unmarshal(details, &r.Platform.Details), json.Unmarshal(notes, &r.Notes))
		runs = append(runs, r)
		return err
	}, `SELECT runs.id, uid, fingerprint, name, details, origin, goal, label, version, settings, started, finished,
			(SELECT coalesce(nullif(json_group_array(text), '[]'), 'null')
				FROM (SELECT text FROM notes WHERE run_id = runs.id ORDER BY id))
		FROM runs JOIN platforms ON platforms.id = platform_id WHERE `+condition+` ORDER BY started, runs.id`, args...)
	return runs, err
}

// series returns them in the order of their last samples.
func (d *DB) series(ctx context.Context, condition string, args ...any) (series []Series, err error) {
	place := map[int64]int{}
	err = d.each(ctx, func(rows *sql.Rows) error {
		var s Series
		var id int64
		var collective, sync []byte
		err := rows.Scan(&id, &collective, &s.Transport, &s.Ranks, &s.Hosts, &sync, &s.Symmetric, &s.Ordered, &s.Bytes,
			&s.Library, &s.Version, &s.Launch, &s.Setting, &s.Role, &s.Tool, &s.Configuration,
			&s.Form.Counts, &s.Form.Memory, &s.Form.Mode, &s.Form.Datatype, &s.Form.Operator, &s.Oversubscribed, &s.Estimated, &s.LibraryRules)
		if err != nil {
			return err
		}
		err = errors.Join(s.Collective.UnmarshalText(collective), s.Sync.UnmarshalText(sync))
		place[id] = len(series)
		series = append(series, s)
		return err
	}, `SELECT series.id, `+seriesColumns+` FROM series JOIN samples ON series_id = series.id
		WHERE `+condition+` GROUP BY series.id ORDER BY max(samples.id)`, args...)
	if err != nil {
		return nil, err
	}
	err = d.each(ctx, func(rows *sql.Rows) error {
		var id int64
		var seconds float64
		err := rows.Scan(&id, &seconds)
		if i, known := place[id]; known { // a running sweep may have added a series since
			series[i].Samples = append(series[i].Samples, seconds)
		}
		return err
	}, `SELECT series_id, seconds FROM series JOIN samples ON series_id = series.id
		WHERE `+condition+` ORDER BY samples.id`, args...)
	if err != nil {
		return nil, err
	}
	err = d.each(ctx, func(rows *sql.Rows) error {
		var id int64
		var name string
		var percentile int
		var value float64
		err := rows.Scan(&id, &name, &percentile, &value)
		if i, known := place[id]; known && name == tailMetric {
			series[i].AddTail(percentile, value)
		} else if known && name == overlapMetric {
			series[i].Overlap = append(series[i].Overlap, value)
		}
		return err
	}, `SELECT series_id, name, percentile, value FROM series JOIN metrics ON series_id = series.id
		WHERE `+condition+` ORDER BY metrics.id`, args...)
	return series, err
}
