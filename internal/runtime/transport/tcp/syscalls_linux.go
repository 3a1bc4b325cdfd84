//go:build linux && !386 && !s390x

package tcp

import (
	"encoding/binary"
	"net/netip"
	"unsafe"

	"golang.org/x/sys/unix"
)

// None of these calls blocks, so they go past Go's scheduler. Told of a call that lasts some
// microseconds, it would hand the rank's processor to another thread. Told of any, it wakes its monitor thread.

// vectors is room for the arguments of the calls, so that they allocate nothing.
type vectors struct {
	in  [2]unix.Iovec
	out []unix.Iovec
}

func vector(b []byte) (v unix.Iovec) {
	v.Base = &b[0]
	v.SetLen(len(b))
	return v
}

func (s *socket) receive(direct, buffer []byte) (int, unix.Errno) {
	if len(direct) == 0 {
		return s.transfer(unix.SYS_RECVFROM, buffer, 0)
	}
	s.in = [2]unix.Iovec{vector(direct), vector(buffer)}
	return s.transferAll(unix.SYS_RECVMSG, s.in[:], 0)
}

func (s *socket) send(parts [][]byte) (int, unix.Errno) {
	if len(parts) == 1 {
		return s.transfer(unix.SYS_SENDTO, parts[0], unix.MSG_NOSIGNAL)
	}
	s.out = s.out[:0]
	for _, part := range parts {
		s.out = append(s.out, vector(part))
	}
	return s.transferAll(unix.SYS_SENDMSG, s.out, unix.MSG_NOSIGNAL)
}

func (s *socket) transfer(call uintptr, b []byte, flags uintptr) (int, unix.Errno) {
	n, _, errno := unix.RawSyscall6(call, uintptr(s.fd), uintptr(unsafe.Pointer(&b[0])), uintptr(len(b)), flags, 0, 0)
	return int(n), errno
}

func (s *socket) transferAll(call uintptr, list []unix.Iovec, flags uintptr) (int, unix.Errno) {
	message := unix.Msghdr{Iov: &list[0]}
	message.SetIovlen(len(list))
	n, _, errno := unix.RawSyscall(call, uintptr(s.fd), uintptr(unsafe.Pointer(&message)), flags)
	clear(list)
	return int(n), errno
}

func newDescriptor(family int) (int, error) {
	return unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
}

func (s *socket) connect(to netip.AddrPort) unix.Errno {
	port := binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, to.Port()))
	address, size := unsafe.Pointer(&unix.RawSockaddrInet6{Family: unix.AF_INET6, Port: port, Addr: to.Addr().As16()}), unix.SizeofSockaddrInet6
	if to.Addr().Is4() {
		address, size = unsafe.Pointer(&unix.RawSockaddrInet4{Family: unix.AF_INET, Port: port, Addr: to.Addr().As4()}), unix.SizeofSockaddrInet4
	}
	_, _, errno := unix.RawSyscall(unix.SYS_CONNECT, uintptr(s.fd), uintptr(address), uintptr(size))
	return errno
}

func (s *socket) acceptDescriptor() (int, unix.Errno) {
	fd, _, errno := unix.RawSyscall6(unix.SYS_ACCEPT4, uintptr(s.fd), 0, 0, unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0, 0)
	return int(fd), errno
}

func (s *socket) setOption(level, name int, value []byte) bool {
	_, _, errno := unix.RawSyscall6(unix.SYS_SETSOCKOPT, uintptr(s.fd), uintptr(level), uintptr(name), uintptr(unsafe.Pointer(&value[0])), uintptr(len(value)), 0)
	return errno == 0
}

func (s *socket) closeDescriptor() { unix.RawSyscallNoError(unix.SYS_CLOSE, uintptr(s.fd), 0, 0) }
