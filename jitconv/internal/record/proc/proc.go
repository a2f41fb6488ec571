// Package proc reads what Linux says of running processes.
package proc

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
)

// File returns the content of /proc/PID/name, or "" if the process is gone.
func File(pid int, name string) string {
	content, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, name))
	return string(content)
}

// All returns the pids of all processes.
func All() []int { return numbersIn("/proc") }

func numbersIn(dir string) (numbers []int) {
	entries, _ := os.ReadDir(dir) // a process that is gone has no entries
	for _, entry := range entries {
		if n, err := strconv.Atoi(entry.Name()); err == nil {
			numbers = append(numbers, n)
		}
	}
	return numbers
}

// ProgramsOf returns a process's name, and the base names of the files that it runs code from.
func ProgramsOf(pid int) []string {
	programs := []string{strings.TrimSpace(File(pid, "comm"))}
	for _, m := range procs.MappingsOf(pid) {
		if m.Executable && filepath.IsAbs(m.Path) && !m.Anonymous() {
			programs = append(programs, filepath.Base(m.Path))
		}
	}
	return programs
}

// CommandLineOf returns a process's arguments, each followed by a space.
func CommandLineOf(pid int) string { return strings.ReplaceAll(File(pid, "cmdline"), "\x00", " ") }

// DirectoryOf returns a process's working directory, or "".
func DirectoryOf(pid int) string {
	dir, _ := os.Readlink(fmt.Sprintf("/proc/%d/cwd", pid)) // the process may have ended
	return dir
}

// VariableOf returns a variable's value in the environment with which a process was started.
func VariableOf(pid int, name string) string {
	for variable := range strings.SplitSeq(File(pid, "environ"), "\x00") {
		if value, isSet := strings.CutPrefix(variable, name+"="); isSet {
			return value
		}
	}
	return ""
}
