package coll_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/tutti-hpc/tutti/coll"
	"github.com/tutti-hpc/tutti/pgas"
)

func allAre[T comparable](name string, got []T, want T) error {
	if i := slices.IndexFunc(got, func(x T) bool { return x != want }); i >= 0 {
		return fmt.Errorf("%s: element %d is %v, want %v", name, i, got[i], want)
	}
	return nil
}

func TestAverageDividesByTheOperandsOfEachResult(t *testing.T) {
	const n = 12_003
	onTransports(t, func(t *testing.T, transport string) {
		runJob(t, transport, 3, func(_ *pgas.Rank, team *coll.Team) error {
			rank := team.Rank()
			fill := func(x float64, n int) []float64 { return slices.Repeat([]float64{x}, n) }
			src, counts := fill([]float64{3, 5, 19}[rank], n), []int{0, 3, n - 3}
			all, reduced, scanned, before, share, listed := fill(-1, n), fill(-1, n), fill(-1, n), fill(-1, n), fill(-1, counts[rank]), fill(-1, n)
			allSync := coll.Sync(coll.MySync, coll.AllSync)
			request, err := coll.StartAllReduce(team, all, src, coll.Average, allSync, using("allreduce", "ring,push"))
			if err = errors.Join(err, testUntilDone(request)); err == nil && team.LastChoice().String() != "ring,push" {
				return fmt.Errorf("the last choice is %v", team.LastChoice())
			}
			return errors.Join(err, allAre("allreduce", all, 9),
				coll.Reduce(team, reduced, src, coll.Average, 1), allAre("reduce", reduced, pick(team, -1.0, 9)),
				coll.Scan(team, scanned, src, coll.Average, allSync), allAre("scan", scanned, []float64{3, 4, 9}[rank]),
				coll.ExScan(team, before, src, coll.Average), allAre("exscan", before, []float64{-1, 3, 4}[rank]),
				coll.ReduceScatterV(team, share, src, counts, coll.Average), allAre("reduce-scatter", share, 9),
				coll.AllReduceSlices(team, [][]float64{listed[:5], listed[5:]}, [][]float64{src}, coll.Average, allSync), allAre("slices", listed, 9),
			)
		})
	})
}

// Under these modes and choices, peers write a rank's result, or read it after the rank's own steps have ended.
func TestAverageOfSymmetricBuffers(t *testing.T) {
	runJob(t, "local", 3, func(r *pgas.Rank, team *coll.Team) error {
		array, err := pgas.Alloc[float32](r, 60_000)
		if err != nil {
			return err
		}
		dst, src := array.Local()[:30_000], array.Local()[30_000:]
		for i := range src {
			src[i] = float32(3 * team.Rank())
		}
		for i := range 40 {
			exit, choice := []coll.Mode{coll.NoSync, coll.AllSync}[i%2], []string{"ring,put", "ring,get"}[i/2%2]
			err := errors.Join(r.Barrier(),
				coll.AllReduce(team, dst, src, coll.Average, coll.Symmetric(), coll.Sync(coll.NoSync, exit), using("allreduce", choice)))
			if exit == coll.NoSync {
				err = errors.Join(err, r.Barrier())
			}
			next, viewErr := array.View((r.ID() + 1) % 3)
			if err := errors.Join(err, viewErr, allAre(choice, next[:len(dst)], 3)); err != nil {
				return err
			}
		}
		return r.Barrier()
	})
}

func TestAverageOfAGlobalArray(t *testing.T) {
	runJob(t, "local", 3, func(r *pgas.Rank, team *coll.Team) error {
		g, err := pgas.AllocGlobal[float64](r, 11, 2)
		if err != nil {
			return err
		}
		for i := range g.Local() {
			g.Local()[i] = float64(2 * g.Index(i))
		}
		mean, err := coll.ReduceGlobal(team, g, coll.Average)
		err = errors.Join(err, allAre("reduce", []float64{mean}, 10), coll.ScanGlobal(team, g, g, coll.Average))
		for i := range g.Local() {
			err = errors.Join(err, allAre("scan", g.Local()[i:i+1], float64(g.Index(i))))
		}
		return err
	})
}

func TestIntegersHaveNoAverage(t *testing.T) {
	failJob(t, "local", 2, []string{"there is no average of uint16"}, func(_ *pgas.Rank, team *coll.Team) error {
		return coll.AllReduce(team, []uint16{0}, []uint16{1}, coll.Average)
	})
}
