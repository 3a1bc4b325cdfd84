package db

import (
	"context"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/results/access"
)

func init() {
	access.AddRun = func(ctx context.Context, d any, run Run, table *choice.Table) (int64, bool, error) {
		return d.(*DB).add(ctx, run, table)
	}
	access.ListRuns = func(ctx context.Context, d any) ([]Run, error) { return d.(*DB).list(ctx) }
	access.LabelRuns = func(ctx context.Context, d any, label string, ids ...int64) error {
		return d.(*DB).label(ctx, label, ids...)
	}
	access.DeleteRuns = func(ctx context.Context, d any, ids ...int64) error { return d.(*DB).delete(ctx, ids...) }
	access.MergeRuns = func(ctx context.Context, d, from any) ([]int64, error) { return d.(*DB).merge(ctx, from.(*DB)) }
}
