//go:build !linux

package proc

import (
	"errors"
	"syscall"
)

func CheckMount() error { return nil }

func OwnGroup() *syscall.SysProcAttr { return nil }

func AdoptOrphans() error { return errors.New("recording needs Linux") }

func PeerOf(uintptr) int { return 0 }

func ThreadID() int { return 0 }

func CPUsOf(int) []int { return nil }

func widestAffinity() []int { return nil }

func AsUserOf(_ int, do func()) { do() }
