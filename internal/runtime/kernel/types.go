package kernel

import "reflect"

// Type is an element type that has built-in operators.
type Type uint8

// Go's int, uint and uintptr count as the type of their size, and bool as Uint8.
const (
	Int8 Type = iota
	Int16
	Int32
	Int64
	Uint8
	Uint16
	Uint32
	Uint64
	Float32
	Float64
	Complex64
	Complex128
	Float16
	BFloat16
	types = iota
)

var kinds = [...]reflect.Kind{
	reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64,
	reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64,
	reflect.Float32, reflect.Float64, reflect.Complex64, reflect.Complex128,
}

func (t Type) String() string {
	switch t {
	case Float16:
		return "float16"
	case BFloat16:
		return "bfloat16"
	}
	return kinds[t].String()
}

// part is the type of a complex number's two halves, and any other type itself.
func (t Type) part() Type {
	switch t {
	case Complex64:
		return Float32
	case Complex128:
		return Float64
	}
	return t
}

// TypeOf finds the Type that underlies a Go type, named or not.
func TypeOf(t reflect.Type) (Type, bool) {
	if half, ok := halfOf(t); ok {
		return half, true
	}
	return typeOfKind(t)
}

func typeOfKind(t reflect.Type) (Type, bool) {
	kind := t.Kind()
	switch kind {
	case reflect.Bool:
		return Uint8, true
	case reflect.Int:
		return ofSize(t, Int32, Int64), true
	case reflect.Uint, reflect.Uintptr:
		return ofSize(t, Uint32, Uint64), true
	}
	for found := range Type(len(kinds)) {
		if kinds[found] == kind {
			return found, true
		}
	}
	return 0, false
}

func ofSize(t reflect.Type, four, eight Type) Type {
	if t.Size() == 4 {
		return four
	}
	return eight
}

// HasPointers reports whether a value of the type refers to other memory, and so cannot be sent as bytes.
func HasPointers(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return t.Len() > 0 && HasPointers(t.Elem())
	case reflect.Struct:
		return fieldsHavePointers(t)
	}
	_, number := typeOfKind(t)
	return !number
}

// fieldsHavePointers stands apart because its loop allocates, which a number's check should not.
func fieldsHavePointers(t reflect.Type) bool {
	for field := range t.Fields() {
		if HasPointers(field.Type) {
			return true
		}
	}
	return false
}
