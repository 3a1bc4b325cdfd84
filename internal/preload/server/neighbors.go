//go:build linux

package main

// #include "bridge.h"
import "C"

import (
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/runtime/engine"
)

// runHalo runs a neighbourhood collective. The first makes the halo, whose edges take their lengths from each call.
func (t *team) runHalo(c *engine.Call, r *C.struct_request) (err error) {
	g := r.graph
	if t.halo == nil {
		if t.halo, err = t.whole.NewHalo(faces(g.sources, g.source_count), faces(g.targets, g.target_count)); err != nil {
			return err
		}
	}
	lists, sources, targets := t.whole.NewLists(), int(g.source_count), int(g.target_count)
	lists.Halo = t.halo
	lists.Counts, lists.Displs = listOf(r.in.counts, targets), listOf(r.in.displacements, targets)
	lists.OutCounts, lists.OutDispls = listOf(r.out.counts, sources), listOf(r.out.displacements, sources)
	return t.whole.Do(c.With(lists))
}

func faces(peers *C.int, count C.int) (all []engine.Face) {
	for _, peer := range unsafe.Slice(peers, count) {
		all = append(all, engine.Face{Rank: int(peer)})
	}
	return all
}
