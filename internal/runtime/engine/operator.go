package engine

import (
	"errors"
	"fmt"
	"reflect"
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/runtime/kernel"
)

// Operator is a kernel's operator, unless it is Custom.
type Operator struct {
	Custom  Custom
	Builtin kernel.Op

	// Ranks compare these too, where they are not empty.
	Function string // names a custom operator's code
	Operand  string // says what is reduced, beyond the call's own buffers
}

// Custom is an operator written in Go.
type Custom interface {
	fmt.Stringer
	Reduce(dst, a, b unsafe.Pointer, bytes int)
	Commutative() bool
}

func (o *Operator) String() string {
	if o.Custom != nil {
		return o.Custom.String()
	}
	return o.Builtin.String()
}

// Ordered reports whether operands must stay in rank order.
func (o *Operator) Ordered() bool { return o != nil && o.Custom != nil && !o.Custom.Commutative() }

// Averages reports whether the sums that the reducers give are yet to be divided.
func (o *Operator) Averages() bool { return o != nil && o.Custom == nil && o.Builtin == kernel.Average }

// Reducers gives the operator's kernels for an element type.
func (o *Operator) Reducers(elem reflect.Type) (cached, streaming kernel.Reducer, err error) {
	switch {
	case o == nil:
		return nil, nil, errors.New("the operator is nil; pass one such as Sum, or one made by NewOp")
	case o.Custom != nil:
		return o.Custom.Reduce, o.Custom.Reduce, nil
	}
	if known, ok := kernel.TypeOf(elem); ok {
		cached, streaming = kernel.Lookup(o.Builtin, known)
	}
	if cached == nil {
		return nil, nil, fmt.Errorf("there is no %s of %v", o, elem)
	}
	return cached, streaming, nil
}
