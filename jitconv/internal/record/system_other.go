//go:build !linux

package record

import (
	"errors"
	"syscall"
)

func ownProcessGroup() *syscall.SysProcAttr { return nil }

func adoptOrphans() error { return errors.New("recording needs Linux") }

func peerOf(uintptr) int { return 0 }

func threadID() int { return 0 }
