package jitconv_test

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/jitconv/jitconv/jitconv"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// withEnvironment runs jitconv with more variables, and returns all that it says and its status.
func withEnvironment(t *testing.T, dir Dir, variables []string, command string, args ...string) (string, int) {
	t.Helper()
	cmd := dir.Command(command, args...)
	cmd.Env = append(cmd.Env, variables...)
	said, _ := cmd.CombinedOutput()
	return string(said), cmd.ProcessState.ExitCode()
}

func entries(t *testing.T, dir string) (names []string) {
	t.Helper()
	all, err := os.ReadDir(dir)
	Check(t, err)
	for _, entry := range all {
		names = append(names, entry.Name())
	}
	return names
}

func TestRecordBeforeItStarts(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs Linux")
	}
	command := Command(t)
	executable := func(dir Dir, name, content string) string {
		Check(t, os.Chmod(dir.Write(name, []byte(content)), 0o755))
		return dir.Path(name)
	}
	t.Run("adds to the user's variables", func(t *testing.T) {
		said, _ := withEnvironment(t, NewDir(t), []string{"JAVA_TOOL_OPTIONS=-Xmx1g"}, command, "record", "--dry-run", "--", "true")
		stacks := "by frame pointers"
		if runtime.GOARCH == "arm64" || runtime.GOARCH == "riscv64" { // which have a link register
			stacks = "unwound from copies"
		}
		Contains(t, said, "JAVA_TOOL_OPTIONS='-Xmx1g -XX:", "NODE_OPTIONS=", "DOTNET_PerfMapEnabled=", stacks)
		Equal(t, "Node needs to write in /tmp", strings.Contains(said, "--perf-basic-prof"), false)
		Equal(t, "Python is switched", strings.Contains(said, "PYTHON"), false)
	})
	t.Run("reads a script's first line", func(t *testing.T) {
		dir := NewDir(t)
		python := executable(dir, "python3", "#!/bin/sh\n")
		said, _ := withEnvironment(t, dir, nil, command, "record", "--dry-run", "--", executable(dir, "tool", "#!"+python+"\n"))
		Contains(t, said, "PYTHONPERFSUPPORT=1", "changes how it runs", "unwound from copies")
	})
	t.Run("finds the runtime, and leaves out only a switch that conflicts", func(t *testing.T) {
		dir := NewDir(t)
		ruby, python := executable(dir, "ruby", "#!/bin/sh\n"), executable(dir, "python3", "#!/bin/sh\n")
		for line, want := range map[string]string{
			"env -u FOO " + python:       "PYTHONPERFSUPPORT=1",
			ruby + " x --disable-jitter": "RUBYOPT=",
			ruby + " --enable=zjit":      "is left out",
			ruby + " --disable yjit":     "is left out",
		} {
			said, _ := withEnvironment(t, dir, []string{"OTHER=--zjit"}, command, append([]string{"record", "--dry-run", "--"}, strings.Fields(line)...)...)
			Contains(t, said, want)
		}
	})
	t.Run("sets nothing if told so", func(t *testing.T) {
		said, _ := withEnvironment(t, NewDir(t), nil, command, "record", "--dry-run", "--runtime", "none", "--", "true")
		Equal(t, "lines", len(lines(said)), 1)
	})
	for name, c := range map[string]struct{ perf, fix string }{
		"no perf":          {"", "install it"},
		"a kernel refuses": {"#!/bin/sh\necho 'perf_event_paranoid setting is 4' >&2; exit 255", "sudo sysctl kernel.perf_event_paranoid=2"},
	} {
		t.Run(name, func(t *testing.T) {
			NeedOwnMachine(t, "it does not let a process adopt orphans")
			dir, tools := NewDir(t), NewDir(t)
			if c.perf != "" {
				executable(tools, "perf", c.perf)
			}
			said, status := withEnvironment(t, dir, nil, command, "record", "--perf", tools.Path("perf"), "--", "touch", "started")
			Contains(t, said, c.fix)
			Equal(t, "status", status, 1)
			Equal(t, "files", entries(t, dir.Path(".")), nil)
		})
	}
	t.Run("replaces only a recording, and only if asked", func(t *testing.T) {
		dir := NewDir(t)
		dir.Write("out/perf.data", nil)
		said, _ := withEnvironment(t, dir, nil, command, "record", "-o", "out", "--", "true")
		Contains(t, said, "--force")
		dir.Write("out/thesis.tex", nil)
		said, _ = withEnvironment(t, dir, nil, command, "record", "-o", "out", "--force", "--", "true")
		Contains(t, said, "thesis.tex")
		Equal(t, "files", entries(t, dir.Path("out")), []string{"perf.data", "thesis.tex"})
	})
}

