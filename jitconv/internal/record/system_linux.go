package record

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// ownProcessGroup keeps Ctrl-C from a child, which must not outlive jitconv either.
func ownProcessGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGINT}
}

// adoptOrphans makes this process the parent of descendants whose own parent ends.
func adoptOrphans() error { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

// peerOf returns the pid at the other end of a socket, or 0.
func peerOf(socket uintptr) int {
	peer, err := unix.GetsockoptUcred(int(socket), unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return 0
	}
	return int(peer.Pid)
}

func threadID() int { return unix.Gettid() }
