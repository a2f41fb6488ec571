package jitconv_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jitconv/jitconv/jitconv"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// A behaviour is what can be seen of a program from outside.
type behaviour struct {
	Output []string
	Status int
	Files  []string
}

// observe runs a command, and sends its first process a signal once it prints "ready".
// It also returns what was written to standard error.
func observe(t *testing.T, dir Dir, sent syscall.Signal, command ...string) (seen behaviour, said string) {
	t.Helper()
	var errors strings.Builder
	cmd := dir.Command(command[0], command[1:]...)
	cmd.Stderr, cmd.WaitDelay = &errors, time.Second
	stdout, err := cmd.StdoutPipe()
	Check(t, err)
	Check(t, cmd.Start())
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if seen.Output = append(seen.Output, lines.Text()); lines.Text() == "ready" {
			Check(t, cmd.Process.Signal(sent))
		}
	}
	_ = cmd.Wait() // its status is compared
	seen.Status, seen.Files = cmd.ProcessState.ExitCode(), entries(t, dir.Path("."))
	if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		seen.Status = 128 + int(status.Signal())
	}
	return seen, errors.String()
}

const (
	waitingJS = `process.on("SIGTERM", () => { console.log("term"); setTimeout(() => process.exit(3), 300); });
console.log(process.execArgv); console.log("ready"); setTimeout(() => {}, 20000);`
	waitingJava = `public class Main { public static void main(String[] a) throws Exception {
Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("term")));
System.out.println("ready"); Thread.sleep(20000); } }`
	waitingCSharp = `class P { static void Main() { System.Console.WriteLine("ready"); System.Threading.Thread.Sleep(20000); } }`
	dotnetConfig  = `{"runtimeOptions": {"rollForward": "LatestMajor", "framework": {"name": "Microsoft.NETCore.App", "version": "8.0.0"},
"configProperties": {"System.Globalization.Invariant": true}}}`
)

// A harmlessCase is a command that must behave the same under record.
type harmlessCase struct {
	name    string
	command []string
	// build is a shell command that prepares the directory.
	build string
	// wrapper comes before jitconv, and before the command alone.
	wrapper []string
}

func harmlessCases(t *testing.T) []harmlessCase {
	const (
		supervisor = `trap "echo term" TERM; sh -c 'trap "echo worker" TERM; echo ready; sleep 1; echo flushed' & wait; wait`
		python     = `import signal, sys, time; signal.signal(15, lambda *_: sys.exit(3)); print("ready", flush=True); time.sleep(20)`
		ruby       = `trap("TERM") { puts "term"; exit 3 }; puts "ready"; $stdout.flush; sleep 20`
		worker     = `new (require("worker_threads").Worker)("console.log('ready')", {eval: true, execArgv: process.execArgv}); setTimeout(() => {}, 20000)`
	)
	cases := []harmlessCase{
		{name: "a supervisor", command: []string{"sh", "-c", supervisor}},
		{
			name: "ignored signals", command: []string{"grep", "SigIgn", "/proc/self/status"},
			wrapper: []string{"sh", "-c", `trap '' HUP INT QUIT PIPE TERM USR1; exec "$@"`, "sh"},
		},
		{name: "python", command: []string{"env", "-u", "FOO", Python(t), "-c", python}},
		{name: "a worker", command: []string{"node", "worker.js"}, build: "echo " + strconv.Quote(worker) + " > worker.js"},
		{name: "deno", command: []string{Program(t, "JITCONV_DENO", "deno"), "run", "-A", "app.cjs"}},
		{name: "bun", command: []string{"bun", "app.cjs"}},
		{name: "ruby", command: []string{"ruby", "-e", ruby}},
		{name: "ruby with another JIT", command: []string{"ruby", "--enable=zjit", "-e", "puts 1"}},
		{name: "php", command: []string{"php", "-r", `echo "ready\n"; sleep(20);`}},
		{name: "erl", command: []string{"erl", "-noshell", "-kernel", "logger_level", "none", "-eval", `io:format("ready~n"), timer:sleep(20000), halt(1).`}},
		{name: "julia", command: []string{"julia", "--startup-file=no", "-e", `println(sum(1:9)); exit(3)`}},
		{name: "mono", command: []string{"mono", "app.exe"}, build: "mcs app.cs"},
		{name: "dotnet", command: []string{"dotnet", "app.exe"}, build: "mcs app.cs"},
	}
	for _, node := range Nodes(t) {
		cases = append(cases, harmlessCase{name: "node", command: []string{node, "app.cjs"}})
	}
	for _, java := range javas(t) {
		cases = append(cases, harmlessCase{name: "java", command: []string{java, "Main"}, build: "javac --release 8 Main.java"})
	}
	return cases
}

