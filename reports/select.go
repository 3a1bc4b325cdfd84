package reports

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/results"
)

// Filter picks points. Its zero value picks all.
type Filter struct {
	Collectives        []pattern.Collective
	Ranks              []int
	Transports         []string
	MinBytes, MaxBytes int // a MaxBytes of 0 is no limit
}

func (f Filter) passes(p choice.Point) bool {
	return allows(f.Collectives, p.Collective) && allows(f.Ranks, p.Ranks) &&
		(p.Transport == "" || allows(f.Transports, p.Transport)) &&
		p.Bytes >= f.MinBytes && (f.MaxBytes == 0 || p.Bytes <= f.MaxBytes)
}

func allows[T comparable](list []T, value T) bool {
	return len(list) == 0 || slices.Contains(list, value)
}

// Newest picks the newest sweep, and the runs that can stand in one report with it: the earlier
// sweeps of its platform and goal and, if it was measured, the imports.
func Newest(runs []results.Run) []results.Run {
	newest := lastSweep(runs)
	return keep(runs, func(r results.Run) bool {
		if r.Origin == results.Imported {
			return newest == nil || newest.Origin == results.Measured
		}
		return alike(r, *newest)
	})
}

// OnPlatform is Newest among the runs of the platform with a name or fingerprint.
func OnPlatform(runs []results.Run, name string) ([]results.Run, error) {
	found := keep(runs, func(r results.Run) bool { return r.Platform.Is(name) })
	if len(found) == 0 {
		return nil, fmt.Errorf("no run is of the platform %q", name)
	}
	return Newest(found), nil
}

// Named picks runs by number or by label.
func Named(runs []results.Run, names ...string) ([]results.Run, error) {
	has := func(r results.Run, name string) bool {
		if id, err := strconv.ParseInt(strings.TrimSpace(name), 10, 64); err == nil {
			return r.ID == id
		}
		return r.Label != "" && strings.EqualFold(r.Label, strings.TrimSpace(name))
	}
	for _, name := range names {
		if !slices.ContainsFunc(runs, func(r results.Run) bool { return has(r, name) }) {
			return nil, fmt.Errorf("no run has the number or label %q", name)
		}
	}
	found := keep(runs, func(r results.Run) bool {
		return slices.ContainsFunc(names, func(name string) bool { return has(r, name) })
	})
	newest := lastSweep(found)
	if slices.ContainsFunc(found, func(r results.Run) bool { return r.Origin != results.Imported && !alike(r, *newest) }) {
		return nil, errors.New("runs of different platforms, origins or goals cannot share a report; compare them with --against")
	}
	return found, nil
}

func lastSweep(runs []results.Run) *results.Run {
	for i, r := range slices.Backward(runs) {
		if r.Origin != results.Imported {
			return &runs[i]
		}
	}
	return nil
}

// alike lets a run within one host stand with those over any network.
func alike(a, b results.Run) bool {
	host, network := results.SplitFingerprint(a.Platform.Fingerprint)
	otherHost, otherNetwork := results.SplitFingerprint(b.Platform.Fingerprint)
	return host == otherHost && (network == otherNetwork || network == "" || otherNetwork == "") && a.Origin == b.Origin && a.Goal == b.Goal
}

func keep[T any](values []T, wanted func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(values), func(v T) bool { return !wanted(v) })
}
