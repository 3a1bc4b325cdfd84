package coll_test

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tutti-hpc/tutti/coll"
	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/search"
	"github.com/tutti-hpc/tutti/internal/plan/stats"
	"github.com/tutti-hpc/tutti/pgas"
)

// These benchmarks time whole programs of two goroutine ranks, from before the job starts until its file is
// written. Each iteration runs all the variants in a random order. They report medians of the iterations' ratios.

// loop is a program that writes its source, makes a call and reads the result.
type loop struct {
	collective pattern.Collective
	bytes      int
	calls      int
	varies     bool // no size repeats
	work       int  // passes over the source between two calls
}

func (l loop) run(team *coll.Team, opts ...coll.Option) (err error) {
	length := l.bytes / 8
	src, dst := make([]float64, team.Size()*(length+l.calls)), make([]float64, team.Size()*(length+l.calls))
	sizes := rand.New(rand.NewPCG(1, 1)).Perm(min(l.calls, 1<<14))
	for call := 0; call < l.calls && err == nil; call++ {
		n := length
		if l.varies {
			n += sizes[call]
		}
		if l.collective == pattern.Exchange {
			n *= team.Size()
		}
		for range 1 + l.work {
			for i := 0; i < n; i += 8 {
				src[i] = dst[i]/4 + 1
			}
		}
		switch l.collective {
		case pattern.Exchange:
			err = coll.Exchange(team, dst[:n], src[:n], opts...)
		case pattern.Broadcast:
			src, dst = dst, src
			err = coll.Broadcast(team, dst[:n], call%team.Size(), opts...)
		default:
			err = coll.AllReduce(team, dst[:n], src[:n], coll.Sum, opts...)
		}
	}
	return err
}

func (l loop) seconds(b *testing.B, opts ...coll.TeamOption) float64 {
	began := time.Now()
	err := pgas.Run(b.Context(), func(r *pgas.Rank) error {
		team, err := coll.World(r, opts...)
		if err != nil {
			return err
		}
		return l.run(team)
	}, pgas.Ranks(2))
	if err != nil {
		b.Fatal(err)
	}
	return time.Since(began).Seconds()
}

func (l loop) fixed(b *testing.B, name string) coll.TeamOption {
	table, err := coll.ReadTable(strings.NewReader(oneRule(2, l.collective.String(), name)))
	if err != nil {
		b.Fatal(err)
	}
	return coll.WithTable(table)
}

// ranking times all candidates in short runs, and gives them with their times over the default's, the fastest first.
func (l loop) ranking(b *testing.B) (names []string, slowdown map[string]float64) {
	at := choice.Point{Case: choice.Case{Collective: l.collective, Transport: "local", Ranks: 2, Hosts: 1}, Bytes: l.bytes}
	layout := pattern.GroupedLayout(2, 1, 0)
	usual := choice.Default(at, layout).String()
	names = []string{usual, fmt.Sprint(choice.Default(at, layout).Algorithm.Name, ",two-sided,segment=256B")}
	for _, c := range choice.Candidates(at, layout) {
		names = append(names, c.String())
	}
	short, times := l, map[string][]float64{}
	short.calls = max(20, (1<<20)/(l.bytes+4096))
	err := pgas.Run(b.Context(), withWorld(func(r *pgas.Rank, team *coll.Team) error {
		for round := range uint64(3) {
			for _, i := range search.Order(len(names), round) {
				forced, once := using(l.collective.String(), names[i]), short
				once.calls = 2
				err := once.run(team, forced)
				began := time.Now()
				if err = errors.Join(err, short.run(team, forced), coll.Barrier(team)); err != nil {
					return err
				} else if r.ID() == 0 {
					times[names[i]] = append(times[names[i]], time.Since(began).Seconds())
				}
			}
		}
		return nil
	}), pgas.Ranks(2))
	if err != nil {
		b.Fatal(err)
	}
	slowdown = map[string]float64{}
	for name := range times {
		slowdown[name] = stats.Median(times[name]) / stats.Median(times[usual])
	}
	slices.SortFunc(names, func(x, y string) int { return cmp.Compare(slowdown[x], slowdown[y]) })
	return names, slowdown
}

