package coll

import (
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/runtime/engine"
)

// These fill in a call that their caller owns, so that it stays on the stack.

func moving[T any](c *engine.Call, collective pattern.Collective, dst, src []T, root int) *engine.Call {
	c.Collective, c.Root = collective, root
	engine.Bind(c, dst, src)
	return c
}

func reducing[T any](c *engine.Call, collective pattern.Collective, dst, src []T, op Op[T], root int) *engine.Call {
	c.Operator = op.resolve()
	return moving(c, collective, dst, src, root)
}

func (t *Team) do(c *engine.Call, opts []Option) error {
	if t.missing() {
		return errNoTeam
	}
	return t.team.Do(apply(c, opts))
}

func (t *Team) doListed(c *engine.Call, lists *engine.Lists, opts []Option) error {
	if t.missing() {
		return errNoTeam
	}
	held := t.team.NewLists()
	*held = *lists
	displace(c, held, opts)
	return t.team.Do(apply(c.With(held), opts))
}

// doCounted is doListed without its copy of the lists, which takes a tenth of a short call.
func (t *Team) doCounted(c *engine.Call, counts, outCounts []int, opts []Option) error {
	if t.missing() {
		return errNoTeam
	}
	lists := t.team.NewLists()
	lists.Counts, lists.OutCounts = counts, outCounts
	displace(c, lists, opts)
	return t.team.Do(apply(c.With(lists), opts))
}

func (t *Team) start(c *engine.Call, opts []Option) (*Request, error) {
	if t.missing() {
		return nil, errNoTeam
	}
	if c.Lists != nil {
		displace(c, c.Lists, opts)
	}
	r, err := t.team.Start(apply(c, opts))
	if err != nil {
		return nil, err
	}
	if t.requests == nil || t.used == len(t.requests) {
		t.requests, t.used = new([32]Request), 0
	}
	request := &t.requests[t.used]
	request.request = r
	t.used++
	return request, nil
}
