package coll_test

import (
	"fmt"
	"slices"

	"github.com/tutti-hpc/tutti/coll"
)

// onRank prints on one rank, unless there is an error.
func onRank(rank int, team *coll.Team, err error, values ...any) error {
	if err == nil && team.Rank() == rank {
		fmt.Println(values...)
	}
	return err
}

func ExampleAppendExchange() {
	run(func(team *coll.Team) error {
		// Each rank sends rank 0 as many copies of its number as that number says.
		src, counts := slices.Repeat([]int{team.Rank()}, team.Rank()), []int{team.Rank(), 0, 0, 0}
		from := make([]int, team.Size())
		got, err := coll.AppendExchange(team, nil, src, from, counts)
		return onRank(0, team, err, got, from)
	})
	// Output: [1 2 2 3 3 3] [0 1 2 3]
}

func ExampleAppendGather() {
	run(func(team *coll.Team) error {
		line, err := coll.AppendGather(team, []byte("squares:"), fmt.Append(nil, " ", 4*team.Rank()*team.Rank()), nil, 0)
		return onRank(0, team, err, string(line))
	})
	// Output: squares: 0 4 16 36
}

func ExampleAppendAllGather() {
	run(func(team *coll.Team) error {
		found := [][]float64{{0.5}, nil, {1.5, 2.5}, nil}[team.Rank()]
		all, err := coll.AppendAllGather(team, nil, found, nil)
		return onRank(3, team, err, all)
	})
	// Output: [0.5 1.5 2.5]
}

func ExampleDisplacements() {
	run(func(team *coll.Team) error {
		dst := []byte("........")
		err := coll.AllGatherV(team, dst, []byte{'a' + byte(team.Rank())}, []int{1, 1, 1, 1}, coll.Displacements([]int{6, 4, 2, 0}, nil))
		return onRank(0, team, err, string(dst))
	})
	// Output: d.c.b.a.
}

func ExampleBroadcastValue() {
	run(func(team *coll.Team) error {
		var settings map[string]float64
		if team.Rank() == 0 {
			settings = map[string]float64{"dt": 0.1, "viscosity": 2}
		}
		settings, err := coll.BroadcastValue(team, settings, 0)
		return onRank(3, team, err, settings)
	})
	// Output: map[dt:0.1 viscosity:2]
}

func ExampleGatherValues() {
	type result struct {
		Host      string
		Residuals []float64
	}
	run(func(team *coll.Team) error {
		all, err := coll.GatherValues(team, result{"n1", make([]float64, team.Rank()%2)}, 0)
		return onRank(0, team, err, all)
	})
	// Output: [{n1 []} {n1 [0]} {n1 []} {n1 [0]}]
}

func ExampleAllGatherValues() {
	run(func(team *coll.Team) error {
		files, err := coll.AllGatherValues(team, fmt.Sprintf("part%d.h5", team.Rank()))
		return onRank(2, team, err, files)
	})
	// Output: [part0.h5 part1.h5 part2.h5 part3.h5]
}

func ExampleNewHalo() {
	run(func(team *coll.Team) error {
		// Each rank sends the next one the first column of its matrix. The line has open ends.
		before, after := team.Rank()-1, team.Rank()+1
		if after == team.Size() {
			after = -1
		}
		halo, err := coll.NewHalo(team, []coll.Edge{{Rank: before, Len: 2}}, []coll.Edge{{Rank: after, Len: 1, Runs: 2, Stride: 3}})
		if err != nil {
			return err
		}
		column, matrix := make([]int, 2), []int{team.Rank(), 0, 0, 10 * team.Rank(), 0, 0}
		return onRank(3, team, coll.ExchangeHalo(halo, column, matrix), column)
	})
	// Output: [2 20]
}

func ExampleNewGridHalo() {
	run(func(team *coll.Team) error {
		halo, err := coll.NewGridHalo(team, coll.Grid{Shape: []int{4, 4}})
		if err != nil {
			return err
		}
		origin, shape := halo.Tile(team.Rank())
		tile := slices.Repeat([]int{team.Rank()}, (shape[0]+2)*(shape[1]+2))
		err = coll.ExchangeHalo(halo, tile, tile)
		return onRank(1, team, err, origin, shape, slices.Collect(slices.Chunk(tile, shape[1]+2)))
	})
	// Output: [0 2] [2 2] [[1 1 1 1] [0 1 1 1] [0 1 1 1] [1 3 3 1]]
}

func ExampleStartExchangeHalo() {
	run(func(team *coll.Team) error {
		halo, err := coll.NewGridHalo(team, coll.Grid{Shape: []int{12}, Periodic: []bool{true}})
		if err != nil {
			return err
		}
		x := slices.Repeat([]int{team.Rank()}, 3+2)
		request, err := coll.StartExchangeHalo(halo, x, x)
		if err != nil {
			return err
		}
		x[2] = 9 // no neighbour needs the inside of the tile
		return onRank(0, team, request.Wait(), x)
	})
	// Output: [3 0 9 0 1]
}
