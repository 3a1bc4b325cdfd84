// Stencil lets heat spread over the wall of a pipe, by a five-point stencil. The wall is a grid that wraps around
// along its second dimension, and is held at zero at its two ends.
//
//	go run ./examples/stencil
//	tutti run -n 2 -- ./stencil -size 2048
package main

import (
	"context"
	"flag"
	"fmt"
	"log"

	"github.com/tutti-hpc/tutti/coll"
	"github.com/tutti-hpc/tutti/pgas"
)

func main() {
	ranks := flag.Int("ranks", 0, "goroutine ranks, 0 for one per core; a launcher overrides it")
	size := flag.Int("size", 512, "cells along each side")
	steps := flag.Int("steps", 1000, "time steps")
	flag.Parse()
	err := pgas.Run(context.Background(), func(r *pgas.Rank) error {
		team, err := coll.World(r)
		if err != nil {
			return err
		}
		heat := []float64{0}
		if err := diffuse(team, *size, *steps, func(_, _ int, value float64) { heat[0] += value }); err != nil {
			return err
		}
		if err = coll.Reduce(team, heat, heat, coll.Sum, 0); err == nil && team.Rank() == 0 {
			fmt.Printf("%.6g units of heat are left after %d steps\n", heat[0], *steps)
		}
		return err
	}, pgas.Ranks(*ranks))
	if err != nil {
		log.Fatal(err)
	}
}

func initial(row, column int) float64 { return float64((row*row + 3*column) % 17) }

// diffuse takes the steps, and then visits each of this rank's cells.
func diffuse(team *coll.Team, size, steps int, visit func(row, column int, value float64)) error {
	halo, err := coll.NewGridHalo(team, coll.Grid{Shape: []int{size, size}, Periodic: []bool{false, true}})
	if err != nil {
		return err
	}
	origin, shape := halo.Tile(team.Rank())
	pitch := shape[1] + 2
	now, next := make([]float64, (shape[0]+2)*pitch), make([]float64, (shape[0]+2)*pitch)
	eachCell := func(do func(at, row, column int)) {
		for i := range shape[0] {
			for j := range shape[1] {
				do((i+1)*pitch+j+1, origin[0]+i, origin[1]+j)
			}
		}
	}
	eachCell(func(at, row, column int) { now[at] = initial(row, column) })
	for range steps {
		if err := coll.ExchangeHalo(halo, now, now); err != nil {
			return err
		}
		eachCell(func(at, _, _ int) { next[at] = (now[at] + now[at-pitch] + now[at+pitch] + now[at-1] + now[at+1]) / 5 })
		now, next = next, now
	}
	eachCell(func(at, row, column int) { visit(row, column, now[at]) })
	return nil
}
