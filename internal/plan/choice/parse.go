package choice

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/registry"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
)

const maxChoiceText = 256

// Parse reads the form that Choice.String prints. Letter case, spaces and order do not matter, and
// all but the algorithm may be left out.
func Parse(collective pattern.Collective, text string) (schedule.Choice, error) {
	c, err := ParseRule(collective, text)
	if c.MPI != schedule.NoMPI {
		return schedule.Choice{}, fmt.Errorf("choice %q: only a table may name the MPI, for the preloaded library", text)
	}
	return c, err
}

// ParseRule is Parse for a table, whose choices may name the MPI.
func ParseRule(collective pattern.Collective, text string) (schedule.Choice, error) {
	if len(text) > maxChoiceText {
		return schedule.Choice{}, fmt.Errorf("a choice has at most %d characters, not %d", maxChoiceText, len(text))
	}
	c, err := parse(collective, text)
	if err != nil {
		return schedule.Choice{}, fmt.Errorf("choice %q: %w", text, err)
	}
	return c, nil
}

// setting is one word of a choice, with the key that a bare word leaves unsaid.
type setting struct{ key, value string }

func parse(collective pattern.Collective, text string) (c schedule.Choice, err error) {
	settings, err := split(text)
	if err != nil {
		return c, err
	}
	if c.MPI, settings, err = takeDelegation(collective, settings); err != nil || c.MPI != schedule.NoMPI && len(settings) == 0 {
		return c, err
	}
	named := indexOf(settings, "algorithm")
	if named < 0 {
		return c, fmt.Errorf("it names no algorithm; `tutti algorithms` lists those for %s", collective)
	}
	if c.Algorithm, err = registry.Find(collective, settings[named].value); err != nil {
		return c, err
	}
	c.Params = c.Algorithm.Defaults()
	for _, s := range slices.Delete(slices.Clone(settings), named, named+1) {
		if err := s.apply(&c); err != nil {
			return c, err
		}
	}
	if indexOf(settings, "network") < 0 {
		c.Far = schedule.DefaultFar(c.Near)
	}
	return c, nil
}

func split(text string) (settings []setting, err error) {
	for word := range strings.SplitSeq(strings.ToLower(strings.Join(strings.Fields(text), "")), ",") {
		if word == "" {
			continue
		}
		key, value, keyed := strings.Cut(word, "=")
		if !keyed {
			key, value = keyOf(word), word
		}
		if i := indexOf(settings, key); i >= 0 {
			return nil, fmt.Errorf("%q and %q would both be the %s; %s", settings[i].value, value, key, bareWords)
		}
		settings = append(settings, setting{key, value})
	}
	return settings, nil
}

var bareWords = fmt.Sprintf("give one algorithm, one protocol (%s) and one store kind (%s)",
	strings.Join(schedule.ProtocolNames, ", "), strings.Join(schedule.StoreNames, ", "))

func keyOf(word string) string {
	switch {
	case slices.Contains(schedule.ProtocolNames, word):
		return "protocol"
	case slices.Contains(schedule.StoreNames, word):
		return "store"
	}
	return "algorithm"
}

func indexOf(settings []setting, key string) int {
	return slices.IndexFunc(settings, func(s setting) bool { return s.key == key })
}

func (s setting) apply(c *schedule.Choice) (err error) {
	switch s.key {
	case "protocol":
		c.Near, err = oneOf[schedule.Protocol](s, schedule.ProtocolNames)
	case "store":
		c.Store, err = oneOf[schedule.Store](s, schedule.StoreNames)
	case "network":
		if c.Far, err = oneOf[schedule.Protocol](s, schedule.ProtocolNames); err == nil && !c.Far.Networked() {
			return fmt.Errorf("the %s protocol does not work between hosts; use push or inline", c.Far)
		}
	case "segment":
		bytes, err := humanize.ParseBytes(s.value)
		if err != nil || bytes > schedule.MaxSegment {
			return fmt.Errorf("the segment must be a size up to %dKiB, not %q", schedule.MaxSegment>>10, s.value)
		}
		c.Segment = int(bytes)
	default:
		return s.applyParam(c)
	}
	return err
}

func (s setting) applyParam(c *schedule.Choice) error {
	i := c.Algorithm.ParamIndex(s.key)
	if i < 0 {
		keys := []string{"segment", "network"}
		for _, param := range c.Algorithm.Params {
			keys = append(keys, param.Name)
		}
		return fmt.Errorf("%s has no setting %q; it has %s", c.Algorithm.Name, s.key, strings.Join(keys, ", "))
	}
	param := c.Algorithm.Params[i]
	value, err := strconv.Atoi(s.value)
	if err != nil || value < param.Min || value > param.Max {
		return fmt.Errorf("%s takes a %s from %d to %d, not %q", c.Algorithm.Name, param.Name, param.Min, param.Max, s.value)
	}
	c.Params[i] = value
	return nil
}

func oneOf[T ~uint8](s setting, names []string) (T, error) {
	i := slices.Index(names, s.value)
	if i < 0 {
		return 0, fmt.Errorf("unknown %s %q; choose from %s", s.key, s.value, strings.Join(names, ", "))
	}
	return T(i), nil
}

// builtIn parses a choice written in this package, all of which the tests reach.
func builtIn(collective pattern.Collective, text string) schedule.Choice {
	c, err := Parse(collective, text)
	if err != nil {
		panic(err)
	}
	return c
}
