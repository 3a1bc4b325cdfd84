package platforms

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/tutti-hpc/tutti/internal/model"
	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
)

// Point is a call to predict. Set at least its Collective, Transport, Ranks, Hosts and Bytes;
// [Profile.Case] gives the transport and the hosts.
type Point = choice.Point

// ParseChoice reads a way to run the point's collective, as in "ring,push".
func ParseChoice(at Point, text string) (schedule.Choice, error) {
	return choice.Parse(at.Collective, text)
}

// Model predicts the seconds that one call takes on a profile's machine, with the ranks spread
// evenly over the point's hosts. It is safe for concurrent use.
//
// A method with a context returns as soon as that ends. Its work stops after the rank at hand.
type Model struct {
	hardware model.Hardware
	sketches sync.Map // of *model.Sketch, by sketchKey
}

type sketchKey struct {
	algorithm    *pattern.Algorithm
	params       pattern.Params
	ranks, hosts int
}

// NewModel makes the model of a profile.
func NewModel(p *Profile) *Model { return &Model{hardware: p.Hardware} }

// Simulate runs all ranks' schedules as discrete events.
func (m *Model) Simulate(ctx context.Context, at Point, c schedule.Choice) (seconds float64, err error) {
	if err := check(at, c); err != nil {
		return 0, err
	}
	return await(ctx, func() (float64, error) { return model.Simulate(ctx, &m.hardware, at, c) })
}

// EstimateContext approximates Simulate from the patterns of a few ranks. Once it has seen an
// algorithm on a layout, it takes microseconds for any size and protocol.
func (m *Model) EstimateContext(ctx context.Context, at Point, c schedule.Choice) (seconds float64, err error) {
	sketch, err := m.sketch(ctx, at, c)
	if err != nil {
		return 0, err
	}
	seconds = sketch.Estimate(&m.hardware, at, c)
	for _, mode := range [...]schedule.Mode{at.Sync.In, at.Sync.Out} {
		if mode == schedule.AllSync {
			barrier := choice.Case{Collective: pattern.Barrier, Ranks: at.Ranks, Hosts: at.Hosts}
			seconds += m.Estimate(Point{Case: barrier}, model.SyncBarrier()) - m.hardware.Node.Call.Seconds()
		}
	}
	return seconds, nil
}

// Estimate is EstimateContext with no way to stop it, and with +Inf in place of an error.
func (m *Model) Estimate(at Point, c schedule.Choice) (seconds float64) {
	seconds, err := m.EstimateContext(context.Background(), at, c)
	if err != nil {
		return math.Inf(1)
	}
	return seconds
}

// Effort predicts the processor time that Simulate takes. It returns at once after an estimate of the choice.
func (m *Model) Effort(at Point, c schedule.Choice) time.Duration {
	sketch, err := m.sketch(context.Background(), at, c)
	if err != nil {
		return 0 // Simulate will refuse it
	}
	return sketch.Effort(&m.hardware, at, c)
}

func (m *Model) sketch(ctx context.Context, at Point, c schedule.Choice) (*model.Sketch, error) {
	if err := cmp.Or(check(at, c), context.Cause(ctx)); err != nil {
		return nil, err
	}
	key := sketchKey{c.Algorithm, c.Params, at.Ranks, at.Hosts}
	if known, ok := m.sketches.Load(key); ok {
		return known.(*model.Sketch), nil
	}
	return await(ctx, func() (*model.Sketch, error) {
		sketch, err := model.NewSketch(ctx, &m.hardware, at.Case, c.Algorithm, c.Params)
		if err == nil {
			m.sketches.Store(key, sketch)
		}
		return sketch, err
	})
}

func check(at Point, c schedule.Choice) error {
	if c.Algorithm == nil || c.Algorithm.Collective != at.Collective {
		return fmt.Errorf("the choice has no algorithm of %s; ParseChoice gives one", at.Collective)
	}
	return model.CheckPoint(at)
}

// await stops waiting for work when ctx ends. Work can look at ctx only between ranks, and in a
// team of 65,536 one rank's schedule may take many seconds to lower.
func await[T any](ctx context.Context, work func() (T, error)) (none T, _ error) {
	var value T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = work()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}
