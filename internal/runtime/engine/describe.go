package engine

import (
	"fmt"
	"hash/fnv"
	"strings"
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
	"github.com/tutti-hpc/tutti/internal/runtime/kernel"
	"github.com/tutti-hpc/tutti/internal/runtime/transport"
)

// A call's description lists all that its ranks must agree on. Every header carries its digest, and
// says where the sender keeps the text, so that a disagreement can be put into words.

const (
	descriptions     = 12 // that a team keeps for its peers to read
	textBytes        = 256
	descriptionBytes = int(unsafe.Sizeof(description{}))
	countsMark       = "\x01"
	separator        = "; "
	functionFact     = separator + "the operator "

	descriptionsOffset = int(unsafe.Offsetof(control{}.descriptions))
)

// description is a plan's, as peers read it. The counts are put into words only when that is needed.
type description struct {
	digest    digest
	announced bool
	listed    int // how many counts there are; 0 if there is only the first
	counts    [8]int
	text      [textBytes]byte
}

func (d *description) set(p *plan) {
	d.digest, d.announced, d.listed, d.counts[0] = p.digest, p.key.is(announced), 0, p.count
	if p.key.sharesCounts() {
		d.listed = len(p.lists.Counts)
		copy(d.counts[:], p.lists.Counts)
	}
}

// fill puts the counts into a recipe's description.
func (d *description) fill(text string) string {
	counts := fmt.Sprint(d.counts[0])
	switch {
	case d.listed > len(d.counts):
		counts = fmt.Sprintf("%s …] (digest %x)", strings.TrimSuffix(fmt.Sprint(d.counts), "]"), d.digest)
	case d.listed > 0:
		counts = fmt.Sprint(d.counts[:d.listed])
	}
	return strings.Replace(text, countsMark, counts, 1)
}

func (p *plan) describe() string {
	var d description
	d.set(p)
	return d.fill(p.description)
}

func describe(k *key, perm []int, c schedule.Choice) string {
	facts := []string{"collective " + k.name()}
	add := func(format string, args ...any) { facts = append(facts, fmt.Sprintf(format, args...)) }
	if k.Operator != nil && k.Operator.Operand != "" {
		add("%s", k.Operator.Operand)
	}
	if k.Collective != pattern.Barrier {
		add("type %s", kernel.DescribeType(k.elemType()))
	}
	switch {
	case k.Collective == pattern.Barrier || k.is(Variable) && !k.sharesCounts():
	case k.is(sliced) && k.perm != 0:
		add("count %d", k.perm)
	case k.is(Variable):
		add("counts %s", countsMark)
	default:
		add("count %s", countsMark)
	}
	if k.Collective.Reduces() {
		add("operator %s", k.Operator)
	}
	if k.Collective.Rooted() {
		add("root %d", k.Root)
	}
	if perm != nil {
		add("permutation %s", brief(perm))
	}
	add("sync %s", k.Sync)
	switch {
	case k.loose() && k.is(inPlace):
		add("symmetric buffers in place")
	case k.is(Symmetric):
		add("symmetric buffers")
	default:
		add("ordinary buffers")
	}
	add("choice %s", c)
	if k.Collective.Reduces() && k.Operator.Function != "" {
		return strings.Join(facts, separator) + functionFact + k.Operator.Function
	}
	return strings.Join(facts, separator)
}

func brief(values []int) string {
	text := fmt.Sprint(values)
	if len(text) > 40 {
		return fmt.Sprintf("%s… (digest %x)", text[:20], hash(text))
	}
	return text
}

func hash(text string) uint32 {
	h := fnv.New32a()
	h.Write([]byte(text))
	return h.Sum32()
}

// digest stands for a description. Its low bits are those of the operator's function, or 0 where
// that cannot be named, and may then be any.
type digest uint32

const functionBits digest = 1<<8 - 1

func digestOf(description string) digest {
	facts, function, named := strings.Cut(description, functionFact)
	d := digest(hash(facts)) &^ functionBits
	if named {
		d |= digest(hash(function))%functionBits + 1
	}
	return d
}

// countsDigest is what the counts add to a recipe's digest.
func countsDigest(counts []int) digest { return digest(hashList(counts)>>32) &^ functionBits }

// withCount adds a message's count, modulo nearly 2³², to a digest that names no function.
func (d digest) withCount(n int) digest {
	return d + digest(n/int(functionBits))*(functionBits+1) + digest(n%int(functionBits)) + 1
}

// countIn is the count that withCount has added to make the other digest.
func (d digest) countIn(other digest) int {
	added := other - d - 1
	return int(added/(functionBits+1))*int(functionBits) + int(added&functionBits)
}

func (d digest) differs(other digest) bool {
	return d != other && ((d^other)&^functionBits != 0 || d&functionBits != 0 && other&functionBits != 0)
}

// publish puts a plan's description where peers can read it, over the oldest one.
func (t *Team) publish(p *plan) {
	t.lastPublished = (t.lastPublished + 1) % descriptions
	p.published, t.published[t.lastPublished] = t.lastPublished, p
	d := (*description)(unsafe.Pointer(&t.control.descriptions[p.published]))
	if d.set(p); t.publishedText[p.published] != p.recipe {
		t.publishedText[p.published] = p.recipe
		writeText(d.text[:], p.description)
	}
}

// readDescription gives the text that a member has published for a digest.
func (t *Team) readDescription(peer int, index uint8, wanted digest) string {
	var d description
	m, memory := t.members[peer], bytesAt(unsafe.Pointer(&d), descriptionBytes)
	at := m.at(descriptionsOffset + int(index%descriptions)*descriptionBytes)
	if t.endpoint.Get(m.rank, []transport.Piece{{At: at, Data: memory}}) != nil || d.digest != wanted && !d.announced {
		return "other arguments"
	}
	return d.fill(textOf(d.text[:]))
}

func inWords(description string) string { return strings.ReplaceAll(description, separator, ", ") }

func (t *Team) currentCall() string {
	if t.current == nil {
		return "no call"
	}
	return fmt.Sprintf("call %d (%s)", t.calls, inWords(t.current.describe()))
}
