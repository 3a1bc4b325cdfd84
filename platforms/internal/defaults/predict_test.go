package main

import (
	"testing"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/platforms"
)

func TestAShorterCallCorrectsTheEstimateOfATree(t *testing.T) {
	p, err := platforms.Load("ethernet-25g")
	if err != nil {
		t.Fatal(err)
	}
	m := platforms.NewModel(p)
	at := choice.Point{Case: choice.Case{Collective: pattern.AllReduce, Transport: "tcp", Ranks: 203, Hosts: 13}, Bytes: 16 << 20}
	c, err := choice.Parse(at.Collective, "k-ary,radix=2,pull,segment=32KiB")
	if err != nil || m.Effort(at, c) <= mostEffort {
		t.Fatalf("the call is not too long to simulate (%v)", err)
	}
	simulated, err := m.Simulate(t.Context(), at, c)
	if err != nil {
		t.Fatal(err)
	}
	predicted, err := simulator(mostEffort)(m, t.Context(), at, c)
	if ratio := predicted / simulated; err != nil || ratio < 0.7 || ratio > 1.3 {
		t.Errorf("predicted %g s and estimated %g s, for %g s simulated (%v)", predicted, m.Estimate(at, c), simulated, err)
	}
}
