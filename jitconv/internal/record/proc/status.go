package proc

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
)

// tick is the unit of the processor times in /proc.
const tick = 10 * time.Millisecond

// A Status is what /proc/PID/stat says of a process.
type Status struct {
	Name                     string
	Parent, Group            int
	Running, Stopped, Zombie bool
	// Exiting is set from when the main thread starts to exit.
	Exiting bool
	// InForeground is set if the process's group has the terminal.
	InForeground bool
	// Ticks is the processor time that the process and its ended children have used.
	Ticks int
	// Children is the part of that time which the children have used.
	Children time.Duration
}

// StatusOf returns the status of a process.
func StatusOf(pid int) (s Status, exists bool) {
	const state, parent, group, terminalsGroup, flags, firstTime, times = 0, 1, 2, 5, 6, 11, 4
	const exiting = 4 // PF_EXITING
	stat := File(pid, "stat")
	// The fields follow the process's name, which may hold any character.
	nameEnd := strings.LastIndexByte(stat, ')')
	fields := strings.Fields(stat[nameEnd+1:])
	if len(fields) < firstTime+times {
		return s, false
	}
	number := func(i int) int {
		n, _ := strconv.Atoi(fields[i])
		return n
	}
	s = Status{Parent: number(parent), Group: number(group), InForeground: number(terminalsGroup) == number(group)}
	s.Running, s.Stopped, s.Zombie = fields[state] == "R", fields[state] == "T", fields[state] == "Z"
	_, s.Name, _ = strings.Cut(stat[:max(nameEnd, 0)], "(")
	s.Exiting = number(flags)&exiting != 0
	for i := range times {
		s.Ticks += number(firstTime + i)
	}
	const childrensTime = 13
	s.Children = time.Duration(number(childrensTime)+number(childrensTime+1)) * tick
	return s, true
}

// HasEnded reports whether all threads of a process have ended.
func HasEnded(pid int) bool {
	status, exists := StatusOf(pid)
	return !exists || status.Zombie && len(ThreadsOf(pid)) <= 1
}

// numberIn returns a word of a [procs.StatusField] as a number, or -1.
func numberIn(pid int, name string, index int) int {
	if words := procs.StatusField(pid, name); index < len(words) {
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

// identityOf returns the effective user and group of a process, or -1.
func identityOf(pid int) (uid, gid int) { return numberIn(pid, "Uid", 1), numberIn(pid, "Gid", 1) }

// IsPrivate reports whether the kernel keeps this user from looking into a process.
func IsPrivate(pid int) bool {
	_, err := os.Readlink(fmt.Sprintf("/proc/%d/root", pid))
	return errors.Is(err, fs.ErrPermission) && !HasEnded(pid)
}

// PIDInLogs returns the pid by which a process names its logs. That is its pid in its own namespace,
// unless its /tmp is not this process's, where the same name would be another's log.
func PIDInLogs(pid int) int {
	live := procs.LiveOf(pid)
	ours, _ := os.Stat("/tmp")
	theirs, _ := os.Stat(live.Root + "/tmp")
	if !os.SameFile(ours, theirs) {
		return pid
	}
	return live.InnerPID
}

// OwnerOf returns the user of a process, or -1.
func OwnerOf(pid int) int {
	info, err := os.Stat(fmt.Sprint("/proc/", pid))
	if err != nil {
		return -1
	}
	return files.Owner(info)
}
