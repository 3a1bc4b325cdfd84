//go:build unix && (!linux || 386 || s390x)

package tcp

import (
	"errors"
	"net/netip"
	"syscall"

	"golang.org/x/sys/unix"
)

type vectors struct{}

func (s *socket) receive(direct, buffer []byte) (int, unix.Errno) {
	if len(direct) > 0 {
		buffer = direct
	}
	return withErrno(unix.Read(s.fd, buffer))
}

func (s *socket) send(parts [][]byte) (int, unix.Errno) {
	return withErrno(unix.SendmsgBuffers(s.fd, parts, nil, nil, 0))
}

func newDescriptor(family int) (int, error) {
	return prepared(func() (int, error) { return unix.Socket(family, unix.SOCK_STREAM, 0) })
}

func (s *socket) acceptDescriptor() (int, unix.Errno) {
	return withErrno(prepared(func() (int, error) {
		fd, _, err := unix.Accept(s.fd)
		return fd, err
	}))
}

// prepared makes a new descriptor non-blocking, and keeps it from child processes.
func prepared(open func() (int, error)) (int, error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fd, err := open()
	if err == nil {
		unix.CloseOnExec(fd)
		_ = unix.SetNonblock(fd, true) // fails only for a bad descriptor
	}
	return fd, err
}

func (s *socket) connect(to netip.AddrPort) unix.Errno {
	var address unix.Sockaddr = &unix.SockaddrInet6{Port: int(to.Port()), Addr: to.Addr().As16()}
	if to.Addr().Is4() {
		address = &unix.SockaddrInet4{Port: int(to.Port()), Addr: to.Addr().As4()}
	}
	_, errno := withErrno(0, unix.Connect(s.fd, address))
	return errno
}

func (s *socket) setOption(level, name int, value []byte) bool {
	return unix.SetsockoptString(s.fd, level, name, string(value)) == nil
}

func (s *socket) closeDescriptor() { unix.Close(s.fd) }

func withErrno(n int, err error) (int, unix.Errno) {
	errno, _ := errors.AsType[unix.Errno](err)
	return n, errno
}
