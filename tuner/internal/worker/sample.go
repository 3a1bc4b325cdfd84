package worker

import (
	"fmt"
	"time"

	"github.com/tutti-hpc/tutti/coll"
	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
	"github.com/tutti-hpc/tutti/internal/results"
	"github.com/tutti-hpc/tutti/pgas"
)

const (
	// A call this long needs no warming up: it outlasts whatever went before.
	longCall = 2 * time.Millisecond
	// The root goes all round the team unless that takes longer than this.
	longRotation = 16 * time.Millisecond
)

// sampler runs trials on one rank. All ranks take the same decisions, from the slowest one's times.
type sampler struct {
	rank             *pgas.Rank
	team             *coll.Team
	plain, symmetric buffers
	perm             []int
	stamp            int
	known            map[Trial]*history
}

// history is what a trial's later samples need.
type history struct {
	forced coll.Choice   // the same value each time, so that its schedules stay cached
	halo   *coll.Halo    // likewise
	pace   time.Duration // of one turn, barriers included; 0 until its result is found right
}

func newSampler(r *pgas.Rank, team *coll.Team) *sampler {
	s := &sampler{rank: r, team: team, known: map[Trial]*history{}, symmetric: buffers{symmetric: true}}
	for rank := range team.Size() {
		s.perm = append(s.perm, (rank+1)%team.Size())
	}
	return s
}

func (s *sampler) run(request Request) ([]Outcome, error) {
	outcomes := make([]Outcome, len(request.Trials))
	for i, trial := range request.Trials {
		c, err := s.prepare(trial)
		if err == nil {
			outcomes[i], err = s.sample(c, s.known[trial], request)
			s.stamp = c.stamp
		}
		if err != nil {
			return nil, fmt.Errorf("timing %s at %d bytes: %w", trial.Choice, trial.Bytes, err)
		}
	}
	return outcomes, nil
}

func (s *sampler) prepare(trial Trial) (*cycle, error) {
	if s.known[trial] == nil {
		forced, err := coll.ParseChoice(trial.Collective.String(), trial.Choice)
		if err != nil {
			return nil, err
		}
		h := &history{forced: forced}
		if trial.Collective == pattern.Halo {
			if h.halo, err = ringHalo(s.team, trial.Bytes/ElementBytes); err != nil {
				return nil, err
			}
		}
		s.known[trial] = h
	}
	c := &cycle{
		Point: trial.Point, team: s.team, rank: s.team.Rank(), count: trial.Bytes / ElementBytes,
		op: coll.Sum[float64], perm: s.perm, halo: s.known[trial].halo,
		options: []coll.Option{coll.Using(s.known[trial].forced)}, stamp: s.stamp,
	}
	if trial.Ordered {
		c.op = orderedSum
	}
	if trial.Sync != (schedule.Sync{}) {
		c.options = append(c.options, coll.Sync(coll.Mode(trial.Sync.In), coll.Mode(trial.Sync.Out)))
	}
	buffers := &s.plain
	if trial.Symmetric {
		buffers, c.options = &s.symmetric, append(c.options, coll.Symmetric())
	}
	var err error
	src, dst := lengths(trial.Point)
	c.src, c.dst, err = buffers.get(s.rank, src, dst)
	return c, err
}

// sample times a trial.
func (s *sampler) sample(c *cycle, h *history, request Request) (outcome Outcome, err error) {
	if h.pace == 0 {
		return s.firstSample(c, h, request)
	}
	if h.pace <= longCall { // a warm-up needs no agreement, which on a network costs as much as a short sample
		if _, err := c.backToBack(Turns(c.Point, request.Sample/8, h.pace)); err != nil {
			return Outcome{}, err
		}
	}
	outcome.Seconds, h.pace, err = s.time(c, Turns(c.Point, request.Sample, h.pace), request.Goal)
	return outcome, err
}

// firstSample checks a trial's result, and finds its pace. The first calls build plans, and make it seem
// slow. A sample that is too short for that reason reads high, and would put a good candidate out.
func (s *sampler) firstSample(c *cycle, h *history, request Request) (Outcome, error) {
	const mostTries = 4
	c.forget()
	turns := fewestTurns(c.Point)
	seconds, pace, err := s.time(c, turns, request.Goal)
	if err != nil {
		return Outcome{}, err
	}
	if wrong, err := s.anyWrong(c); wrong || err != nil {
		return Outcome{Wrong: wrong}, err
	}
	for try := 0; try < mostTries && err == nil; try++ {
		wanted := Turns(c.Point, request.Sample, pace)
		if 2*wanted < 3*turns && (try > 1 || pace > longCall) {
			break
		}
		if turns = wanted; try == 0 {
			turns = Turns(c.Point, request.Sample/8, pace)
		}
		seconds, pace, err = s.time(c, turns, request.Goal)
	}
	h.pace = pace
	return Outcome{Seconds: seconds}, err
}

// time gives the slowest rank's seconds for one call, and its pace.
func (s *sampler) time(c *cycle, turns int, goal results.Goal) (seconds float64, pace time.Duration, err error) {
	loop := c.backToBack
	if goal == results.Latency {
		loop = c.oneAtATime
	}
	if err := coll.Barrier(s.team); err != nil {
		return 0, 0, err
	}
	start := time.Now()
	timed, err := loop(turns)
	if err != nil {
		return 0, 0, err
	}
	slowest := []time.Duration{max(timed, 1), time.Since(start)}
	err = coll.AllReduce(s.team, slowest, slowest, coll.Max)
	return slowest[0].Seconds() / float64(turns), max(slowest[1]/time.Duration(turns), 1), err
}

func (s *sampler) anyWrong(c *cycle) (bool, error) {
	wrong := []int32{0}
	if !c.correct() {
		wrong[0] = 1
	}
	err := coll.AllReduce(s.team, wrong, wrong, coll.Max)
	return wrong[0] != 0, err
}

// fewestTurns lets the root move, since consecutive calls from different roots overlap differently.
func fewestTurns(at choice.Point) int {
	if at.Collective.Rooted() {
		return 2
	}
	return 1
}

// Turns is how many turns of a cycle, at the given pace, make up a sample.
func Turns(at choice.Point, sample, pace time.Duration) int {
	turns := max(int(sample/pace), fewestTurns(at))
	if at.Collective.Rooted() && pace*time.Duration(at.Ranks) <= max(longRotation, sample) {
		turns = (turns + at.Ranks - 1) / at.Ranks * at.Ranks
	}
	return turns
}

// buffers grow to the largest size asked for.
type buffers struct {
	symmetric bool
	src, dst  buffer
}

type buffer struct {
	elements []float64
	array    *pgas.Array[float64]
}

func (b *buffers) get(r *pgas.Rank, src, dst int) (_, _ []float64, err error) {
	if err := b.src.grow(r, src, b.symmetric); err != nil {
		return nil, nil, err
	}
	if err := b.dst.grow(r, dst, b.symmetric); err != nil {
		return nil, nil, err
	}
	return b.src.elements[:src], b.dst.elements[:dst], nil
}

func (b *buffer) grow(r *pgas.Rank, n int, symmetric bool) (err error) {
	if n <= len(b.elements) {
		return nil
	}
	if b.array != nil {
		if err := b.array.Free(); err != nil {
			return err
		}
	}
	if !symmetric {
		b.elements = make([]float64, n)
	} else if b.array, err = pgas.Alloc[float64](r, n); err == nil {
		b.elements = b.array.Local()
	}
	fill(b.elements, r.ID())
	return err
}
