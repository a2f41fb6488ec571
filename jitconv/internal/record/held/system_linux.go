package held

import (
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// wakeUp holds the signal that a tap sends. It is always blocked, so no handler ever runs.
var wakeUp = func() (set unix.Sigset_t) {
	set.Val[0] = 1 << (unix.SIGIO - 1)
	return set
}()

// prepareThread pins the calling thread, and has it take its processor as soon as it wakes. Each step may be
// refused, as in a container with fewer processors. That only leaves fewer reads held.
func prepareThread(cpu int) {
	_ = unix.PthreadSigmask(unix.SIG_BLOCK, &wakeUp, nil)
	var only unix.CPUSet
	only.Set(cpu)
	_ = unix.SchedSetaffinity(0, &only)
	if unix.SchedSetAttr(0, &unix.SchedAttr{Policy: unix.SCHED_FIFO, Priority: 1}, 0) == nil {
		return
	}
	// From Linux 6.12 on, any user may ask for a short slice, and a thread with a shorter slice goes first.
	if attr, err := unix.SchedGetAttr(0, 0); err == nil {
		attr.Policy, attr.Runtime = unix.SCHED_NORMAL, uint64(100*time.Microsecond)
		_ = unix.SchedSetAttr(0, attr, 0)
	}
}

// awaitSignal may also return without a signal.
//
// While samples keep coming, the wait is hidden from Go's scheduler. That would otherwise wake a thread of its own at
// each sample, which competes with the program, and which takes the pinned thread off its processor in mid-read.
// A hidden wait is interrupted a hundred times a second, so it does not suit a program that is idle.
func awaitSignal(isIdle bool) {
	const kernelSetSize = 8
	set, timeout := unsafe.Pointer(&wakeUp), unix.NsecToTimespec(int64(idleAfter))
	if isIdle {
		unix.Syscall6(unix.SYS_RT_SIGTIMEDWAIT, uintptr(set), 0, 0, kernelSetSize, 0, 0)
		return
	}
	unix.RawSyscall6(unix.SYS_RT_SIGTIMEDWAIT, uintptr(set), 0, uintptr(unsafe.Pointer(&timeout)), kernelSetSize, 0, 0)
}

func signalThread(tid int) {
	_ = unix.Tgkill(os.Getpid(), tid, unix.SIGIO) // the thread may have ended
}
