package coll

import (
	"cmp"
	"reflect"
	"sync"
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/runtime/kernel"
)

// Located is a value with the place it came from, such as a rank or a global index.
type Located[T ordered] struct {
	Value T
	Index int
}

// MinLoc takes the least value, and among equal ones the lowest index. A NaN wins over any number.
func MinLoc[T ordered]() Operator[Located[T]] { return locator[T]{sign: -1}.operator() }

// MaxLoc takes the greatest value, and among equal ones the lowest index. A NaN wins over any number.
func MaxLoc[T ordered]() Operator[Located[T]] { return locator[T]{sign: +1}.operator() }

// locator prefers values on one side.
type locator[T ordered] struct{ sign int8 }

// locators keeps one operator for each locator, since plans are found by their operator's address.
var locators sync.Map

func (l locator[T]) operator() Operator[Located[T]] {
	op, known := locators.Load(l)
	if !known {
		op, _ = locators.LoadOrStore(l, custom[Located[T]](l))
	}
	return op.(Operator[Located[T]])
}

func (l locator[T]) Commutative() bool { return true }

func (l locator[T]) String() string {
	if l.sign < 0 {
		return "minloc"
	}
	return "maxloc"
}

func (l locator[T]) Reduce(dst, a, b unsafe.Pointer, bytes int) {
	out, left, right := elements[Located[T]](dst, bytes), elements[Located[T]](a, bytes), elements[Located[T]](b, bytes)
	widen := kernel.Widener(reflect.TypeFor[T]())
	for i, best := range left {
		other, order := right[i], 0
		if widen != nil {
			order = prefer(widen(uint16(other.Value)), widen(uint16(best.Value)), l.sign)
		} else {
			order = prefer(other.Value, best.Value, l.sign)
		}
		if order > 0 || order == 0 && other.Index < best.Index {
			best = other
		}
		out[i] = best
	}
}

// prefer is positive if a wins over b, and negative if b wins.
func prefer[T ordered](a, b T, sign int8) int {
	if a != a || b != b {
		return cmp.Compare(b, a) // which puts NaN lowest
	}
	return cmp.Compare(a, b) * int(sign)
}
