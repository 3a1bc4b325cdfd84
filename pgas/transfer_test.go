package pgas_test

import (
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"

	"github.com/tutti-hpc/tutti/pgas"
)

func putAndGet(r *pgas.Rank) {
	type record struct {
		From, To uint8
		Tag      [3]byte // an odd size, so that nothing is aligned
	}
	from := func(from, to int) record { return record{uint8(from), uint8(to), [3]byte{1, 2, 3}} }
	a := must(pgas.Alloc[record](r, r.Size()))
	same(a.Len(), r.Size())
	for peer := range r.Size() {
		ok(a.Put(peer, r.ID(), []record{from(r.ID(), peer)}))
		ok(a.Put(peer, a.Len(), nil))
	}
	ok(r.Barrier())
	got := make([]record, r.Size())
	for peer := range r.Size() {
		same(a.Local()[peer], from(peer, r.ID()))
		ok(a.Get(got, peer, 0))
		for i := range got {
			same(got[i], from(i, peer))
		}
	}
	ok(a.Free())

	next, _ := neighbours(r)
	empty, sizeless := must(pgas.Alloc[int](r, 0)), must(pgas.Alloc[struct{}](r, 5))
	ok(empty.Get(nil, next, 0))
	ok(sizeless.Put(next, 1, make([]struct{}, 4)))
	ok(empty.Free())
	ok(sizeless.Free())
}

func largeTransfers(r *pgas.Rank) {
	const n = 300_001
	next, previous := neighbours(r)
	a := must(pgas.Alloc[int](r, n+2))
	src := counting(r.ID()+1, n)
	ok(a.Put(next, 1, src))
	clear(src) // the source is ours again
	ok(r.Barrier())
	sameSlice(a.Local(), slices.Concat([]int{0}, counting(previous+1, n), []int{0}))
	ok(a.Get(src, next, 1))
	sameSlice(src, counting(r.ID()+1, n))
	ok(r.Barrier())
	ok(a.Put(r.ID(), 2, a.Local()[1:1001])) // it overlaps itself
	sameSlice(a.Local()[2:1002], counting(previous+1, 1000))
	ok(a.Free())
}

// putsLandInOrder overwrites long puts with short ones, from several goroutines at once.
func putsLandInOrder(r *pgas.Rank) {
	const writers, n = 3, 20_000
	next, _ := neighbours(r)
	a := must(pgas.Alloc[int](r, writers*n))
	got, errs := make([]int, writers), make([]error, writers)
	var group sync.WaitGroup
	for w := range writers {
		group.Go(func() {
			last := (w+1)*n - 1
			for i := 0; i < 5 && errs[w] == nil; i++ {
				errs[w] = errors.Join(a.Put(next, w*n, counting(100, n)), a.Put(next, last, []int{i}), a.Get(got[w:w+1], next, last))
			}
		})
	}
	group.Wait()
	ok(errors.Join(errs...))
	sameSlice(got, []int{4, 4, 4})
	ok(a.Free())
}

func views(r *pgas.Rank) {
	a := must(pgas.Alloc[int](r, r.Size()))
	expect(r.Near(r.ID()) && !r.Near(-1) && !r.Near(r.Size()), "Near is wrong about this rank or about no rank")
	for peer := range r.Size() {
		if r.Near(peer) {
			must(a.View(peer))[r.ID()] = 7
		} else {
			refused(errorOf(a.View(peer)), nil, "shares no memory")
		}
	}
	ok(r.Barrier())
	for peer, mark := range a.Local() {
		same(mark == 7, r.Near(peer))
	}
	ok(a.Free())
}

func stride(count, local, remote int) pgas.Stride {
	return pgas.Stride{Count: count, Local: local, Remote: remote}
}

// layout is a strided transfer, with the index of every element on both sides.
type layout struct {
	run           int
	strides       []pgas.Stride
	local, remote []int
}

