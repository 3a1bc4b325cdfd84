package main

import (
	"math"
	"math/rand/v2"
)

const hidden = 16

type sample struct{ x, y float32 }

// samplesOf gives a rank's own points of a sine.
func samplesOf(rank int) (samples []sample) {
	random := rand.New(rand.NewPCG(1, uint64(rank)))
	for range samplesPerRank {
		x := 2*random.Float64() - 1
		samples = append(samples, sample{float32(x), float32(math.Sin(3 * x))})
	}
	return samples
}

// network has one hidden layer: y = Σ out·tanh(in·x + bias).
type network struct{ in, bias, out []float32 }

func zeroNetwork() network {
	return network{make([]float32, hidden), make([]float32, hidden), make([]float32, hidden)}
}

// newNetwork is the same on all ranks.
func newNetwork() network {
	net, random := zeroNetwork(), rand.New(rand.NewPCG(2, 0))
	for i := range hidden {
		net.in[i], net.bias[i] = float32(2*random.NormFloat64()), float32(random.NormFloat64())
	}
	return net
}

func (n network) tensors() [][]float32 { return [][]float32{n.in, n.bias, n.out} }

// gradient gives the mean squared error on the samples, and the gradient of half of it.
func (n network) gradient(samples []sample) (g network, loss float32) {
	g = zeroNetwork()
	for _, s := range samples {
		var active [hidden]float32
		miss := -s.y
		for i := range active {
			active[i] = float32(math.Tanh(float64(n.in[i]*s.x + n.bias[i])))
			miss += n.out[i] * active[i]
		}
		share := miss / float32(len(samples))
		loss += share * miss
		for i, a := range active {
			inner := share * n.out[i] * (1 - a*a)
			g.in[i], g.bias[i], g.out[i] = g.in[i]+inner*s.x, g.bias[i]+inner, g.out[i]+share*a
		}
	}
	return g, loss
}

func (n network) descend(gradient network) {
	for t, slopes := range gradient.tensors() {
		weights := n.tensors()[t]
		for i, slope := range slopes {
			weights[i] -= learningRate * slope
		}
	}
}
