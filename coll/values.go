package coll

import (
	"fmt"
	"reflect"
	"sync"
	"unsafe"

	"github.com/tutti-hpc/tutti/coll/internal/codec"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/runtime/engine"
)

// BroadcastValue returns the root's value on every rank. The root gets the very value that it passed.
//
// A value may be anything that encoding/gob takes, and arrives as gob decodes it: without unexported fields, and with
// nil in place of an empty slice or of a field that points to a zero. Types inside interfaces need gob.Register.
// A value that cannot be encoded, or that refers to itself, finishes the team.
func BroadcastValue[T any](team *Team, value T, root int, opts ...Option) (T, error) {
	var one [1]T
	values, err := moveValues(team, pattern.Broadcast, one[:0], value, root, opts)
	if err != nil {
		var zero T
		return zero, err
	}
	return values[0], nil
}

// GatherValues returns all ranks' values on the root, in rank order, and nil elsewhere. See [BroadcastValue].
func GatherValues[T any](team *Team, value T, root int, opts ...Option) ([]T, error) {
	return moveValues(team, pattern.Gather, nil, value, root, opts)
}

// AllGatherValues returns all ranks' values on every rank, in rank order. See [BroadcastValue].
func AllGatherValues[T any](team *Team, value T, opts ...Option) ([]T, error) {
	return moveValues(team, pattern.AllGather, nil, value, 0, opts)
}

// values is what a team keeps between its calls on values.
type values struct {
	encoders map[int]*codec.Encoder // by the rank that reads their stream, or everyone
	decoders map[stream]*codec.Decoder
	counts   []int
	latest   reflect.Type
	name     *engine.Operator // of that
}

// arrivals has the *[]byte into which calls receive, so that the collector takes a long one that is no longer used.
var arrivals = sync.Pool{New: func() any { return new([]byte) }}

type stream struct{ from, to int }

const everyone = -1

// typeNames has an *engine.Operator for each reflect.Type, so that ranks with different types are told.
var typeNames sync.Map

func nameOf(t reflect.Type) *engine.Operator {
	name, ok := typeNames.Load(t)
	if !ok {
		name, _ = typeNames.LoadOrStore(t, &engine.Operator{Operand: "values of type " + codec.Name(t)})
	}
	return name.(*engine.Operator)
}

func entry[K comparable, V any](m map[K]*V, key K) *V {
	if m[key] == nil {
		m[key] = new(V)
	}
	return m[key]
}

func moveValues[T any](team *Team, collective pattern.Collective, all []T, value T, root int, opts []Option) (_ []T, err error) {
	if team.missing() {
		return nil, errNoTeam
	}
	if team.values == nil {
		team.values = &values{encoders: map[int]*codec.Encoder{}, decoders: map[stream]*codec.Decoder{}, counts: make([]int, team.Size())}
	}
	v, c, me, to := team.values, new(engine.Call), team.Rank(), everyone
	if t := reflect.TypeFor[T](); t != v.latest {
		v.latest, v.name = t, nameOf(t)
	}
	if c.Collective, c.Operator = collective, v.name; collective == pattern.Gather {
		to = root
	}
	var own []byte
	text, isText := any(&value).(*string)
	switch {
	case collective == pattern.Broadcast && me != root, to == me: // nobody would read it
	case isText:
		own = unsafe.Slice(unsafe.StringData(*text), len(*text))
	default:
		if own, err = codec.Encode(entry(v.encoders, to), value); err != nil {
			return nil, team.team.Refuse(c, fmt.Errorf("cannot encode its %v: %w", reflect.TypeFor[T](), err))
		}
	}
	buffer := arrivals.Get().(*[]byte)
	defer arrivals.Put(buffer)
	arrived, err := appending(team, moving(c, collective, nil, own, root), (*buffer)[:0], v.counts, nil, opts)
	if *buffer = arrived; err != nil || to != everyone && to != me {
		return nil, err
	}
	first, counts := 0, v.counts
	if collective == pattern.Broadcast {
		first, counts = root, append(counts[:0], len(arrived))
	}
	if all == nil {
		all = make([]T, 0, len(counts))
	}
	for i, n := range counts {
		from, decoded := first+i, value
		switch text, _ := any(&decoded).(*string); {
		case from == me:
		case isText:
			*text = string(arrived[:n])
		default:
			if decoded, err = codec.Decode[T](entry(v.decoders, stream{from, to}), arrived[:n]); err != nil {
				return nil, team.team.Fail(fmt.Errorf("rank %d cannot decode the %v of rank %d: %w", me, reflect.TypeFor[T](), from, err))
			}
		}
		all, arrived = append(all, decoded), arrived[n:]
	}
	return all, nil
}
