package tuner

import (
	"context"
	"math"
	"time"

	"github.com/tutti-hpc/tutti/internal/plan/schedule"
	"github.com/tutti-hpc/tutti/internal/plan/search"
)

const (
	passes     = 6   // visits to each point, spread out because a machine's state lasts for a while
	mostBlocks = 300 // at one point; more would tell nothing new

	// Shares of a job's budget.
	confirmShare = 0.25
	bisectShare  = 0.05
)

// explore shares out, pass by pass, the time that confirmation and bisection will not need.
func (j *jobSweep) explore(ctx context.Context, points []*point) error {
	for pass := range passes {
		var confirmation time.Duration
		claims, total := make([]float64, len(points)), 0.0
		for i, p := range points {
			confirmation += p.cost * time.Duration(leastRounds*(max(len(p.Finalists(0)), 3)+len(j.mpis)))
			claims[i] = p.claim()
			total += claims[i]
		}
		end := j.end.Add(-max(confirmation, j.share(confirmShare)) - j.share(bisectShare))
		portion := float64(time.Until(end)) / float64(passes-pass)
		for i, p := range points {
			if claims[i] == 0 {
				continue
			}
			p.credit += time.Duration(portion * claims[i] / total)
			if err := j.visit(ctx, p, pass, end); err != nil {
				return err
			}
		}
	}
	return nil
}

// claim is a point's share of the time, by what it may gain. Dear points get more of it, but fewer samples.
func (p *point) claim() float64 {
	return p.weight * p.PossibleGain() * math.Cbrt(p.cost.Seconds()*float64(min(p.Size(), 100)))
}

// visit runs blocks until the point's credit is spent, or it has nothing left to gain.
func (j *jobSweep) visit(ctx context.Context, p *point, pass int, end time.Time) error {
	if err := j.pause(ctx, "searching", p); err != nil {
		return err
	}
	samples := int(p.credit / max(p.cost, 1))
	size := min(max(samples/2, 5), search.BlockSize)
	for first := true; p.credit > 0 && time.Now().Before(end); first = false {
		start := time.Now()
		var block []schedule.Choice
		switch {
		case p.Blocks() >= mostBlocks*(pass+1)/passes, p.PossibleGain() == 0:
			p.credit = 0
			return nil
		case first && pass == 0:
			block = p.Scout(min(max(samples*5/2, 4), search.BlockSize))
		case first && samples >= 2*search.BlockSize: // with fewer, it would leave none for new candidates
			block = p.Revisit(size+2, p.Hints()...)
		case pass < passes-1:
			block = p.Explore(size)
		default:
			block = p.Refine(search.BlockSize / 2)
		}
		if err := j.try(ctx, p, block); err != nil {
			return err
		}
		p.credit -= time.Since(start)
	}
	return nil
}

// exhaust times every distinct candidate in every pass, and the best of them several times more.
func (j *jobSweep) exhaust(ctx context.Context, points []*point) (err error) {
	const refinements = 5
	for range passes {
		for _, p := range points {
			err = j.pause(ctx, "timing all candidates of", p)
			sets := p.Exhaust()
			for i := 0; i < len(sets) && err == nil; i++ {
				err = j.try(ctx, p, p.Compare(sets[i]...))
			}
			for i := 0; i < refinements && err == nil; i++ {
				err = j.try(ctx, p, p.Refine(search.BlockSize))
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
