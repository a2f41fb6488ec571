package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/jitconv/jitconv/jitconv"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// reading matches the stacks of ./work read, whether the kernel is hidden or not.
const reading = `(\b|_)reads?\b|in the kernel`

func TestRecordingAService(t *testing.T) {
	t.Run("by itself", func(t *testing.T) { checkService(t, "") })
	t.Run("through perf", func(t *testing.T) {
		NeedPerfRecord(t)
		checkService(t, "--perf perf")
	})
}

// checkService records an idle master with a busy grandchild, and an unrelated process.
func checkService(t *testing.T, source string) {
	w := newWorkshop(t)
	master, reader := w.start("child child ready compute 60"), w.start("ready read 60")
	check := func(options string, hasWorker, hasReader bool) string {
		t.Helper()
		said := w.record(source + " --duration 0.4 " + options)
		Equal(t, options+" has the worker", w.seconds("computes") > 0, hasWorker)
		Equal(t, options+" has the other process", w.seconds(reading) > 0.005, hasReader)
		return said
	}
	Contains(t, check("-p "+master, true, false), "and 2 descendants")
	check("--no-inherit -p "+master+","+master+" -p "+reader, false, true)

	said, status := w.try(source + " -p " + master + ",4194305") // above the kernel's largest pid
	Contains(t, said, "there is no process 4194305")
	Equal(t, "status", status, 1)
}

func TestNoInheritKeepsNewThreads(t *testing.T) {
	w := newWorkshop(t)
	w.record("--no-inherit -- ./work thread 0.2 child read 0.2")
	w.checkSeconds("the seconds in a new thread", "in_thread", 0.17, 0.25)
	w.checkSeconds("the seconds in a child", reading, 0, 0.02)
}

func TestRecordingItsOwnParentLeavesJitconvOut(t *testing.T) {
	w := newWorkshop(t)
	said := w.Run("sh", "-c", w.jitconv+" record --duration 0.2 -p $$ 2>&1; true")
	lacks(t, said, "descendant")
}

func TestAPrivateProcessGetsItsTrueCause(t *testing.T) {
	w := newUsersWorkshop(t)
	said, status := w.try("--duration 0.1 -p", w.start("hide ready sleep 60"))
	Contains(t, said, "does not let you look", "with sudo")
	Equal(t, "status", status, 1)

	Contains(t, w.record("--duration 0.1 -p", w.start("child hide ready sleep 60")), "are left out", "with sudo")
}

func TestAProgramThatTheKernelStopsSamplingIsNamed(t *testing.T) {
	NeedRoot(t)
	w := newUsersWorkshop(t)
	w.Run("sh", "-ec", "install -m 4755 work setuid; install -m 711 work unreadable")
	for command, name := range map[string]string{
		"./unreadable sleep 0.6":                   "unreadable",
		"./work child exec ./setuid compute 0.6":   "setuid",
		"./work compute 0.1 exec ./setuid sleep 1": "setuid",
	} {
		said := w.record("-- " + command)
		Contains(t, said, "the time of "+name+" is missing", "with sudo")
		lacks(t, said, "hardly ran", "mostly waited", "on the CPU")
		Equal(t, "the warning in the recording", w.report().Warnings[0].Kind, jitconv.KindMissingTime)
	}

	w.asUser = nil // as the advice says
	lacks(t, w.record("-- ./setuid compute 0.2"), "is missing")
	w.checkSeconds("the seconds for root", "computes", 0.17, 0.25)

	w.Run("install", "-m", "4755", "-o", "65534", "work", "nobodys")
	said := w.record("-- ./nobodys sleep 0.2")
	Contains(t, said, "the time of nobodys is missing", "with -a")
	lacks(t, said, "sudo")
}

