package e2e

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/jitconv/jitconv/jitconv"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/profile/assemble"
	"github.com/jitconv/jitconv/jitconv/internal/profile/pipeline"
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
func compileApp(t *testing.T) Dir {
	dir := NewDir(t)
	dir.Write("App.java", []byte(`public class App {
  static long thrice(long x) { x = x * x + 1; x ^= x >>> 7; x = x * x + 3; x ^= x >>> 9; x = x * x + 5; return x ^ x >>> 11; }
  static long once(long x) { x = x * x + 7; return x ^ x >>> 13; }
  static long loop(long x) { for (int i = 0; i < 2000; i++) x = once(thrice(x)); return x; }
  static long down(int depth, long x) { return depth == 0 ? loop(x) : down(depth - 1, x) + 1; }
  static long large(long x) { `+strings.Repeat("x = x * 31 + 7; x ^= x >>> 7; ", 900)+` return x; }
  public static void main(String[] args) {
    System.out.println("ready");
    long x = 1;
    for (int i = 0; i < 60000; i++) x = down(200, x);
    for (int i = 0; i < 15000; i++) x = large(x);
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
			dir.Run(command, "record", "--force", "-o", "out", "--", java, "App")
			Between(t, "the share of thrice", foldedShare(t, recording, `App.loop.*;long App.thrice`, `App.thrice|App.once`), 0.62, 0.88)
			Between(t, "the share of deep stacks that are whole", foldedShare(t, recording, `JavaMain.*App.main.*App.down`, `App.down`), 0.98, 1)
			Between(t, "the share of the interpreted method", foldedShare(t, recording, `App.main.*App.large\(long\) \[interpreted\]`, `App.main`), 0.05, 0.8)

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

func TestLiveJVMThatRunsAlready(t *testing.T) {
	NeedRecording(t)
	Need(t, "java", "javac", "gcc")
	command, dir := Command(t), compileApp(t)
	attach := func(t *testing.T, jitconv ...string) (said string) {
		jvm := dir.Command("java", "App")
		stdout, err := jvm.StdoutPipe()
		Check(t, err)
		Check(t, jvm.Start())
		defer func() { Check(t, jvm.Wait()) }()
		_, err = bufio.NewReader(stdout).ReadString('\n')
		Check(t, err)
		_, said = dir.Output(jitconv[0], append(jitconv[1:], "record", "--force", "-o", "out", "-p", strconv.Itoa(jvm.Process.Pid), "--duration", "700ms")...)
		return said
	}
	t.Run("is read", func(t *testing.T) {
		Equal(t, "mentions of the flag", strings.Count(attach(t, command), "DebugNonSafepoints"), 1)
		Between(t, "the share of whole stacks", foldedShare(t, dir.Path("out/perf.data"), `JavaMain.*App.main`, `App\.`), 0.98, 1)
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
		Between(t, java+": the share under the right caller", share(`early.*First\.|late.*Second\.`, `First\.|Second\.`), 0.99, 1)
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
System.out.println("ready"); Thread.sleep(20000); } }`

func TestLiveJVMIsNotHarmed(t *testing.T) {
	for _, java := range javas(t) {
		t.Run(java, func(t *testing.T) {
			checkHarmless(t, program{
				command: []string{java, "Main"},
				files:   map[string]string{"Main.java": waitingJava},
				build:   []string{"javac", "--release", "8", "Main.java"},
			})
		})
	}
}

func TestLiveJVMThatCannotBeReadGetsAWarning(t *testing.T) {
	NeedRecording(t)
	dir := NewDir(t)
	dir.Write("Main.java", []byte(strings.Replace(waitingJava, "Thread.sleep(20000);", "for (long i = 0; i < 2e10; i++);", 1)))
	dir.Run("javac", "Main.java")
	blind := withoutMemory(t, Command(t))
	jvm, output := startBehind(t, dir, "java", "Main")
	_, said := dir.Output(blind[0], blind[1], "record", "-p", strconv.Itoa(jvm.Pid), "--duration", "300ms")
	Contains(t, said, "cannot be read")
	Check(t, jvm.Signal(syscall.SIGTERM))
	rest, err := io.ReadAll(output)
	Check(t, err)
	Equal(t, "the JVM's output", string(rest), "term\n")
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
		result, err := pipeline.Load(t.Context(), files.Input{Path: dir.Path(usualRecording)}, options)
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
