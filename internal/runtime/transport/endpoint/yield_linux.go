package endpoint

import (
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// yieldThread gives up the core without telling Go's scheduler, which would hand this thread's
// processor to another thread. It must not be inlined: its entry is where the collector can stop
// a loop that calls it.
//
//go:noinline
func yieldThread() { unix.RawSyscallNoError(unix.SYS_SCHED_YIELD, 0, 0, 0) }

// processTime is the processor time that this process has had.
func processTime() time.Duration {
	var spent unix.Timespec
	unix.RawSyscallNoError(unix.SYS_CLOCK_GETTIME, unix.CLOCK_PROCESS_CPUTIME_ID, uintptr(unsafe.Pointer(&spent)), 0)
	return time.Duration(spent.Nano())
}
