//go:build unix

package tcp

import (
	"cmp"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// socket is a non-blocking connection that Go's poller does not watch.
// One goroutine may read while another writes.
type socket struct {
	fd int
	vectors
}

// detach copies the descriptor of package net's connection or listener. Closing that then takes the
// socket out of Go's poller.
func detach(conn any) (s socket, err error) {
	raw, err := conn.(syscall.Conn).SyscallConn()
	if err != nil {
		return s, err
	}
	var dupErr error
	err = raw.Control(func(fd uintptr) { s.fd, dupErr = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) })
	return s, cmp.Or(err, dupErr)
}

// attach closes the socket, and gives a connection of package net in its place.
func (s *socket) attach() (net.Conn, error) {
	file := os.NewFile(uintptr(s.fd), "socket")
	defer file.Close()
	return net.FileConn(file)
}

// connectTo begins to connect.
func connectTo(address netip.AddrPort) (s socket, err error) {
	family := unix.AF_INET6
	if address.Addr().Is4() {
		family = unix.AF_INET
	}
	if s.fd, err = newDescriptor(family); err != nil {
		return s, os.NewSyscallError("socket", err)
	}
	if errno := s.connect(address); errno != 0 && errno != unix.EINPROGRESS && errno != unix.EINTR {
		s.close()
		return s, os.NewSyscallError("connect", errno)
	}
	return s, nil
}

// writeFirst sends a short message, unless the socket is still connecting.
func (s *socket) writeFirst(message []byte) (sent bool, err error) {
	n, err := s.write([][]byte{message})
	if err != nil {
		if cause, _ := unix.GetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_ERROR); cause != 0 {
			err = unix.Errno(cause)
		} else if errors.Is(err, unix.ENOTCONN) { // where Linux says EAGAIN
			return false, nil
		}
	}
	return n > 0, os.NewSyscallError("connect", err)
}

// accept reports whether there was a connection to take.
func (s *socket) accept() (_ socket, ok bool, err error) {
	fd, errno := s.acceptDescriptor()
	if errno == 0 || errno == unix.ECONNABORTED {
		return socket{fd: fd}, errno == 0, nil
	}
	_, err = outcome(0, errno)
	return socket{}, false, os.NewSyscallError("accept", err)
}

func (s *socket) localAddr() netip.Addr {
	switch address, _ := unix.Getsockname(s.fd); address := address.(type) {
	case *unix.SockaddrInet4:
		return netip.AddrFrom4(address.Addr)
	case *unix.SockaddrInet6:
		return netip.AddrFrom16(address.Addr).Unmap()
	}
	return netip.Addr{}
}

// read fills direct and then buffer. It returns 0 if nothing has arrived.
func (s *socket) read(direct, buffer []byte) (int, error) {
	n, errno := s.receive(direct, buffer)
	orderForRaceDetector()
	if n == 0 && errno == 0 {
		return 0, io.EOF
	}
	return outcome(n, errno)
}

// write takes as much as there is room for.
func (s *socket) write(parts [][]byte) (int, error) {
	if len(parts) == 0 {
		return 0, nil
	}
	orderForRaceDetector()
	return outcome(s.send(parts))
}

func outcome(n int, errno unix.Errno) (int, error) {
	switch errno {
	case 0:
		return n, nil
	case unix.EAGAIN, unix.EINTR:
		return 0, nil
	}
	return 0, errno
}

func (s *socket) awaitRoom(limit time.Duration) {
	_, _ = unix.Poll([]unix.PollFd{{Fd: int32(s.fd), Events: unix.POLLOUT}}, int(limit.Milliseconds()))
}

func (s *socket) closeWrite() {
	_ = unix.Shutdown(s.fd, unix.SHUT_WR) // fails only if the connection is gone
}

// close forgets the descriptor, since its number may be reused at once. Later calls fail.
func (s *socket) close() {
	s.closeDescriptor()
	s.fd = -1
}
