package search

import (
	"slices"
	"testing"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
)

func TestANearbySizeFirstTriesTheAlgorithmThatLeadsThoughTheModelDislikesIt(t *testing.T) {
	layout := pattern.NewLayout([]int{0, 1, 2, 3})
	isTree := func(c schedule.Choice) bool { return c.Algorithm.Name == "double-tree" }
	start := func(bytes int) *Choices {
		at := choice.Point{Case: choice.Case{Collective: pattern.AllReduce, Transport: "tcp", Ranks: 4, Hosts: 4}, Bytes: bytes}
		flat, err := choice.Parse(at.Collective, "flat,push")
		if err != nil {
			t.Fatal(err)
		}
		c := NewChoices(at, layout, flat, 1)
		c.Add(new(Methods).distinct(choice.Candidates(at, layout), at, layout), func(v schedule.Choice) float64 { return either(isTree(v), 1.3, 1) })
		return c
	}
	known := start(4 << 10)
	for range robust {
		_ = known.Feed(known.Compare(slices.Concat(known.Exhaust()...)...), func(c schedule.Choice) (float64, error) {
			return either(isTree(c), 1, 2), nil
		})
	}
	for bytes, want := range map[int]bool{16 << 10: true, 4 << 20: false} {
		c := start(bytes)
		c.Follow(known)
		if got := slices.ContainsFunc(c.Scout(4), isTree); got != want {
			t.Errorf("at %d bytes, the tree is tried first: %v", bytes, got)
		}
	}
}
