package reports

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tutti-hpc/tutti/internal/output"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/plan/schedule"
	"github.com/tutti-hpc/tutti/internal/results"
)

func (r *Report) notes() (notes []string) {
	add := func(note string, applies bool) {
		if applies && !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	add("Where several runs have a point, the newest is shown.", r.anyFigure(func(f *figure) bool { return f.hides }))
	for _, run := range r.runs {
		add("Simulated times come from a model of the platform. Nothing was measured.", run.Origin == results.Simulated)
		add(fmt.Sprintf("Run %d is unfinished; the same tune command resumes it.", run.ID), !run.Finished)
		for _, note := range run.Notes {
			add(output.Line(note), true)
		}
	}
	return notes
}

func (r *Report) anyFigure(has func(*figure) bool) bool {
	for _, row := range r.rows() {
		for _, f := range row.figures {
			if has(f) {
				return true
			}
		}
	}
	return false
}

// choiceWords explains what follows the algorithm in a choice.
var choiceWords = [][2]string{
	{"inline", "short data travels with its flag"},
	{"push", "data is copied through a buffer at the receiver"},
	{"pull", "data is copied through a buffer at the sender"},
	{"get", "the receiver reads the sender's own buffer"},
	{"put", "the sender writes the receiver's own buffer"},
	{"two-sided", "matched sends and receives, as in MPI"},
	{"segment", "the size of the pieces of a pipelined message"},
	{"network", "the protocol between hosts"},
	{"stream", "stores bypass the cache"},
	{"adaptive", "stores bypass the cache where two cores share none"},
}

// terms explains the words of this report that are not the field's.
func (r *Report) terms(details bool) (terms []string) {
	add := func(text string, applies func(*figure) bool) {
		if r.anyFigure(applies) {
			terms = append(terms, text)
		}
	}
	add("point: a collective at one size, rank count and transport. The size is that of the vector, or of one rank's block.",
		func(*figure) bool { return true })
	add("tutti: with the choices that tuning picked.", func(f *figure) bool { return f.Role == results.Winner })
	add(`untuned: tutti with its built-in choices; "same" where tuning kept one.`, func(f *figure) bool { return f.Role == results.Default })
	add("MPI-style: tutti's imitation of MPI, with the classic algorithms and two-sided messages. It is not a real MPI.",
		func(f *figure) bool { return f.Role == results.Baseline })
	add("local: ranks are threads of one process. An MPI's are processes all the same.", func(f *figure) bool { return f.Transport == "local" })
	add("shm: ranks are processes that share memory.", func(f *figure) bool { return f.Transport == "shm" })
	add("ofi: ranks communicate through libfabric.", func(f *figure) bool { return f.Transport == "ofi" })
	add("exchange: MPI_Alltoall.", func(f *figure) bool { return f.Collective == pattern.Exchange })
	add("permute: MPI_Sendrecv on all ranks.", func(f *figure) bool { return f.Collective == pattern.Permute })
	add("halo: MPI_Neighbor_alltoall, on a ring of all ranks.", func(f *figure) bool { return f.Collective == pattern.Halo })
	add("sync: whom a call waits for on entry and on exit: no rank, those of my data, or all.", func(f *figure) bool { return f.Sync != schedule.Sync{} })
	add("symmetric: the buffers are in the symmetric heap, as in OpenSHMEM.", func(f *figure) bool { return f.Symmetric })
	add("ordered: the operator is not commutative.", func(f *figure) bool { return f.Ordered })
	add("oversubscribed: there were more ranks than cores.", func(f *figure) bool { return f.Oversubscribed })
	add("*: estimated by a formula, where a simulation was too large.", func(f *figure) bool { return f.Estimated })
	if !details {
		return terms
	}
	add("P50, P99: the time within which that percentage of the calls ended.", func(f *figure) bool { return len(f.Tails) > 0 })
	add("overlap: the share of a non-blocking call's time that computation hid.", func(f *figure) bool { return len(f.Overlap) > 0 })
	add(`choice: an algorithm, which "tutti algorithms" describes, then its parameters and protocol.`,
		func(f *figure) bool { return f.Role == results.Winner })
	for _, word := range choiceWords {
		add(word[0]+": "+word[1]+".", func(f *figure) bool { return f.Role == results.Winner && strings.Contains(f.Setting, ","+word[0]) })
	}
	return terms
}
