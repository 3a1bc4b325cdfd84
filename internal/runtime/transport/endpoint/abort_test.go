package endpoint_test

import (
	"errors"
	"sync/atomic"
	"testing"

	"github.com/tutti-hpc/tutti/internal/runtime/transport"
	"github.com/tutti-hpc/tutti/internal/runtime/transport/endpoint"
	"github.com/tutti-hpc/tutti/internal/runtime/transport/local"
)

// preemptedNetwork holds up the first call of Abort before it has any effect.
type preemptedNetwork struct {
	transport.Network
	calls            atomic.Int32
	entered, resumed chan struct{}
	cause            atomic.Pointer[error]
}

func (n *preemptedNetwork) Register(transport.Region, []byte) error { return nil }

func (n *preemptedNetwork) Abort(cause error) {
	if n.calls.Add(1) == 1 {
		close(n.entered)
		<-n.resumed
	}
	n.cause.CompareAndSwap(nil, &cause)
}

// Close is where a real network would say goodbye, and leave its peers waiting, if it knew no cause.
func (n *preemptedNetwork) Close() error {
	if cause := n.cause.Load(); cause != nil {
		return *cause
	}
	return nil
}

func TestAFailedRankDoesNotLeaveInGoodOrderWhileItsAbortIsPreempted(t *testing.T) {
	network := &preemptedNetwork{entered: make(chan struct{}), resumed: make(chan struct{})}
	defer close(network.resumed)
	ep := endpoint.New(endpoint.Config{Hosts: []int{0, 1}, Host: local.New(1)[0]})
	if err := ep.Connect(network); err != nil {
		t.Fatal(err)
	}
	cause := errors.New("the ranks disagree")
	go ep.Abort(cause)
	<-network.entered
	if told := ep.Close(); !errors.Is(told, cause) {
		t.Errorf("the network closed with the cause %v, want %v", told, cause)
	}
}