func randomLayout(random *rand.Rand, levels int) layout {
	l := layout{run: 1 + random.IntN(3)}
	l.local, l.remote = counting(0, l.run), counting(0, l.run)
	for range levels {
		s := pgas.Stride{
			Count:  1 + random.IntN(max(2, 6-levels)),
			Local:  slices.Max(l.local) + 1 + random.IntN(2),
			Remote: slices.Max(l.remote) + 1 + random.IntN(2),
		}
		l.strides = append(l.strides, s)
		l.local, l.remote = repeated(l.local, s.Count, s.Local), repeated(l.remote, s.Count, s.Remote)
	}
	return l
}

func repeated(indexes []int, count, stride int) (all []int) {
	for i := range count {
		for _, index := range indexes {
			all = append(all, index+i*stride)
		}
	}
	return all
}

func stridedAgainstModel(r *pgas.Rank) {
	next, _ := neighbours(r)
	a := must(pgas.Alloc[int](r, 2000))
	model, got := make([]int, a.Len()), make([]int, a.Len())
	random := seeded(r.ID())
	for trial := range 90 {
		l := randomLayout(random, trial%9)
		if trial == 0 { // a transposition, where the inner stride is the longer
			l = layout{1, []pgas.Stride{stride(3, 1, 2), stride(2, 3, 1)}, counting(0, 6), []int{0, 2, 4, 1, 3, 5}}
		}
		if trial == 1 { // long runs
			l = layout{300, []pgas.Stride{stride(2, 301, 400)}, repeated(counting(0, 300), 2, 301), repeated(counting(0, 300), 2, 400)}
		}
		offset := a.Len() - 1 - slices.Max(l.remote) - random.IntN(3)
		src := counting(1000*trial, slices.Max(l.local)+1)
		ok(a.PutStrided(next, offset, src, l.run, l.strides...))
		ok(pgas.AccumulateStrided(a, next, offset, src, 2, l.run, l.strides...))
		want, dst := make([]int, len(src)), make([]int, len(src))
		for i, local := range l.local {
			model[offset+l.remote[i]], want[local] = 3*src[local], 3*src[local]
		}
		ok(a.GetStrided(dst, next, offset, l.run, l.strides...))
		sameSlice(dst, want)
		ok(a.Get(got, next, 0))
		sameSlice(got, model)
	}

	ok(a.PutStrided(next, 0, []int{8, 9}, 2, stride(2, 0, 2)))
	ok(a.PutStrided(next, 0, nil, 2, stride(0, 5, 5), stride(3, 9, 9)))
	ok(a.Get(got[:4], next, 0))
	sameSlice(got[:4], []int{8, 9, 8, 9})
	ok(a.Free())
}

// manyPieces has more of them than fit in one message.
func manyPieces(r *pgas.Rank) {
	const n = 10_000
	next, previous := neighbours(r)
	a := must(pgas.Alloc[int](r, n))
	src := counting(r.ID(), n)
	pieces := []pgas.Piece[int]{{Offset: 0, Data: []int{-1, -1}}, {Offset: n}}
	for _, i := range seeded(r.ID()).Perm(n) {
		pieces = append(pieces, pgas.Piece[int]{Offset: i, Data: src[i : i+1]})
	}
	ok(a.PutPieces(next, pieces))
	ok(r.Barrier())
	sameSlice(a.Local(), counting(previous, n))
	clear(src)
	ok(a.GetPieces(pieces, next))
	sameSlice(src, counting(r.ID(), n))
	ok(r.Barrier())
	ok(pgas.AccumulatePieces(a, next, pieces[2:], -1))
	ok(r.Barrier())
	sameSlice(a.Local(), make([]int, n))
	ok(a.Free())
}

