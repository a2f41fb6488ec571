//go:build !linux

package livetest

import (
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/live"
)

func record(t testing.TB, _ *live.Runtime, _ Program) *Capture {
	t.Skip("only Linux can capture")
	return nil
}
