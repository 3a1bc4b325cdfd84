//go:build unix

package tcp

import (
	"errors"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tutti-hpc/tutti/internal/runtime/transport/networktest"
)

// A link's timers may fire after it has closed.
func TestAClosedSocketLeavesTheNextOwnerOfItsNumberAlone(t *testing.T) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	networktest.Must(t, err)
	defer unix.Close(pair[0])
	defer unix.Close(pair[1])
	number, err := unix.Dup(pair[0])
	networktest.Must(t, err)
	s := socket{fd: number}
	s.close()
	reused, err := unix.FcntlInt(uintptr(pair[0]), unix.F_DUPFD, number)
	networktest.Must(t, err)
	defer unix.Close(reused)

	if n, err := s.write([][]byte{[]byte("late")}); !errors.Is(err, unix.EBADF) {
		t.Errorf("closed as %d and reused as %d, it wrote %d bytes with the error %v", number, reused, n, err)
	}
}
