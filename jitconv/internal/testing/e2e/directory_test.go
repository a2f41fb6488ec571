package e2e

import (
	"testing"

	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func TestRecordRefusesTheProcOfAnotherNamespace(t *testing.T) {
	NeedRecording(t)
	Need(t, "unshare", "timeout")
	dir := NewDir(t)
	if dir.Command("unshare", "-pf", "true").Run() != nil {
		t.Skip("needs the right to make a pid namespace")
	}
	for _, target := range [][]string{{"--", "true"}, {"-p", "1"}} {
		args := append([]string{"-sKILL", "60", "unshare", "-pf", "--kill-child", Command(t), "record"}, target...)
		said, status := withEnvironment(t, dir, nil, "timeout", args...)
		Contains(t, said, "another pid namespace", "--mount-proc")
		Equal(t, "status", status, 1)
		Equal(t, "files", Entries(t, dir.Path(".")), nil)
	}
	if dir.Command("unshare", "-pf", "--mount-proc", "true").Run() == nil {
		dir.Run("unshare", "-pf", "--mount-proc", Command(t), "record", "--", "true")
	}
}
