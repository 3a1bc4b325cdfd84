package choice

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tutti-hpc/tutti/internal/plan/schedule"
	"github.com/tutti-hpc/tutti/internal/plan/stats"
)

// noChoice is the choice of a rule for sizes that were not tuned.
const noChoice = "none"

// MaxBlocks limits each list of blocks in a rule's evidence.
const MaxBlocks = 256

// Evidence is what an application measured for a rule. It is read-only once in a table.
type Evidence struct {
	Bytes        int     `json:"bytes"`             // the size of the calls
	Start        string  `json:"start"`             // the choice that the search began with
	Settled      bool    `json:"settled,omitempty"` // the search has ended
	Blocks       []Block `json:"blocks,omitempty"`
	Confirmation []Block `json:"confirmation,omitempty"`
}

// Block has some choices that ran one right after another, each with the program's seconds from one call to the next.
type Block map[string]float64

func (e *Evidence) check() error {
	switch {
	case e == nil:
		return nil
	case e.Bytes < 0 || e.Bytes > MaxBytes:
		return fmt.Errorf(`the evidence's "bytes" must be from 0 to %d, not %d`, MaxBytes, e.Bytes)
	case max(len(e.Blocks), len(e.Confirmation)) > MaxBlocks:
		return fmt.Errorf("the evidence may have at most %d blocks", MaxBlocks)
	}
	for _, block := range slices.Concat(e.Blocks, e.Confirmation) {
		for name, seconds := range block {
			if !stats.Valid(seconds) {
				return fmt.Errorf("the evidence gives %q a time of %v seconds", name, seconds)
			}
		}
	}
	return nil
}

// Tried lists the choices in the blocks, by name.
func (e *Evidence) Tried() []string {
	all := Block{}
	for _, block := range slices.Concat(e.Blocks, e.Confirmation) {
		maps.Copy(all, block)
	}
	return slices.Sorted(maps.Keys(all))
}

// Pairs gives two choices' times in the blocks that had both: those of the confirmation, if it has enough.
func (e *Evidence) Pairs(a, b string) (ofA, ofB []float64) {
	const enough = 6
	for _, blocks := range [][]Block{e.Confirmation, e.Blocks} {
		for _, block := range blocks {
			if block[a] > 0 && block[b] > 0 {
				ofA, ofB = append(ofA, block[a]), append(ofB, block[b])
			}
		}
		if len(ofA) >= enough {
			break
		}
	}
	return ofA, ofB
}

// Gain is how much faster the program ran with a learned rule than with the choice that it began with.
func (r Rule) Gain() stats.Ratio {
	return stats.Paired(r.Evidence.Pairs(r.Choice.String(), r.Evidence.Start))
}

func (r Rule) untuned() bool { return r.Choice == schedule.Choice{} }

func sameRule(a, b Rule) bool { return a.Choice == b.Choice && a.Evidence == nil && b.Evidence == nil }

// Learned gives the rule with evidence that starts at a size, for this very case. The table may be nil.
func (t *Table) Learned(at Case, groups, from int) (Rule, bool) {
	if i := t.index(at, groups); i >= 0 {
		rule := t.Entries[i].Rules[t.Entries[i].ruleAt(from)]
		return rule, rule.From == from && rule.Evidence != nil
	}
	return Rule{}, false
}

// With is a copy of the table in which a rule holds up to a size. All other sizes select as before.
// The table may be nil.
func (t *Table) With(at Case, groups int, rule Rule, to int) *Table {
	var changed Table
	if t != nil {
		changed = *t
	}
	changed.Entries = slices.Clone(changed.Entries)
	i := changed.index(at, groups)
	if i < 0 {
		i, changed.Entries = len(changed.Entries), append(changed.Entries, Entry{Case: at, Groups: groups, Rules: []Rule{{}}, Largest: MaxBytes})
	}
	changed.Entries[i] = changed.Entries[i].with(rule, to)
	return &changed
}

// LearnedRules is the table without the rules that have no evidence, or nil if that leaves none.
func (t *Table) LearnedRules() (learned *Table) {
	for _, e := range t.Entries {
		for i, rule := range e.Rules {
			if rule.Evidence != nil {
				learned = learned.With(e.Case, e.Groups, rule, e.end(i))
			}
		}
	}
	return learned
}

func (t *Table) index(at Case, groups int) int {
	if t == nil {
		return -1
	}
	return slices.IndexFunc(t.Entries, func(e Entry) bool { return e.Case == at && e.Groups == groups })
}

// end is the largest size that a rule was tuned for.
func (e *Entry) end(rule int) int {
	if rule+1 < len(e.Rules) {
		return e.Rules[rule+1].From - 1
	}
	return e.Largest
}

// with lays a rule over the entry, whose reach beyond its ends is first put into rules.
func (e Entry) with(rule Rule, to int) Entry {
	whole := Entry{Case: e.Case, Groups: e.Groups, Rules: slices.Clone(e.Rules), Largest: MaxBytes}
	if first := &whole.Rules[0]; first.From <= tinyBytes*sizeReach {
		first.From = 0
	} else {
		first.From = (min(first.From, hugeBytes) + sizeReach - 1) / sizeReach
		whole.Rules = slices.Insert(whole.Rules, 0, Rule{})
	}
	if most := max(e.Largest, tinyBytes) * sizeReach; most < hugeBytes {
		whole.Rules = append(whole.Rules, Rule{From: most + 1})
	}
	if to < MaxBytes {
		if after := whole.Rules[whole.ruleAt(to+1)]; after.From <= to {
			whole.Rules = slices.Insert(whole.Rules, whole.ruleAt(to+1)+1, Rule{From: to + 1, Choice: after.Choice})
		}
	}
	whole.Rules = slices.DeleteFunc(whole.Rules, func(r Rule) bool { return rule.From <= r.From && r.From <= to })
	whole.Rules = append(whole.Rules, rule)
	slices.SortFunc(whole.Rules, func(a, b Rule) int { return a.From - b.From })
	whole.Rules = slices.CompactFunc(whole.Rules, sameRule)
	return whole
}
