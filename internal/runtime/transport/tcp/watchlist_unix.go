//go:build unix && !linux

package tcp

import (
	"os"
	"slices"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// watchlist finds the sockets that are ready. A pipe interrupts its wait.
type watchlist[T any] struct {
	pipe   [2]int
	mu     sync.Mutex
	fds    []unix.PollFd
	owners []T
}

// readyList is one caller's room for results.
type readyList[T any] struct {
	fds    []unix.PollFd
	owners []T
}

func newWatchlist[T any]() (*watchlist[T], error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	w := new(watchlist[T])
	if err := unix.Pipe(w.pipe[:]); err != nil {
		return nil, os.NewSyscallError("pipe", err)
	}
	unix.CloseOnExec(w.pipe[0])
	unix.CloseOnExec(w.pipe[1])
	return w, unix.SetNonblock(w.pipe[1], true)
}

// add watches a socket for something to read, or else for room to write.
func (w *watchlist[T]) add(s *socket, owner T, writing bool) error {
	fd := unix.PollFd{Fd: int32(s.fd), Events: unix.POLLIN}
	if writing {
		fd.Events = unix.POLLOUT
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.fds, w.owners = append(w.fds, fd), append(w.owners, owner)
	w.interrupt()
	return nil
}

func (w *watchlist[T]) remove(s *socket) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if i := slices.IndexFunc(w.fds, func(fd unix.PollFd) bool { return int(fd.Fd) == s.fd }); i >= 0 {
		w.fds, w.owners = slices.Delete(w.fds, i, i+1), slices.Delete(w.owners, i, i+1)
	}
}

func (w *watchlist[T]) all() []T {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.owners)
}

func (w *watchlist[T]) poll(list *readyList[T], timeout int) (interrupted bool) {
	w.mu.Lock()
	all := append(list.owners[:0], w.owners...)
	list.fds = append(append(list.fds[:0], unix.PollFd{Fd: int32(w.pipe[0]), Events: unix.POLLIN}), w.fds...)
	w.mu.Unlock()
	_, _ = unix.Poll(list.fds, timeout)
	list.owners = all[:0]
	for i, owner := range all {
		if list.fds[i+1].Revents != 0 {
			list.owners = append(list.owners, owner)
		}
	}
	return list.fds[0].Revents != 0
}

// check looks without waiting.
func (w *watchlist[T]) check(list *readyList[T]) []T {
	w.poll(list, 0)
	return list.owners
}

// wait sleeps until a socket is ready or interrupt is called. It may return early.
func (w *watchlist[T]) wait(list *readyList[T]) []T {
	if w.poll(list, -1) {
		var rings [64]byte
		_, _ = unix.Read(w.pipe[0], rings[:])
	}
	return list.owners
}

func (w *watchlist[T]) mute() {}

func (w *watchlist[T]) interrupt() {
	_, _ = unix.Write(w.pipe[1], []byte{0}) // a full pipe interrupts already
}

func (w *watchlist[T]) close() {
	unix.Close(w.pipe[0])
	unix.Close(w.pipe[1])
}