// variant runs a program once or more, and gives the times under its names.
type variant func(times map[string][]float64)

func (l loop) with(b *testing.B, name string, opts ...coll.TeamOption) variant {
	return func(times map[string][]float64) { times[name] = append(times[name], l.seconds(b, opts...)) }
}

// learning runs the program once for each name, with one new file.
func (l loop) learning(b *testing.B, start coll.TeamOption, names ...string) variant {
	file := filepath.Join(b.TempDir(), "app.json")
	return func(times map[string][]float64) {
		defer os.Remove(file)
		for _, name := range names {
			l.with(b, name, start, coll.WithLearning(file))(times)
		}
	}
}

func shuffledRounds(b *testing.B, variants ...variant) (ratio func(name, base string) float64) {
	times := map[string][]float64{}
	for round := uint64(0); b.Loop(); round++ {
		for _, i := range search.Order(len(variants), round) {
			variants[i](times)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(1000*stats.Median(times["default"]), "default-ms")
	return func(name, base string) float64 {
		var ratios []float64
		for i, seconds := range times[name] {
			ratios = append(ratios, seconds/times[base][i])
		}
		return stats.Median(ratios)
	}
}

// BenchmarkLearningAgainstTheBestFixedChoice also starts from the candidate that is nearest to 3 times too slow.
func BenchmarkLearningAgainstTheBestFixedChoice(b *testing.B) {
	for _, l := range []loop{
		{collective: pattern.AllReduce, bytes: 4 << 10}, {collective: pattern.AllReduce, bytes: 64 << 10},
		{collective: pattern.Broadcast, bytes: 64 << 10}, {collective: pattern.Exchange, bytes: 32 << 10},
	} {
		b.Run(fmt.Sprintf("%s/%dKiB", l.collective, l.bytes>>10), func(b *testing.B) {
			l.calls = 10_000
			names, slowdown := l.ranking(b)
			poor := slices.MinFunc(names, func(x, y string) int {
				return cmp.Compare(max(slowdown[x]/3, 3/slowdown[x]), max(slowdown[y]/3, 3/slowdown[y]))
			})
			variants := []variant{
				l.with(b, "default"), l.with(b, "poor", l.fixed(b, poor)),
				l.learning(b, coll.TeamOption{}, "first", "second"), l.learning(b, l.fixed(b, poor), "poor-first", "poor-second"),
			}
			finalists := slices.Compact(names)[:3]
			for _, name := range finalists {
				variants = append(variants, l.with(b, name, l.fixed(b, name)))
			}
			ratio := shuffledRounds(b, variants...)
			best := slices.MinFunc(append(finalists, "default"), func(x, y string) int { return cmp.Compare(ratio(x, "default"), ratio(y, "default")) })
			for _, name := range []string{"default", "first", "second"} {
				b.ReportMetric(ratio(name, best), name+"/best")
			}
			b.ReportMetric(ratio("poor", "default"), "poor/default")
			b.ReportMetric(ratio("poor-second", "second"), "poor-second/second")
			b.Log("the best fixed choice is", best)
		})
	}
}

func BenchmarkLearningWithNothingToGain(b *testing.B) {
	for name, l := range map[string]loop{
		"8B":        {collective: pattern.AllReduce, bytes: 8, calls: 1_000_000},
		"few-calls": {collective: pattern.AllReduce, bytes: 64 << 10, calls: 50, work: 3000},
		"new-sizes": {collective: pattern.AllReduce, bytes: 8, calls: 10_000, varies: true},
	} {
		b.Run(name, func(b *testing.B) {
			ratio := shuffledRounds(b, l.with(b, "default"), l.with(b, "again"), l.learning(b, coll.TeamOption{}, "first", "second"))
			for _, name := range []string{"again", "first", "second"} {
				b.ReportMetric(ratio(name, "default"), name+"/default")
			}
		})
	}
}
