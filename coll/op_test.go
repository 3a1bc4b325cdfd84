package coll_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/tutti-hpc/tutti/coll"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/pgas"
)

// reduces checks an allreduce of one value from each of three ranks.
func reduces[T any](team *coll.Team, op coll.Op[T], want T, values ...T) error {
	x := slices.Repeat(values[team.Rank():][:1], 37)
	if err := coll.AllReduce(team, x, x, op); err != nil {
		return err
	}
	if got, want := fmt.Sprint(x), fmt.Sprint(slices.Repeat([]T{want}, len(x))); got != want {
		return fmt.Errorf("%v of %v: got %v, want %v", reflect.TypeFor[T](), values, x[0], want)
	}
	return nil
}

func TestOperatorsAndTypes(t *testing.T) {
	type celsius float32
	type box struct {
		lo, hi [2]int16
		full   bool
	}
	type at = coll.Located[float64]
	type halfAt = coll.Located[coll.Float16]
	h, b := coll.NewFloat16, coll.NewBFloat16
	join := coll.NewOp(func(dst, a, b []box) {
		for i := range dst {
			dst[i] = box{a[i].lo, b[i].hi, a[i].full && b[i].full}
		}
	})
	count := coll.NewOp(func(dst, a, b []int) {
		for i := range dst {
			dst[i] = a[i] + b[i]
		}
	}).Commutative()
	nan, minusZero := math.NaN(), math.Copysign(0, -1)
	runJob(t, "local", 3, func(_ *pgas.Rank, team *coll.Team) error {
		return errors.Join(
			reduces[int8](team, coll.Sum, -126, 100, 20, 10),
			reduces[uint16](team, coll.Product, 24, 2, 3, 4),
			reduces[celsius](team, coll.Min, -4.5, 3, -4.5, 0),
			reduces[uint64](team, coll.Max, math.MaxUint64, 1, math.MaxUint64, 2),
			reduces[complex128](team, coll.Product, -10+10i, 1+1i, 2+4i, 2+1i),
			reduces[complex64](team, coll.Sum, 3+1i, 1, 2, 1i),
			reduces[uint8](team, coll.And, 0b100, 0b110, 0b101, 0b111),
			reduces[int32](team, coll.Or, 7, 1, 2, 4),
			reduces[uintptr](team, coll.Xor, 2, 1, 2, 1),
			reduces(team, coll.LogicalAnd, false, true, false, true),
			reduces[int16](team, coll.LogicalAnd, 1, 2, -4, 256),
			reduces(team, coll.LogicalOr, true, false, true, true),
			reduces(team, coll.LogicalXor, false, true, false, true),
			reduces[uint64](team, coll.LogicalXor, 0, 1<<40, 0, 6),
			reduces[celsius](team, coll.Average, 2.5, 1, 2, 4.5),
			reduces[complex64](team, coll.Average, 1+2i, 3, 2i, 4i),
			reduces(team, coll.Sum, h(-0.25), h(1.5), h(-2), h(0.25)),
			reduces(team, coll.Average, h(0.3333), h(1), h(0), h(0)),
			reduces(team, coll.Min, h(-3), h(-1), h(-3), h(2)),
			reduces(team, coll.MaxLoc, halfAt{h(1), 2}, halfAt{h(-1), 0}, halfAt{h(-3), 1}, halfAt{h(1), 2}),
			reduces(team, coll.Product, b(-0x1p100), b(0x1p90), b(-4), b(256)),
			reduces(team, coll.Average, b(5), b(-1), b(7), b(9)),
			reduces(team, coll.Max, nan, 1, nan, 3),
			reduces(team, coll.Min, minusZero, 0, minusZero, 0),
			reduces(team, coll.MinLoc, at{1, 4}, at{1, 9}, at{2, 0}, at{1, 4}),
			reduces(team, coll.MaxLoc, at{2, 0}, at{1, 9}, at{2, 0}, at{2, 4}),
			reduces(team, coll.MaxLoc, at{nan, 4}, at{9, 0}, at{nan, 7}, at{nan, 4}),
			reduces(team, coll.MinLoc, at{nan, 7}, at{-9, 0}, at{nan, 7}, at{3, 4}),
			reduces(team, join, box{lo: [2]int16{1}, hi: [2]int16{6}}, box{lo: [2]int16{1}}, box{full: true}, box{hi: [2]int16{6}}),
			reduces(team, count, 6, 1, 2, 3),
			coll.AllReduce(team, []int{1}, []int{1}, count, using("allreduce", "ring")),
			coll.Broadcast(team, make([]struct{}, 5), 1),
		)
	})
}

func TestElementsLargerThanASegment(t *testing.T) {
	onTransports(t, func(t *testing.T, transport string) {
		runJob(t, transport, 3, func(_ *pgas.Rank, team *coll.Team) error {
			return errors.Join(
				reduceLarge(team, func(e *[300]uint64) []uint64 { return e[:] }, using("allreduce", "flat,inline,segment=64")),
				reduceLarge(team, func(e *[40_000]uint64) []uint64 { return e[:] }),
				reduceLarge(team, func(e *[70_001]uint64) []uint64 { return e[:] }),
				team.Close(),
			)
		})
	})
}

