package coll

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/runtime/engine"
	"github.com/tutti-hpc/tutti/internal/runtime/kernel"
	"github.com/tutti-hpc/tutti/pgas"
)

// ReduceGlobal combines all elements of a distributed array, in their global order, and gives every
// rank the result. The team must have all the job's ranks, in their order. The array must not be empty.
func ReduceGlobal[T any](team *Team, src *pgas.Global[T], op Op[T]) (result T, err error) {
	f, err := newFolder(team, op, "reduce", src)
	if err != nil {
		return result, err
	}
	totals := f.blockTotals(src)
	if !f.operator.Ordered() {
		totals = []optional[T]{f.foldAll(totals)}
	}
	if err := AllReduce(team, totals, totals, f.op); err != nil {
		return result, err
	}
	if total := f.foldAll(totals); total.present {
		return f.finish(total.value, src.Len()), nil
	}
	return result, team.team.Fail(errors.New("reduce of a global array: it is empty"))
}

// ScanGlobal sets element i of dst to elements 0 to i of src combined in their global order. The arrays
// have the same length and block size, and may be the same one. The team is as for [ReduceGlobal].
func ScanGlobal[T any](team *Team, dst, src *pgas.Global[T], op Op[T]) error {
	f, err := newFolder(team, op, "scan", dst, src)
	if err != nil {
		return err
	}
	// A row is one block from each rank. Before a block come the earlier rows, then the lower ranks.
	rows := f.blockTotals(src)
	lower := make([]optional[T], len(rows))
	if err := ExScan(team, lower, rows, f.op); err != nil {
		return err
	}
	if err := AllReduce(team, rows, rows, f.op); err != nil {
		return err
	}
	var earlier, running optional[T]
	out := dst.Local()
	for i, value := range src.Local() {
		if row := i / src.BlockSize(); i%src.BlockSize() == 0 {
			running, earlier = f.fold(earlier, lower[row]), f.fold(earlier, rows[row])
		}
		running = f.fold(running, optional[T]{value, true})
		out[i] = f.finish(running.value, src.Index(i)+1)
	}
	return nil
}

// optional stands in for the identity that an operator need not have.
type optional[T any] struct {
	value   T
	present bool
}

// folder applies an operator to optional values. It is an operator on them in turn.
type folder[T any] struct {
	operator *engine.Operator
	reduce   kernel.Reducer
	elem     kernel.Type // if the operator is built in
	ranks    int
	operand  string
	a, b     T // operands, kept here so that each fold does not allocate them
}

func newFolder[T any](team *Team, op Op[T], name string, arrays ...*pgas.Global[T]) (*folder[T], error) {
	if team.missing() {
		return nil, errNoTeam
	}
	f := &folder[T]{operator: op.resolve(), ranks: team.Size()}
	err := checkGlobal(team, arrays)
	if err == nil {
		f.reduce, _, err = f.operator.Reducers(reflect.TypeFor[T]())
	}
	if err != nil {
		return nil, team.team.Fail(fmt.Errorf("%s of a global array: rank %d: %w", name, team.Rank(), err))
	}
	f.elem, _ = kernel.TypeOf(reflect.TypeFor[T]())
	f.operand = "a global " + name
	for _, a := range arrays {
		f.operand += fmt.Sprintf(" of %d elements in blocks of %d at %s", a.Len(), a.BlockSize(), locate(team, a.Array().Local()))
	}
	return f, nil
}

// locate names the part of a symmetric array alike on all ranks.
func locate[T any](team *Team, part []T) string {
	return team.team.Locate(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(part))), len(part)*int(unsafe.Sizeof(part[0]))))
}

func checkGlobal[T any](team *Team, arrays []*pgas.Global[T]) error {
	if !team.team.SpansJob() {
		return errors.New("the team must have all the job's ranks, in their order")
	}
	for _, a := range arrays {
		switch {
		case a == nil || a.Local() == nil:
			return errors.New("the array is nil or has been freed")
		case a.Len() != arrays[0].Len() || a.BlockSize() != arrays[0].BlockSize():
			return fmt.Errorf("dst has %d elements in blocks of %d, src has %d in blocks of %d; they must be alike",
				arrays[0].Len(), arrays[0].BlockSize(), a.Len(), a.BlockSize())
		}
	}
	return nil
}

func (f *folder[T]) fold(a, b optional[T]) optional[T] {
	switch {
	case !a.present:
		return b
	case !b.present || unsafe.Sizeof(a.value) == 0:
		return a
	}
	f.a, f.b = a.value, b.value
	f.reduce(unsafe.Pointer(&f.a), unsafe.Pointer(&f.a), unsafe.Pointer(&f.b), int(unsafe.Sizeof(f.a)))
	return optional[T]{f.a, true}
}

// finish gives the result for a fold of so many elements.
func (f *folder[T]) finish(folded T, count int) T {
	if !f.operator.Averages() {
		return folded
	}
	f.a = folded
	kernel.Divide(f.elem, unsafe.Pointer(&f.a), unsafe.Pointer(&f.a), int(unsafe.Sizeof(f.a)), float64(count))
	return f.a
}

func (f *folder[T]) foldAll(values []optional[T]) (total optional[T]) {
	for _, v := range values {
		total = f.fold(total, v)
	}
	return total
}

// blockTotals folds each of this rank's blocks. All ranks get a list of the same length.
func (f *folder[T]) blockTotals(g *pgas.Global[T]) []optional[T] {
	blocks := (g.Len() + g.BlockSize() - 1) / g.BlockSize()
	totals, row := make([]optional[T], (blocks+f.ranks-1)/f.ranks), 0
	for block := range slices.Chunk(g.Local(), g.BlockSize()) {
		for _, value := range block {
			totals[row] = f.fold(totals[row], optional[T]{value, true})
		}
		row++
	}
	return totals
}

func (f *folder[T]) op() Operator[optional[T]] {
	return Operator[optional[T]]{&engine.Operator{Custom: f, Function: f.operator.Function, Operand: f.operand}}
}

func (f *folder[T]) String() string    { return f.operator.String() }
func (f *folder[T]) Commutative() bool { return !f.operator.Ordered() }

func (f *folder[T]) Reduce(dst, a, b unsafe.Pointer, bytes int) {
	out, right := elements[optional[T]](dst, bytes), elements[optional[T]](b, bytes)
	for i, left := range elements[optional[T]](a, bytes) {
		out[i] = f.fold(left, right[i])
	}
}
