package learn

import (
	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
	"github.com/tutti-hpc/tutti/internal/plan/search"
)

// What a message costs a rank, as so many of its bytes do.
const (
	intraNodeMessage = 512
	switchedMessage  = 16 << 10 // to a rank that waits for a core
	interNodeMessage = 24 << 10
)

const (
	sampledRanks = 8
	sharing      = 4 // ranks on a core, as assumed where they outnumber the cores
)

// model ranks the choices at a point, at a small part of the simulator's cost. To an algorithm's stated
// cost it adds the messages of the busiest rank and, where ranks share cores, the work of the others.
type model struct {
	at      choice.Point
	layout  *pattern.Layout
	traffic map[schedule.Choice][][]message // by method and sampled rank
}

// message is one that a rank sends or receives.
type message struct{ bytes, cost int }

func (m *model) stated(c schedule.Choice) float64 {
	return float64(choice.StatedCost(c, m.at.Bytes, m.layout))
}

// cost is in the time that one byte takes.
func (m *model) cost(c schedule.Choice) float64 {
	var busiest, work float64
	ranks := m.messages(c)
	for i, messages := range ranks {
		var overhead, bytes float64
		for _, message := range messages {
			overhead += float64(message.cost*max((message.bytes+chunk(c)-1)/chunk(c), 1)) / 2
			bytes += float64(message.bytes) / 2
		}
		weight := 1.0 // the root stands for itself, and the others for all the rest
		if i > 0 {
			weight = float64(m.at.Ranks-1) / float64(len(ranks)-1)
		}
		busiest, work = max(busiest, overhead), work+weight*(overhead+bytes)
	}
	if m.layout.Oversubscribed {
		return m.stated(c)/sharing + sharing*work/float64(m.at.Ranks)
	}
	return m.stated(c) + busiest
}

// chunk is the most bytes under one signal.
func chunk(c schedule.Choice) int {
	switch {
	case c.Near == schedule.ProtoInline:
		return schedule.InlineBytes
	case c.Segment > 0:
		return c.Segment
	}
	return schedule.MaxSegment
}

func (m *model) messages(c schedule.Choice) [][]message {
	method := search.MethodOf(c)
	if m.traffic[method] != nil {
		return m.traffic[method]
	}
	call, samples := pattern.CallContext{Layout: m.layout}, min(m.at.Ranks, sampledRanks)
	for rank := 0; m.at.Collective == pattern.Permute && rank < m.at.Ranks; rank++ {
		call.Perm = append(call.Perm, (rank+1)%m.at.Ranks)
	}
	if !m.layout.Oversubscribed {
		samples = min(samples, 2)
	}
	ranks, blocks := make([][]message, samples), c.Algorithm.BlocksPerShare(m.layout, c.Params)
	for i := range ranks {
		call.Rank = i * (m.at.Ranks - 1) / max(samples-1, 1)
		for _, move := range c.Algorithm.Build(call, c.Params).Moves {
			bytes := len(move.Data) * m.at.Bytes / blocks
			for _, peer := range move.Peers {
				ranks[i] = append(ranks[i], message{bytes, m.messageCost(call.Rank, peer)})
			}
			for _, source := range move.Sources {
				if source.Peer != pattern.Local {
					ranks[i] = append(ranks[i], message{bytes, m.messageCost(call.Rank, source.Peer)})
				}
			}
		}
	}
	m.traffic[method] = ranks
	return ranks
}

func (m *model) messageCost(rank, peer int) int {
	switch {
	case m.layout.HostOf[rank] != m.layout.HostOf[peer]:
		return interNodeMessage
	case m.layout.Oversubscribed:
		return switchedMessage
	}
	return intraNodeMessage
}