func TestRecordingOnEveryProcessor(t *testing.T) {
	first, second := twoCPUs(t)
	t.Run("that the program moves to", func(t *testing.T) {
		w := newWorkshop(t)
		w.behind("taskset", "-c", first).record("-- ./work move " + second + " compute 0.3")
		w.checkSeconds("the seconds", "computes", 0.27, 0.35)
	})
	t.Run("that a container does not list", func(t *testing.T) {
		needNamespace(t, "--mount")
		w := newWorkshop(t)
		w.Write("online", []byte(first+"\n"))
		const hide = `mount --bind online /sys/devices/system/cpu/online && exec "$@"`
		w.behind("unshare", "--mount", "sh", "-c", hide, "sh").record("-- ./work move " + second + " compute 0.3")
		w.checkSeconds("the seconds", "computes", 0.27, 0.35)
	})
	t.Run("that many threads may use, if descriptors are few", func(t *testing.T) {
		w := newWorkshop(t)
		pinned := w.start("move " + second + " idlers 99 ready compute 60")
		w.behind("prlimit", "--nofile=250").record("--duration 0.3 -p", pinned)
		Equal(t, "has samples", w.seconds("computes") > 0, true)
		said, _ := w.behind("prlimit", "--nofile=150").try("--duration 0.3 -p", pinned)
		Contains(t, said, "100 threads", "need 233 descriptors", "ulimit -n")
	})
}

func TestLittleMemoryToLockIsTold(t *testing.T) {
	w := newUsersWorkshop(t).behind("prlimit", "--memlock=0")
	// The kernel's allowance is for all of a user's processes, so the inner recording gets what the outer has left.
	said, _ := w.try("-o outer --call-graph fp --", w.jitconv, "record", "--", "true")
	Check(t, os.RemoveAll(w.Path("outer")))
	Contains(t, said, "raise ulimit -l")
}

func needNamespace(t *testing.T, options ...string) {
	t.Helper()
	NeedRoot(t)
	if err := NewDir(t).Command("unshare", append(options, "--fork", "true")...).Run(); err != nil {
		t.Skipf("needs unshare %s: %v", strings.Join(options, " "), err)
	}
}

func TestRecordingInATimeNamespace(t *testing.T) {
	needNamespace(t, "--time")
	w := newWorkshop(t)
	for _, offset := range []string{"-30", "3600"} {
		shifted := w.behind("unshare", "--time", "--monotonic", offset, "--fork")
		lacks(t, shifted.record("-- ./work compute 0.3"), "warning")
		w.checkSeconds("the seconds", "", 0.28, 0.36)
	}
	t.Run("with a runtime's own dump", func(t *testing.T) {
		Need(t, "node")
		const script = "function hot() { for (let i = 0; i < 3e8; i++); } hot()"
		shifted := w.behind("unshare", "--time", "--monotonic", "3600", "--fork")
		said := shifted.record("-v --runtime none -- node --perf-prof -e", script)
		lacks(t, said, "clock", "another run")
		Between(t, "the share of hot", foldedShare(t, w.Path(usualRecording), "hot", ""), 0.2, 1)
	})
}

func TestAChildInAPIDNamespaceHasItsLog(t *testing.T) {
	needNamespace(t, "--pid")
	w := newWorkshop(t)
	// The pid is one that no other test's process has in its namespace.
	const script = `for i in $(seq 76); do /bin/true; done; "$0" -c 'import os; print("inner", os.getpid())
def hot(): return sum(range(60000000))
hot()'; true`
	said := w.record("--runtime python -- unshare --pid --fork sh -c", script, Python(t))
	_, inner, _ := strings.Cut(said, "inner ")
	Equal(t, "litter", Glob(t, "/tmp/perf-"+strings.Fields(inner)[0]+".map"), nil)
	Equal(t, "maps", len(Glob(t, w.Path("jitconv.out/perf-*.map"))), 1)
	Between(t, "the share of hot", foldedShare(t, w.Path(usualRecording), "py::hot", "^python"), 0.3, 1)
}
