package engine

import (
	"errors"
	"fmt"

	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/runtime/transport"
)

// exposure is where peers find one of this rank's buffers.
type exposure struct {
	at    transport.Addr
	bytes int
}

func (e exposure) String() string {
	return fmt.Sprintf("byte %d of heap pool %d", e.at.Offset(), e.at.Region())
}

// Locate says where a buffer lies in the symmetric heap.
func (t *Team) Locate(buffer []byte) string {
	at, _ := t.endpoint.Expose(transport.Regions, buffer) // which is no region, so nothing is lent
	return exposure{at: at}.String()
}

// Do makes a call and waits for it. An error finishes the team.
func (t *Team) Do(c *Call) error {
	if t.pending {
		t.drain()
	}
	return t.do(c)
}

// NewLists gives empty lists for the next Do. The team holds them, so that they need no allocation.
func (t *Team) NewLists() *Lists {
	t.lists = Lists{}
	return &t.lists
}

// do makes a call, or goes on with the one for which it last gave errSuspended.
func (t *Team) do(c *Call) error {
	if !t.execution.suspended {
		if !t.healthy() {
			return t.failure()
		}
		t.calls++
	}
	var err error
	switch {
	case c.is(sliced):
		err = t.runSlices(c)
	case t.learning != nil && t.learns(c):
		err = t.runLearning(c)
	case t.selections != nil && c.Forced == nil:
		err = t.runAs(nil, c)
	case c.Lists != nil:
		err = t.runListed(c)
	case c.Collective == pattern.Barrier:
		err = t.dispatch(c)
	default:
		err = t.run(c)
	}
	if err != nil && !suspends(err) && !errors.Is(err, ErrDeclined) {
		return t.failCall(c, t.calls, err)
	}
	return err
}

// dispatch does what a call needs before its plan, and runs that.
func (t *Team) dispatch(c *Call) error {
	if c.Lists != nil {
		return t.runListed(c)
	}
	if c.Collective == pattern.Barrier && t.owner.CompletePuts != nil && !t.execution.suspended {
		if err := t.owner.CompletePuts(); err != nil {
			return err
		}
	}
	return t.run(c)
}

func (t *Team) failCall(c *Call, number uint64, err error) error {
	return t.Fail(fmt.Errorf("%s (call %d): %w", c.name(), number, err))
}

func (t *Team) run(c *Call) (err error) {
	p := t.cache.recent[c.hash()]
	if p == nil || !p.key.equal(&c.key) || c.Lists != nil && !p.sameLists(c.Lists) {
		if p, err = t.findPlan(c); err != nil {
			return err
		}
	}
	if !t.execution.suspended {
		t.enter(p)
	}
	if p.counter != nil {
		return t.runTraced(p, c)
	}
	if p.special {
		return t.runSpecial(p, c)
	}
	return t.execute(p, c.In, c.Out)
}

func (t *Team) runTraced(p *plan, c *Call) (err error) {
	if !t.execution.suspended {
		t.trace.Begin(p.counter)
	}
	if p.special {
		err = t.runSpecial(p, c)
	} else {
		err = t.execute(p, c.In, c.Out)
	}
	if suspends(err) {
		t.trace.Wait()
	} else {
		t.trace.End(p.counter)
	}
	return err
}

// runSpecial is execute for the calls that are checked or averages, or whose buffers peers may touch.
func (t *Team) runSpecial(p *plan, c *Call) error {
	if p.averages {
		return t.runAverage(p, c)
	}
	return t.runPrepared(p, c)
}

func (t *Team) runPrepared(p *plan, c *Call) error {
	exposes := p.direct || c.is(Symmetric)
	if exposes && t.owner.goroutines {
		return t.runLent(p, c)
	}
	if err := t.prepare(p, c, exposes); err != nil {
		return err
	}
	return t.execute(p, c.In, c.Out)
}

// prepare exposes a special call's buffers and checks it, unless it has begun already.
func (t *Team) prepare(p *plan, c *Call, exposes bool) (err error) {
	if exposes && !t.execution.suspended {
		err = t.expose(c)
	}
	if err == nil && t.owner.checking && !c.is(setup) {
		err = t.checkCall(p)
	}
	return err
}

// runLent runs a call whose buffers goroutine ranks may touch, which must stop before it fails.
func (t *Team) runLent(p *plan, c *Call) (err error) {
	if !t.execution.suspended {
		if t.spares, err = t.owner.store.takeSpares(); err != nil {
			return err
		}
	}
	done := false
	t.control.visiting.Store(1)
	defer func() {
		if t.control.visiting.Store(0); suspends(err) {
			return // the buffers stay lent
		}
		if !done {
			if err == nil {
				t.endpoint.Abort(transport.Failed(t.endpoint.Rank(), fmt.Errorf("rank %d: its operator panicked", t.endpoint.Rank())))
			} else {
				err = t.failCall(c, t.calls, err)
			}
			t.awaitVisitors()
		}
		t.endpoint.Expose(t.spares, nil)
		t.endpoint.Expose(t.spares+1, nil)
		t.owner.store.returnSpares(t.spares)
	}()
	if err = t.failure(); err == nil {
		err = t.prepare(p, c, true)
	}
	if err == nil {
		err = t.execute(p, c.In, c.Out)
	}
	done = err == nil
	return err
}

func (t *Team) expose(c *Call) error {
	in, out := c.uses(t.rank)
	elem := t.current.elem
	for i, buffer := range [...][]byte{bytesAt(c.In, c.InLen*elem), bytesAt(c.Out, c.OutLen*elem)} {
		if t.exposed[i] = (exposure{}); len(buffer) == 0 || ![...]bool{in, out}[i] {
			continue
		}
		at, ok := t.endpoint.Expose(t.spares+transport.Region(i), buffer)
		if !ok || c.is(Symmetric) && at.Region() >= transport.FirstTeamRegion {
			return fmt.Errorf("rank %d: %s is declared symmetric, but is not part of an array from pgas.Alloc",
				t.rank, [...]string{"src", "dst"}[i])
		}
		t.exposed[i] = exposure{at, len(buffer)}
	}
	if c.loose() { // peers go by their own addresses
		src, dst := t.symmetricBuffers(t.current)
		t.addToChecksum(uint64(src.at)<<1 + uint64(dst.at))
	}
	return nil
}

// symmetricBuffers gives what a loose call has exposed, but for a rank's own share of the other buffer.
func (t *Team) symmetricBuffers(p *plan) (src, dst exposure) {
	switch src, dst = t.exposed[0], t.exposed[1]; {
	case p.form.is(inPlace) && p.key.Collective.WideIn():
		dst = src
	case p.form.is(inPlace):
		src = dst
	}
	return src, dst
}
