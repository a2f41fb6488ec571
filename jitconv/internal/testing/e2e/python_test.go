package e2e

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/jitconv/jitconv/jitconv"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func TestLivePythonIsNotHarmed(t *testing.T) {
	const script = `import signal, sys, time
signal.signal(15, lambda *_: sys.exit(3))
print("started", file=sys.stderr)
print("ready", flush=True)
time.sleep(20)`
	checkHarmless(t, program{command: []string{"env", "-u", "FOO", Python(t), "-c", script}})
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

func TestLivePythonPoolGivesNoWarning(t *testing.T) {
	NeedRecording(t)
	dir := NewDir(t)
	dir.Write("pool.py", []byte(`import multiprocessing
def square_all(n): return sum(i * i for i in range(n))
if __name__ == "__main__":
    with multiprocessing.Pool(2) as pool: pool.map(square_all, [2000000] * 4)
`))
	dir.Run(Command(t), "record", "--strict", "--", Python(t), "pool.py")
	checkShare(t, dir, "py::<module>.*py::worker.*py::square_all", 0.3)
}

func TestLivePythonThatWasNotExpectedIsSampledLessOften(t *testing.T) {
	w := newWorkshop(t)
	w.Write("app.py", []byte("import time\nwhile time.process_time() < 1: sum(range(10000))\n"))
	w.record("-- sh -c", "./work compute 1; "+Python(t)+" app.py; exit")
	p, _ := profileOf(t, w.Path(usualRecording), jitconv.ProfileOptions{})
	samples, seconds := map[bool]float64{}, map[bool]float64{}
	for _, sample := range p.Sample {
		isPython := strings.HasPrefix(sample.Label["comm"][0], "python")
		samples[isPython] += float64(sample.Value[0])
		seconds[isPython] += float64(sample.Value[1]) / 1e9
	}
	Between(t, "the samples before Python", samples[false], 900, 1200+1000**w.stolen)
	Between(t, "Python's samples", samples[true], 130, 500)
	Between(t, "the seconds before Python", seconds[false], 0.9, 1.2+*w.stolen)
	Between(t, "Python's seconds", seconds[true], 0.9, 1.2+*w.stolen)
}

// onlyPython leaves the names of Python's functions in folded stacks, without their files, and the frames of zlib.
func onlyPython(folded string) string {
	var short strings.Builder
	kept := regexp.MustCompile(`py::([^:;]*)|(adler32)| (\d+\n)`)
	for _, match := range kept.FindAllStringSubmatch(folded, -1) {
		if match[3] != "" {
			short.WriteString(" " + match[3])
		} else {
			short.WriteString(match[1] + match[2] + ";")
		}
	}
	return short.String()
}

func checkPythonShapes(t *testing.T, recording string) {
	t.Helper()
	folded := foldedStacks(t, recording)
	Between(t, "the unread share", Share(t, folded, `\[unread CPython frames\]`, ""), 0, 0.5)
	named := regexp.MustCompile(`(?m)^(adler32;)* \d+\n`).ReplaceAllString(onlyPython(folded), "")
	// Each stack that matches the first pattern must also match the second.
	for whole, want := range map[string]string{
		"(?:left|right)_inner;": "^<module>;repeat;calls;(?:left;left_inner|right;right_inner);(?:leaf;)?",
		"adler32;":              "^<module>;repeat;split;checksum;adler32;",
		"callback;.*spin;":      `^<module>;repeat;callback;key;(?:Point\.)?__init__;spin;`,
		"generator;.*spin;":     "^<module>;repeat;generator;relay;numbers;spin;",
		"coroutine;.*spin;":     "^<module>;repeat;coroutine;run;.*_run;task;step;spin;",
		"deep;.*spin;":          "^<module>;repeat;(?:deep;){501}spin;",
		"made_.*spin;":          "^<module>;repeat;reuse;(?:made_even;even|made_odd_;odd);spin;",
		"in_thread;":            `^(?:Thread\.)?_bootstrap;.*run;repeat;in_thread;`,
		"in_child;":             "^<module>;repeat;in_child;",
	} {
		Between(t, "the right share of "+whole, Share(t, named, want, whole), 0.95, 1)
	}
}

func TestLivePythonShapes(t *testing.T) {
	NeedRecording(t)
	script := Root("jitconv/internal/testing/e2e/testdata/shapes.py")
	for _, python := range Pythons(t) {
		t.Run(python.Name, func(t *testing.T) {
			dir := NewDir(t)
			// Nothing tells jitconv that a shell is going to start Python.
			said := recordWithoutPerf(t, dir, "-F", "999", "--", "/bin/sh", "-c", `"$0" "$1"; exit`, python.Path, script)
			Equal(t, "frames are said to be missing", strings.Contains(said, "missing frames"), false)
			checkPythonShapes(t, dir.Path(usualRecording))
		})
	}
	t.Run("with the JIT", func(t *testing.T) {
		dir := NewDir(t)
		recordWithoutPerf(t, dir, "-F", "999", "--", "/usr/bin/env", "PYTHON_JIT=1", Pythons(t)[0].Path, script)
		checkPythonShapes(t, dir.Path(usualRecording))
	})
	t.Run("as another user", func(t *testing.T) {
		NeedRoot(t)
		dir := NewDir(t)
		command := dir.Write("jitconv", ReadFile(t, Command(t)))
		Check(t, errors.Join(os.Chmod(command, 0o755), os.Chmod(dir.Path("."), 0o777), os.Chmod(dir.Path(".."), 0o755)))
		nobody := &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
		trial := dir.Command(Pythons(t)[0].Path, "--version")
		if trial.SysProcAttr = nobody; trial.Run() != nil {
			Missing(t, "a Python that other users may run")
		}
		copied := dir.Write("shapes.py", ReadFile(t, script))
		cmd := dir.Command(command, "record", "-F", "999", "--", Pythons(t)[0].Path, copied)
		cmd.SysProcAttr = nobody
		if said, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, said)
		}
		checkPythonShapes(t, dir.Path(usualRecording))
	})
	t.Run("in another pid namespace", func(t *testing.T) {
		dir := NewDir(t)
		if dir.Command("unshare", "--pid", "--fork", "true").Run() != nil {
			t.Skip("needs the right to make a pid namespace")
		}
		dir.Run(Command(t), "record", "-F", "999", "--", "unshare", "--pid", "--fork", Pythons(t)[0].Path, script)
		checkPythonShapes(t, dir.Path(usualRecording))
	})
}

