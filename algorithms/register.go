package algorithms

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"math"
	"regexp"
	"slices"

	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/registry"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
	"github.com/tutti-hpc/tutti/internal/plan/verify"
)

// Register verifies an algorithm on small teams and adds a copy of it to the catalog, or says why it is wrong.
// Every rank must register the same ones, before its first team, table, choice or command.
func Register(a pattern.Algorithm) error {
	if err := register(pattern.Clone(&a)[0]); err != nil {
		return fmt.Errorf("registering %s %q: %w", a.Collective, a.Name, err)
	}
	return nil
}

func register(a *pattern.Algorithm) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("it panics: %v", cause)
		}
	}()
	if err := checkDeclaration(a); err != nil {
		return err
	}
	hash := fnv.New64a()
	fmt.Fprint(hash, a.Collective, a.Name, a.Params, a.Traits(), a.Cost.Text)
	if err := prove(a, hash); err != nil {
		return err
	}
	return registry.Add(a, hash.Sum64())
}

// checkName refuses what the text of a choice could not hold.
func checkName(name string, reserved []string) error {
	if !regexp.MustCompile(`^[a-z][a-z0-9-]{0,39}$`).MatchString(name) || slices.Contains(reserved, name) {
		return fmt.Errorf("the name %q must be up to 40 of a-z, 0-9 and -, start with a letter, and be none of %v", name, reserved)
	}
	return nil
}

func checkDeclaration(a *pattern.Algorithm) error {
	switch {
	case !slices.Contains(pattern.Collectives(), a.Collective):
		return errors.New("there is no such collective")
	case a.Pattern == nil || a.Cost.Of == nil:
		return errors.New("it needs a Pattern and a Cost")
	case len(a.Params) > len(pattern.Params{}):
		return fmt.Errorf("it may have at most %d parameters", len(pattern.Params{}))
	}
	keys := []string{"algorithm", "protocol", "store", "network", "segment"}
	for _, param := range a.Params {
		if err := checkName(param.Name, keys); err != nil {
			return err
		}
		if len(param.Try) == 0 || slices.Min(param.Try) < param.Min || slices.Max(param.Try) > param.Max {
			return fmt.Errorf("the parameter %s needs values to Try, from its Min to its Max", param.Name)
		}
		keys = append(keys, param.Name)
	}
	inBench := []string{"default", "baseline"}
	return checkName(a.Name, slices.Concat(schedule.ProtocolNames, schedule.StoreNames, inBench))
}

// Every rank repeats the proof as it starts, so only the smallest teams get all that "tutti verify" tries.
const (
	fullyProvedRanks = 3
	provedRanks      = 12
)

// prove runs the verifier, and writes the moves that it proved to hash.
func prove(a *pattern.Algorithm, hash io.Writer) error {
	suite, proved := verify.Suite{Catalog: registry.BuiltIn(pattern.Barrier)}, false
	for ranks := 1; ranks <= provedRanks; ranks++ {
		for _, s := range suite.Scenarios(a, ranks) {
			call := s.Calls[0]
			if ranks > fullyProvedRanks {
				s.Calls = oncePerRoot(*call, s.Layout)
			}
			if err := verify.Prove(context.Background(), s); err != nil {
				return err
			}
			rounds, sent := a.Cost.Of(s.Layout, call.Choice.Params)
			if rounds < 0 || sent < 0 || math.IsNaN(sent) || math.IsInf(sent, 0) {
				return fmt.Errorf("its cost, %q, is malformed or negative on %d ranks", a.Cost.Text, ranks)
			}
			for rank := range ranks {
				fmt.Fprint(hash, a.Build(pattern.CallContext{Layout: s.Layout, Rank: rank, Root: call.Root, Perm: call.Perm}, call.Choice.Params))
			}
			proved = proved || ranks > 1
		}
	}
	if !proved {
		return fmt.Errorf("it cannot be proved, as its Needs refuses every team of 2 to %d ranks", provedRanks)
	}
	return nil
}

// oncePerRoot shortens a call to one segment of unequal blocks.
func oncePerRoot(call verify.Call, layout *pattern.Layout) (calls []*verify.Call) {
	a := call.Choice.Algorithm
	call.Edges, call.Announced = nil, false
	call.Count, call.Choice.Segment = a.BlocksPerShare(layout, call.Choice.Params)+1, 0
	for call.Root = 0; call.Root == 0 || a.Collective.Rooted() && call.Root < layout.Size(); call.Root++ {
		calls = append(calls, new(call))
	}
	return calls
}