func startedTransfers(r *pgas.Rank) {
	const n = 50_000
	next, previous := neighbours(r)
	a := must(pgas.Alloc[int](r, 2*n))
	ok(must(a.StartPut(next, 0, counting(r.ID(), n))).Wait())
	must(a.StartPut(next, n, counting(r.ID()+n, n))) // left to the barrier
	ok(r.Barrier())
	sameSlice(a.Local(), counting(previous, 2*n))

	dst := make([]int, 2*n)
	tested := must(a.StartGet(dst[:n], next, 0))
	for !must(tested.Test()) {
		runtime.Gosched()
	}
	sameSlice(dst[:n], counting(r.ID(), n))
	flushed := must(a.StartGet(dst[n:], next, n))
	ok(r.Flush(next))
	expect(must(flushed.Test()), "a flush left a request running")
	sameSlice(dst, counting(r.ID(), 2*n))
	ok(a.Free())
}

// shortStartedTransfers has more under way than a link has calls, and ends them in every way and out of order.
func shortStartedTransfers(r *pgas.Rank) {
	const requests, each = 60, 5
	next, previous := neighbours(r)
	a := must(pgas.Alloc[int](r, requests*each))
	src, dst := counting(r.ID(), requests*each), make([]int, requests*each)
	end := func(start func(from, to int) (pgas.Request, error)) {
		var started []pgas.Request
		for i := range requests {
			started = append(started, must(start(i*each, (i+1)*each)))
		}
		for i, q := range slices.Backward(started) {
			switch i % 3 { // the rest are left to the barrier
			case 0:
				ok(q.Wait())
			case 1:
				for !must(q.Test()) {
					runtime.Gosched()
				}
			}
		}
		ok(r.Barrier())
	}
	end(func(from, to int) (pgas.Request, error) { return a.StartPut(next, from, src[from:to]) })
	sameSlice(a.Local(), counting(previous, requests*each))
	end(func(from, to int) (pgas.Request, error) { return a.StartGet(dst[from:to], next, from) })
	sameSlice(dst, src)
	ok(a.Free())
}

// batchAgainstModel mixes all that a batch takes, on a row of every peer that only this rank uses.
func batchAgainstModel(r *pgas.Rank) {
	const n = 10_000 // a whole row is more than a batch holds
	a := must(pgas.Alloc[int](r, r.Size()*n))
	batch := pgas.NewBatch(r)
	via, row, random := a.Via(batch), r.ID()*n, seeded(r.ID())
	models := make([][n]int, r.Size())
	var got, want [][]int

	for step := range 3000 {
		peer, length := random.IntN(r.Size()), 1+random.IntN(20)
		at := random.IntN(30)
		if step%500 == 0 {
			at, length = 0, n
		}
		model, src := models[peer][at:at+length], counting(step, length)
		switch kind := random.IntN(100); {
		case kind < 30:
			ok(via.Put(peer, row+at, src))
			copy(model, src)
		case kind < 50:
			ok(pgas.Accumulate(via, peer, row+at, src, kind%3))
			for i := range model {
				model[i] += kind % 3 * src[i]
			}
		case kind < 80:
			ok(pgas.Update(via, peer, row+at, pgas.Xor, step))
			model[0] ^= step
		case kind < 97:
			got, want = append(got, make([]int, length)), append(want, slices.Clone(model))
			ok(via.Get(got[len(got)-1], peer, row+at))
		case kind < 98:
			same(must(pgas.Load(via, peer, row+at)), model[0])
		default:
			must(batch.Start())
		}
		clear(src)
	}
	ok(batch.Flush())
	sameSlice(slices.Concat(got...), slices.Concat(want...))
	dst := make([]int, n)
	for peer := range models {
		ok(a.Get(dst, peer, row))
		sameSlice(dst, models[peer][:])
	}
	ok(a.Free())
}

func flushesCompleteBatches(r *pgas.Rank) {
	next, previous := neighbours(r)
	a := must(pgas.Alloc[int](r, 1))
	via := a.Via(pgas.NewBatch(r))
	ok(via.Put(next, 0, []int{r.ID() + 1}))
	ok(r.Barrier())
	same(a.Local()[0], previous+1)
	got := []int{0}
	ok(via.Get(got, next, 0))
	ok(r.FlushAll())
	same(got[0], r.ID()+1)
	ok(a.Free())
	refused(via.Put(next, 0, got), pgas.ErrFreed)
}

