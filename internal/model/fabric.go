package model

import "math"

// Topologies lists the shapes of network.
var Topologies = []string{"crossbar", "torus", "fat-tree", "dragonfly"}

// hopCounter gives the hops between two different hosts, beyond those between the nearest two.
func (n Network) hopCounter(hosts int) func(a, b int) int {
	switch n.Topology {
	case "torus":
		sides := torusSides(hosts, n.Dimensions)
		return func(a, b int) int { return torusDistance(sides, a, b) - 1 }
	case "fat-tree":
		return func(a, b int) (hops int) {
			for a, b = a/n.SwitchHosts, b/n.SwitchHosts; a != b; a, b = a/n.SwitchHosts, b/n.SwitchHosts {
				hops += 2
			}
			return hops
		}
	case "dragonfly":
		return func(a, b int) int {
			switch a, b = a/n.SwitchHosts, b/n.SwitchHosts; {
			case a == b:
				return 0
			case a/n.GroupSwitches == b/n.GroupSwitches:
				return 1
			}
			return 3 // within the group, between groups, within the group
		}
	}
	return func(_, _ int) int { return 0 }
}

// torusSides shapes a nearly cubic torus that holds the hosts.
func torusSides(hosts, dimensions int) (sides []int) {
	for left := dimensions; left > 0 && hosts > 1; left-- {
		const roundingError = 1e-9
		side := int(math.Ceil(math.Pow(float64(hosts), 1/float64(left)) - roundingError))
		sides = append(sides, side)
		hosts = (hosts + side - 1) / side
	}
	return sides
}

func torusDistance(sides []int, a, b int) (hops int) {
	for _, side := range sides {
		ahead := (a%side - b%side + side) % side
		hops += min(ahead, side-ahead)
		a, b = a/side, b/side
	}
	return hops
}

// A fabric is the links that hosts share between their cards. Parallel links count as one, as under adaptive routing.
type fabric struct {
	hops    func(a, b int) int
	sides   []int   // of a torus
	block   int     // hosts behind the same links, in other networks; 0 if there are no such links
	links   int     // both directions counted
	perByte float64 // on one of them
}

// sharePerByte is the seconds that a byte takes on one host's share of a link.
func (n Network) sharePerByte() float64 {
	return n.Oversubscription * n.Bandwidth.PerByte() / float64(max(n.Cards, 1))
}

func newFabric(n Network, hosts int) fabric {
	f := fabric{hops: n.hopCounter(hosts)}
	switch n.Topology {
	case "torus":
		f.sides, f.perByte = torusSides(hosts, n.Dimensions), n.sharePerByte()
		f.links = 2 * len(f.sides)
		for _, side := range f.sides {
			f.links *= side
		}
		return f
	case "fat-tree":
		f.block = n.SwitchHosts
	case "dragonfly":
		f.block = n.SwitchHosts * n.GroupSwitches
	default:
		return f
	}
	f.links, f.perByte = 2*(hosts/f.block+1), n.sharePerByte()/float64(f.block)
	return f
}

// route visits the links from one host to another, and returns how many of them run in the same direction at most.
// That is each link's load if all hosts send alike. A torus routes along one dimension after another.
func (f *fabric) route(a, b int, visit func(link int)) (longest int) {
	if f.block > 0 && a/f.block != b/f.block {
		visit(2 * (a / f.block))
		visit(2*(b/f.block) + 1)
		return 1
	}
	stride := 1
	for dimension, side := range f.sides {
		at := a / stride % side
		steps, step, back := (b/stride%side-at+side)%side, 1, 0
		if 2*steps > side || 2*steps == side && at%2 == 1 { // both ways are as long, and share the load
			steps, step, back = side-steps, side-1, 1
		}
		for range steps {
			visit(2*(a*len(f.sides)+dimension) + back)
			next := (at + step) % side
			a, at = a+(next-at)*stride, next
		}
		longest, stride = max(longest, steps), stride*side
	}
	return longest
}
