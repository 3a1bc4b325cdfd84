package pgas_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/tutti-hpc/tutti/pgas"
)

// Every rank writes into rank 0's part of an array.
func Example() {
	err := pgas.Run(context.Background(), func(r *pgas.Rank) error {
		squares, err := pgas.Alloc[int](r, r.Size())
		if err != nil {
			return err
		}
		if err := squares.Put(0, r.ID(), []int{r.ID() * r.ID()}); err != nil {
			return err
		}
		if err := r.Barrier(); err != nil {
			return err
		}
		if r.ID() == 0 {
			fmt.Println(squares.Local())
		}
		return nil
	}, pgas.Ranks(4))
	if err != nil {
		log.Fatal(err)
	}
	// Output: [0 1 4 9]
}

// Each rank puts a column into rank 0's matrix, which has two rows.
func ExampleArray_PutStrided() {
	err := pgas.Run(context.Background(), func(r *pgas.Rank) error {
		matrix, err := pgas.Alloc[int](r, 2*r.Size())
		if err != nil {
			return err
		}
		column := []int{r.ID(), 10 + r.ID()}
		down := pgas.Stride{Count: 2, Local: 1, Remote: r.Size()}
		if err := matrix.PutStrided(0, r.ID(), column, 1, down); err != nil {
			return err
		}
		if err := r.Barrier(); err != nil {
			return err
		}
		if r.ID() == 0 {
			fmt.Println(matrix.Local())
		}
		return nil
	}, pgas.Ranks(3))
	if err != nil {
		log.Fatal(err)
	}
	// Output: [0 1 2 10 11 12]
}

// Rank 0 waits for the data of the others, which do not wait at all.
func ExampleEvent() {
	err := pgas.Run(context.Background(), func(r *pgas.Rank) error {
		letters, err := pgas.Alloc[byte](r, r.Size())
		if err != nil {
			return err
		}
		arrived, err := pgas.NewEvent(r)
		if err != nil {
			return err
		}
		if err := letters.PutNotify(0, r.ID(), []byte{'a' + byte(r.ID())}, arrived); err != nil || r.ID() != 0 {
			return err
		}
		err = arrived.Wait(r.Size())
		fmt.Printf("%s\n", letters.Local())
		return err
	}, pgas.Ranks(4))
	if err != nil {
		log.Fatal(err)
	}
	// Output: abcd
}

func ExampleWaitUntil() {
	err := pgas.Run(context.Background(), func(r *pgas.Rank) error {
		flags, err := pgas.Alloc[uint64](r, 1)
		if err != nil {
			return err
		}
		if r.ID() != 0 {
			return pgas.Update(flags, 0, 0, pgas.Or, 1<<r.ID())
		}
		bits, err := pgas.WaitUntil(flags, 0, func(bits uint64) bool { return bits == 0b1110 })
		fmt.Printf("%b\n", bits)
		return err
	}, pgas.Ranks(4))
	if err != nil {
		log.Fatal(err)
	}
	// Output: 1110
}

// Ranks share out tasks by drawing their numbers from a counter on rank 0.
func ExampleFetchAndUpdate() {
	err := pgas.Run(context.Background(), func(r *pgas.Rank) error {
		counter, err := pgas.Alloc[int64](r, 1)
		if err != nil {
			return err
		}
		for {
			task, err := pgas.FetchAndUpdate(counter, 0, 0, pgas.Add, 1)
			if err != nil || task >= 3 {
				return err
			}
			fmt.Println("task", task)
		}
	}, pgas.Ranks(2))
	if err != nil {
		log.Fatal(err)
	}
	// Unordered output:
	// task 0
	// task 1
	// task 2
}

// Many small accumulates make a histogram on rank 0. Across a network they travel together.
func ExampleBatch() {
	err := pgas.Run(context.Background(), func(r *pgas.Rank) error {
		histogram, err := pgas.Alloc[float64](r, 3)
		if err != nil {
			return err
		}
		batch := pgas.NewBatch(r)
		batched, weight := histogram.Via(batch), []float64{1}
		for sample := range 10 {
			if err := pgas.Accumulate(batched, 0, sample%3, weight, 0.5); err != nil {
				return err
			}
		}
		if err := r.Barrier(); err != nil { // like batch.Flush, it sends what the batch holds
			return err
		}
		if r.ID() == 0 {
			fmt.Println(histogram.Local())
		}
		return nil
	}, pgas.Ranks(4))
	if err != nil {
		log.Fatal(err)
	}
	// Output: [8 6 6]
}

// Ranks take turns to double a number.
func ExampleMutex() {
	err := pgas.Run(context.Background(), func(r *pgas.Rank) error {
		number, err := pgas.Alloc[int](r, 1)
		if err != nil {
			return err
		}
		mutex, err := pgas.NewMutex(r, 0)
		if err != nil {
			return err
		}
		if err := mutex.Lock(); err != nil {
			return err
		}
		value := []int{0}
		if err := number.Get(value, 0, 0); err != nil {
			return err
		}
		value[0] = max(1, 2*value[0])
		fmt.Println(value[0])
		if err := number.Put(0, 0, value); err != nil {
			return err
		}
		return mutex.Unlock()
	}, pgas.Ranks(3))
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// 1
	// 2
	// 4
}

func ExampleHandler() {
	err := pgas.Run(context.Background(), func(r *pgas.Rank) error {
		shout, err := pgas.NewHandler(r, func(from int, request []byte) ([]byte, error) {
			return fmt.Appendf(nil, "rank %d to rank %d: %s", r.ID(), from, bytes.ToUpper(request)), nil
		})
		if err != nil || r.ID() != 0 {
			return err // a rank that has returned still serves the others
		}
		reply, err := shout.Call(1, []byte("hello"))
		fmt.Printf("%s\n", reply)
		return err
	}, pgas.Ranks(2))
	if err != nil {
		log.Fatal(err)
	}
	// Output: rank 1 to rank 0: HELLO
}

// Eight elements are dealt to three ranks, two at a time.
func ExampleGlobal() {
	err := pgas.Run(context.Background(), func(r *pgas.Rank) error {
		g, err := pgas.AllocGlobal[int](r, 8, 2)
		if err != nil {
			return err
		}
		for offset := range g.Local() {
			g.Local()[offset] = 100*r.ID() + g.Index(offset)
		}
		if err := r.Barrier(); err != nil || r.ID() != 0 {
			return err
		}
		all := make([]int, g.Len())
		err = g.Get(all, 0)
		fmt.Println(all)
		return err
	}, pgas.Ranks(3))
	if err != nil {
		log.Fatal(err)
	}
	// Output: [0 1 102 103 204 205 6 7]
}

func ExampleRankError() {
	_ = pgas.Run(context.Background(), func(r *pgas.Rank) error {
		if r.ID() == 2 {
			return errors.New("the disk is full")
		}
		err := r.Barrier()
		if failed, ok := errors.AsType[pgas.RankError](err); ok && r.ID() == 0 {
			fmt.Println(errors.Is(err, pgas.ErrRankFailed), failed.Rank(), err)
		}
		return err
	}, pgas.Ranks(3))
	// Output: true 2 the disk is full
}
