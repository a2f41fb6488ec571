package e2e

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/jitconv/jitconv/jitconv"
	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/profile/assemble"
	"github.com/jitconv/jitconv/jitconv/internal/profile/pipeline"
	"github.com/jitconv/jitconv/jitconv/internal/recording/fleet"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// javas returns the installed JVM, and those that the environment names.
func javas(t *testing.T) []string {
	Need(t, "java", "javac")
	others := os.Getenv("JITCONV_OLD_JAVA") + ":" + os.Getenv("JITCONV_OTHER_JAVA")
	return append([]string{"java"}, strings.FieldsFunc(others, func(r rune) bool { return r == filepath.ListSeparator })...)
}

// withoutMemory returns the start of a command line that runs jitconv where it may read no other process's memory.
func withoutMemory(t *testing.T, command string) []string {
	dir := NewDir(t)
	dir.Write("deny.c", []byte(`#include <linux/filter.h>
#include <linux/seccomp.h>
#include <errno.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>
int main(int count, char **args) {
  struct sock_filter rules[] = {
    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 0, 1),
    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  struct sock_fprog filter = {4, rules};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) || execv(args[1], args + 1);
}`))
	dir.Run("gcc", "-o", "deny", "deny.c")
	return []string{dir.Path("deny"), command}
}

// compileApp makes a program of three parts: one with inlined methods, a deep one, and one too large to compile.
// thrice does three of the four equal rounds in the loop. At its end, the program prints the share of its
// processor time that the large method took, by the thread's own clock.
func compileApp(t *testing.T) Dir {
	dir := NewDir(t)
	dir.Write("App.java", []byte(`public class App {
  static long thrice(long x) { x = x * x + 1; x ^= x >>> 7; x = x * x + 3; x ^= x >>> 9; x = x * x + 5; return x ^ x >>> 11; }
  static long once(long x) { x = x * x + 7; return x ^ x >>> 13; }
  static long loop(long x) { for (int i = 0; i < 2000; i++) x = once(thrice(x)); return x; }
  static long down(int depth, long x) { return depth == 0 ? loop(x) : down(depth - 1, x) + 1; }
  static long large(long x) { `+strings.Repeat("x = x * 31 + 7; x ^= x >>> 7; ", 900)+` return x; }
  public static void main(String[] args) {
    java.lang.management.ThreadMXBean clock = java.lang.management.ManagementFactory.getThreadMXBean();
    System.out.println("ready");
    long x = 1, start = clock.getCurrentThreadCpuTime();
    for (int i = 0; i < 60000; i++) x = down(200, x);
    long middle = clock.getCurrentThreadCpuTime();
    for (int i = 0; i < 15000; i++) x = large(x);
    long end = clock.getCurrentThreadCpuTime();
    System.out.println((double) (end - middle) / (end - start));
    System.exit(x == 42 ? 1 : 0);
  }
}`))
	dir.Run("javac", "--release", "8", "App.java")
	return dir
}

func TestLiveJVMMethods(t *testing.T) {
	NeedRecording(t)
	all, command, dir := javas(t), Command(t), compileApp(t)
	recording := dir.Path("out/perf.data")
	for _, java := range all {
		t.Run(java, func(t *testing.T) {
			var ofLarge float64
			printed := dir.Run(command, "record", "--force", "-o", "out", "--", java, "App")
			_, err := fmt.Sscanf(printed, "ready\n%g", &ofLarge)
			Check(t, err)
			share := func(part, whole string) float64 { return foldedShare(t, recording, part, whole) }
			Between(t, "the share of thrice", share(`App.loop.*;long App.thrice`, `App.thrice|App.once`), 0.67, 0.83)
			Between(t, "the share of whole deep stacks", share(`JavaMain.*App.main.*App.down`, `App.down`), 0.98, 1)
			interpreted := share(`App.main.*App.large\(long\) \[interpreted\]`, `App.down|App.large`)
			Between(t, "the share of the interpreted method", interpreted, ofLarge-0.04, ofLarge+0.04)

			p, report := profileOf(t, recording, jitconv.ProfileOptions{MergeVersions: true})
			jvm := report.Processes[0]
			Between(t, "the share without a sure name", float64(jvm.Uncertain+jvm.Unnamed)/float64(jvm.Named), 0, 0.03)
			lineOf := map[string]int64{"App.thrice": 2, "App.once": 3, "App.large": 6}
			for _, location := range p.Location {
				for _, line := range location.Line {
					if want, isKnown := lineOf[line.Function.Name]; isKnown {
						Equal(t, line.Function.Name, fmt.Sprint(line.Function.Filename, ":", line.Line), fmt.Sprint("App.java:", want))
					}
				}
			}
			for _, perf := range Perfs(t) {
				Contains(t, dir.Run(perf, "script", "--no-inline", "-F", "ip,sym", "-i", "out/perf.jit.data"), "App.large(long) [interpreted]", "App.down(int, long) [tier")
			}
		})
	}
}

