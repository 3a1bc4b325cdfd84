package engine

import (
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
	"github.com/tutti-hpc/tutti/internal/runtime/kernel"
)

// runAverage runs the plan of a sum, and divides this rank's result.
func (t *Team) runAverage(p *plan, c *Call) error {
	if t.leaving == nil {
		if err := t.runPrepared(p, c); err != nil {
			return err
		}
		if operands := t.operands(c); operands > 1 {
			kernel.Divide(p.divided, c.Out, c.Out, c.OutLen*p.elem, float64(operands))
		}
	}
	return t.leave(c)
}

// operands is how many ranks contribute to this one's result.
func (t *Team) operands(c *Call) int {
	switch {
	case c.Collective == pattern.Reduce && t.rank != c.Root:
		return 0
	case c.Collective == pattern.Scan:
		return t.rank + 1
	case c.Collective == pattern.ExScan:
		return t.rank
	}
	return t.Size()
}

// leave gives AllSync its barrier, for a call that writes dst after its plan has ended.
func (t *Team) leave(c *Call) error {
	if c.Sync.Out != schedule.AllSync {
		return nil
	}
	if t.leaving == nil {
		t.leaving = t.current
	}
	err := t.run(&Call{})
	if err == nil {
		t.current, t.leaving = t.leaving, nil
	}
	return err
}