// shareOf moves a recording's directory, and returns the share of its samples whose folded
// stack matches. It also checks what is in the directory, and that no log lies elsewhere.
func shareOf(t *testing.T, dir Dir, pattern string) float64 {
	t.Helper()
	if _, err := os.Stat(dir.Path("jitconv.out")); err == nil {
		Check(t, os.Rename(dir.Path("jitconv.out"), dir.Path("moved")))
	}
	Contains(t, strings.Join(entries(t, dir.Path("moved")), " "), "perf.data", "perf.jit.data", "perf.pb.gz", "flamegraph.html")
	_, report := makeProfile(t, fromPath(dir.Path("moved/perf.data")), jitconv.ProfileOptions{})
	Equal(t, "litter", glob(t, dir.Path("jit-*"), dir.Path("isolate-*")), nil)
	for _, p := range report.Processes {
		Equal(t, "litter", glob(t, fmt.Sprintf("/tmp/perf-%d.map", p.PID), fmt.Sprintf("/tmp/jit-%d.dump", p.PID)), nil)
	}
	return foldedShare(t, dir.Path("moved/perf.data"), pattern, "")
}

func checkShare(t *testing.T, dir Dir, pattern string, least float64) {
	t.Helper()
	if share := shareOf(t, dir, pattern); share < least {
		t.Errorf("%s has %.2f of the samples, want at least %.2f", pattern, share, least)
	}
}

const spinJS = "function spin() { let x = 0; for (let i = 0; i < 1e6; i++) x = (x * 31 + i) % 1009; return x; }\n"

