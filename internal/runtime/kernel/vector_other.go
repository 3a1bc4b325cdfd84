//go:build !amd64 || race || purego

package kernel

import "unsafe"

// Copy copies between ranges that are the same or do not overlap.
func Copy(dst, src unsafe.Pointer, bytes int) { plainCopy(dst, src, bytes) }

// CopyForPeer is Copy for data that another core is waiting to read.
func CopyForPeer(dst, src unsafe.Pointer, bytes int) { plainCopy(dst, src, bytes) }

// MostOwnCopy is so high that callers do not cut up their copies.
func MostOwnCopy() int { return 1 << 30 }

// StreamCopy is Copy, in a build without streaming stores.
func StreamCopy(dst, src unsafe.Pointer, bytes int) { plainCopy(dst, src, bytes) }

// Pause is a hint that this build cannot give.
func Pause() {}

// PrefetchForWrite is a hint that this build cannot give.
func PrefetchForWrite(unsafe.Pointer, int) {}

func addCached(Type, unsafe.Pointer, unsafe.Pointer, int) int { return 0 }
