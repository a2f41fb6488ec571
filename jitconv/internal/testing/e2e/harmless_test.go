package e2e

import (
	"bufio"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// A behaviour is what can be seen of a program from outside.
type behaviour struct {
	// Output and Errors are the lines of standard output and standard error.
	Output, Errors []string
	Status         int
	Files          []string
}

// observe runs a command, and sends its first process SIGTERM once it prints "ready".
func observe(t *testing.T, dir Dir, command []string) (seen behaviour) {
	t.Helper()
	var errors strings.Builder
	cmd := dir.Command(command[0], command[1:]...)
	cmd.Stderr, cmd.WaitDelay = &errors, time.Second
	stdout, err := cmd.StdoutPipe()
	Check(t, err)
	Check(t, cmd.Start())
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if seen.Output = append(seen.Output, lines.Text()); lines.Text() == "ready" {
			Check(t, cmd.Process.Signal(syscall.SIGTERM))
		}
	}
	_ = cmd.Wait() // its status is compared
	seen.Status, seen.Files = cmd.ProcessState.ExitCode(), Entries(t, dir.Path("."))
	if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		seen.Status = 128 + int(status.Signal())
	}
	seen.Errors = slices.Collect(strings.Lines(errors.String()))
	return seen
}

// A program must behave the same with and without record. It writes to both of its outputs, and gets SIGTERM
// if it prints "ready".
type program struct {
	command []string
	// files holds the text of each file in the program's directory.
	files map[string]string
	// build is a command that prepares the directory.
	build []string
	// wrapper comes before jitconv, and before the command alone.
	wrapper []string
	// addedLine is the start of a line that the runtime prints only under record.
	addedLine string
}

// checkHarmless runs a program alone and under record, and compares the two runs.
func checkHarmless(t *testing.T, p program) {
	t.Helper()
	NeedRecording(t)
	Need(t, p.command[0])
	dir, results := NewDir(t), NewDir(t).Path("out")
	for name, text := range p.files {
		dir.Write(name, []byte(text))
	}
	if p.build != nil {
		dir.Run(p.build[0], p.build[1:]...)
	}
	want := observe(t, dir, slices.Concat(p.wrapper, p.command))
	if len(want.Output) == 0 || len(want.Errors) == 0 {
		t.Fatalf("the program must write to both outputs, but alone it gives %+v", want)
	}
	record := []string{Command(t), "record", "--quiet", "-o", results, "--"}
	got := observe(t, dir, slices.Concat(p.wrapper, record, p.command))
	isAdded := func(line string) bool { return p.addedLine != "" && strings.HasPrefix(line, p.addedLine) }
	got.Output = slices.DeleteFunc(got.Output, isAdded)
	got.Errors = slices.DeleteFunc(got.Errors, func(line string) bool {
		return isAdded(line) || strings.HasPrefix(line, "jitconv: warning: ")
	})
	Equal(t, "the behaviour under record", got, want)
	checkNothingInTmp(t, results)
}

func TestLiveShellIsNotHarmed(t *testing.T) {
	t.Run("a supervisor", func(t *testing.T) {
		const script = `trap "echo term" TERM
sh -c 'trap "echo worker" TERM; echo ready; sleep 1; echo flushed >&2' & wait; wait`
		checkHarmless(t, program{command: []string{"sh", "-c", script}})
	})
	t.Run("ignored signals", func(t *testing.T) {
		checkHarmless(t, program{
			command: []string{"grep", "SigIgn", "/proc/self/status", "no-such-file"},
			wrapper: []string{"sh", "-c", `trap '' HUP INT QUIT PIPE TERM USR1; exec "$@"`, "sh"},
		})
	})
}
