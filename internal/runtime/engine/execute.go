package engine

import (
	"errors"
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/plan/schedule"
	"github.com/tutti-hpc/tutti/internal/runtime/kernel"
)

// bases holds where each schedule.Space starts.
type bases [schedule.Spaces]unsafe.Pointer

func (b *bases) at(space schedule.Space, offset int) unsafe.Pointer {
	return unsafe.Add(b[space%schedule.Spaces], offset)
}

// pace says what the executor does at a step that would block.
type pace uint8

const (
	blocking pace = iota
	starting      // it suspends the call
	polling       // it polls the transport first
	spinning      // it looks again for a moment first
)

// sliceBytes is how much a Start or Test moves before it suspends the call. Its last step may go beyond.
const sliceBytes = 64 << 10

// errSuspended says that a started call has stopped before a step. To run it again is to go on from there.
var errSuspended = errors.New("the call is suspended")

func suspends(err error) bool { return err == errSuspended } //nolint:errorlint // it is never wrapped

// execution is the state of the executor between two steps.
type execution struct {
	pace      pace
	suspended bool
	budget    int // bytes that may still move, unless the pace is blocking
	looks     int // that may likewise still be taken at late peers

	loop, tick, index int
	base              bases
}

// execute runs a plan's steps in order, from the first or from where they were suspended.
func (t *Team) execute(p *plan, in, out unsafe.Pointer) (err error) {
	var base bases
	var loop, tick, index int
	e := &t.execution
	if e.suspended {
		base, loop, tick, index = e.base, e.loop, e.tick, e.index
		e.base, e.suspended = bases{}, false
	} else {
		base[schedule.In], base[schedule.Out], base[schedule.Temp] = in, out, start(t.temp)
		for _, l := range p.fanOut {
			kernel.PrefetchForWrite(unsafe.Pointer(l.next()), schedule.HeaderBytes)
		}
	}
	for ; loop < len(p.loops); loop, tick = loop+1, 0 {
		for body := &p.loops[loop]; tick < body.ticks; tick, index = tick+1, 0 {
			for ; index < len(body.steps); index++ {
				s := &body.steps[index]
				n, dstAt, aAt, bAt := s.Len, s.Dst.Offset, s.A.Offset, s.B.Offset
				if body.ticks > 1 {
					var segment int
					if segment, n = s.Clip(tick, p.segment); n <= 0 {
						continue
					}
					dstAt, aAt, bAt = s.At(&s.Dst, segment, p.segment), s.At(&s.A, segment, p.segment), s.At(&s.B, segment, p.segment)
				}

				switch {
				case e.pace != blocking && !t.mayRun(s, n):
					e.base, e.loop, e.tick, e.index, e.suspended = base, loop, tick, index, true
					return errSuspended
				case s.Acquire == schedule.Reserve:
					base[schedule.Outgoing], err = t.reserve(s, n)
				case s.Acquire == schedule.Wait && !s.Direct:
					base[s.Into], err = t.receive(s.digest, s.link, n)
				case s.Acquire == schedule.Wait:
					base[s.Into], err = t.receiveInto(base.at(s.Dst.Space, dstAt), s.digest, s.link, n)
				case s.Acquire == schedule.Claim:
					base[schedule.Outgoing], err = t.claim(s, n)
				}
				if s.symmetric && err == nil {
					err = t.findSymmetric(&base, s.link)
				}
				if err != nil {
					return err
				}

				if s.Move == schedule.Put { // its Dst lies in no memory of this host
					t.put(dstAt, bytesAt(base.at(s.A.Space, aAt), n))
				} else if s.Move != schedule.None {
					dst, src := base.at(s.Dst.Space, dstAt), base.at(s.A.Space, aAt)
					switch {
					case s.Move == schedule.Reduce && s.Stream:
						p.streamReduce(dst, src, base.at(s.B.Space, bAt), n)
					case s.Move == schedule.Reduce:
						p.reduce(dst, src, base.at(s.B.Space, bAt), n)
					case n == 8:
						*(*[8]byte)(dst) = *(*[8]byte)(src)
					case s.Stream && (!s.Adaptive || !t.warm && s.link.wantsStreaming()):
						kernel.StreamCopy(dst, src, n)
					case s.Dst.Space == schedule.Outgoing:
						kernel.CopyForPeer(dst, src, n)
					case dst != src:
						kernel.Copy(dst, src, n)
					}
				}

				switch s.Release {
				case schedule.Signal:
					err = t.signal(p, s, aAt)
				case schedule.Credit:
					err = t.consume(s.link, s.ForceCredit)
				}
				if err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// mayRun reports whether a step would not block and is within the budget, to which it is then charged.
func (t *Team) mayRun(s *step, bytes int) bool {
	e := &t.execution
	if s.Move == schedule.None {
		bytes = 0
	} else if e.budget <= 0 {
		return false
	}
	late := t.waitsFor(s)
	if late != nil && e.pace == polling {
		t.endpoint.Poll(late.rank)
		late = t.waitsFor(s)
	}
	for ; late != nil && e.looks > 0; e.looks-- {
		kernel.Pause()
		late = t.waitsFor(s)
	}
	if late == nil {
		e.budget -= bytes
	}
	return late == nil
}

// waitsFor is the link on which a step would block, or nil.
func (t *Team) waitsFor(s *step) *link {
	switch l := s.link; {
	case s.Acquire == schedule.Wait && !t.arrived(l),
		s.Acquire == schedule.Reserve && (!l.credited(l.Needs(s.Place)) || l.interNode() && !t.knows(l)):
		return l
	}
	return nil
}

// findSymmetric points PeerIn and PeerOut at a peer's symmetric buffers.
func (t *Team) findSymmetric(base *bases, l *link) error {
	for i, own := range t.exposed {
		if own.bytes > 0 {
			theirs, err := t.endpoint.View(l.rank, own.at, own.bytes)
			if err != nil {
				return err
			}
			base[schedule.PeerIn+schedule.Space(i)] = start(theirs)
		}
	}
	return nil
}
