package e2e

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/jitconv/jitconv/jitconv"
	"github.com/jitconv/jitconv/jitconv/internal/record/proc"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

const busyJava = `public class Busy {
	public static void main(String[] args) {
		var words = new java.util.TreeSet<String>();
		for (int i = 0; i < 300000; i++) words.add("word" + i * 7919 % 100003);
	}
}`

func TestTheProfilesTotalIsWhatGetrusageGives(t *testing.T) {
	forEachUser(t, func(t *testing.T, w workshop) {
		w.Write("Busy.java", []byte(busyJava))
		w.Write("short.sh", []byte("for i in $(seq 2000); do /bin/true; done"))
		for _, c := range []struct {
			command   string
			tolerance float64
		}{
			{"./work compute 0.7", 0.05},
			{"dd if=/dev/urandom of=/dev/null bs=1M count=250 status=none", 0.05},
			{"java Busy.java", 0.05},
			{"sh short.sh", 0.15},
			{fmt.Sprint("./work move ", proc.CPUsOf(0)[0], " switch 150000 read 0.2"), 0.15},
		} {
			command := strings.Fields(c.command)
			t.Run(command[0], func(t *testing.T) {
				Need(t, strings.Replace(command[0], "./work", w.Path("work"), 1))
				w.t = t
				truth := w.recordTimed("-q --runtime none -- ./work measure exec", command...)
				total := w.seconds("")
				t.Logf("the profile has %.3f s, and getrusage %.3f s", total, truth)
				Between(t, "the total, to getrusage's", total/truth, 1-c.tolerance, 1+c.tolerance+*w.stolen/truth)
				Between(t, "the summary's total", w.report().CPUSeconds, total-0.001, total+0.001)
			})
		}
	})
}

func TestTimeInAHiddenKernelHasItsFrame(t *testing.T) {
	w := newUsersWorkshop(t)
	said := w.record("-- ./work compute 0.2 read 0.8")
	Contains(t, said, "%  [in the kernel]")
	Equal(t, "how often sudo is advised", strings.Count(said, "sudo"), 1)
	w.checkSeconds("the seconds in computes", "computes", 0.17, 0.23)
	w.checkSeconds("the seconds in the kernel", `^\[in the kernel\]$`, 0.75, 0.9)
	for _, format := range []string{"top", "dot", "firefox", "cpuprofile"} {
		Contains(t, w.Run(w.jitconv, "view", "-q", "--format", format, "-o", "-", "jitconv.out"), "[in the kernel]")
	}

	w.record("--call-graph dwarf -- ./work read 0.3")
	w.checkSeconds("the same with stack copies", `in the kernel`, 0.27, 0.36)

	// This thread causes no record while it stays on its processor.
	w.record("--duration 0.5 -p", w.start("ready read 60"))
	report := w.report()
	Between(t, "the share of a running process's time", (report.CPUSeconds+report.StarvedSeconds)/0.5, 0.5, 2)
}

func TestOtherProgramsReadARecordingWithGaps(t *testing.T) {
	w := newUsersWorkshop(t)
	w.record("--wall -- ./work compute 0.1 read 0.3 sleep 0.05")
	w.Write("copy.data", ReadFile(t, w.Path(usualRecording))) // perf only reads its own user's file
	for _, perf := range Perfs(t) {
		names := w.Run(perf, "script", "-G", "-F", "ip,sym", "-i", "copy.data")
		Between(t, "the samples in the kernel, by "+perf, float64(strings.Count(names, "[in the kernel]")), 270, 360+1000**w.stolen)
		Between(t, "the samples in computes, by "+perf, float64(strings.Count(names, "computes")), 80, 130+1000**w.stolen)
	}
	w.Run("samply", "import", "--save-only", "--no-open", "-o", "samply.json", "copy.data")
	Contains(t, string(ReadFile(t, w.Path("samply.json"))), `"work"`)
}

