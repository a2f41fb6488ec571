package proc

import (
	"fmt"
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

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

// AsUserOf calls do as the user and group of a process, if jitconv runs as root.
func AsUserOf(pid int, do func()) {
	const unchanged = ^uintptr(0)
	uid, gid := IdentityOf(pid)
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
