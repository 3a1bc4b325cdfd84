package schedule

import (
	"slices"

	"github.com/tutti-hpc/tutti/internal/plan/pattern"
)

// Call is all that one rank's schedule depends on, beside the choice.
type Call struct {
	pattern.CallContext
	Elem int // bytes in an element
	// Count is the elements in the vector or in each share. Of the variable-count forms only those with
	// OutCounts need it, unless they are Announced: there it is the longest share of any rank.
	Count int

	// Counts gives the elements in each rank's share, for the variable-count forms.
	// In an exchange or a halo exchange these are the shares of In, and only this rank knows them.
	Counts []int
	// OutCounts gives the shares of Out in those two.
	OutCounts []int
	// Displs and OutDispls give the element at which each share of Counts and OutCounts starts in this
	// rank's wide buffer. Where they are nil, the shares lie one after another.
	Displs, OutDispls []int
	// TempCounts gives the elements in each temporary block of a variable-count exchange. See CountChoice.
	TempCounts []int
	// Announced says that only the two ends of a share know its count. Every message is then sent, even if
	// it is empty, so that its header can give its length. The algorithm must send each share straight to
	// its rank, and the protocols must be ProtoPush or ProtoInline.
	Announced bool
	// Sparse says that the two ends have compared their counts, so that an empty share needs no message.
	Sparse bool

	// InPlace says that In and Out are the same memory, or that the narrow one is this rank's share
	// of the wide one. It may differ among ranks unless the buffers are Symmetric.
	InPlace bool
	// Symmetric says that all ranks pass the same ranges of symmetric arrays.
	Symmetric bool
	Sync      Sync
	// Barrier is the algorithm that AllSync adds.
	Barrier *pattern.Algorithm
	// Slot is the limit on segments; 0 for LongestSegment.
	Slot int
}

// Longest is the elements in the longest share or vector of any rank.
func (c *Call) Longest() int {
	if c.Counts != nil && c.OutCounts == nil {
		return slices.Max(c.Counts)
	}
	return c.Count
}

// CountChoice is how the counts travel before a variable-count exchange that runs as c. They are
// exchanged by the same algorithm, one word a share, which leaves in each temporary block the count of
// the share that will pass through it.
func CountChoice(c Choice) Choice { return Choice{Algorithm: c.Algorithm, Params: c.Params} }

// AppendTempCounts collects Call.TempCounts after the counts were exchanged by a schedule with the
// given TempAt. Word reads that schedule's temporary memory.
func AppendTempCounts(counts, tempAt []int, word func(offset int) int) []int {
	for _, offset := range tempAt {
		if counts = append(counts, 0); offset >= 0 {
			counts[len(counts)-1] = word(offset)
		}
	}
	return counts
}
