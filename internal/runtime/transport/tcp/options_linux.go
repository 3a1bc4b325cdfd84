package tcp

import (
	"encoding/binary"
	"os"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// burstBytes is what a collective may send before it waits for credit, with room to spare.
const burstBytes = 2 << 20

// An idle link is probed as package net would have it.
const keepAliveSeconds, keepAliveProbes = 15, 9

// setOptions prepares a socket for traffic that starts and stops. Whatever the system refuses is left as it was.
func (s *socket) setOptions() {
	set := func(level, name int, value uint32) {
		s.setOption(level, name, binary.NativeEndian.AppendUint32(make([]byte, 0, 4), value))
	}
	set(unix.IPPROTO_TCP, unix.TCP_NODELAY, 1)
	set(unix.IPPROTO_TCP, unix.TCP_KEEPIDLE, keepAliveSeconds)
	set(unix.IPPROTO_TCP, unix.TCP_KEEPINTVL, keepAliveSeconds)
	set(unix.IPPROTO_TCP, unix.TCP_KEEPCNT, keepAliveProbes)
	set(unix.SOL_SOCKET, unix.SO_KEEPALIVE, 1)
	// BBR paces packets at the rate it has seen, which pauses between calls keep low.
	if usesBBR() && !s.setOption(unix.IPPROTO_TCP, unix.TCP_CONGESTION, []byte("cubic")) {
		s.setOption(unix.IPPROTO_TCP, unix.TCP_CONGESTION, []byte("reno")) // which any user may choose
	}
	if buffersAllowed() {
		set(unix.SOL_SOCKET, unix.SO_SNDBUF, burstBytes)
		set(unix.SOL_SOCKET, unix.SO_RCVBUF, burstBytes)
	}
}

var usesBBR = sync.OnceValue(func() bool {
	name, _ := os.ReadFile("/proc/sys/net/ipv4/tcp_congestion_control")
	return strings.HasPrefix(string(name), "bbr")
})

// buffersAllowed reports whether a socket may have buffers of burstBytes. Asking for more than the
// limit would give it the limit, which is often less than it would grow to by itself.
var buffersAllowed = sync.OnceValue(func() bool {
	for _, name := range []string{"wmem_max", "rmem_max"} {
		text, _ := os.ReadFile("/proc/sys/net/core/" + name)
		if limit, _ := strconv.Atoi(strings.TrimSpace(string(text))); limit < burstBytes {
			return false
		}
	}
	return true
})
