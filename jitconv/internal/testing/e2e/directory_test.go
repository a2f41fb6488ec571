package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jitconv/jitconv/jitconv"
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

func TestLiveRecordDoesNotGrowPerfsCache(t *testing.T) {
	NeedRecording(t)
	Need(t, "node")
	dir := NewDir(t)
	dir.Write("app.js", []byte(spinJS+"for (let i = 0; i < 30; i++) spin();"))
	record := func(output string) {
		args := []string{"record", "--force", "-o", output, "--", "node", "app.js"}
		said, status := withEnvironment(t, dir, []string{"PERF_BUILDID_DIR=" + dir.Path("cache")}, Command(t), args...)
		Equal(t, said, status, 0)
	}
	record("deleted")
	Check(t, os.RemoveAll(dir.Path("deleted")))
	record("out")
	record("out")
	inUse := Glob(t, dir.Path("out/perf.jit.data.syms/*/*.so"))
	Between(t, "ELF files", float64(len(inUse)), 1, 100)
	Equal(t, "entries", len(Glob(t, dir.Path("cache/.build-id/*/*"))), len(inUse))
	Equal(t, "recordings", Entries(t, filepath.Join(dir.Path("cache"), dir.Path("."))), []string{"out"})
}

func TestLiveRecordKeepsARecordingWhoseDirectoryIsRemoved(t *testing.T) {
	NeedRecording(t)
	Need(t, "node")
	dir := NewDir(t)
	dir.Write("app.js", []byte(spinJS+`require("fs").rmSync("build", {recursive: true});
for (let i = 0; i < 100; i++) spin();`))
	_, said := dir.Output(Command(t), "record", "-o", "build/out", "--", "node", "app.js")
	Contains(t, said, "the recording is kept in jitconv.out")
	checkShare(t, dir, "JS:.spin", 0.3)
}

func TestLiveRecordRefusesADirectoryInUse(t *testing.T) {
	NeedRecording(t)
	dir, command := NewDir(t), Command(t)
	for range 2 { // the second round replaces the first round's recording
		said, status := withEnvironment(t, dir, nil, command, "record", "--force", "--",
			command, "record", "--force", "--", "true")
		Contains(t, said, "another jitconv record is using it")
		Equal(t, "the inner run's status", status, 1)
		exportOf(t, dir.Path(usualRecording), jitconv.ProfileOptions{})
	}
}

// A JIT opens a dump of its own only after jitconv has taken that name.
func TestLiveRecordKeepsTwoDumpsOfOneName(t *testing.T) {
	NeedRecording(t)
	dir, command := NewDir(t), Command(t)
	dir.Write("app.py", []byte(`import os, sys, time
def work():
    end = time.process_time() + 0.3
    while time.process_time() < end: sum(range(10000))
work()
sys.activate_stack_trampoline("perf_jit")
work()
print(os.getpid())`))
	for range 2 { // the second round replaces the first round's recording
		out, said := dir.Output(command, "record", "--force", "--", Python(t), "app.py")
		name := "jit-" + strings.TrimSpace(out) + ".dump"
		own := ReadFile(t, "/tmp/"+name)
		Check(t, os.Remove("/tmp/"+name))
		lacks(t, said, "cannot bring")
		Equal(t, "the copy of CPython's dump", ReadFile(t, dir.Path("jitconv.out/tmp/"+name)), own)
	}
	Check(t, os.Rename(dir.Path("jitconv.out"), dir.Path("moved")))
	Between(t, "the share of work", foldedShare(t, dir.Path("moved"), "py::work", ""), 0.6, 1)
	_, report := profileOf(t, dir.Path("moved"), jitconv.ProfileOptions{})
	Contains(t, fmt.Sprint(report.Processes[0].Symbols), "moved/tmp/jit-", "moved/jit-")
}