func TestLiveRecordNode(t *testing.T) {
	NeedRecording(t)
	Need(t, "node")
	command := Command(t)
	start := func(t *testing.T, script string) Dir {
		dir := NewDir(t)
		dir.Write("app.js", []byte(spinJS+script))
		return dir
	}
	t.Run("behind a shell, with its own streams and status", func(t *testing.T) {
		dir := start(t, "for (let i = 0; i < 100; i++) spin();")
		cmd := dir.Command("sh", "-c", `"$0" record -- sh -c 'node app.js; cat; echo third >&3; exit 7' 3>&1`, command)
		cmd.Stdin = strings.NewReader("typed\n")
		out, err := cmd.Output()
		Fails(t, err, "exit status 7")
		Equal(t, "standard output", string(out), "typed\nthird\n")
		checkShare(t, dir, "JS:.spin", 0.4)
		info, err := os.Stat(dir.Path("moved"))
		Check(t, err)
		Equal(t, "permissions", info.Mode().Perm(), 0o700)
	})
	t.Run("as another user, who cannot write here", func(t *testing.T) {
		NeedRoot(t)
		if setting := strings.TrimSpace(string(ReadFile(t, "/proc/sys/kernel/perf_event_paranoid"))); setting > "2" {
			t.Skip("the kernel lets only root record")
		}
		dir, results := start(t, "for (let i = 0; i < 100; i++) spin();"), NewDir(t)
		for _, path := range []string{filepath.Dir(command), filepath.Dir(filepath.Dir(command)), dir.Path("."), dir.Path("..")} {
			Check(t, os.Chmod(path, 0o755))
		}
		Check(t, os.Chmod(results.Path("."), 0o777))
		cmd := dir.Command(command, "record", "-o", results.Path("out"), "--", "node", "app.js")
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
		said, err := cmd.CombinedOutput()
		Contains(t, string(said), "JS:spin", "flamegraph.html")
		Check(t, err)
	})
	t.Run("in the place of an earlier recording", func(t *testing.T) {
		dir := start(t, "for (let i = 0; i < 50; i++) spin();")
		dir.Run(command, "record", "--", "node", "app.js")
		released := entries(t, dir.Path("jitconv.out"))
		Check(t, os.Chmod(dir.Write("broken", []byte("#!/no/such/interpreter\n")), 0o755))
		for _, program := range []string{"nodee", "./broken"} {
			said, _ := withEnvironment(t, dir, nil, command, "record", "--force", "--", program)
			Contains(t, said, "cannot run "+program)
			Equal(t, "files after "+program, entries(t, dir.Path("jitconv.out")), released)
		}
		for range 2 {
			dir.Run(command, "record", "--force", "--", "node", "app.js")
			Equal(t, "dumps", len(glob(t, dir.Path("jitconv.out/jit-*"))), 1)
		}
		checkShare(t, dir, "JS:.spin", 0.3)
	})
	t.Run("behind npm", func(t *testing.T) {
		Need(t, "npm")
		dir := start(t, "for (let i = 0; i < 150; i++) spin();")
		dir.Write("package.json", []byte(`{"scripts": {"start": "node app.js"}}`))
		_, said := dir.Output(command, "record", "--", "npm", "start", "--offline", "--no-update-notifier")
		Contains(t, said, "JS:spin", "flamegraph.html")
		checkShare(t, dir, "JS:.spin", 0.2)
	})
	t.Run("a busy loop, until the time is up", func(t *testing.T) {
		dir := start(t, "for (;;) spin();")
		dir.Run(command, "record", "--duration", "1500ms", "--", "node", "app.js")
		checkShare(t, dir, "JS:.spin", 0.4)
	})
	t.Run("a cluster, until Ctrl-C", func(t *testing.T) {
		dir := start(t, `const cluster = require("cluster");
if (cluster.isPrimary) {
  process.on("SIGINT", () => setTimeout(() => { console.log("bye"); process.exit(); }, 300));
  cluster.fork(); cluster.fork();
} else {
  for (let i = 0; i < 100; i++) spin();
  console.log("ready");
  setInterval(spin, 0);
}`)
		cmd := dir.Command(command, "record", "--", "node", "app.js")
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		stdout, err := cmd.StdoutPipe()
		Check(t, err)
		Check(t, cmd.Start())
		var said []string
		for lines := bufio.NewScanner(stdout); lines.Scan(); {
			if said = append(said, lines.Text()); len(said) == 2 {
				Check(t, syscall.Kill(-cmd.Process.Pid, syscall.SIGINT))
			}
		}
		Check(t, cmd.Wait())
		Equal(t, "output", said, []string{"ready", "ready", "bye"})
		checkShare(t, dir, "JS:.spin", 0.4)
	})
}

func TestLiveRecordPython(t *testing.T) {
	NeedRecording(t)
	command, python := Command(t), Python(t)
	script := []byte(`def inner(): return sum(i * i for i in range(20000))
def test_outer():
    for _ in range(700): inner()
if __name__ == "__main__": test_outer()
`)
	for name, args := range map[string]string{"alone": "test_hot.py", "under pytest": "-m pytest -q test_hot.py"} {
		t.Run(name, func(t *testing.T) {
			dir := NewDir(t)
			if name != "alone" && dir.Command(python, "-c", "import pytest").Run() != nil {
				Missing(t, "pytest")
			}
			dir.Write("test_hot.py", script)
			dir.Run(command, append([]string{"record", "--", python}, strings.Fields(args)...)...)
			checkShare(t, dir, "_start;.*py::<module>.*py::test_outer.*py::inner", 0.3)
		})
	}
}
