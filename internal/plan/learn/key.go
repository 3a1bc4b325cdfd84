// Package learn tunes a running program on its own calls. It has no I/O, and is given its clock.
//
// The ranks of a team follow one [Step] after another, and meet between two. Each has a [Member], which
// counts calls, says how each is to run, and notes when it entered some. The team's first rank also has
// a [Leader], which takes the latest of the ranks' times at a meeting and announces the next step. So no
// rank's clock or arithmetic can make it switch at another call than the rest.
//
// A choice is judged by the program's time: from the last rank's entry into one call to the last
// rank's entry into a later one. Waiting for a late rank is the same under all choices, a root that leaves
// early gains only what the program gains, and it does not matter who runs the call.
package learn

import (
	"math/bits"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
)

// Key is a point of one team. It stands for all sizes between two powers of two, which bounds the
// number of points. Its zero value is a call from which nothing is learned.
type Key struct {
	Collective         pattern.Collective
	Sync               schedule.Sync
	Symmetric, Ordered bool
	octave             uint8
}

// leastOctave takes in all sizes up to 64 B.
const leastOctave = 6

// KeyOf gives a call's key.
func KeyOf(collective pattern.Collective, sync schedule.Sync, symmetric, ordered bool, bytes int) Key {
	switch {
	case bytes < 0 || bytes > choice.MaxBytes:
		return Key{}
	case collective == pattern.Barrier:
		return Key{octave: leastOctave}
	}
	return Key{collective, sync, symmetric, ordered, uint8(max(bits.Len(uint(max(bytes, 1)-1)), leastOctave))}
}

// sizes gives the least and the most bytes.
func (k Key) sizes() (from, to int) {
	if k.octave == leastOctave {
		return 0, 1 << leastOctave
	}
	return 1<<(k.octave-1) + 1, 1 << k.octave
}

// in completes the key with a team's transport and layout.
func (k Key) in(team choice.Case) choice.Case {
	team.Collective, team.Sync, team.Symmetric, team.Ordered = k.Collective, k.Sync, k.Symmetric, k.Ordered
	return team
}
