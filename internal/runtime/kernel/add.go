package kernel

import "unsafe"

var sums = func() (sums [types]Reducer) {
	for t := range sums {
		sums[t], _ = Lookup(Sum, Type(t))
	}
	return sums
}()

// Add adds any number of src's elements to those of dst. The ranges must not overlap.
func Add(t Type, dst, src unsafe.Pointer, bytes int) {
	for done := addCached(t, dst, src, bytes); done < bytes; done += longestLoop {
		to := unsafe.Add(dst, done)
		sums[t](to, to, unsafe.Add(src, done), min(longestLoop, bytes-done))
	}
}
