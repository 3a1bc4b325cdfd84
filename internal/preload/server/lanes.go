//go:build linux

package main

// #include "bridge.h"
import "C"

import (
	"slices"

	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/runtime/engine"
)

// lanes runs the choice mpi-between-hosts. The ranks of a host are a team, and those with the same local
// rank on each host are a communicator: a lane. One lane takes a call between the hosts, the root's or
// else the first.
type lanes struct {
	job     *job
	layout  *pattern.Layout
	host    int
	local   *engine.Team // nil if the choice is not to be had
	lane    communicator
	width   int  // how many lanes reach all hosts
	regular bool // all hosts have that many ranks, in order
	temp    []byte
}

const (
	// mostLanes leaves the program nearly all of the MPI's communicators, of which MPICH has 2,048.
	mostLanes = 32
	// mostLaneBytes bounds temp, and keeps counts within an int.
	mostLaneBytes = 256 << 20
)

// openLanes is collective.
func (t *team) openLanes() *lanes {
	l := &lanes{job: t.job, layout: t.layout, host: t.layout.HostOf[t.comm.rank], width: t.comm.size}
	for _, ranks := range t.layout.Hosts {
		l.width = min(l.width, len(ranks))
	}
	hosts, neighbours := len(t.layout.Hosts), t.layout.Hosts[l.host]
	if hosts == 1 || hosts == t.comm.size {
		return l
	}
	l.regular = l.width*hosts == t.comm.size && slices.IsSorted(t.layout.HostOf)
	local, err := t.job.engine.NewTeam(len(neighbours), func(dst, src []byte) error {
		all := make([]byte, len(src)*t.comm.size)
		err := t.comm.allGather(all, src)
		for i, rank := range neighbours {
			copy(dst[i*len(src):], all[rank*len(src):][:len(src)])
		}
		return err
	}, engine.Config{Table: t.job.table})
	tooMany := t.job.laneCount.Add(1) > mostLanes
	if slices.Contains(gather(t.comm, err != nil || tooMany), true) {
		if t.job.laneCount.Add(-1); local != nil {
			t.job.must(local.Close())
		}
		return l
	}
	local.Untrace()
	l.local, l.lane = local, t.comm.split(local.Rank(), l.host, hosts)
	return l
}

func (l *lanes) close() error {
	if l == nil || l.local == nil {
		return nil
	}
	l.job.laneCount.Add(-1)
	l.lane.free()
	return l.local.Close()
}

func (l *lanes) scratch(bytes int) []byte {
	l.temp = slices.Grow(l.temp[:0], bytes)[:bytes]
	return l.temp
}

// laneCall is one call's way through the hosts. After an error its steps do nothing.
type laneCall struct {
	*lanes
	how    C.struct_reduction
	leader int // the local rank of the lane that it takes
	err    error
}

func (c *laneCall) leads() bool { return c.local.Rank() == c.leader }

func (c *laneCall) within(which pattern.Collective, out, in []byte) {
	if c.err == nil {
		c.err = c.local.Do(bind(new(engine.Call), which, c.how, c.leader, out, in))
	}
}

func (c *laneCall) between(which pattern.Collective, rootHost int, out, in []byte, size int) {
	if c.err == nil && c.leads() {
		c.lane.collective(which, c.how, rootHost, out, in, size)
	}
}

// leaderScratch is nil on the ranks that need none.
func (c *laneCall) leaderScratch(bytes int) []byte {
	if !c.leads() {
		return nil
	}
	return c.scratch(bytes)
}

func (l *lanes) serve(r *C.struct_request) (verdict C.int, err error) {
	which, size, in, out := pattern.Collective(r.collective), int(r.bytes), bytesOf(&r.in), bytesOf(&r.out)
	rootHost := l.layout.HostOf[r.root]
	c := laneCall{lanes: l, how: r.reduction, leader: slices.Index(l.layout.Hosts[rootHost], int(r.root))}
	switch wide := which.WideOut(); {
	case l.local == nil, size > mostLaneBytes, wide && (!l.regular || size*l.layout.Size()*l.width > mostLaneBytes):
		return C.DECLINED_FOR_GOOD, nil
	case c.leader >= l.width:
		return C.DECLINED, nil
	}
	switch which {
	case pattern.Barrier:
		var token [1]byte
		c.within(pattern.Gather, c.leaderScratch(l.local.Size()), token[:])
		c.between(which, 0, nil, nil, 0)
		c.within(pattern.Broadcast, token[:], nil)
	case pattern.Broadcast:
		c.between(which, rootHost, out, nil, size)
		c.within(which, out, nil)
	case pattern.Reduce:
		partial := c.leaderScratch(size)
		c.within(which, partial, in)
		c.between(which, rootHost, out, partial, size)
	case pattern.AllReduce:
		c.within(pattern.Reduce, out, in)
		c.between(which, 0, out, nil, size)
		c.within(pattern.Broadcast, out, nil)
	case pattern.AllGather:
		block := l.width * size
		c.within(pattern.Gather, out[l.host*block:][:block], in)
		c.between(which, 0, out, nil, block)
		c.within(pattern.Broadcast, out, nil)
	case pattern.Exchange:
		c.exchange(out, in, size)
	default:
		return C.DECLINED_FOR_GOOD, nil
	}
	return C.SERVED_WITHIN_HOSTS, c.err
}

// exchange sends each pair of hosts one message, in place of one for each pair of their ranks.
func (c *laneCall) exchange(out, in []byte, size int) {
	hosts, ranks := len(c.layout.Hosts), c.layout.Size()
	both := c.leaderScratch(2 * c.width * len(in))
	a, b := both[:len(both)/2], both[len(both)/2:]
	c.within(pattern.Gather, a, in)
	transpose(b, a, c.width, hosts) // from sender and host to host and sender
	c.between(pattern.Exchange, 0, a, b, c.width*c.width*size)
	transpose(b, a, ranks, c.width) // from sender and receiver to receiver and sender
	c.within(pattern.Scatter, out, b)
}

// transpose takes src as a matrix of equal blocks.
func transpose(dst, src []byte, rows, columns int) {
	block := len(src) / (rows * columns)
	for row := 0; row < rows && block > 0; row++ {
		for column := range columns {
			copy(dst[(column*rows+row)*block:], src[(row*columns+column)*block:][:block])
		}
	}
}
