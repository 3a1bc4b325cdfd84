//go:build unix && !linux

package tcp

import "golang.org/x/sys/unix"

// setOptions leaves it to package net to set no delay and keep-alive, as it does for any socket that it is given.
func (s *socket) setOptions() {
	if fd, err := unix.FcntlInt(uintptr(s.fd), unix.F_DUPFD_CLOEXEC, 0); err == nil {
		if conn, err := (&socket{fd: fd}).attach(); err == nil {
			conn.Close()
		}
	}
}
