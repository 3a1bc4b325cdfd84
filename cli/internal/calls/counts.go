package calls

import (
	"unsafe"

	"github.com/tutti-hpc/tutti/coll"
)

var shareSizes = []int{8, 1 << 10, 64 << 10, 1 << 20}

func init() {
	register("exchange", shareSizes, onShares(equal, (*shares).exchange))
	register("exchangev", shareSizes, onShares(equal, (*shares).exchangeV))
	register("exchangev-changing", shareSizes, onShares(changing, (*shares).exchangeV))
	register("exchangev-sparse", shareSizes, onShares(sparse, (*shares).exchangeV))
	register("gatherv", shareSizes, onShares(equal, (*shares).gatherV))
	register("append-exchange", shareSizes, onShares(changing, (*shares).appendExchange))
	register("append-exchange-sparse", shareSizes, onShares(sparse, (*shares).appendExchange))
	register("append-gather", shareSizes, onShares(changing, (*shares).appendGather))
	register("append-allgather", shareSizes, onShares(changing, (*shares).appendAllGather))
	register("broadcast-string", shareSizes, onShares(equal, (*shares).broadcastString))
	register("allgather-strings", shareSizes, onShares(equal, (*shares).allGatherStrings))
}

// spread gives the bytes that one rank sends another in a turn, for shares of about the given size.
type spread func(s *shares, from, to, number int) int

func equal(s *shares, _, _, _ int) int { return s.bytes }

// changing is from half of the size to one and a half times it.
func changing(s *shares, from, to, number int) int {
	return s.bytes/2 + int(uint64(number<<20+from<<10+to+1)*0x9e3779b97f4a7c15>>32*uint64(s.bytes)>>32)
}

// sparse sends only to the next rank.
func sparse(s *shares, from, to, number int) int {
	if to != from+1 && to != from+1-s.ranks {
		return 0
	}
	return changing(s, from, to, number)
}

// shares is the state of a case with a count for each rank.
type shares struct {
	team                 *coll.Team
	rank, ranks, bytes   int
	count                spread
	dst, src             []byte
	dstCounts, srcCounts []int
}

func onShares(count spread, run func(s *shares, number int) error) func(*coll.Team, int) (turn, error) {
	return func(team *coll.Team, bytes int) (turn, error) {
		ranks := team.Size()
		s := &shares{
			team, team.Rank(), ranks, bytes, count,
			make([]byte, 2*ranks*bytes), make([]byte, 2*ranks*bytes), make([]int, ranks), make([]int, ranks),
		}
		return func(number int) error { return run(s, number) }, nil
	}
}

// send sets the source's counts, and writes it.
func (s *shares) send(number int) []byte {
	total := 0
	for to := range s.srcCounts {
		s.srcCounts[to] = s.count(s, s.rank, to, number)
		total += s.srcCounts[to]
	}
	produce(s.src[:total], number)
	return s.src[:total]
}

// expect sets the result's counts.
func (s *shares) expect(number int) []byte {
	total := 0
	for from := range s.dstCounts {
		s.dstCounts[from] = s.count(s, from, s.rank, number)
		total += s.dstCounts[from]
	}
	return s.dst[:total]
}

func (s *shares) exchange(number int) error {
	dst := s.expect(number)
	err := coll.Exchange(s.team, dst, s.send(number))
	consume(dst)
	return err
}

func (s *shares) exchangeV(number int) error {
	dst := s.expect(number)
	err := coll.ExchangeV(s.team, dst, s.send(number), s.dstCounts, s.srcCounts)
	consume(dst)
	return err
}

// own writes the share that this rank sends rank 0.
func (s *shares) own(number int) []byte {
	src := s.src[:s.count(s, s.rank, 0, number)]
	produce(src, number)
	return src
}

func (s *shares) gatherV(number int) error {
	var dst []byte
	if s.rank == 0 {
		dst = s.expect(number)
	}
	err := coll.GatherV(s.team, dst, s.own(number), s.dstCounts, 0)
	consume(dst)
	return err
}

func (s *shares) appendExchange(number int) error {
	dst, err := coll.AppendExchange(s.team, s.dst[:0], s.send(number), s.dstCounts, s.srcCounts)
	consume(dst)
	return err
}

func (s *shares) appendGather(number int) error {
	dst, err := coll.AppendGather(s.team, s.dst[:0], s.own(number), s.dstCounts, 0)
	consume(dst)
	return err
}

func (s *shares) appendAllGather(number int) error {
	dst, err := coll.AppendAllGather(s.team, s.dst[:0], s.own(number), s.dstCounts)
	consume(dst)
	return err
}

// text is the rank's share as a string. C cannot tell the two apart, and so makes no copy either.
func (s *shares) text(number int) string { return unsafe.String(&s.own(number)[0], s.bytes) }

func consumeText(text string) { consume(unsafe.Slice(unsafe.StringData(text), len(text))) }

func (s *shares) broadcastString(number int) (err error) {
	var text string
	root := number % s.ranks
	if s.rank == root {
		text = s.text(number)
	}
	text, err = coll.BroadcastValue(s.team, text, root)
	consumeText(text)
	return err
}

func (s *shares) allGatherStrings(number int) error {
	all, err := coll.AllGatherValues(s.team, s.text(number))
	for _, text := range all {
		consumeText(text)
	}
	return err
}
