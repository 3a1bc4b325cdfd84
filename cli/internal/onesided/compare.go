package onesided

import (
	"context"
	"fmt"
	"io"
	"strconv"

	"github.com/dustin/go-humanize"

	"github.com/tutti-hpc/tutti/cli/internal/versus"
	"github.com/tutti-hpc/tutti/internal/plan/stats"
)

// Comparison is the times of tutti, and of MPI in each of the ways it was run.
type Comparison struct {
	tutti *versus.Side
	mpi   []*versus.Side
}

// Compare times all cases in each job.
func Compare(ctx context.Context, rounds int, tutti versus.Job, mpi []versus.Job) (*Comparison, error) {
	own := &versus.Side{Job: tutti}
	for _, c := range Cases() {
		if own.Cases = append(own.Cases, c.String()); c.Operation == stridedPut {
			own.Optional = append(own.Optional, c.byHand().String())
		}
	}
	sides := []*versus.Side{own}
	for _, job := range mpi {
		sides = append(sides, &versus.Side{Job: job, Cases: own.Cases})
	}
	return &Comparison{own, sides[1:]}, versus.Compare(ctx, rounds, sides...)
}

// fastestMPI is the times of the way that was fastest for the case.
func (c *Comparison) fastestMPI(of Case) (best []float64) {
	for _, way := range c.mpi {
		if s := way.Seconds(of.String()); best == nil || stats.Median(s) < stats.Median(best) {
			best = s
		}
	}
	return best
}

// Write prints the comparison as tables, with the MPI's name.
func (c *Comparison) Write(out io.Writer, library string) error {
	main := [][]string{{"operation", "size", "tutti ns", "GB/s"}}
	if len(c.mpi) > 0 {
		main[0] = append(main[0], library+" ns", "GB/s", "speed-up")
	}
	strided := [][]string{{"strided put", "ns", "copy loop ns", "put / loop"}}
	for _, of := range Cases() {
		own := c.tutti.Seconds(of.String())
		row := []string{of.label(), humanize.IBytes(uint64(of.Bytes)), versus.Nanoseconds(own), of.bandwidth(own)}
		if mpi := c.fastestMPI(of); mpi != nil {
			row = append(row, versus.Nanoseconds(mpi), of.bandwidth(mpi), versus.Ratio(mpi, own))
		}
		main = append(main, row)
		if loop := c.tutti.Seconds(of.byHand().String()); of.Operation == stridedPut && loop != nil {
			strided = append(strided, []string{of.label(), versus.Nanoseconds(own), versus.Nanoseconds(loop), versus.Ratio(own, loop)})
		}
	}
	if err := versus.WriteTable(out, main); err != nil || len(strided) == 1 {
		return err
	}
	return versus.WriteTable(out, strided)
}

func (c Case) label() string {
	if c.Operation == stridedPut {
		return fmt.Sprintf("put in runs of %s", humanize.IBytes(uint64(c.Run)))
	}
	return c.Operation
}

func (c Case) bandwidth(seconds []float64) string {
	return strconv.FormatFloat(float64(c.Bytes)/stats.Median(seconds)/1e9, 'f', 2, 64)
}
