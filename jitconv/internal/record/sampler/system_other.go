//go:build !linux

package sampler

import (
	"errors"

	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
)

var errNotLinux = errors.New("recording needs Linux")

func openEvent(perfdata.Attr, int, int) (int, error) { return 0, errNotLinux }

func redirect(int, int) (uint64, error) { return 0, errNotLinux }

func setEnabled([]int, bool) {}

func signalOnSample(int, int) error { return errNotLinux }

func mapRing(int, int) (*ring, []byte, error) { return nil, nil, errNotLinux }
