package pattern

import (
	"fmt"
	"slices"
	"strings"
)

// Collective names an operation.
type Collective uint8

// The collectives, with what a pattern finds in its buffers. A "share" is one rank's block.
const (
	Barrier       Collective = iota // no buffers
	Broadcast                       // In and Out are the same vector
	Reduce                          // In: the vector; Out: the vector, at the root only
	AllReduce                       // In, Out: the vector
	Gather                          // In: own share; Out: all shares, at the root only
	Scatter                         // In: all shares, at the root only; Out: own share
	AllGather                       // In: own share; Out: all shares
	Exchange                        // In: a share for each rank; Out: a share from each rank
	ReduceScatter                   // In: all shares; Out: own share
	Scan                            // In, Out: the vector
	ExScan                          // In, Out: the vector; rank 0 leaves Out alone
	Permute                         // In: own share; Out: the share of the rank that maps to this one
	Halo                            // In: a share for each of Targets; Out: a share from each of Sources
)

var names = []string{
	"barrier", "broadcast", "reduce", "allreduce", "gather", "scatter",
	"allgather", "exchange", "reducescatter", "scan", "exscan", "permute", "halo",
}

var mpiNames = map[string]Collective{"bcast": Broadcast, "alltoall": Exchange, "neighbor_alltoall": Halo}

// Collectives lists them all in order.
func Collectives() []Collective {
	all := make([]Collective, len(names))
	for i := range all {
		all[i] = Collective(i)
	}
	return all
}

// ParseCollective reads a collective's name in any letter case.
func ParseCollective(text string) (Collective, error) {
	name := strings.ToLower(strings.TrimSpace(text))
	if i := slices.Index(names, name); i >= 0 {
		return Collective(i), nil
	}
	if c, ok := mpiNames[name]; ok {
		return c, nil
	}
	return 0, fmt.Errorf("unknown collective %q; choose from %s", text, strings.Join(names, ", "))
}

func (c Collective) String() string {
	if int(c) >= len(names) {
		return fmt.Sprintf("collective %d", c)
	}
	return names[c]
}

// MarshalText writes the name.
func (c Collective) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalText reads the name.
func (c *Collective) UnmarshalText(text []byte) (err error) {
	*c, err = ParseCollective(string(text))
	return err
}

// Rooted reports whether one rank is the source or the destination of all data.
func (c Collective) Rooted() bool {
	return c == Broadcast || c == Reduce || c == Gather || c == Scatter
}

// Reduces reports whether the collective applies an operator.
func (c Collective) Reduces() bool {
	return c == Reduce || c == AllReduce || c == ReduceScatter || c == Scan || c == ExScan
}

// WideIn reports whether the input has a share for every rank.
func (c Collective) WideIn() bool { return c == Scatter || c == Exchange || c == ReduceScatter }

// WideOut reports whether the output has a share for every rank.
func (c Collective) WideOut() bool { return c == Gather || c == AllGather || c == Exchange }
