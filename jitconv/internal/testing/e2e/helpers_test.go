// Package e2e runs the command on real runtimes, as a user would. Each runtime has a file of tests.
package e2e

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	pprof "github.com/google/pprof/profile"

	"github.com/jitconv/jitconv/jitconv"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// usualRecording is where record writes without -o.
const usualRecording = "jitconv.out/perf.data"

// withEnvironment runs jitconv with more variables, and returns all that it says and its status.
func withEnvironment(t *testing.T, dir Dir, variables []string, command string, args ...string) (string, int) {
	t.Helper()
	cmd := dir.Command(command, args...)
	cmd.Env = append(cmd.Env, variables...)
	said, _ := cmd.CombinedOutput()
	return string(said), cmd.ProcessState.ExitCode()
}

// recordWithoutPerf runs record with nothing on the PATH, and returns what it says.
func recordWithoutPerf(t *testing.T, dir Dir, args ...string) string {
	t.Helper()
	said, status := withEnvironment(t, dir, []string{"PATH=/nowhere"}, Command(t), append([]string{"record"}, args...)...)
	if status != 0 {
		t.Fatalf("record has failed:\n%s", said)
	}
	return said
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

// exportOf returns a recording's profile in the format that the options name.
func exportOf(t *testing.T, recording string, options jitconv.ProfileOptions) ([]byte, *jitconv.Report) {
	t.Helper()
	var out bytes.Buffer
	report, err := jitconv.Profile(t.Context(), jitconv.Input{Path: recording}, jitconv.Output{Writer: &out}, options)
	Check(t, err)
	return out.Bytes(), report
}

// profileOf returns a recording's profile, as pprof reads it.
func profileOf(t *testing.T, recording string, options jitconv.ProfileOptions) (*pprof.Profile, *jitconv.Report) {
	t.Helper()
	encoded, report := exportOf(t, recording, options)
	p, err := pprof.ParseData(encoded)
	Check(t, err)
	return p, report
}

// foldedStacks returns a recording's folded stacks.
func foldedStacks(t *testing.T, recording string) string {
	t.Helper()
	folded, _ := exportOf(t, recording, jitconv.ProfileOptions{Format: jitconv.FormatFolded})
	return string(folded)
}

// foldedShare returns the share of a recording's stacks that match part, among those that match whole.
func foldedShare(t *testing.T, recording, part, whole string) float64 {
	t.Helper()
	return Share(t, foldedStacks(t, recording), part, whole)
}

// checkNothingInTmp checks that no process of a recording has left its log in /tmp.
func checkNothingInTmp(t *testing.T, recording string) {
	t.Helper()
	_, report := exportOf(t, recording, jitconv.ProfileOptions{})
	for _, p := range report.Processes {
		Equal(t, "litter", Glob(t, fmt.Sprintf("/tmp/perf-%d.map", p.PID), fmt.Sprintf("/tmp/jit-%d.dump", p.PID)), nil)
	}
}

// checkShare moves a recording's directory, and checks the share of its samples whose folded
// stack matches. It also checks what is in the directory, and that no log lies elsewhere.
func checkShare(t *testing.T, dir Dir, pattern string, least float64) {
	t.Helper()
	if _, err := os.Stat(dir.Path("jitconv.out")); err == nil {
		Check(t, os.Rename(dir.Path("jitconv.out"), dir.Path("moved")))
	}
	Contains(t, strings.Join(Entries(t, dir.Path("moved")), " "), "perf.data", "perf.jit.data", "perf.pb.gz", "flamegraph.html")
	Equal(t, "litter", Glob(t, dir.Path("jit-*"), dir.Path("isolate-*")), nil)
	checkNothingInTmp(t, dir.Path("moved"))
	Between(t, "the share of "+pattern, foldedShare(t, dir.Path("moved/perf.data"), pattern, ""), least, 1)
}