func TestABusyLoopHasNoGaps(t *testing.T) {
	forEachUser(t, func(t *testing.T, w workshop) {
		// A thread's id changes when it execs, and the former id must not seem to run on.
		said := w.record("-- ./work exec-in-thread ./work compute 0.7")
		lacks(t, said, "warning")
		w.checkSeconds("the seconds in gaps", `^\[(in the|too short|lost)`, 0, 0.035)
	})
}

func TestAChildThatIsLeftOutGetsNoTimeFromACensus(t *testing.T) {
	w := newUsersWorkshop(t)
	cpu := strconv.Itoa(proc.CPUsOf(0)[0])
	// The sleep brings the records of switches back for a while.
	own := w.recordTimed("-q --no-inherit -- ./work move " + cpu + " switch 15000 sleep 0.1 switch 100000 used")
	Between(t, "the total, to the parent's own time", w.seconds("")/own, 0.85, 1.1+*w.stolen/own)
}

func TestASwitchIsCPUTimeAndNoWait(t *testing.T) {
	w := newUsersWorkshop(t)
	cpu := strconv.Itoa(proc.CPUsOf(0)[0])
	own := w.recordTimed("-q --wall --no-inherit -- ./work move " + cpu + " switch 100000 used")
	report := w.report()
	Between(t, "the CPU time, to the parent's own", report.CPUSeconds/own, 0.85, 1.1+*w.stolen/own)
	Between(t, "the CPU time and the waits, to the elapsed time",
		(report.CPUSeconds+report.WaitingSeconds)/report.ElapsedSeconds, 0.85-*w.stolen/report.ElapsedSeconds, 1.07)
}

func TestShortProcessesKeepTheirNames(t *testing.T) {
	w := newWorkshop(t)
	w.record("-F 99 -- sh -c", "for i in $(seq 300); do /bin/true; done")
	share := foldedShare(t, w.Path(usualRecording), "^true", "too short")
	Between(t, "the share of true in what is too short", share, 0.5, 1)
}

func TestAStarvedProgramHasNotWaited(t *testing.T) {
	w := newWorkshop(t)
	cpu := strconv.Itoa(proc.CPUsOf(0)[0])
	for range 3 {
		w.start("move " + cpu + " ready compute 60")
	}
	said := w.record("-- ./work move " + cpu + " compute 0.25")
	Contains(t, said, "for a processor")
	lacks(t, said, "mostly waited")

	w.record("--wall -- ./work move " + cpu + " compute 0.15 sleep 0.2")
	options := jitconv.ProfileOptions{Format: jitconv.FormatFolded, Event: "offcpu-time"}
	waits, _ := exportOf(t, w.Path(usualRecording), options)
	starved := Weight(t, string(waits), "waiting for a processor")
	Between(t, "the seconds without a processor", starved/1e9, 0.2, 60)
	// The sleep's timer starts before the thread blocks, and the thread may be preempted in between.
	Between(t, "the seconds blocked", (Weight(t, string(waits))-starved)/1e9, 0.17, 0.6+*w.stolen)
}

func TestLossesAfterARingsLastRecordAreCounted(t *testing.T) {
	forEachUser(t, func(t *testing.T, w workshop) {
		first, second := twoCPUs(t)
		// The program stops jitconv, overflows one ring, and never comes back to that processor.
		const steps = "-- ./work move %s sleep 0.1 stop-parent compute 0.8 move %s resume-parent sleep 0.2"
		said := w.record(fmt.Sprintf(steps, first, second))
		Contains(t, said, "were lost")
		lacks(t, said, "perf record")
		w.checkSeconds("the seconds in lost samples", `lost samples`, 0.4, 0.85)
		w.checkSeconds("the total", "", 0.75, 0.9)
	})
}

// twoCPUs returns two processors that the test may use.
func twoCPUs(t *testing.T) (first, second string) {
	t.Helper()
	cpus := proc.CPUsOf(0)
	if len(cpus) < 2 {
		t.Skip("needs two processors")
	}
	return strconv.Itoa(cpus[0]), strconv.Itoa(cpus[1])
}
