package mpi

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/results"
	"github.com/tutti-hpc/tutti/internal/results/access"
)

// mpichSelection is like [OpenMPIRules]. It needs no promises, since its rules can test a call.
func mpichSelection(runs []results.Run, which string) (*access.Selection, error) {
	rules, err := exportRules(mpich, runs, which, Promises{})
	if err != nil {
		return nil, err
	}
	return rules.selection(mpichLeaf)
}

// trees are MPICH's own, by collective. Below that level the order of keys matters, so they stay text.
type trees struct {
	Main   map[string]json.RawMessage `json:"main"`
	Device map[string]json.RawMessage `json:"device,omitempty"`
}

// node is a JSON object of alternating keys and values. MPICH takes the first key whose test passes, and never backtracks.
func node(pairs ...string) string {
	var members []string
	for pair := range slices.Chunk(pairs, 2) {
		members = append(members, fmt.Sprintf("%q:%s", pair[0], pair[1]))
	}
	return "{" + strings.Join(members, ",") + "}"
}

// selection takes the leaf for each rule from a function, so that a probe can have others.
func (r *Rules) selection(leaf func(pattern.Collective, forced) string) (_ *access.Selection, err error) {
	var own trees
	if json.Unmarshal([]byte(r.builtIn), &own) != nil || own.Main == nil {
		return nil, errors.New("its search did not keep MPICH's built-in rules, which the file must repeat; run tutti tune --tune-mpi again")
	}
	s := &access.Selection{}
	for _, c := range pattern.Collectives() {
		key := "collective=" + collectives[c].name
		if !slices.ContainsFunc(r.blocks, func(b block) bool { return b.collective == c }) {
			continue
		}
		own.Main[key] = r.tree(c, string(own.Main[key]), func(f forced) string { return leaf(c, f) })
		if byDevice := string(own.Device[key]); byDevice != "" && mpichCollectives[c].device {
			// A test that fails, with none after it, finds nothing. The device then passes the call on.
			own.Device[key] = r.tree(c, byDevice, func(forced) string { return node("comm_type=inter", byDevice) })
			s.Bypass = append(s.Bypass, mpichPrefix(c)+"_DEVICE_COLLECTIVE=0")
		}
	}
	if s.Main, err = indent(own.Main); err == nil && s.Bypass != nil {
		s.Device, err = indent(own.Device)
	}
	return s, err
}

func indent(tree map[string]json.RawMessage) ([]byte, error) {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(tree)) {
		pairs = append(pairs, key, string(tree[key]))
	}
	var text bytes.Buffer
	err := json.Indent(&text, []byte(node(pairs...)+"\n"), "", " ")
	return text.Bytes(), err
}

// tree is a collective's rules, with own for every other call.
func (r *Rules) tree(c pattern.Collective, own string, leaf func(forced) string) json.RawMessage {
	var teams []string
	last := 0
	for _, b := range r.blocks {
		if b.collective != c {
			continue
		}
		if b.ranks-1 > last {
			teams = append(teams, fmt.Sprint("comm_size<=", b.ranks-1), own)
		}
		ruled := b.bySize(own, leaf)
		if guard := mpichCollectives[c].guard; guard != nil {
			ruled = node(guard[0], ruled, guard[1], own)
		}
		teams, last = append(teams, fmt.Sprint("comm_size<=", b.ranks), ruled), b.ranks
	}
	return json.RawMessage(node("comm_type=intra", node(append(teams, "comm_size=any", own)...), "comm_type=inter", own))
}

func (b *block) bySize(own string, leaf func(forced) string) string {
	how := mpichCollectives[b.collective]
	var sizes []string
	for i, r := range b.rules {
		subtree := own
		if r.id != 0 {
			subtree = leaf(r.forced)
		}
		switch how.algorithms[r.name].needs {
		case powerOfTwoRanks:
			subtree = node("comm_size=pow2", subtree, "comm_size=any", own)
		case elementForEachRank:
			subtree = node("count<pow2", own, "count=any", subtree)
		}
		if len(b.rules) == 1 {
			return subtree
		}
		if i+1 == len(b.rules) {
			break
		}
		end := b.rules[i+1].from
		if how.size == totalSize {
			end *= b.ranks
		}
		// MPICH reads a threshold as an int.
		if sizes = append(sizes, fmt.Sprint(how.size, "<=", min(end-1, math.MaxInt32)), subtree); end > math.MaxInt32 {
			break
		}
	}
	return node(append(sizes, how.size+"=any", own)...)
}

func mpichLeaf(c pattern.Collective, f forced) string {
	name, kind := collectives[c].name, "intra"
	if f.name == "nb" {
		kind = "allcomm"
	}
	var parameters []string
	for parameter := range strings.FieldsSeq(mpichCollectives[c].algorithms[f.name].parameters) {
		parameters = append(parameters, parameter, "{}")
	}
	return node(fmt.Sprintf("algorithm=MPIR_%s%s_%s_%s", strings.ToUpper(name[:1]), name[1:], kind, f.name), node(parameters...))
}
