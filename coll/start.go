package coll

import (
	"cmp"
	"errors"

	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/runtime/engine"
)

// Request is a started call, which advances while its rank does other work. Until it is done, leave
// alone all slices that were passed to it.
type Request struct {
	request engine.Request
}

var errNoRequest = errors.New("the request is nil, or was not made by a Start function")

// Wait returns when the call is done. It may be called again, and gives the same error.
func (r *Request) Wait() error {
	if r == nil || !r.request.Valid() {
		return errNoRequest
	}
	return r.request.Wait()
}

// Test reports, without waiting, whether the call is done, and if so its error.
func (r *Request) Test() (done bool, err error) {
	if r == nil || !r.request.Valid() {
		return true, errNoRequest
	}
	return r.request.Test()
}

// Done gives a channel that is closed when the call is done, for a select. [Request.Wait] then gives its error.
func (r *Request) Done() <-chan struct{} {
	if r == nil || !r.request.Valid() {
		return engine.Closed
	}
	return r.request.Done()
}

// WaitAll returns when all the calls are done, even if some fail, and gives the first of their errors.
// They may be on different teams, and in any order.
func WaitAll(requests ...*Request) (first error) {
	for _, r := range requests {
		first = cmp.Or(first, r.Wait())
	}
	return first
}

// StartBarrier starts [Barrier]. With [Request.Wait] it is the split-phase barrier: notify, work, wait.
func StartBarrier(team *Team, opts ...Option) (*Request, error) {
	return team.start(new(engine.Call), opts)
}

// StartBroadcast starts [Broadcast].
func StartBroadcast[T any](team *Team, buf []T, root int, opts ...Option) (*Request, error) {
	return team.start(moving(new(engine.Call), pattern.Broadcast, buf, nil, root), opts)
}

// StartReduce starts [Reduce].
func StartReduce[T any](team *Team, dst, src []T, op Op[T], root int, opts ...Option) (*Request, error) {
	return team.start(reducing(new(engine.Call), pattern.Reduce, dst, src, op, root), opts)
}

// StartAllReduce starts [AllReduce].
func StartAllReduce[T any](team *Team, dst, src []T, op Op[T], opts ...Option) (*Request, error) {
	return team.start(reducing(new(engine.Call), pattern.AllReduce, dst, src, op, 0), opts)
}

// StartAllReduceSlices starts [AllReduceSlices].
func StartAllReduceSlices[T any](team *Team, dst, src [][]T, op Op[T], opts ...Option) (*Request, error) {
	var c engine.Call
	c.Operator = op.resolve()
	return team.start(engine.BindSlices(&c, new(engine.Lists), dst, src), opts)
}

// StartGather starts [Gather].
func StartGather[T any](team *Team, dst, src []T, root int, opts ...Option) (*Request, error) {
	return team.start(moving(new(engine.Call), pattern.Gather, dst, src, root), opts)
}

// StartScatter starts [Scatter].
func StartScatter[T any](team *Team, dst, src []T, root int, opts ...Option) (*Request, error) {
	return team.start(moving(new(engine.Call), pattern.Scatter, dst, src, root), opts)
}

// StartAllGather starts [AllGather].
func StartAllGather[T any](team *Team, dst, src []T, opts ...Option) (*Request, error) {
	return team.start(moving(new(engine.Call), pattern.AllGather, dst, src, 0), opts)
}

// StartExchange starts [Exchange].
func StartExchange[T any](team *Team, dst, src []T, opts ...Option) (*Request, error) {
	return team.start(moving(new(engine.Call), pattern.Exchange, dst, src, 0), opts)
}

// StartReduceScatter starts [ReduceScatter].
func StartReduceScatter[T any](team *Team, dst, src []T, op Op[T], opts ...Option) (*Request, error) {
	return team.start(reducing(new(engine.Call), pattern.ReduceScatter, dst, src, op, 0), opts)
}

// StartScan starts [Scan].
func StartScan[T any](team *Team, dst, src []T, op Op[T], opts ...Option) (*Request, error) {
	return team.start(reducing(new(engine.Call), pattern.Scan, dst, src, op, 0), opts)
}

// StartExScan starts [ExScan].
func StartExScan[T any](team *Team, dst, src []T, op Op[T], opts ...Option) (*Request, error) {
	return team.start(reducing(new(engine.Call), pattern.ExScan, dst, src, op, 0), opts)
}

// StartPermute starts [Permute].
func StartPermute[T any](team *Team, dst, src []T, perm []int, opts ...Option) (*Request, error) {
	return team.start(moving(new(engine.Call), pattern.Permute, dst, src, 0).With(&engine.Lists{Perm: perm}), opts)
}

// StartGatherV starts [GatherV].
func StartGatherV[T any](team *Team, dst, src []T, counts []int, root int, opts ...Option) (*Request, error) {
	return team.start(moving(new(engine.Call), pattern.Gather, dst, src, root).With(&engine.Lists{Counts: counts}), opts)
}

// StartScatterV starts [ScatterV].
func StartScatterV[T any](team *Team, dst, src []T, counts []int, root int, opts ...Option) (*Request, error) {
	return team.start(moving(new(engine.Call), pattern.Scatter, dst, src, root).With(&engine.Lists{Counts: counts}), opts)
}

// StartAllGatherV starts [AllGatherV].
func StartAllGatherV[T any](team *Team, dst, src []T, counts []int, opts ...Option) (*Request, error) {
	return team.start(moving(new(engine.Call), pattern.AllGather, dst, src, 0).With(&engine.Lists{Counts: counts}), opts)
}

// StartExchangeV starts [ExchangeV].
func StartExchangeV[T any](team *Team, dst, src []T, dstCounts, srcCounts []int, opts ...Option) (*Request, error) {
	return team.start(moving(new(engine.Call), pattern.Exchange, dst, src, 0).With(&engine.Lists{Counts: srcCounts, OutCounts: dstCounts}), opts)
}

// StartReduceScatterV starts [ReduceScatterV].
func StartReduceScatterV[T any](team *Team, dst, src []T, counts []int, op Op[T], opts ...Option) (*Request, error) {
	return team.start(reducing(new(engine.Call), pattern.ReduceScatter, dst, src, op, 0).With(&engine.Lists{Counts: counts}), opts)
}
