package main

import (
	"context"
	"fmt"
	"testing"

	"github.com/tutti-hpc/tutti/coll"
	"github.com/tutti-hpc/tutti/internal/runtime/launch/launchtest"
	"github.com/tutti-hpc/tutti/pgas"
)

const size, steps = 23, 30

// serial has a row of zeros at either end.
func serial() (now [size + 2][size]float64) {
	for row := range size {
		for column := range size {
			now[row+1][column] = initial(row, column)
		}
	}
	for range steps {
		old := now
		for i := 1; i <= size; i++ {
			for j := range size {
				now[i][j] = (old[i][j] + old[i-1][j] + old[i+1][j] + old[i][(j+size-1)%size] + old[i][(j+1)%size]) / 5
			}
		}
	}
	return now
}

func compareWithSerial(r *pgas.Rank) error {
	team, err := coll.World(r)
	want, right := serial(), []int{0}
	if err == nil {
		err = diffuse(team, size, steps, func(row, column int, value float64) {
			if value == want[row+1][column] {
				right[0]++
			}
		})
	}
	if err == nil {
		err = coll.AllReduce(team, right, right, coll.Sum)
	}
	if err == nil && right[0] != size*size {
		return fmt.Errorf("%d of %d cells have the serial program's bits", right[0], size*size)
	}
	return err
}

func TestEveryCellEqualsTheSerialAnswer(t *testing.T) {
	for transport, ranks := range map[string]int{"local": 6, "shm": 4, "tcp": 3} {
		t.Run(transport, func(t *testing.T) {
			launchtest.Run(t, transport, ranks, func(ctx context.Context) error { return pgas.Run(ctx, compareWithSerial, pgas.Ranks(ranks)) })
		})
	}
}
