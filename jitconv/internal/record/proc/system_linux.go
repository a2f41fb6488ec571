package proc

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
)

// CheckMount fails unless the pids in /proc are those of this process's pid namespace.
func CheckMount() error {
	// NSpid lists a process's pid in each namespace, from the namespace of /proc inwards.
	status, err := os.ReadFile("/proc/self/status")
	if err != nil || len(procs.FieldIn(string(status), "NSpid")) > 1 {
		return errors.New("/proc is missing, or shows another pid namespace; " +
			"mount a new one, as unshare --mount-proc does")
	}
	return nil
}

// OwnGroup gives a child its own process group, away from Ctrl-C, and interrupts the child when jitconv ends.
func OwnGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGINT}
}

// AdoptOrphans makes this process the parent of descendants whose own parent ends.
func AdoptOrphans() error {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("cannot follow the program's descendants here, as under an emulator: prctl: %w", err)
	}
	return nil
}

// PeerOf returns the pid at the other end of a socket, or 0.
func PeerOf(socket uintptr) int {
	peer, err := unix.GetsockoptUcred(int(socket), unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return 0
	}
	return int(peer.Pid)
}

// ThreadID returns the id of the calling thread.
func ThreadID() int { return unix.Gettid() }

// HoldBack keeps this process's threads from preempting others as they wake, until undo is called. Their share
// of the processors stays the same. A thread with a real-time or idle policy keeps that.
func HoldBack() (undo func()) {
	change := func(from, to uint32) {
		for _, tid := range ThreadsOf(os.Getpid()) {
			if attr, err := unix.SchedGetAttr(tid, 0); err == nil && attr.Policy == from {
				attr.Policy, attr.Runtime = to, 0
				_ = unix.SchedSetAttr(tid, attr, 0) // a refusal only costs the program a little time
			}
		}
	}
	change(unix.SCHED_NORMAL, unix.SCHED_BATCH)
	return func() { change(unix.SCHED_BATCH, unix.SCHED_NORMAL) }
}

// AsUserOf calls do as the user and group of a process, if jitconv runs as root.
func AsUserOf(pid int, do func()) {
	const unchanged = ^uintptr(0)
	uid, gid := identityOf(pid)
	if os.Geteuid() != 0 || uid <= 0 {
		do()
		return
	}
	// The raw calls change only this thread. If they fail, do runs as root.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	ownGroup := uintptr(os.Getegid())
	unix.RawSyscall(unix.SYS_SETRESGID, unchanged, uintptr(gid), unchanged)
	defer unix.RawSyscall(unix.SYS_SETRESGID, unchanged, ownGroup, unchanged)
	unix.RawSyscall(unix.SYS_SETRESUID, unchanged, uintptr(uid), unchanged)
	defer unix.RawSyscall(unix.SYS_SETRESUID, unchanged, 0, unchanged)
	do()
}

// monotonic reads that clock without waking the monitor of Go's scheduler, as an ordinary system call would.
func monotonic() time.Duration {
	var now unix.Timespec
	unix.RawSyscall(unix.SYS_CLOCK_GETTIME, unix.CLOCK_MONOTONIC, uintptr(unsafe.Pointer(&now)), 0)
	return time.Duration(now.Nano())
}
