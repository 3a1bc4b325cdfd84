package choice

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"math"
	"slices"

	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
)

// Table holds the tuned choices of one platform. It is read-only once in use.
type Table struct {
	Platform    string // the name of the machine that it was tuned for
	Fingerprint string // identifies that hardware, and after a plus sign its network
	Simulated   bool
	Warnings    []string // of the sweeps that made its rules
	Entries     []Entry  // at most one for each case and number of groups
}

// Entry is the choices of one case, by size.
type Entry struct {
	Case
	Rules   []Rule // by ascending size, from the smallest that was tuned
	Largest int    // the largest size that was tuned
	Groups  int    // of the innermost level within the hosts, in all; 0 if the ranks had no levels
}

// Describe names the entry for people.
func (e Entry) Describe() string {
	if e.Groups == 0 {
		return e.Case.Describe()
	}
	return fmt.Sprintf("%s, bound in %d groups", e.Case.Describe(), e.Groups)
}

// Rule is the choice from one size up to that of the next rule. With an empty choice, it marks sizes
// that were not tuned.
type Rule struct {
	From     int
	Choice   schedule.Choice
	Evidence *Evidence // if it was learned in an application
}

// Canonical drops the distinctions that make no difference to how a call runs.
func (c Case) Canonical() Case {
	c.Ordered = c.Ordered && c.Collective.Reduces()
	if c.Collective == pattern.Barrier {
		c.Sync, c.Symmetric = schedule.Sync{}, false
	}
	if c.Hosts == 1 && c.Transport != "local" {
		c.Transport = "shm"
	}
	return c
}

// Shape gives the layout as hosts by ranks on each, as in "2x4".
func (c Case) Shape() string {
	if c.Hosts < 1 || c.Ranks%c.Hosts != 0 {
		return fmt.Sprintf("%d ranks on %d hosts", c.Ranks, c.Hosts)
	}
	return fmt.Sprintf("%dx%d", c.Hosts, c.Ranks/c.Hosts)
}

// Describe names the case for people, as in "allreduce on shm 1x4, symmetric".
func (c Case) Describe() string {
	return fmt.Sprintf("%s on %s %s%s", c.Collective, c.Transport, c.Shape(), c.Variant())
}

// Variant is the end of Describe: how the case differs from an ordinary call.
func (c Case) Variant() (text string) {
	if c.Sync != (schedule.Sync{}) {
		text += ", sync " + c.Sync.String()
	}
	if c.Symmetric {
		text += ", symmetric"
	}
	if c.Ordered {
		text += ", ordered"
	}
	return text
}

// Add extends the entry with the winner at a size above all earlier ones. A new choice takes over
// halfway, by ratio, from the last size.
func (e *Entry) Add(bytes int, winner schedule.Choice) {
	switch {
	case len(e.Rules) == 0:
		e.Rules = []Rule{{From: bytes, Choice: winner}}
	case e.Rules[len(e.Rules)-1].Choice != winner:
		halfway := int(math.Sqrt(float64(e.Largest) * float64(bytes)))
		e.Rules = append(e.Rules, Rule{From: max(halfway, e.Largest+1), Choice: winner})
	}
	e.Largest = bytes
}

// ruleAt is the place of the rule for a size. The first and the last rule extend outwards.
func (e *Entry) ruleAt(bytes int) int {
	i, exact := slices.BinarySearchFunc(e.Rules, bytes, func(r Rule, bytes int) int { return cmp.Compare(r.From, bytes) })
	if exact {
		return i
	}
	return max(i-1, 0)
}

// Digest is the same for two tables that select alike, whatever their labels. It is 0 for nil.
func (t *Table) Digest() uint64 {
	if t == nil {
		return 0
	}
	hash := fnv.New64a()
	for _, e := range t.Entries {
		fmt.Fprintln(hash, e.Describe(), e.Largest)
		for _, rule := range e.Rules {
			fmt.Fprintln(hash, rule.From, rule.Choice)
		}
	}
	return hash.Sum64()
}

// Merge is the table with the newer one's labels and rules laid over it. Either may be nil.
func (t *Table) Merge(newer *Table) *Table {
	if t == nil || newer == nil {
		return cmp.Or(t, newer)
	}
	merged := *newer
	merged.Entries = slices.Clone(t.Entries)
	for _, e := range newer.Entries {
		if i := slices.IndexFunc(merged.Entries, func(old Entry) bool { return old.Case == e.Case && old.Groups == e.Groups }); i >= 0 {
			merged.Entries[i] = overlay(merged.Entries[i], e)
		} else {
			merged.Entries = append(merged.Entries, e)
		}
	}
	if slices.ContainsFunc(t.Entries, func(old Entry) bool { return !slices.ContainsFunc(newer.Entries, old.replacedBy) }) {
		kept := slices.DeleteFunc(slices.Clone(t.Warnings), func(text string) bool { return slices.Contains(newer.Warnings, text) })
		merged.Warnings = slices.Concat(kept, newer.Warnings)
	}
	return &merged
}

func (e Entry) replacedBy(newer Entry) bool {
	return e.Case == newer.Case && e.Groups == newer.Groups && newer.Rules[0].From <= e.Rules[0].From && newer.Largest >= e.Largest
}

// overlay keeps the old rules for the sizes that the newer entry did not reach.
func overlay(old, newer Entry) Entry {
	if slices.ContainsFunc(newer.Rules, Rule.untuned) {
		for i, rule := range newer.Rules {
			if !rule.untuned() {
				old = old.with(rule, newer.end(i))
			}
		}
		return old
	}
	below := slices.DeleteFunc(slices.Clone(old.Rules), func(r Rule) bool { return r.From >= newer.Rules[0].From })
	rules := append(below, newer.Rules...)
	if old.Largest > newer.Largest {
		above := slices.Clone(old.Rules[old.ruleAt(newer.Largest+1):])
		above[0].From = max(above[0].From, newer.Largest+1)
		rules = append(rules, above...)
	}
	rules = slices.CompactFunc(rules, sameRule)
	return Entry{Case: newer.Case, Groups: newer.Groups, Rules: rules, Largest: max(old.Largest, newer.Largest)}
}
