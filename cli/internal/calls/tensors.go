package calls

import (
	"slices"

	"github.com/tutti-hpc/tutti/coll"
)

var (
	vectorSizes = []int{8, 1 << 10, 64 << 10, 1 << 20}
	listSizes   = []int{1 << 10, 64 << 10, 1 << 20, 16 << 20}
)

const (
	tensorsInList = 64
	normalBits    = 0x3c003c00 // a normal float32, or two of either 16-bit float
)

func init() {
	register("sum-float32", vectorSizes, onVector[float32](coll.Sum, blocking))
	register("sum-float16", vectorSizes, onVector[coll.Float16](coll.Sum, blocking))
	register("sum-bfloat16", vectorSizes, onVector[coll.BFloat16](coll.Sum, blocking))
	register("average", vectorSizes, onVector[float32](coll.Average, blocking))
	register("logical-and", vectorSizes, logicalAnd)
	register("start-wait", vectorSizes, onVector[float32](coll.Sum, startAndWait))
	register("start-select", vectorSizes, onVector[float32](coll.Sum, startAndSelect))
	register("slices", listSizes, onTensors((*tensors).asList))
	register("slices-packed", listSizes, onTensors((*tensors).packed))
	register("slices-waitall", listSizes, onTensors((*tensors).started))
}

// normalNumbers keeps subnormal floats, which some processors add slowly, out of the timings.
func normalNumbers[T any](bytes int) []T {
	x := make([]T, bytes/len(bytesOf(make([]T, 1))))
	copy(bytesOf(x), bytesOf(slices.Repeat([]uint32{normalBits}, bytes/4)))
	return x
}

func onVector[T any](op coll.Op[T], reduce func(team *coll.Team, dst, src []T, op coll.Op[T]) error) func(*coll.Team, int) (turn, error) {
	return func(team *coll.Team, bytes int) (turn, error) {
		dst, src := normalNumbers[T](bytes), normalNumbers[T](bytes)
		return func(number int) error {
			produce(src, number)
			err := reduce(team, dst, src, op)
			consume(dst)
			return err
		}, nil
	}
}

func blocking[T any](team *coll.Team, dst, src []T, op coll.Op[T]) error {
	return coll.AllReduce(team, dst, src, op)
}

func startAndWait[T any](team *coll.Team, dst, src []T, op coll.Op[T]) error {
	request, err := coll.StartAllReduce(team, dst, src, op)
	if err != nil {
		return err
	}
	return request.Wait()
}

func startAndSelect[T any](team *coll.Team, dst, src []T, op coll.Op[T]) error {
	request, err := coll.StartAllReduce(team, dst, src, op)
	if err != nil {
		return err
	}
	<-request.Done()
	return request.Wait()
}

func logicalAnd(team *coll.Team, bytes int) (turn, error) {
	dst, src := make([]bool, bytes), make([]bool, bytes)
	return func(number int) error {
		produce(src, number&1)
		err := coll.AllReduce(team, dst, src, coll.LogicalAnd)
		consume(dst)
		return err
	}, nil
}

// tensors is a case's bytes as equal slices, which are summed in place.
type tensors struct {
	team     *coll.Team
	list     [][]float32
	bucket   []float32
	requests [tensorsInList]*coll.Request
}

func onTensors(reduce func(*tensors) error) func(*coll.Team, int) (turn, error) {
	return func(team *coll.Team, bytes int) (turn, error) {
		t := &tensors{team: team, bucket: normalNumbers[float32](bytes)}
		for range tensorsInList {
			t.list = append(t.list, normalNumbers[float32](bytes/tensorsInList))
		}
		return func(number int) error {
			for _, x := range t.list {
				produce(x, number)
			}
			err := reduce(t)
			for _, x := range t.list {
				consume(x)
			}
			return err
		}, nil
	}
}

func (t *tensors) asList() error { return coll.AllReduceSlices(t.team, t.list, t.list, coll.Sum) }

func (t *tensors) packed() error {
	for i, x := range t.list {
		copy(t.bucket[i*len(x):], x)
	}
	err := coll.AllReduce(t.team, t.bucket, t.bucket, coll.Sum)
	for i, x := range t.list {
		copy(x, t.bucket[i*len(x):])
	}
	return err
}

func (t *tensors) started() (err error) {
	for i, x := range t.list {
		if t.requests[i], err = coll.StartAllReduce(t.team, x, x, coll.Sum); err != nil {
			return err
		}
	}
	return coll.WaitAll(t.requests[:]...)
}
