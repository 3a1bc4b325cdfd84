package coll_test

import (
	"encoding/gob"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/tutti-hpc/tutti/coll"
	"github.com/tutti-hpc/tutti/pgas"
)

type node struct {
	Name   string
	Scores map[string][]float64
	Next   *node
	Extra  any
}

type registered struct{ N int }

func init() { gob.Register(registered{}) }

// nodeOf is nil now and then, sometimes holds a type that no earlier one has, and is once too long for a stream to go on.
func nodeOf(rank, step int) *node {
	n := &node{Name: textOf(rank, step), Scores: map[string][]float64{"a": {float64(rank)}}, Next: &node{Name: "next"}}
	switch (rank + step) % 5 {
	case 2:
		return nil
	case 4:
		n.Extra = registered{step}
	}
	return n
}

func textOf(rank, step int) string {
	return strings.Repeat(fmt.Sprint(rank), []int{0, 3, 500, 70_000, 40}[step%5])
}

func checkValues[T any](team *coll.Team, of func(rank, step int) T) error {
	for step := range 12 {
		var want []T
		for rank := range team.Size() {
			want = append(want, of(rank, step))
		}
		own, root := want[team.Rank()], step%team.Size()
		one, err1 := coll.BroadcastValue(team, own, root)
		gathered, err2 := coll.GatherValues(team, own, root)
		all, err3 := coll.AllGatherValues(team, own)
		if err := errors.Join(err1, err2, err3); err != nil {
			return err
		}
		if !reflect.DeepEqual(one, want[root]) || !reflect.DeepEqual(all, want) || team.Rank() == root != reflect.DeepEqual(gathered, want) {
			return fmt.Errorf("rank %d has a wrong %T in step %d", team.Rank(), own, step)
		}
	}
	return nil
}

func TestValuesArriveAsTheyWereSent(t *testing.T) {
	onTransports(t, func(t *testing.T, transport string) {
		runJob(t, transport, 3, func(_ *pgas.Rank, team *coll.Team) error {
			return errors.Join(checkValues(team, nodeOf), checkValues(team, textOf),
				checkValues(team, func(rank, step int) any { return []any{nil, rank, "x"}[step%3] }),
				checkValues(team, func(rank, step int) *int { return []*int{nil, new(0), new(rank)}[step%3] }),
				checkValues(team, func(rank, step int) map[int]bool { return []map[int]bool{nil, {}, {rank: false}}[step%3] }),
				checkValues(team, func(rank, step int) byte { return byte(rank * step) }),
				checkValues(team, func(rank, step int) []byte { return []byte("b" + textOf(rank, step)) }))
		})
	})
}

func TestMistakenValuesAreNamed(t *testing.T) {
	type unregistered struct{ N int }
	loop, nest := &node{}, []any{nil}
	loop.Next, nest[0] = loop, nest
	expectMistakes(t, []mistake{
		{"rank 1: cannot encode its *coll_test.node: gob: type not registered", func(t *coll.Team) error {
			return second(coll.AllGatherValues(t, &node{Extra: pick[any](t, 1, unregistered{})}))
		}},
		{"it refers to itself", func(t *coll.Team) error { return second(coll.BroadcastValue(t, loop, 2)) }},
		{"it refers to itself", func(t *coll.Team) error { return second(coll.GatherValues(t, pick(t, nil, nest), 0)) }},
		{"cannot encode its func()", func(t *coll.Team) error { return second(coll.BroadcastValue(t, func() {}, 0)) }},
		{"root 7 is not in the team", func(t *coll.Team) error { return second(coll.BroadcastValue(t, 1, 7)) }},
		{"values of type string", func(t *coll.Team) error {
			if t.Rank() == 1 {
				return second(coll.AllGatherValues(t, "1"))
			}
			return second(coll.AllGatherValues(t, 1))
		}},
	})
}
