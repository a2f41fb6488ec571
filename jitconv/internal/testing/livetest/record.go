package livetest

import (
	"flag"
	"testing"
	"time"

	"github.com/jitconv/jitconv/jitconv/internal/live"
)

var isCapturing = flag.Bool("capture", false, "remake the captures of running runtimes")

// A Program is one to capture. It gets an empty environment, and a directory of its own.
type Program struct {
	// Command is the program and its arguments.
	Command []string
	// Files holds the paths of files to copy into the program's directory.
	Files []string
	// Samples is how many to take.
	Samples int
	// Late is how long the program runs on between a sample and its walk.
	Late time.Duration
	// AArch64Root is set to run an AArch64 program under qemu-aarch64. It is the directory with the program's /lib.
	// Only that program knows which of its memory is executable. It may copy /proc/self/maps to a file named maps.
	AArch64Root string
}

// NeedCapturing skips a test unless "go test" has the flag -capture.
func NeedCapturing(t testing.TB) {
	if !*isCapturing {
		t.Skip("captures are only remade with -capture")
	}
}

// Record starts a program, waits for its first line of output, samples its busiest thread, and
// writes the capture to a path. It skips the test as [NeedCapturing] does.
func Record(t testing.TB, r *live.Runtime, path string, p Program) {
	NeedCapturing(t)
	record(t, r, p).save(t, path)
}
