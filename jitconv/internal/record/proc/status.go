package proc

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/files"
)

// A Status is what /proc/PID/stat says of a process.
type Status struct {
	Parent, Group            int
	Running, Stopped, Zombie bool
	// InForeground is set if the process's group has the terminal.
	InForeground bool
	// Ticks is the processor time that the process and its ended children have used.
	Ticks int
}

// StatusOf returns the status of a process.
func StatusOf(pid int) (s Status, exists bool) {
	const state, parent, group, terminalsGroup, firstTime, times = 0, 1, 2, 5, 11, 4
	stat := File(pid, "stat")
	// The fields follow the process's name, which may hold any character.
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	if len(fields) < firstTime+times {
		return s, false
	}
	number := func(i int) int {
		n, _ := strconv.Atoi(fields[i])
		return n
	}
	s = Status{Parent: number(parent), Group: number(group), InForeground: number(terminalsGroup) == number(group)}
	s.Running, s.Stopped, s.Zombie = fields[state] == "R", fields[state] == "T", fields[state] == "Z"
	for i := range times {
		s.Ticks += number(firstTime + i)
	}
	return s, true
}

// HasEnded reports whether all threads of a process have ended.
func HasEnded(pid int) bool {
	status, exists := StatusOf(pid)
	return !exists || status.Zombie && len(ThreadsOf(pid)) <= 1
}

// Field returns the words of one line in /proc/PID/status, such as Tgid.
func Field(pid int, name string) []string { return fieldIn(File(pid, "status"), name) }

func fieldIn(status, name string) []string {
	_, rest, _ := strings.Cut(status, "\n"+name+":")
	line, _, _ := strings.Cut(rest, "\n")
	return strings.Fields(line)
}

// numberIn returns a word of a [Field] as a number, or -1.
func numberIn(pid int, name string, index int) int {
	if words := Field(pid, name); index < len(words) {
		if n, err := strconv.Atoi(words[index]); err == nil {
			return n
		}
	}
	return -1
}

// ProcessOf returns the process that a thread belongs to, or the id itself if there is no such thread.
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
