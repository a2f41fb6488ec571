package proc

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/files"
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

// OwnerOf returns the user of a process, or -1.
func OwnerOf(pid int) int {
	info, err := os.Stat(fmt.Sprint("/proc/", pid))
	if err != nil {
		return -1
	}
	return files.Owner(info)
}
