// Package access gives the command and the tuner what public packages keep to themselves, since whatever
// those export is supported for good. Each package sets its own variables when it is initialized.
package access

import (
	"context"
	"errors"
	"time"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/results"
)

// From package db. Each takes a *db.DB.
var (
	AddRun     func(ctx context.Context, d any, run results.Run, table *choice.Table) (id int64, added bool, err error)
	ListRuns   func(ctx context.Context, d any) ([]results.Run, error)
	LabelRuns  func(ctx context.Context, d any, label string, ids ...int64) error
	DeleteRuns func(ctx context.Context, d any, ids ...int64) error
	MergeRuns  func(ctx context.Context, d any, from any) (written []int64, err error)
)

// From package reports. They take a *Report, a *Comparison and an *Options.
var (
	SetBaseline     func(report any, name string) error
	GateError       func(comparison any) error
	SetWidth        func(options any, columns int)
	OnlyConclusions func(options any)
)

// ErrInconclusive says that a comparison found no regression, but had too few or too noisy samples to rule one out.
var ErrInconclusive = errors.New("too few or too noisy samples to tell")

// DefaultBudget is that of package tuner. With what a sweep may overrun, it ends within 30 s.
const DefaultBudget = 25 * time.Second

// From package tuner/mpi.
var (
	// JobLayout is how many hosts the ranks of a *Job are on, and whether they are known to outnumber the cores.
	JobLayout func(job any) (hosts int, oversubscribed bool)
	// StartPreloaded launches a *Job's like under the preloaded library, with a table's text. It gives a *Job.
	StartPreloaded func(ctx context.Context, job any, table []byte) (any, error)
	MPICHSelection func(runs []results.Run, which string) (*Selection, error)
)

// Selection is MPICH's selection files. Each replaces a tree that is built into the library, so it
// repeats that tree wherever there is no rule.
type Selection struct {
	// Main has the rules. Device makes the ch4 device pass the calls that have a rule on to Main,
	// where it would choose for itself; it is nil if there are none.
	Main, Device []byte
	Bypass       []string // variables that turn the device off for the collectives that Device is for
}

// Variables load the files. Without a name for the device's, they bypass the device.
func (s *Selection) Variables(main, device string) []string {
	env := []string{"MPIR_CVAR_COLL_SELECTION_TUNING_JSON_FILE=" + main}
	if s.Device != nil && device != "" {
		return append(env, "MPIR_CVAR_CH4_COLL_SELECTION_TUNING_JSON_FILE="+device)
	}
	return append(env, s.Bypass...)
}
