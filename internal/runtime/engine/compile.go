package engine

import "github.com/tutti-hpc/tutti/internal/plan/schedule"

// step is a verified step, bound to its peer.
type step struct {
	schedule.Step
	link      *link
	digest    digest // in the header of its message
	symmetric bool   // Step.Symmetric, worked out once
}

type loop struct {
	steps []step
	ticks int
}

// compile binds a schedule to its peers. It changes no step, so that what runs is what was proved.
func (t *Team) compile(p *plan, s *schedule.Schedule) (err error) {
	if most := p.template.Steps; most > cap(p.steps) {
		t.cache.steps += most - cap(p.steps)
		p.steps = make([]step, most)
	}
	p.loops = p.loops[:0]
	room, symmetric, announces := p.steps, p.key.is(Symmetric), p.key.is(announced)
	var expected map[int32]int // nil until a link is new
	for _, l := range s.Loops {
		steps := room[:len(l.Steps)]
		for i := range steps {
			to := &steps[i]
			to.Step, to.digest = l.Steps[i], p.digest
			if to.symmetric = symmetric && to.Symmetric(); !to.HasPeer() {
				continue
			}
			if to.link == nil || to.link.peer != int(to.Peer) {
				to.link = t.links[int(to.Peer)]
			}
			if to.link == nil {
				if expected == nil {
					expected = eagerPayloads(s)
				}
				if to.link, err = t.connect(int(to.Peer), expected[to.Peer]); err != nil {
					return err
				}
			}
			if announces {
				to.digest = p.announce(&to.Step)
			}
		}
		p.loops, room = append(p.loops, loop{steps, l.Ticks}), room[len(steps):]
	}
	p.findFanOut()
	return nil
}

// findFanOut lists the peers on this host that are signalled before the first wait, if there are several.
// Their flags' lines are best fetched all at once.
func (p *plan) findFanOut() {
	p.fanOut = p.fanOut[:0]
	for i := range p.loops[0].steps {
		s := &p.loops[0].steps[i]
		if s.Acquire == schedule.Wait {
			break
		}
		if s.Release == schedule.Signal && !s.link.interNode() {
			p.fanOut = append(p.fanOut, s.link)
		}
	}
	if len(p.fanOut) < 2 {
		p.fanOut = p.fanOut[:0]
	}
}
