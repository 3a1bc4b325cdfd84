//go:build !(amd64 || arm64) || race || purego

package kernel

func processorLoops() (loops [types][ops]vectorLoop, scalers [types]vectorScaler) {
	return loops, scalers
}
