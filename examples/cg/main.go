// Cg solves Poisson's equation on a square by conjugate gradients, with strided puts for the halos and
// an allreduce for each dot product. It checks the answer against the function that the right-hand side
// was made from. Given a tuned table, it solves both with and without it.
//
//	go run ./examples/cg
//	tutti run -n 4 --db tutti.db -- ./cg
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"time"

	"github.com/tutti-hpc/tutti/coll"
	"github.com/tutti-hpc/tutti/pgas"
)

func main() {
	ranks := flag.Int("ranks", 0, "goroutine ranks, 0 for one per core; a launcher overrides it")
	n := flag.Int("n", 200, "unknowns along each side")
	table := flag.String("table", os.Getenv("TUTTI_TABLE"), "a `file` from tutti export")
	flag.Parse()
	err := pgas.Run(context.Background(), func(r *pgas.Rank) error {
		return compare(r, os.Stdout, *n, *table)
	}, pgas.Ranks(*ranks))
	if err != nil {
		log.Fatal(err)
	}
}

func compare(r *pgas.Rank, out io.Writer, n int, tableFile string) error {
	if n < r.Size() {
		return fmt.Errorf("-n %d is too small to share among %d ranks", n, r.Size())
	}
	if r.ID() != 0 {
		out = io.Discard
	}
	if os.Getenv("TUTTI_LEARN") != "" {
		return solveWith(r, out, n, "learning") // a team that is given a table would keep to it
	}
	if err := solveWith(r, out, n, "built-in defaults", coll.WithTable(nil)); err != nil || tableFile == "" {
		return err
	}
	table, err := coll.LoadTable(tableFile)
	if err != nil {
		return err
	}
	return solveWith(r, out, n, "tuned table", coll.WithTable(table))
}

func solveWith(r *pgas.Rank, out io.Writer, n int, label string, opts ...coll.TeamOption) error {
	team, err := coll.World(r, opts...)
	if err != nil {
		return err
	}
	t := newTile(n, r.ID(), r.Size())
	want, b := t.solution(), make([]float64, t.length)
	for i := range t.points {
		b[i] = t.laplacian(want, i)
	}
	start := time.Now()
	x, iterations, err := solve(r, team, t, b)
	if err != nil {
		return err
	}
	elapsed, choice := time.Since(start), team.LastChoice()

	worst := []float64{0}
	for i := range t.points {
		worst[0] = max(worst[0], math.Abs(x[i]-want[i]))
	}
	if err := coll.AllReduce(team, worst, worst, coll.Max); err != nil {
		return err
	}
	if solved := worst[0] < 1e-8; !solved {
		return fmt.Errorf("the solution is off by %g after %d iterations", worst[0], iterations)
	}
	fmt.Fprintf(out, "%s: %d iterations in %v, error %.1e, allreduce by %v\n",
		label, iterations, elapsed.Round(10*time.Microsecond), worst[0], choice)
	return team.Close()
}

// solve finds the x whose Laplacian is b, and uses b up.
func solve(r *pgas.Rank, team *coll.Team, t *tile, b []float64) (x []float64, iterations int, err error) {
	direction, err := pgas.Alloc[float64](r, t.length)
	if err != nil {
		return nil, 0, err
	}
	total := []float64{0}
	dot := func(u, v []float64) (float64, error) {
		sum := 0.0
		for i := range t.points {
			sum += u[i] * v[i]
		}
		total[0] = sum
		err := coll.AllReduce(team, total, total, coll.Sum)
		return total[0], err
	}
	x, residual, p, q := make([]float64, t.length), b, direction.Local(), make([]float64, t.length)
	norm, err := dot(residual, residual)
	for goal, previous := 1e-22*norm, norm; err == nil && norm > goal && iterations < 10*t.n; iterations++ {
		beta := norm / previous
		for i := range t.points {
			p[i] = residual[i] + beta*p[i]
		}
		// The last allreduce has shown that every rank is done with the old halos.
		if err = t.shareEdges(r, direction); err != nil {
			break
		}
		for i := range t.points {
			q[i] = t.laplacian(p, i)
		}
		var curvature float64
		if curvature, err = dot(p, q); err != nil {
			break
		}
		alpha := norm / curvature
		for i := range t.points {
			x[i] += alpha * p[i]
			residual[i] -= alpha * q[i]
		}
		previous = norm
		norm, err = dot(residual, residual)
	}
	if err != nil {
		return nil, 0, err
	}
	return x, iterations, direction.Free()
}
