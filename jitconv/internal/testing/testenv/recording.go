package testenv

import (
	"testing"
)

// NeedRecording makes sure that the kernel lets this user take samples. A kernel that refuses skips the
// test even in CI.
func NeedRecording(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("-short leaves out the live recordings")
	}
	if err := openClockEvent(); err != nil {
		t.Skipf("needs a kernel that allows perf_event_open: %v", err)
	}
}

// NeedPerfRecord is NeedRecording for a test that records with perf.
func NeedPerfRecord(t testing.TB) {
	t.Helper()
	NeedRecording(t)
	probe := NewDir(t).Command("perf", "record", "-N", "-B", "--no-bpf-event", "-e", "cpu-clock", "true")
	if out, err := probe.CombinedOutput(); err != nil {
		Missing(t, "a perf that works: "+string(out))
	}
}
