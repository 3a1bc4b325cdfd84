package pattern

// Graph is what one rank knows of a halo exchange. The n-th edge to a rank is that rank's n-th from this one.
type Graph struct {
	Targets []int // the rank that each share of In goes to
	Sources []int // the rank that each share of Out comes from
	Degree  int   // the most peers that any rank sends to
}

// Ring is the graph that stands for all others wherever a halo exchange is tuned, simulated or drawn.
func Ring(rank, size int) *Graph {
	behind, ahead := (rank+size-1)%size, (rank+1)%size
	return &Graph{Targets: []int{behind, ahead}, Sources: []int{ahead, behind}, Degree: min(size-1, 2)}
}

// SeenFrom is a peer's graph, as far as the rank that has this one can tell: the edges between the two.
func (g *Graph) SeenFrom(peer, rank int) *Graph {
	back := func(ends []int) (edges []int) {
		for _, end := range ends {
			if end == peer {
				edges = append(edges, rank)
			}
		}
		return edges
	}
	return &Graph{Targets: back(g.Sources), Sources: back(g.Targets), Degree: g.Degree}
}
