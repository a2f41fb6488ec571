// Package proc reads what Linux says of running processes.
package proc

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
)

// A Status is what /proc says of a process.
type Status struct {
	Parent, Group            int
	Running, Stopped, Zombie bool
	// InForeground is set if its group has the terminal.
	InForeground bool
	// Ticks is the processor time that it and its ended children have used.
	Ticks int
}

// File returns one of those that describe a process.
func File(pid int, name string) string {
	content, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, name)) // a process that is gone has none
	return string(content)
}

// StatusOf returns that of a process.
func StatusOf(pid int) (s Status, exists bool) {
	const state, parent, group, terminalsGroup, firstTime, times = 0, 1, 2, 5, 11, 4
	stat := File(pid, "stat")
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:]) // after its name, which may hold anything
	if len(fields) < firstTime+times {
		return s, false
	}
	number := func(i int) int {
		n, _ := strconv.Atoi(fields[i])
		return n
	}
	s = Status{Parent: number(parent), Group: number(group), Running: fields[state] == "R", Zombie: fields[state] == "Z"}
	s.Stopped, s.InForeground = fields[state] == "T", number(terminalsGroup) == s.Group
	for i := range times {
		s.Ticks += number(firstTime + i)
	}
	return s, true
}

// All returns the pids of all processes.
func All() []int { return numbersIn("/proc") }

// ThreadsOf returns the ids of a process's threads, the main one first.
func ThreadsOf(pid int) []int {
	tids := numbersIn(fmt.Sprintf("/proc/%d/task", pid))
	if i := slices.Index(tids, pid); i > 0 {
		tids[0], tids[i] = tids[i], tids[0]
	}
	return tids
}

func numbersIn(dir string) (numbers []int) {
	entries, _ := os.ReadDir(dir) // a process that is gone has none
	for _, entry := range entries {
		if n, err := strconv.Atoi(entry.Name()); err == nil {
			numbers = append(numbers, n)
		}
	}
	return numbers
}

// BlockedAt returns where a thread waits, and up to so many bytes of its stack. It does not disturb it.
func BlockedAt(pid, tid, most int) (sp, pc uint64, stack []byte, err error) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/task/%d/syscall", pid, tid))
	if err != nil {
		return 0, 0, nil, err
	}
	// The call's number and arguments come first. A thread that runs has only the word "running".
	fields := strings.Fields(string(text))
	if _, err := fmt.Sscan(strings.Join(fields[max(len(fields)-2, 0):], " "), &sp, &pc); err != nil {
		return 0, 0, nil, err
	}
	memory, err := os.Open(fmt.Sprintf("/proc/%d/mem", tid))
	if err != nil {
		return 0, 0, nil, err
	}
	defer memory.Close()
	stack = make([]byte, most)
	n, err := memory.ReadAt(stack, int64(sp))
	if n > 0 { // the stack may end sooner
		err = nil
	}
	return sp, pc, stack[:n], err
}

// OwnerOf returns the user of a process, or -1.
func OwnerOf(pid int) int {
	info, err := os.Stat(fmt.Sprint("/proc/", pid))
	if err != nil {
		return -1
	}
	return files.Owner(info)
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

// Now returns the time on the recording's clock.
func Now() uint64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // which every kernel has
	return uint64(now.Nano())
}

// HasEnded reports whether all threads of a process have.
func HasEnded(pid int) bool {
	status, exists := StatusOf(pid)
	return !exists || status.Zombie && len(ThreadsOf(pid)) <= 1
}

// Field returns the words of one line in a process's status, such as Tgid.
func Field(pid int, name string) []string {
	_, rest, _ := strings.Cut(File(pid, "status"), "\n"+name+":")
	line, _, _ := strings.Cut(rest, "\n")
	return strings.Fields(line)
}

// numberIn returns one of those words, or -1.
func numberIn(pid int, name string, index int) int {
	if words := Field(pid, name); index < len(words) {
		if n, err := strconv.Atoi(words[index]); err == nil {
			return n
		}
	}
	return -1
}

// ProcessOf returns the process that a thread belongs to, or the id itself if there is none.
func ProcessOf(tid int) int {
	if pid := numberIn(tid, "Tgid", 0); pid > 0 {
		return pid
	}
	return tid
}

// IdentityOf returns the effective user and group of a process, or -1.
func IdentityOf(pid int) (uid, gid int) { return numberIn(pid, "Uid", 1), numberIn(pid, "Gid", 1) }

// CommandLineOf returns a process's arguments, each with a space after it.
func CommandLineOf(pid int) string { return strings.ReplaceAll(File(pid, "cmdline"), "\x00", " ") }

// VariableOf returns the value with which a process was started.
func VariableOf(pid int, name string) string {
	for variable := range strings.SplitSeq(File(pid, "environ"), "\x00") {
		if value, isSet := strings.CutPrefix(variable, name+"="); isSet {
			return value
		}
	}
	return ""
}
