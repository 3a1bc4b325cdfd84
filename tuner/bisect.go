package tuner

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
)

const (
	bisections   = 3 // narrow a factor of four to a fifth
	bisectRounds = 5
)

// bisect finds the sizes at which the winner changes. Between two sizes with different winners, it
// adds a point halfway, by ratio, with just those two.
func (j *jobSweep) bisect(ctx context.Context) error {
	for range bisections {
		for i := len(j.points) - 1; i > 0; i-- {
			below, above := j.points[i-1], j.points[i]
			at := choice.Point{Case: below.Case, Bytes: wholeElements(int(math.Sqrt(float64(below.Bytes) * float64(above.Bytes))))}
			needed := below.Case == above.Case && below.Incumbent() != above.Incumbent() && below.Bytes < at.Bytes && at.Bytes < above.Bytes
			if !needed || !j.Exhaustive && time.Until(j.end) < bisectRounds*(below.cost+above.cost) {
				continue
			}
			middle := j.newPoint(Target{Point: at}, above.Incumbent())
			if middle.NameOf(choice.Default(at, j.layout)) == middle.NameOf(below.Incumbent()) { // a tie goes to the default
				middle = j.newPoint(Target{Point: at}, below.Incumbent())
			}
			err := j.pause(ctx, "finding the crossovers of", middle)
			for round := 0; round < bisectRounds && err == nil; round++ {
				err = j.try(ctx, middle, middle.Confirm(above.Incumbent(), below.Incumbent()))
			}
			if err != nil {
				return err
			}
			if middle.delegation = above.delegation; middle.Winner() == middle.NameOf(below.Incumbent()) {
				middle.delegation = below.delegation
			}
			j.points = slices.Insert(j.points, i, middle)
		}
	}
	return nil
}
