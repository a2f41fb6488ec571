//go:build !linux

package testenv

import "errors"

func openClockEvent() error { return errors.ErrUnsupported }
