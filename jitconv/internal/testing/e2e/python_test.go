package e2e

import (
	"strings"
	"testing"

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

func TestLivePythonWaitShowsWithWallAndIsHintedAtWithout(t *testing.T) {
	NeedRecording(t)
	dir := NewDir(t)
	dir.Write("app.py", []byte("import time\ndef fetch(): time.sleep(0.2)\nfor _ in range(8): fetch()\n"))
	Contains(t, recordWithoutPerf(t, dir, "-o", "plain", "--", Python(t), "app.py"), "--wall")
	recordWithoutPerf(t, dir, "--wall", "--", Python(t), "app.py")
	Between(t, "the share of fetch", foldedShare(t, dir.Path(usualRecording), "py::fetch", "python"), 0.6, 1)
}
