package main

import (
	"context"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/tutti-hpc/tutti/coll"
	"github.com/tutti-hpc/tutti/internal/runtime/launch/launchtest"
	"github.com/tutti-hpc/tutti/pgas"
)

func compareWithSerial(r *pgas.Rank) error {
	const steps = 100
	team, err := coll.World(r)
	if err != nil {
		return err
	}
	net, serial := newNetwork(), newNetwork()
	loss, err := train(team, net, samplesOf(team.Rank()), steps)
	if err != nil {
		return err
	}
	all := slices.Concat(samplesOf(0), samplesOf(1), samplesOf(2))
	_, untrained := serial.gradient(all)
	for range steps {
		gradient, _ := serial.gradient(all)
		serial.descend(gradient)
	}
	_, serialLoss := serial.gradient(all)
	got, want := append(slices.Concat(net.tensors()...), loss), append(slices.Concat(serial.tensors()...), serialLoss)
	if !slices.EqualFunc(got, want, func(a, b float32) bool { return math.Abs(float64(a-b)) < 1e-5 }) || loss > untrained/10 {
		return fmt.Errorf("from a loss of %v, the weights and the loss are\n%v, and serially\n%v", untrained, got, want)
	}
	return nil
}

func TestRanksLearnWhatOneWouldFromAllTheSamples(t *testing.T) {
	for _, transport := range []string{"local", "shm", "tcp"} {
		t.Run(transport, func(t *testing.T) {
			launchtest.Run(t, transport, 3, func(ctx context.Context) error { return pgas.Run(ctx, compareWithSerial, pgas.Ranks(3)) })
		})
	}
}
