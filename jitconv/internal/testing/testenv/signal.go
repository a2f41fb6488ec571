package testenv

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"
)

// SignalWhileWriting lets a child run in short steps until it has an output open that wanted
// accepts, and signals it there. It reports false if the child ends before that.
func SignalWhileWriting(t testing.TB, child *os.Process, signal os.Signal, wanted func(path string, size int64) bool) bool {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("needs Linux, to see what a process is writing")
	}
	for {
		_ = child.Signal(syscall.SIGSTOP) // it may have ended
		if !waitUntilStopped(child.Pid) {
			return false
		}
		isWriting := hasOutput(child.Pid, wanted)
		if isWriting {
			Check(t, child.Signal(signal))
		}
		_ = child.Signal(syscall.SIGCONT)
		if isWriting {
			return true
		}
		time.Sleep(100 * time.Microsecond)
	}
}

// waitUntilStopped reports false if the process has ended instead.
func waitUntilStopped(pid int) bool {
	for {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		if err != nil || strings.Contains(string(status), "State:\tZ") {
			return false
		}
		if strings.Contains(string(status), "State:\tT") {
			return true
		}
	}
}

func hasOutput(pid int, wanted func(path string, size int64) bool) bool {
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	for _, descriptor := range descriptors {
		path, _ := os.Readlink(descriptor)
		link, linkErr := os.Lstat(descriptor) // whose permissions say how it was opened
		file, err := os.Stat(descriptor)
		if linkErr != nil || err != nil || !file.Mode().IsRegular() {
			continue
		}
		if link.Mode()&0o200 != 0 && wanted(path, file.Size()) {
			return true
		}
	}
	return false
}
