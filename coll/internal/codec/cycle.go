package codec

import (
	"encoding"
	"encoding/gob"
	"reflect"
	"sync"
)

// cyclic reports whether gob would follow a value for ever, and so overflow the stack.
func cyclic(v reflect.Value) bool { return new(walk).cyclic(v, 0) }

// walk notes the references on its path, once that is suspiciously long.
type walk struct{ path map[reference]bool }

type reference struct {
	at     uintptr
	length int
	of     reflect.Type
}

const trustedDepth = 100

func (w *walk) cyclic(v reflect.Value, depth int) bool {
	if !v.IsValid() || !mayRecur(v.Type()) {
		return false
	}
	if kind := v.Kind(); depth > trustedDepth && (kind == reflect.Pointer || kind == reflect.Map || kind == reflect.Slice) {
		r := reference{at: v.Pointer(), of: v.Type()}
		if kind == reflect.Slice {
			r.length = v.Len()
		}
		if w.path[r] {
			return true
		}
		if w.path == nil {
			w.path = map[reference]bool{}
		}
		w.path[r] = true
		defer delete(w.path, r)
	}
	found := false
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		found = w.cyclic(v.Elem(), depth+1)
	case reflect.Slice, reflect.Array:
		for i := 0; i < v.Len() && !found; i++ {
			found = w.cyclic(v.Index(i), depth+1)
		}
	case reflect.Struct:
		for i := 0; i < v.NumField() && !found; i++ {
			found = v.Type().Field(i).IsExported() && w.cyclic(v.Field(i), depth+1)
		}
	case reflect.Map:
		for entries := v.MapRange(); !found && entries.Next(); {
			found = w.cyclic(entries.Key(), depth+1) || w.cyclic(entries.Value(), depth+1)
		}
	}
	return found
}

var recurs sync.Map // by reflect.Type

// mayRecur reports whether gob can go from a type to an interface, or round a circle of types.
func mayRecur(t reflect.Type) bool {
	known, ok := recurs.Load(t)
	if !ok {
		known, _ = recurs.LoadOrStore(t, reaches(t, map[reflect.Type]bool{}))
	}
	return known.(bool)
}

func reaches(t reflect.Type, path map[reflect.Type]bool) bool {
	if t.Kind() == reflect.Interface || path[t] {
		return true
	}
	if p := reflect.PointerTo(t); p.Implements(reflect.TypeFor[gob.GobEncoder]()) || p.Implements(reflect.TypeFor[encoding.BinaryMarshaler]()) {
		return false
	}
	path[t] = true
	defer delete(path, t)
	switch t.Kind() {
	case reflect.Map:
		return reaches(t.Key(), path) || reaches(t.Elem(), path)
	case reflect.Pointer, reflect.Slice, reflect.Array:
		return reaches(t.Elem(), path)
	case reflect.Struct:
		for field := range t.Fields() {
			if field.IsExported() && reaches(field.Type, path) {
				return true
			}
		}
	}
	return false
}
