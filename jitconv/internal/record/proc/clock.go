package proc

import (
	"fmt"
	"os"
	"sync"
	"time"
)

// Now returns the time on the recording's clock. That is the kernel's monotonic clock, outside any time namespace.
func Now() uint64 { return uint64(monotonic() - ownClockOffset()) }

var ownClockOffset = sync.OnceValue(func() time.Duration { return ClockOffsetOf(os.Getpid()) })

// ClockOffsetOf returns how far a time namespace has put a process's monotonic clock ahead of the kernel's.
func ClockOffsetOf(pid int) time.Duration {
	var clock string
	var seconds, nanoseconds int64
	// The monotonic clock comes first. A kernel without time namespaces has no such file.
	_, _ = fmt.Sscan(File(pid, "timens_offsets"), &clock, &seconds, &nanoseconds)
	return time.Duration(seconds)*time.Second + time.Duration(nanoseconds)
}