func TestLiveRecordDoesNoHarm(t *testing.T) {
	NeedRecording(t)
	command := Command(t)
	for _, c := range harmlessCases(t) {
		t.Run(c.name, func(t *testing.T) {
			Need(t, c.command[0])
			dir, results := NewDir(t), NewDir(t)
			for name, text := range map[string]string{"app.cjs": waitingJS, "Main.java": waitingJava, "app.cs": waitingCSharp, "app.runtimeconfig.json": dotnetConfig} {
				dir.Write(name, []byte(text))
			}
			if c.build != "" {
				dir.Run("sh", "-c", c.build)
			}
			want, _ := observe(t, dir, syscall.SIGTERM, slices.Concat(c.wrapper, c.command)...)
			Equal(t, "it prints", len(want.Output) > 0, true)
			got, said := observe(t, dir, syscall.SIGTERM, slices.Concat(c.wrapper, []string{command, "record", "-o", results.Path("out"), "--"}, c.command)...)
			// Ruby has no way to log without this line, which record tells of.
			got.Output = slices.DeleteFunc(got.Output, func(line string) bool { return strings.HasPrefix(line, "YJIT perf map: ") })
			Equal(t, said, got, want)
			_, report := makeProfile(t, fromPath(results.Path("out/perf.data")), jitconv.ProfileOptions{})
			for _, p := range report.Processes {
				Equal(t, "litter", glob(t, fmt.Sprintf("/tmp/perf-%d.map", p.PID), fmt.Sprintf("/tmp/jit-%d.dump", p.PID)), nil)
			}
		})
	}
}

// startBehind starts a process that prints a line when it is ready, and returns it with the rest of its output.
func startBehind(t *testing.T, dir Dir, command ...string) (*os.Process, io.Reader) {
	t.Helper()
	cmd := dir.Command(command[0], command[1:]...)
	stdout, err := cmd.StdoutPipe()
	Check(t, err)
	Check(t, cmd.Start())
	t.Cleanup(func() {
		cmd.Process.Kill()
		cmd.Wait()
	})
	output := bufio.NewReader(stdout)
	_, err = output.ReadString('\n')
	Check(t, err)
	return cmd.Process, output
}

func TestLiveRecordAndOtherProcesses(t *testing.T) {
	NeedRecording(t)
	Need(t, "node", "javac")
	command := Command(t)
	t.Run("a survivor is named, adds nothing, and can still start node", func(t *testing.T) {
		dir := NewDir(t)
		dir.Write("daemon.js", []byte(`const fs = require("fs");
setInterval(() => {
  if (!fs.existsSync("go")) return;
  for (let i = 0; i < 3000; i++) eval("(function f" + i + "() {})")();
  fs.writeFileSync("result", require("child_process").execSync("node -p 6*7"));
  fs.renameSync("result", "done");
  process.exit();
}, 100);
setTimeout(process.exit, 30000);`))
		_, said := dir.Output(command, "record", "--", "sh", "-c", "node daemon.js > /dev/null 2>&1 &")
		Contains(t, said, "is still running, and goes on writing", dir.Path("jit-"))
		dump := glob(t, dir.Path("jitconv.out/jit-*.dump"))[0]
		size := len(ReadFile(t, dump))
		dir.Write("go", nil)
		Equal(t, "its child's output", dir.Run("timeout", "20", "sh", "-c", "until cat done; do sleep 0.1; done"), "42\n")
		Equal(t, "the dump's size", len(ReadFile(t, dump)), size)
	})
	t.Run("a daemon that was running is pointed out", func(t *testing.T) {
		dir := NewDir(t)
		startBehind(t, dir, "node", "-e", "console.log(); setTimeout(() => {}, 20000)", "org.gradle.launcher.daemon.bootstrap.GradleDaemon")
		_, said := dir.Output(command, "record", "--", "sh", "-c", "sleep 0.5; true", "-Dorg.gradle.appname=gradle")
		Contains(t, said, "Gradle may have handed its work to a daemon", "--no-daemon")
	})
	for name, c := range map[string]struct {
		options, says string
		isStopped     bool
	}{
		"is given by a thread's id":       {says: "recording process"},
		"has attaching off in an argfile": {options: "-XX:+DisableAttachMechanism", says: "takes no commands"},
		"does not describe itself":        {options: "-XX:-UsePerfData", says: "no hsperfdata"},
		"is stopped":                      {says: "no samples", isStopped: true},
	} {
		t.Run("no threads are printed by a JVM that "+name, func(t *testing.T) {
			dir := NewDir(t)
			dir.Write("Main.java", []byte(strings.Replace(waitingJava, "Thread.sleep(20000);", "for (long i = 0; i < 2e10; i++);", 1)))
			dir.Write("options", []byte(c.options))
			dir.Run("javac", "Main.java")
			jvm, output := startBehind(t, dir, "java", "@options", "Main")
			threads := entries(t, fmt.Sprintf("/proc/%d/task", jvm.Pid))
			if c.isStopped {
				Check(t, jvm.Signal(syscall.SIGSTOP))
			}
			asking := withoutMemory(t, command)
			_, said := dir.Output(asking[0], asking[1], "record", "-p", threads[1], "--duration", "300ms")
			Contains(t, said, c.says)
			Equal(t, "has snapshots", glob(t, dir.Path("jitconv.out/perf-*.map")) != nil, c.options == "" && !c.isStopped)
			Check(t, jvm.Signal(syscall.SIGCONT))
			Check(t, jvm.Signal(syscall.SIGTERM))
			rest, err := io.ReadAll(output)
			Check(t, err)
			Equal(t, "its output", string(rest), "term\n")
		})
	}
}
