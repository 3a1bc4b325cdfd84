package calls

import "github.com/tutti-hpc/tutti/coll"

func init() {
	register("halo-ring", shareSizes, ringHalo)
	register("halo-columns", []int{128, 1 << 10, 8 << 10}, columnHalo)
}

// ringHalo sends so many bytes to the ranks on either side.
func ringHalo(team *coll.Team, bytes int) (turn, error) {
	behind, ahead := (team.Rank()+team.Size()-1)%team.Size(), (team.Rank()+1)%team.Size()
	halo, err := coll.NewHalo(team,
		[]coll.Edge{{Rank: ahead, Offset: bytes, Len: bytes}, {Rank: behind, Len: bytes}},
		[]coll.Edge{{Rank: behind, Len: bytes}, {Rank: ahead, Offset: bytes, Len: bytes}})
	dst, src := make([]byte, 2*bytes), make([]byte, 2*bytes)
	return func(number int) error {
		produce(src, number)
		err := coll.ExchangeHalo(halo, dst, src)
		consume(dst)
		return err
	}, err
}

// columnHalo fills the borders of square tiles that lie side by side in a ring, so that both faces are strided.
func columnHalo(team *coll.Team, bytes int) (turn, error) {
	n := bytes / 8
	halo, err := coll.NewGridHalo(team, coll.Grid{Shape: []int{n, n * team.Size()}, Ranks: []int{1, team.Size()}, Periodic: []bool{false, true}})
	tile, pitch := make([]int64, (n+2)*(n+2)), n+2
	return func(number int) error {
		for row := pitch; row <= n*pitch; row += pitch {
			tile[row+1], tile[row+n] = tile[row]+int64(number), tile[row+n+1]+int64(number)
		}
		return coll.ExchangeHalo(halo, tile, tile)
	}, err
}