func reduceLarge[T any](team *coll.Team, words func(*T) []uint64, opts ...coll.Option) error {
	op := coll.NewOp(func(dst, a, b []T) {
		for i := range dst {
			for j, v := range words(&b[i]) {
				words(&dst[i])[j] = compose(words(&a[i])[j], v)
			}
		}
	})
	x := make([]T, 2)
	c := trial{collective: pattern.AllReduce, ranks: team.Size(), count: len(words(&x[0])), ordered: true}
	copy(words(&x[1]), c.input(team.Rank()))
	if err := errors.Join(coll.AllReduce(team, x, x, op, opts...), coll.Broadcast(team, x, 1)); err != nil {
		return err
	}
	if !slices.Equal(words(&x[1]), c.fold(c.ranks)) {
		return fmt.Errorf("elements of %d words: wrong result", c.count)
	}
	return nil
}

// tableOf makes a table for five goroutine ranks with one choice for each collective.
func tableOf(t *testing.T, choices map[string]string) *coll.Table {
	t.Helper()
	var cases []string
	for collective, choice := range choices {
		cases = append(cases, fmt.Sprintf(`{"collective": %q, "transport": "local", "ranks": 5, "rules": [{"from": 0, "choice": %q}]}`, collective, choice))
	}
	table, err := coll.ReadTable(strings.NewReader(`{"format": "tutti-table", "version": 1, "cases": [` + strings.Join(cases, ",") + `]}`))
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func TestAnOrderedOperatorOverridesATableThatReorders(t *testing.T) {
	table := tableOf(t, map[string]string{"allreduce": "ring,pull"})
	runJob(t, "local", 5, func(_ *pgas.Rank, world *coll.Team) error {
		team, err := world.Dup(coll.WithTable(table))
		if err != nil {
			return err
		}
		for _, ordered := range []bool{false, true} {
			if err := (trial{collective: pattern.AllReduce, ranks: 5, count: 50, ordered: ordered}).run(team, nil); err != nil {
				return err
			}
			if ran := team.LastChoice().String(); (ran == "ring,pull") == ordered {
				return fmt.Errorf("ordered %t ran %s", ordered, ran)
			}
		}
		return nil
	})
}

func TestReproducibleGivesTheSameBitsUnderAnyTable(t *testing.T) {
	tables := []*coll.Table{
		tableOf(t, map[string]string{"allreduce": "ring,pull,segment=64", "reduce": "k-nomial", "reducescatter": "ring"}),
		tableOf(t, map[string]string{"allreduce": "flat,get", "reduce": "flat,inline", "scan": "chain", "exscan": "chain"}),
	}
	runJob(t, "local", 5, func(_ *pgas.Rank, world *coll.Team) error {
		random := rand.New(rand.NewPCG(1, uint64(world.Rank())))
		src := make([]float64, 500)
		for i := range src {
			src[i] = random.NormFloat64() * math.Pow(10, 8*random.Float64())
		}
		var free, fixed [2][]float64
		for i, table := range tables {
			team, err := world.Dup(coll.WithTable(table))
			if err != nil {
				return err
			}
			free[i], fixed[i] = make([]float64, 500), make([]float64, 2100)
			same := coll.Reproducible()
			if err := errors.Join(
				coll.AllReduce(team, free[i], src, coll.Sum),
				coll.AllReduce(team, fixed[i][:500], src, coll.Sum, same),
				coll.Reduce(team, fixed[i][500:1000], src, coll.Sum, 3*i, same),
				coll.Broadcast(team, fixed[i][500:1000], 3*i),
				coll.Scan(team, fixed[i][1000:1500], src, coll.Sum, same),
				coll.ExScan(team, fixed[i][1500:2000], src, coll.Sum, same),
				coll.ReduceScatter(team, fixed[i][2000:], src, coll.Sum, same),
			); err != nil {
				return err
			}
		}
		if slices.Equal(free[0], free[1]) || !slices.Equal(fixed[0], fixed[1]) {
			return errors.New("the tables must change the bits of a plain call, and not of a reproducible one")
		}
		return nil
	})
}

func TestGlobalArraysReduceAndScanInGlobalOrder(t *testing.T) {
	onTransports(t, func(t *testing.T, transport string) {
		runJob(t, transport, 3, func(r *pgas.Rank, team *coll.Team) error {
			for _, shape := range [][2]int{{1, 4}, {5, 4}, {12, 1}, {100, 7}} {
				for _, ordered := range []bool{false, true} {
					if err := checkGlobal(r, team, trial{ranks: 1, count: shape[0], ordered: ordered}, shape[1]); err != nil {
						return fmt.Errorf("length and block %v, ordered %t: %w", shape, ordered, err)
					}
				}
			}
			return nil
		})
	})
}

func checkGlobal(r *pgas.Rank, team *coll.Team, c trial, block int) error {
	g, err := pgas.AllocGlobal[uint64](r, c.count, block)
	if err != nil {
		return err
	}
	prefixes := c.input(0)
	for i := range g.Local() {
		g.Local()[i] = prefixes[g.Index(i)]
	}
	for i := 1; i < c.count; i++ {
		if c.ordered {
			prefixes[i] = compose(prefixes[i-1], prefixes[i])
		} else {
			prefixes[i] += prefixes[i-1]
		}
	}
	whole, err := coll.ReduceGlobal(team, g, c.op())
	if err := errors.Join(err, coll.ScanGlobal(team, g, g, c.op())); err != nil {
		return err
	}
	if whole != prefixes[c.count-1] {
		return errors.New("wrong total")
	}
	for i, got := range g.Local() {
		if got != prefixes[g.Index(i)] {
			return fmt.Errorf("wrong prefix at %d", g.Index(i))
		}
	}
	return nil
}
