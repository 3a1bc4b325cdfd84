package verify

import (
	"fmt"

	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
)

// progress is a call that some rank has entered. It plays the application, which uses its buffers as
// early and as late as the sync mode lets it.
type progress struct {
	callers []caller
	inside  int // ranks that have yet to return
}

type caller struct {
	buffers   [2]window // In and Out
	shares    [2]shares
	input     []value
	sawAll    bool  // it is known to run after every rank's entry
	lastTouch event // of any rank's buffers
	returned  stamp
}

func (m *machine) begin(call int) *progress {
	p := &progress{callers: make([]caller, len(m.ranks)), inside: len(m.ranks)}
	for rank := range p.callers {
		p.callers[rank] = m.newCaller(call, rank)
	}
	return p
}

func (m *machine) newCaller(call, rank int) caller {
	c := m.Calls[call]
	parts := [2]shares{c.shares(rank, len(m.ranks), schedule.In), c.shares(rank, len(m.ranks), schedule.Out)}
	shape := c.shape(rank, parts[schedule.In], parts[schedule.Out])
	buffer := func(name string, elements int) window {
		if elements == absent {
			return window{}
		}
		g := &region{name: name, owner: int32(rank), cells: make([]cell, elements), caller: true}
		return g.whole(elements * m.Elem)
	}
	within := func(wide window, elements int) window {
		at := shape.own * m.Elem
		return window{wide.region, at, at, at + elements*m.Elem}
	}
	in, out := buffer("input", shape.in), buffer("output", shape.out)
	switch {
	case c.collective() == pattern.Broadcast:
		out.readOnly = rank == c.Root
		in = out
	case shape.in == absent:
	case shape.out == absent || !c.inPlace(rank):
		in.readOnly = true
	case shape.in <= shape.out:
		in = within(out, shape.in)
	default:
		out = within(in, shape.out)
	}
	input := make([]value, max(shape.in, 0))
	for i := range input {
		input[i] = value{call: int32(call), rank: int32(rank), index: int32(i), terms: 1}
		in.cells[in.at/m.Elem+i].value = &input[i]
	}
	return caller{buffers: [2]window{in, out}, shares: parts, input: input}
}

// peerBuffer is a peer's In or Out. A rank finds it by its own offsets, which must then fit.
func (p *progress) peerBuffer(rank, peer int32, space schedule.Space) window {
	if peer < 0 || int(peer) >= len(p.callers) {
		return window{}
	}
	theirs := p.callers[peer].buffers[space]
	if own := p.callers[rank].buffers[space]; own.region != nil {
		theirs.at = own.at
	}
	return theirs
}

func (r *rank) enter() {
	if r.calls[r.call] == nil {
		r.calls[r.call] = r.begin(r.call)
	}
	r.progress, r.schedule = r.calls[r.call], r.plan[r.call][r.rank]
	buffers := r.progress.callers[r.rank].buffers
	r.spaces = [schedule.Spaces]window{
		schedule.In: buffers[schedule.In], schedule.Out: buffers[schedule.Out], schedule.Temp: r.temp.whole(r.schedule.TempBytes),
	}
}

func (m *machine) entry(call int, rank int32) event { return event{rank, m.ranks[rank].entries[call]} }

// missedEntry finds a rank that may not yet have entered the current call.
func (r *rank) missedEntry() (event, bool) {
	for other := range int32(len(r.ranks)) {
		if entry := r.entry(r.call, other); !r.follows(entry) {
			return entry, true
		}
	}
	return event{}, false
}

// touchCallerData holds an access to any rank's In or Out against the sync mode.
func (r *rank) touchCallerData(g *region) error {
	call, me := r.Calls[r.call], &r.progress.callers[r.rank]
	me.lastTouch = r.now()
	if g.returned.time != 0 {
		return r.fail(BrokenSync, fmt.Sprintf("%s may be touched after that rank has returned", g), g.returned)
	}
	switch mode := call.promised(call.Sync.In); {
	case mode == schedule.MySync:
		if entry := r.entry(r.call, g.owner); !r.follows(entry) {
			return r.fail(BrokenSync, fmt.Sprintf("%s may be touched before that rank has entered", g), entry)
		}
	case mode == schedule.AllSync && !me.sawAll:
		if entry, missed := r.missedEntry(); missed {
			return r.fail(BrokenSync, fmt.Sprintf("%s may be touched before all ranks have entered", g), entry)
		}
		me.sawAll = true
	}
	return nil
}

// leave returns from a call. The last rank to do so checks the results.
func (r *rank) leave() error {
	call, me := r.Calls[r.call], &r.progress.callers[r.rank]
	me.returned = r.stamp
	if len(r.puts) > 0 {
		return r.fail(Leftover, "a put is never sent", r.puts[0].made)
	}
	if call.collective() == pattern.Barrier {
		if entry, missed := r.missedEntry(); missed {
			return r.fail(BrokenSync, "a rank may leave the barrier before another has entered it", entry)
		}
	}
	if call.promised(call.Sync.Out) != schedule.NoSync {
		for _, buffer := range me.buffers {
			if err := r.takeBack(buffer.region); err != nil {
				return err
			}
		}
	}
	if r.progress.inside--; r.progress.inside > 0 {
		return nil
	}
	r.calls[r.call] = nil
	if err := r.checkAllSyncExit(); err != nil {
		return err
	}
	return r.checkResults(r.call, r.progress)
}

// takeBack hands a buffer to the application, which may now read and overwrite it.
func (r *rank) takeBack(g *region) error {
	if g == nil {
		return nil
	}
	for i := range g.cells {
		if other, found := g.cells[i].unordered(&r.stamp); found {
			return r.fail(BrokenSync, fmt.Sprintf("element %d of %s may be in use after that rank has returned", i, g), other)
		}
	}
	g.returned = r.now()
	return nil
}

func (r *rank) checkAllSyncExit() error {
	if r.Calls[r.call].Sync.Out != schedule.AllSync {
		return nil
	}
	callers := r.progress.callers
	for i := range callers {
		for j := range callers {
			if returned, touch := &callers[i].returned, callers[j].lastTouch; !returned.follows(touch) {
				return r.machine.fail(r.call, BrokenSync, "a rank may return while data still moves", returned.event, touch)
			}
		}
	}
	return nil
}
