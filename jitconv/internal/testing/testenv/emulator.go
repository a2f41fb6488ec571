package testenv

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// emulator names the qemu-user program that runs the tests, if they are built for another machine.
var emulator = os.Getenv("JITCONV_EMULATOR")

// Slow is set if the tests run many times slower than usual, so that the largest should shrink.
var Slow = underRaceDetector || emulator != ""

// NeedOwnMachine skips a test under an emulator.
func NeedOwnMachine(t testing.TB, why string) {
	t.Helper()
	if emulator != "" {
		t.Skip("cannot run under an emulator: " + why)
	}
}

// MakeRunnable lets the kernel start a program that was built like the tests. Under an
// emulator, a script takes the program's place.
func MakeRunnable(program string) error {
	if emulator == "" {
		return nil
	}
	foreign := program + ".foreign"
	if err := os.Rename(program, foreign); err != nil {
		return err
	}
	script := fmt.Sprintf("#!/bin/sh\nexec '%s' -0 %s '%s' \"$@\"\n", emulator, filepath.Base(program), foreign)
	return os.WriteFile(program, []byte(script), 0o755)
}
