//go:build !linux

package proc

import (
	"errors"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func CheckMount() error { return nil }

func OwnGroup() *syscall.SysProcAttr { return nil }

func AdoptOrphans() error { return errors.New("recording needs Linux") }

func PeerOf(uintptr) int { return 0 }

func ThreadID() int { return 0 }

func HoldBack() (undo func()) { return func() {} }

func CPUsOf(int) []int { return nil }

func widestAffinity() []int { return nil }

func AsUserOf(_ int, do func()) { do() }

func monotonic() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // every system has this clock
	return time.Duration(now.Nano())
}
