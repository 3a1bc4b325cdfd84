// Package fit finds the hardware on which classic algorithms take the times that an MPI was seen to take.
package fit

import (
	"context"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/tutti-hpc/tutti/internal/model"
	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
)

// classics lists the algorithms that MPIs choose from. A benchmark does not say which one ran,
// so the fastest on two-sided messages stands in for it.
var classics = map[pattern.Collective]string{
	pattern.Barrier:       "dissemination,radix=2 hierarchical",
	pattern.Broadcast:     "k-nomial,radix=2 scatter-allgather hierarchical",
	pattern.Reduce:        "k-nomial,radix=2 rabenseifner hierarchical",
	pattern.AllReduce:     "recursive-doubling rabenseifner hierarchical hierarchical-circulant",
	pattern.Gather:        "k-nomial,radix=2 flat",
	pattern.Scatter:       "k-nomial,radix=2 flat",
	pattern.AllGather:     "recursive-doubling bruck,radix=2 ring hierarchical",
	pattern.Exchange:      "bruck,radix=2 pairwise",
	pattern.ReduceScatter: "recursive-halving pairwise",
	pattern.Scan:          "recursive-doubling",
	pattern.ExScan:        "recursive-doubling",
	pattern.Permute:       "direct",
	pattern.Halo:          "direct,messages=3",
}

// An MPI predicts the calls of a library on any hardware. It is not safe for concurrent use.
type MPI struct {
	standIns map[sketchKey][]standIn
}

type standIn struct {
	choice schedule.Choice
	sketch *model.Sketch
}

// sketchKey is what a sketch depends on, of all that a fit changes.
type sketchKey struct {
	choice.Case
	switchHosts int
}

func (m *MPI) sketches(ctx context.Context, h *model.Hardware, at choice.Case) ([]standIn, error) {
	key := sketchKey{at, min(h.Network.SwitchHosts, at.Hosts)}
	if known := m.standIns[key]; known != nil {
		return known, nil
	}
	var all []standIn
	layout := pattern.EvenLayout(at.Ranks, at.Hosts)
	for text := range strings.FieldsSeq(classics[at.Collective]) {
		c, err := choice.Parse(at.Collective, text+",two-sided")
		if err != nil {
			return nil, err
		}
		if choice.Legal(c, at, layout) != nil || c.Algorithm.Hierarchical && (at.Hosts == 1 || at.Hosts == at.Ranks) {
			continue
		}
		sketch, err := model.NewSketch(ctx, h, at, c.Algorithm, c.Params)
		if err != nil {
			return nil, err
		}
		all = append(all, standIn{c, sketch})
	}
	if all == nil {
		return nil, fmt.Errorf("no classic algorithm runs %s", at.Describe())
	}
	if m.standIns == nil {
		m.standIns = map[sketchKey][]standIn{}
	}
	m.standIns[key] = all
	return all, nil
}

// fastest estimates each stand-in.
func (m *MPI) fastest(ctx context.Context, h *model.Hardware, at choice.Point) (best standIn, seconds float64, err error) {
	all, err := m.sketches(ctx, h, at.Case)
	seconds = math.Inf(1)
	for _, s := range all {
		if estimate := s.sketch.Estimate(h, at, s.choice); estimate < seconds {
			best, seconds = s, estimate
		}
	}
	return best, seconds, err
}

// Predict simulates the stand-in with the least estimate, unless the predicted effort of that passes a limit.
func (m *MPI) Predict(ctx context.Context, h *model.Hardware, at choice.Point) (seconds float64, estimated bool, err error) {
	const limit = 50 * time.Millisecond
	if err := model.CheckPoint(at); err != nil {
		return 0, false, err
	}
	best, seconds, err := m.fastest(ctx, h, at)
	if err != nil || best.sketch.Effort(h, at, best.choice) > limit {
		return seconds, true, err
	}
	seconds, err = model.Simulate(ctx, h, at, best.choice)
	return seconds, false, err
}