// startSpinningJVM returns a JVM that is busy in Main.main, and the rest of its output.
func startSpinningJVM(t *testing.T, dir Dir, options ...string) (*os.Process, io.Reader) {
	t.Helper()
	spinning := strings.Replace(waitingJava, "Thread.sleep(20000);", "for (long i = 0; i < 2e11; i++);", 1)
	dir.Write("Main.java", []byte(spinning))
	dir.Run("javac", "Main.java")
	return startBehind(t, dir, slices.Concat([]string{"java"}, options, []string{"Main"})...)
}

// checkEndsQuietly ends a spinning JVM. A JVM that had got SIGQUIT would have printed its threads.
func checkEndsQuietly(t *testing.T, jvm *os.Process, output io.Reader) {
	t.Helper()
	Check(t, jvm.Signal(syscall.SIGTERM))
	rest, err := io.ReadAll(output)
	Check(t, err)
	Equal(t, "the JVM's output", string(rest), "term\n")
}

func TestLiveJVMThatRunsAlready(t *testing.T) {
	NeedRecording(t)
	command := Command(t)
	attach := func(dir Dir, id any) (said string) {
		_, said = dir.Output(command, "record", "-p", fmt.Sprint(id), "--duration", "700ms")
		return said
	}
	t.Run("has whole stacks", func(t *testing.T) {
		dir := compileApp(t)
		jvm, _ := startBehind(t, dir, "java", "App")
		Equal(t, "mentions of the flag", strings.Count(attach(dir, jvm.Pid), "DebugNonSafepoints"), 1)
		whole := foldedShare(t, dir.Path(usualRecording), `JavaMain.*App.main`, `App\.`)
		Between(t, "the share of whole stacks", whole, 0.98, 1)
	})
	t.Run("is recorded whole, given an idle thread's id", func(t *testing.T) {
		dir := NewDir(t)
		jvm, output := startSpinningJVM(t, dir)
		names := Glob(t, fmt.Sprintf("/proc/%d/task/*/comm", jvm.Pid))
		idle := slices.IndexFunc(names, func(path string) bool {
			name, _ := os.ReadFile(path) // a compiler's thread may have ended
			return string(name) == "VM Thread\n"
		})
		thread := filepath.Base(filepath.Dir(names[idle]))
		Contains(t, attach(dir, thread), fmt.Sprint("recording process ", jvm.Pid, " "))
		Between(t, "the share of main", foldedShare(t, dir.Path(usualRecording), `Main.main`, ""), 0.8, 1)
		checkEndsQuietly(t, jvm, output)
	})
	t.Run("is read although it takes no commands", func(t *testing.T) {
		dir := NewDir(t)
		jvm, output := startSpinningJVM(t, dir, "-XX:+DisableAttachMechanism", "-XX:-UsePerfData")
		attach(dir, jvm.Pid)
		Between(t, "the share of main", foldedShare(t, dir.Path(usualRecording), `Main.main`, ""), 0.8, 1)
		checkEndsQuietly(t, jvm, output)
	})
	t.Run("has no samples while it is stopped", func(t *testing.T) {
		dir := NewDir(t)
		jvm, output := startSpinningJVM(t, dir)
		Check(t, jvm.Signal(syscall.SIGSTOP))
		Contains(t, attach(dir, jvm.Pid), "no samples")
		Check(t, jvm.Signal(syscall.SIGCONT))
		checkEndsQuietly(t, jvm, output)
	})
}

// Each phase runs in a class loader of its own, so the second may get the first's addresses.
func TestLiveJVMThatUnloadsClasses(t *testing.T) {
	NeedRecording(t)
	all, command, dir := javas(t), Command(t), NewDir(t)
	for _, name := range []string{"First", "Second"} {
		dir.Write("phases/"+name+".java", []byte(`public class `+name+` implements Runnable {
  static long sink;
  static long work(int n) { long s = 0; for (int i = 0; i < n; i++) s = (s * 31 + i) % 1009; return s; }
  public void run() { for (int i = 0; i < 15000; i++) sink += work(10000); }
}`))
	}
	dir.Write("Main.java", []byte(`import java.net.*;
public class Main {
  static void phase(String name) throws Exception {
    try (URLClassLoader loader = new URLClassLoader(new URL[] {new java.io.File("phases").toURI().toURL()}, null)) {
      ((Runnable) loader.loadClass(name).getConstructor().newInstance()).run();
    }
  }
  static void early() throws Exception { phase("First"); }
  static void late() throws Exception { phase("Second"); }
  public static void main(String[] args) throws Exception {
    early();
    for (int i = 0; i < 5; i++) { System.gc(); Thread.sleep(50); }
    late();
  }
}`))
	dir.Run("javac", "--release", "8", "Main.java", "phases/First.java", "phases/Second.java")
	for _, java := range all {
		dir.Run(command, "record", "--force", "--", java, "Main")
		share := func(part, whole string) float64 {
			return foldedShare(t, dir.Path("jitconv.out/perf.data"), part, whole)
		}
		const right, withCaller = `early.*First\.|late.*Second\.`, `(early|late).*(First|Second)\.`
		Between(t, java+": the share under the right caller", share(right, withCaller), 0.995, 1)
		// A stack ends in code that was freed before jitconv came to its sample, as the first phase's last ones may.
		Between(t, java+": the share with a caller", share(withCaller, `First\.|Second\.`), 0.9, 1)
		Between(t, java+": the share of the first", share(`First\.`, `First\.|Second\.`), 0.3, 0.7)
	}
}

