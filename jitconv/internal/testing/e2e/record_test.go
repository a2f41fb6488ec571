package e2e

import (
	"os"
	"runtime"
	"strings"
	"testing"

	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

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
		Contains(t, said, "JAVA_TOOL_OPTIONS='-Xmx1g -XX:", "DOTNET_PerfMapEnabled=", stacks)
		Equal(t, "Node needs to write in /tmp", strings.Contains(said, "--perf-basic-prof"), false)
		Equal(t, "Python is switched", strings.Contains(said, "PYTHON"), false)
	})
	t.Run("reads a script's first line", func(t *testing.T) {
		dir := NewDir(t)
		php := executable(dir, "php", "#!/bin/sh\n")
		tool := executable(dir, "tool", "#!"+php+"\n")
		said, _ := withEnvironment(t, dir, nil, command, "record", "--dry-run", "--", tool)
		Contains(t, said, "unwound from copies")
		Equal(t, "PHP is switched", strings.Contains(said, "PHP_INI_SCAN_DIR="), false)
		said, _ = withEnvironment(t, dir, nil, command, "record", "--dry-run", "--runtime", "php", "--", tool)
		Contains(t, said, "PHP_INI_SCAN_DIR=", "changes how it runs")
	})
	t.Run("sets Python's switch only on request", func(t *testing.T) {
		dir := NewDir(t)
		python := executable(dir, "python3", "#!/bin/sh\n")
		said, _ := withEnvironment(t, dir, nil, command, "record", "--dry-run", "--", python)
		Equal(t, "Python is switched", strings.Contains(said, "PYTHON"), false)
		Contains(t, said, "at 249 Hz")
		server := executable(dir, "php-fpm8.2", "#!/bin/sh\n")
		said, _ = withEnvironment(t, dir, nil, command, "record", "--dry-run", "--", server)
		Contains(t, said, "at 249 Hz")
		said, _ = withEnvironment(t, dir, nil, command, "record", "--dry-run", "--runtime", "python", "--", "true")
		Contains(t, said, "PYTHONPERFSUPPORT=1", "changes how it runs")
	})
	t.Run("finds the runtime, and leaves out only a switch that conflicts", func(t *testing.T) {
		dir := NewDir(t)
		ruby := executable(dir, "ruby", "#!/bin/sh\n")
		for line, want := range map[string]string{
			"env -u FOO " + ruby:         "RUBYOPT=",
			ruby + " x --disable-jitter": "RUBYOPT=",
			ruby + " --enable=zjit":      "is left out",
			ruby + " --disable yjit":     "is left out",
		} {
			said, _ := withEnvironment(t, dir, []string{"OTHER=--zjit"}, command, strings.Fields("record --dry-run --runtime ruby -- "+line)...)
			Contains(t, said, want)
		}
	})
	t.Run("sets nothing if told so", func(t *testing.T) {
		said, _ := withEnvironment(t, NewDir(t), nil, command, "record", "--dry-run", "--runtime", "none", "--", "true")
		Equal(t, "lines", strings.Count(said, "\n"), 1)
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
			Equal(t, "files", Entries(t, dir.Path(".")), nil)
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
		Equal(t, "files", Entries(t, dir.Path("out")), []string{"perf.data", "thesis.tex"})
	})
}
