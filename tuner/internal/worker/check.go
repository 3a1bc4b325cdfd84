package worker

import "github.com/tutti-hpc/tutti/internal/plan/pattern"

// Element i of rank r's source is (r+1)(i+1), but for the first of each cache line, which is (r+1)
// times the turn's stamp. All sums of these are exact.
func fill(src []float64, rank int) {
	for i := range src {
		src[i] = float64((rank + 1) * (i + 1))
	}
}

// forget clears what earlier turns left, so that the next must deliver all of the result.
func (c *cycle) forget() {
	if c.Collective == pattern.Broadcast && c.rank == (c.root+1)%c.Ranks {
		fill(c.dst, 0)
	} else {
		clear(c.dst)
	}
}

// correct reports whether the latest turn's result is right in every element.
func (c *cycle) correct() bool {
	result := c.result()
	for share := 0; len(result) > 0; share, result = share+1, result[c.count:] {
		weight, first := c.origin(share)
		stamped := float64(weight * c.stamp)
		if c.Collective == pattern.Broadcast {
			weight = 1
		}
		for i, got := range result[:c.count] {
			want := float64(weight * (first + i + 1))
			if (first+i)%line == 0 {
				want = stamped
			}
			if got != want {
				return false
			}
		}
	}
	return true
}

// origin gives the sum of r+1 over the ranks that a share of the result comes from, and the place
// in their sources at which it starts.
func (c *cycle) origin(share int) (weight, first int) {
	if c.Collective.WideIn() {
		first = c.rank * c.count
	}
	below := func(rank int) int { return rank * (rank + 1) / 2 }
	switch c.Collective {
	case pattern.Broadcast, pattern.Scatter:
		return c.root + 1, first
	case pattern.Gather, pattern.AllGather, pattern.Exchange:
		return share + 1, first
	case pattern.Scan:
		return below(c.rank + 1), first
	case pattern.ExScan:
		return below(c.rank), first
	case pattern.Permute:
		return (c.rank+c.Ranks-1)%c.Ranks + 1, first
	case pattern.Halo:
		return pattern.Ring(c.rank, c.Ranks).Sources[share] + 1, share * c.count
	}
	return below(c.Ranks), first
}
