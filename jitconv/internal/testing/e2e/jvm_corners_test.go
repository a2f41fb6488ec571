package e2e

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jitconv/jitconv/jitconv"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// The class poses as Kotlin's: its SMAP says that line 4 is the body of an inline function, called on line 2.
func TestLiveJVMNamesLinesAndNativeCalls(t *testing.T) {
	NeedRecording(t)
	all, command, dir := javas(t), Command(t), NewDir(t)
	dir.Write("Job.java", []byte(`public class Job {
  static String smap = "SMAP\nJobs.kts\nKotlin\n*S KotlinDebug\n*F\n+ 1 Jobs.kts\nJob\n*L\n2#1:4\n*E\n";
  static void \ud835\udc65(Object o) {
    for (int i = 0; i < 6000000; i++) o.hashCode(); }
  public static void main(String[] args) throws Exception { \ud835\udc65(args); Thread.sleep(300); }
}`))
	dir.Run("javac", "--release", "8", "Job.java")
	dir.Write("Job.class", bytes.Replace(ReadFile(t, dir.Path("Job.class")), []byte("Job.java"), []byte("Jobs.kts"), 1))
	recording := dir.Path(usualRecording)
	for _, java := range all {
		dir.Run(command, "record", "--force", "--", java, "-Xint", "Job")
		p, report := profileOf(t, recording, jitconv.ProfileOptions{MergeVersions: true})
		places := map[string]bool{}
		for _, location := range p.Location {
			if line := location.Line; len(line) > 0 && line[0].Function.Name == "Job.𝑥" {
				places[fmt.Sprint(line[0].Function.Filename, ":", line[0].Line)] = true
			}
		}
		Equal(t, java+": the lines of the loop", places, map[string]bool{"Jobs.kts:2": true})
		lost := float64(report.Stacks.NoUnwindInfo) / float64(report.Samples)
		Between(t, java+": the share of lost stacks", lost, 0, 0.03)
		Between(t, java+": the share in hashCode", foldedShare(t, recording, `𝑥.*Object\.hashCode`, "𝑥"), 0.2, 1)
	}
}

func TestLiveVirtualThreadsHaveGapsAndNoIdleHelpers(t *testing.T) {
	NeedRecording(t)
	Need(t, "javac")
	java, dir := Program(t, "JITCONV_OTHER_JAVA", "java25"), NewDir(t)
	dir.Write("Task.java", []byte(`public class Task {
  static long sink;
  static void work() { for (int i = 0; i < 100000000; i++) sink = sink * 31 + i; }
  static void serve() { try { Thread.sleep(300); work(); } catch (InterruptedException e) { } }
  public static void main(String[] args) throws Exception {
    Runnable task = Task::serve;
    ((Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, task)).join();
  }
}`))
	dir.Run("javac", "Task.java")
	_, said := dir.Output(Command(t), "record", "--wall", "--", java, "Task")
	Contains(t, said, "with a gap")
	recording := dir.Path(usualRecording)
	idle := foldedShare(t, recording, `(unblockVirtualThreads|DelayScheduler\.loop).*park`, "")
	Between(t, "the share of idle helpers", idle, 0, 0.1)
	_, report := profileOf(t, recording, jitconv.ProfileOptions{})
	Between(t, "stacks with a gap", float64(report.Stacks.Gapped), 20, float64(report.Samples))
}

func TestLiveJVMWhoseJDKHasBeenUpgraded(t *testing.T) {
	NeedRecording(t)
	NeedRoot(t) // for the files that are gone
	Need(t, "java", "javac")
	command, dir := Command(t), NewDir(t)
	java, _ := exec.LookPath("java") // which Need has found
	java, err := filepath.EvalSymlinks(java)
	Check(t, err)
	home := strings.TrimSuffix(java, "/bin/java")
	dir.Run("cp", "-rs", home, "jdk")
	replaced := []string{"bin/java", "lib/libjli.so", "lib/libjava.so", "lib/server/libjvm.so"}
	for _, name := range replaced {
		dir.Run("cp", "--remove-destination", filepath.Join(home, name), "jdk/"+name)
	}
	dir.Write("Main.java", []byte(`public class Main { public static void main(String[] args) {
  System.out.println("ready"); for (int i = 0; i < 2e8; i++) new Throwable().getStackTrace(); } }`))
	dir.Run("javac", "Main.java")
	jvm, _ := startBehind(t, dir, dir.Path("jdk/bin/java"), "Main")
	for _, name := range replaced {
		Check(t, os.Remove(dir.Path("jdk/"+name)))
		dir.Write("jdk/"+name, ReadFile(t, "/bin/true"))
	}
	for _, options := range [][]string{nil, {"--call-graph", "dwarf"}} {
		dir.Run(command, append([]string{"record", "--force", "-p", fmt.Sprint(jvm.Pid), "--duration", "1s"}, options...)...)
		whole := foldedShare(t, dir.Path(usualRecording), `start_thread;.*Main\.main.*;JVM_`, `;JVM_`)
		Between(t, fmt.Sprint("the share of whole stacks through the JVM with ", options), whole, 0.9, 1)
	}
}

func TestLiveJavaSourceIsFoundFromAnotherDirectory(t *testing.T) {
	NeedRecording(t)
	Need(t, "java", "javac")
	command, project, elsewhere := Command(t), NewDir(t), NewDir(t)
	project.Write("shop/src/Main.java", []byte(`public class Main {
  public static void main(String[] args) { long x = 1; for (int i = 0; i < 3e8; i++) x = x * x + 7; }
}`))
	project.Run("javac", "-d", "shop", "shop/src/Main.java")
	project.Run(command, "record", "--", "sh", "-c", "cd shop && java Main")
	elsewhere.Write("Main.java", []byte("another\nprogram\nof the same name"))
	page := elsewhere.Run(command, "view", "--format", "html", "-o", "-", project.Path("jitconv.out"))
	Contains(t, profileInPage(t, page), "x = x * x + 7")
}

// profileInPage returns the JSON that a page's script reads.
func profileInPage(t *testing.T, page string) string {
	_, packed, _ := strings.Cut(page, `id="profile">`)
	packed, _, _ = strings.Cut(packed, "<")
	unpacker, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(packed)))
	Check(t, err)
	text, err := io.ReadAll(unpacker)
	Check(t, err)
	return string(text)
}