func TestLiveGradleDaemonThatWasRunningIsPointedOut(t *testing.T) {
	NeedRecording(t)
	command := Command(t)
	dir := NewDir(t)
	startBehind(t, dir, "node", "-e", "console.log(); setTimeout(() => {}, 20000)", "org.gradle.launcher.daemon.bootstrap.GradleDaemon")
	_, said := dir.Output(command, "record", "--", "sh", "-c", "sleep 0.5; true", "-Dorg.gradle.appname=gradle")
	Contains(t, said, "Gradle may have handed its work to a daemon", "--no-daemon")
}

const waitingJava = `public class Main { public static void main(String[] a) throws Exception {
Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("term")));
System.err.println("started"); System.out.println("ready"); Thread.sleep(20000); } }`

func TestLiveJVMIsNotHarmed(t *testing.T) {
	for _, java := range javas(t) {
		t.Run(java, func(t *testing.T) {
			checkHarmless(t, program{
				command:   []string{java, "Main"},
				files:     map[string]string{"Main.java": waitingJava},
				build:     []string{"javac", "--release", "8", "Main.java"},
				addedLine: "Picked up JAVA_TOOL_OPTIONS: ",
			})
		})
	}
}

func TestLiveJVMThatCannotBeReadGetsAWarning(t *testing.T) {
	NeedRecording(t)
	dir := NewDir(t)
	blind := withoutMemory(t, Command(t))
	jvm, output := startSpinningJVM(t, dir)
	_, said := dir.Output(blind[0], blind[1], "record", "-p", strconv.Itoa(jvm.Pid), "--duration", "300ms")
	Contains(t, said, "cannot be read", diag.WithPrivilege(os.Geteuid() == 0, "SYS_PTRACE"), "jcmd")
	checkEndsQuietly(t, jvm, output)
}

// Each class runs only while its thread has the class's name, and is unloaded at once.
func TestLiveJVMNeverTrustsTheNameOfAnUnloadedClassesSuccessor(t *testing.T) {
	NeedRecording(t)
	all, command, dir := javas(t), Command(t), NewDir(t)
	dir.Write("K000.java", []byte(`public class K000 implements Runnable {
  static double sum;
  public void run() { long end = System.nanoTime() + 40000000; while (System.nanoTime() < end) work(); }
  void work() { for (int i = 0; i < 2000; i++) sum += Math.sqrt(i); }
}`))
	dir.Write("Main.java", []byte(`import java.nio.file.*;
public class Main extends ClassLoader {
  public static void main(String[] args) throws Exception {
    String template = new String(Files.readAllBytes(Paths.get("K000.class")), "ISO-8859-1");
    for (int i = 100; i < 150; i++) {
      byte[] code = template.replace("K000", "K" + i).getBytes("ISO-8859-1");
      Thread.currentThread().setName("K" + i);
      ((Runnable) new Main().defineClass(null, code, 0, code.length).getConstructor().newInstance()).run();
      System.gc();
    }
  }
}`))
	dir.Run("javac", "--release", "8", "Main.java", "K000.java")
	class := regexp.MustCompile(`K\d{3}`)
	for _, java := range all {
		dir.Run(command, "record", "--force", "--", java, "-XX:+UseSerialGC", "Main")
		options := pipeline.Options{Build: assemble.Options{KeepTimes: true}}
		recording, err := fleet.Single(t.Context(), files.Input{Path: dir.Path(usualRecording)})
		Check(t, err)
		result, err := pipeline.Load(t.Context(), recording, options)
		Check(t, err)
		p, certain := result.Profile, 0
		for _, sample := range p.Samples.List {
			for _, id := range p.Stacks.Append(nil, sample.Stack) {
				for _, line := range p.Frame(id).Lines {
					if name := class.FindString(line.Function.Version); name != "" && !p.Frame(id).IsUncertain {
						Equal(t, java+": the class of a certain frame", name, p.Threads[sample.Thread].Name)
						certain++
					}
				}
			}
		}
		Between(t, java+": certain frames", float64(certain), 100, 1e5)
	}
}
