package tcp

import (
	"maps"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// watchlist finds the sockets that are ready, at a cost that does not grow with their number.
//
// One epoll instance holds the sockets, and a second holds the first. Go's poller watches the second, so a wait
// blocks no thread in a system call, each of which would rouse Go's monitor thread. Muting the first within
// the second keeps Go's poller asleep while ranks read for themselves.
type watchlist[T any] struct {
	sockets, gate int
	file          *os.File // of the gate
	poller        syscall.RawConn
	audible       bool

	mu     sync.Mutex
	owners map[int32]T // by descriptor; nil once it is closed
}

// readyList is one caller's room for results.
type readyList[T any] struct {
	events [64]unix.EpollEvent
	owners []T
}

func newWatchlist[T any]() (w *watchlist[T], err error) {
	w = &watchlist[T]{owners: map[int32]T{}}
	if w.sockets, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC); err != nil {
		return nil, os.NewSyscallError("epoll_create1", err)
	}
	if w.gate, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC); err == nil {
		_ = unix.SetNonblock(w.gate, true) // which makes Go's poller take it; SetDeadline fails if not
		w.file = os.NewFile(uintptr(w.gate), "epoll")
		err = w.file.SetDeadline(time.Time{})
	}
	if err == nil {
		w.poller, err = w.file.SyscallConn()
	}
	if err == nil {
		err = unix.EpollCtl(w.gate, unix.EPOLL_CTL_ADD, w.sockets, &unix.EpollEvent{})
	}
	if err != nil {
		w.close()
		return nil, os.NewSyscallError("epoll", err)
	}
	return w, nil
}

// add watches a socket for something to read, or else for room to write.
func (w *watchlist[T]) add(s *socket, owner T, writing bool) error {
	event := unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(s.fd)}
	if writing {
		event.Events = unix.EPOLLOUT
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.owners[event.Fd] = owner
	return unix.EpollCtl(w.sockets, unix.EPOLL_CTL_ADD, s.fd, &event)
}

func (w *watchlist[T]) remove(s *socket) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.owners, int32(s.fd))
	_ = unix.EpollCtl(w.sockets, unix.EPOLL_CTL_DEL, s.fd, nil) // fails only if it is not there
}

func (w *watchlist[T]) all() []T {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Collect(maps.Values(w.owners))
}

// check looks without waiting.
func (w *watchlist[T]) check(list *readyList[T]) []T {
	w.mu.Lock()
	defer w.mu.Unlock()
	if list.owners = list.owners[:0]; w.owners == nil {
		return nil
	}
	n, _, errno := unix.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(w.sockets), uintptr(unsafe.Pointer(&list.events)), uintptr(len(list.events)), 0, 0, 0)
	for i := 0; errno == 0 && i < int(n); i++ {
		list.owners = append(list.owners, w.owners[list.events[i].Fd])
	}
	return list.owners
}

// wait sleeps until a socket is ready or interrupt is called. It and mute are for one goroutine.
func (w *watchlist[T]) wait(list *readyList[T]) []T {
	w.setAudible(true)
	if w.poller.Read(func(uintptr) bool { return len(w.check(list)) > 0 }) != nil {
		_ = w.file.SetReadDeadline(time.Time{})
		return nil
	}
	return list.owners
}

// mute is for a pause between waits.
func (w *watchlist[T]) mute() { w.setAudible(false) }

func (w *watchlist[T]) setAudible(audible bool) {
	var event unix.EpollEvent
	if audible {
		event.Events = unix.EPOLLIN
	}
	if audible != w.audible { // a change to an entry that is there cannot fail
		_, _, _ = unix.RawSyscall6(unix.SYS_EPOLL_CTL, uintptr(w.gate), unix.EPOLL_CTL_MOD, uintptr(w.sockets), uintptr(unsafe.Pointer(&event)), 0, 0)
	}
	w.audible = audible
}

func (w *watchlist[T]) interrupt() { _ = w.file.SetReadDeadline(time.Unix(0, 1)) }

func (w *watchlist[T]) close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.owners = nil
	w.file.Close()
	unix.Close(w.sockets)
}
