// Package proc reads what Linux says of running processes.
package proc

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/jitconv/internal/files"
)

// A Status is what /proc says of a process.
type Status struct {
	Parent, Group int
	Zombie        bool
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
	const state, parent, group, firstTime, times = 0, 1, 2, 11, 4
	stat := File(pid, "stat")
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:]) // after its name, which may hold anything
	if len(fields) < firstTime+times {
		return s, false
	}
	number := func(i int) int {
		n, _ := strconv.Atoi(fields[i])
		return n
	}
	s = Status{Parent: number(parent), Group: number(group), Zombie: fields[state] == "Z"}
	for i := range times {
		s.Ticks += number(firstTime + i)
	}
	return s, true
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
	for line := range strings.Lines(File(pid, "maps")) {
		if at := strings.IndexByte(line, '/'); at >= 0 && strings.Contains(line[:at], " r-x") {
			programs = append(programs, filepath.Base(strings.TrimSpace(line[at:])))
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