func TestLiveRunningPythonHasItsLinesInPprofAndPerf(t *testing.T) {
	NeedPerfRecord(t)
	const script = `def planted(n):
    while n: n -= 1
print("ready", flush=True)
while True:
    planted(100000)
`
	for _, python := range Pythons(t) {
		t.Run(python.Name, func(t *testing.T) {
			dir := NewDir(t)
			process, _ := startBehind(t, dir, python.Path, dir.Write("app.py", []byte(script)))
			recordWithoutPerf(t, dir, "-p", strconv.Itoa(process.Pid), "--duration", "700ms")
			Check(t, process.Kill())
			p, _ := profileOf(t, dir.Path(usualRecording), jitconv.ProfileOptions{})
			var lines strings.Builder
			for _, sample := range p.Sample {
				for _, location := range sample.Location {
					if line := location.Line[0]; strings.HasSuffix(line.Function.Filename, "app.py") {
						fmt.Fprintf(&lines, "%d;", line.Line)
					}
				}
				fmt.Fprintf(&lines, " %d\n", sample.Value[0])
			}
			Between(t, "the planted line and its caller's", Share(t, lines.String(), "^2;5;", ""), 0.5, 1)
			shown := dir.Run("perf", "script", "-i", "jitconv.out/perf.jit.data", "-F", "ip,sym,srcline",
				"--hide-call-graph", "--no-inline", "--symbols", "py::planted:"+dir.Path("app.py"))
			Contains(t, shown, "py::planted:", "app.py:2")
		})
	}
}

func TestLiveRunningPythonThatCannotBeHeldGetsAWarning(t *testing.T) {
	NeedRecording(t)
	dir := NewDir(t)
	process, _ := startBehind(t, dir, Python(t), "-c", "print('ready', flush=True)\nwhile True: pass")
	said := recordWithoutPerf(t, dir, "--call-graph", "fp", "-p", strconv.Itoa(process.Pid), "--duration", "200ms")
	Check(t, process.Kill())
	Contains(t, said, "an interpreter is not read if you pass --call-graph")
}

func TestLivePythonRecursesAsDeepAsWithoutRecord(t *testing.T) {
	const script = `import sys
sys.setrecursionlimit(30000)
def down(n): return down(n - 1) if n else sum(range(300000))
print(sum(down(20000) for _ in range(20)))
print("done", file=sys.stderr)`
	checkHarmless(t, program{command: []string{Python(t), "-c", script}})
}

func TestLivePythonsOwnSwitchIsOfferedAndWorks(t *testing.T) {
	NeedRecording(t)
	dir := NewDir(t)
	const script = "def hot(): return sum(range(3 * 10**7))\nhot(); hot()"
	command := []string{"--", "/bin/sh", "-c", `"$@"`, "sh", Python(t), "-c", script}
	said := recordWithoutPerf(t, dir, append([]string{"-o", "without", "--call-graph", "dwarf"}, command...)...)
	Contains(t, said, "add --runtime python")
	recordWithoutPerf(t, dir, append([]string{"--call-graph", "dwarf", "--runtime", "python"}, command...)...)
	checkShare(t, dir, "py::hot", 0.5)

	recordWithoutPerf(t, dir, append([]string{"-o", "both", "--runtime", "python"}, command...)...)
	folded := foldedStacks(t, dir.Path("both"))
	Between(t, "the share of hot", Share(t, folded, "py::hot", ""), 0.5, 1)
	Equal(t, "stacks that have it twice", Weight(t, folded, "py::hot.*py::hot"), 0)
}

func TestLivePythonWaitShowsWithWallAndIsHintedAtWithout(t *testing.T) {
	NeedRecording(t)
	dir := NewDir(t)
	dir.Write("app.py", []byte("import time\ndef fetch(): time.sleep(0.2)\nfor _ in range(8): fetch()\n"))
	Contains(t, recordWithoutPerf(t, dir, "-o", "plain", "--", Python(t), "app.py"), "--wall")
	recordWithoutPerf(t, dir, "--wall", "--", Python(t), "app.py")
	Between(t, "the share of fetch", foldedShare(t, dir.Path(usualRecording), "py::fetch", "python"), 0.6, 1)
}
