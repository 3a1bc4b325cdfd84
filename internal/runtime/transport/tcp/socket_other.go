//go:build !unix

package tcp

import (
	"errors"
	"net"
	"net/netip"
	"time"
)

// Open fails at newWatchlist, so the rest is never called.

var errNotUnix = errors.New("the tcp transport needs Linux, macOS or another Unix; goroutine ranks work everywhere")

type (
	socket           struct{}
	readyList[T any] struct{}
	watchlist[T any] struct{}
)

func newWatchlist[T any]() (*watchlist[T], error) { return nil, errNotUnix }
func detach(any) (socket, error)                  { return socket{}, errNotUnix }
func connectTo(netip.AddrPort) (socket, error)    { return socket{}, errNotUnix }
func (*socket) attach() (net.Conn, error)         { return nil, errNotUnix }
func (*socket) accept() (socket, bool, error)     { return socket{}, false, errNotUnix }
func (*socket) writeFirst([]byte) (bool, error)   { return false, errNotUnix }
func (*socket) localAddr() netip.Addr             { return netip.Addr{} }
func (*socket) setOptions()                       {}
func (*socket) read(_, _ []byte) (int, error)     { return 0, errNotUnix }
func (*socket) write([][]byte) (int, error)       { return 0, errNotUnix }
func (*socket) awaitRoom(time.Duration)           {}
func (*socket) closeWrite()                       {}
func (*socket) close()                            {}
func (*watchlist[T]) add(*socket, T, bool) error  { return errNotUnix }
func (*watchlist[T]) remove(*socket)              {}
func (*watchlist[T]) all() []T                    { return nil }
func (*watchlist[T]) check(*readyList[T]) []T     { return nil }
func (*watchlist[T]) wait(*readyList[T]) []T      { return nil }
func (*watchlist[T]) mute()                       {}
func (*watchlist[T]) interrupt()                  {}
func (*watchlist[T]) close()                      {}