func globalIndexing(r *pgas.Rank) {
	for _, size := range [][2]int{{0, 3}, {1, 1}, {7, 100}, {100, 1}, {101, 7}, {120, 4}} {
		length, block := size[0], size[1]
		g := must(pgas.AllocGlobal[int](r, length, block))
		same([2]int{g.Len(), g.BlockSize()}, size)

		dealt := make([][]int, r.Size()) // as cards are, a block at a time
		for i := range length {
			owner := i / block % r.Size()
			peer, offset, err := g.Locate(i)
			ok(err)
			same([2]int{peer, offset}, [2]int{owner, len(dealt[owner])})
			dealt[owner] = append(dealt[owner], i)
		}
		from, to := length*r.ID()/r.Size(), length*(r.ID()+1)/r.Size()
		ok(g.Put(from, counting(from, to-from)))
		ok(r.Barrier())
		sameSlice(g.Local(), dealt[r.ID()])
		for offset, index := range g.Local() {
			same(g.Index(offset), index)
		}
		random := seeded(r.ID())
		for range 10 {
			from := random.IntN(length + 1)
			dst := make([]int, random.IntN(length-from+1))
			ok(g.Get(dst, from))
			sameSlice(dst, counting(from, len(dst)))
		}
		refused(g.Put(length, []int{1}), pgas.ErrRange, "global array")
		refused(g.Get(nil, -1), pgas.ErrRange)
		ok(g.Free())
		expect(g.Local() == nil, "a freed array has elements")
		refused(g.Get(nil, 0), pgas.ErrFreed)
	}
}

// longRows has strided puts that take several records, with runs on both sides of the longest that is packed.
func longRows(r *pgas.Rank) {
	next, previous := neighbours(r)
	a := must(pgas.Alloc[byte](r, 600_000))
	for _, run := range []int{1, 3, 8, 24, 100, 2048, 2049} {
		count := 70_000 / run
		rows := []pgas.Stride{stride(count, run+1, run+2), stride(2, 5, count*(run+2)+1)}
		source := func(rank int) []byte {
			src := make([]byte, count*(run+1)+5)
			for i := range src {
				src[i] = byte(1 + (i+rank)%251)
			}
			return src
		}
		src := source(r.ID())
		ok(a.PutStrided(next, 7, src, run, rows...))
		clear(src) // which the put allows
		want, sent := make([]byte, a.Len()), source(previous)
		for i := range 2 * count {
			copy(want[7+i%count*rows[0].Remote+i/count*rows[1].Remote:], sent[i%count*rows[0].Local+i/count*rows[1].Local:][:run])
		}
		ok(r.Barrier())
		expect(slices.Equal(a.Local(), want), "runs of %d bytes landed wrong", run)
		clear(a.Local())
		ok(r.Barrier())
	}
	ok(a.Free())
}

// writesOfEveryKindLandInOrder mixes those that a network may hold back with those that it sends at once.
func writesOfEveryKindLandInOrder(r *pgas.Rank) {
	next, _ := neighbours(r)
	a := must(pgas.Alloc[int](r, 4000))
	model, got, random := make([]int, a.Len()), make([]int, a.Len()), seeded(r.ID())
	for step := range 400 {
		src := counting(step, []int{1, 5, 300, 1024, 1025, 2000}[random.IntN(6)])
		switch random.IntN(4) {
		case 0:
			ok(a.Put(next, 0, src))
			copy(model, src)
		case 1:
			ok(pgas.Accumulate(a, next, 0, src, 1))
			for i, x := range src {
				model[i] += x
			}
		case 2:
			ok(a.PutStrided(next, 0, src, 1, stride(len(src), 1, 2)))
			for i, x := range src {
				model[2*i] = x
			}
		case 3:
			ok(pgas.Update(a, next, 0, pgas.Xor, step))
			model[0] ^= step
		}
		clear(src)
		if step%10 == 9 {
			ok(a.Get(got, next, 0))
			sameSlice(got, model)
		}
	}
	ok(a.Free())
}
