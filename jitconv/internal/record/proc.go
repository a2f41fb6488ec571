package record

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/jitconv/internal/files"
)

// A status is what /proc says of a process.
type status struct {
	parent, group int
	zombie        bool
	// ticks is the processor time that it and its ended children have used.
	ticks int
}

func procFile(pid int, name string) string {
	content, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, name)) // a process that is gone has none
	return string(content)
}

func statusOf(pid int) (s status, exists bool) {
	const state, parent, group, firstTime, times = 0, 1, 2, 11, 4
	stat := procFile(pid, "stat")
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:]) // after its name, which may hold anything
	if len(fields) < firstTime+times {
		return s, false
	}
	number := func(i int) int {
		n, _ := strconv.Atoi(fields[i])
		return n
	}
	s = status{parent: number(parent), group: number(group), zombie: fields[state] == "Z"}
	for i := range times {
		s.ticks += number(firstTime + i)
	}
	return s, true
}

func ownerOf(pid int) int {
	info, err := os.Stat(fmt.Sprint("/proc/", pid))
	if err != nil {
		return -1
	}
	return files.Owner(info)
}

// programsOf returns a process's name, and the base names of the files that it runs code from.
func programsOf(pid int) []string {
	programs := []string{strings.TrimSpace(procFile(pid, "comm"))}
	for line := range strings.Lines(procFile(pid, "maps")) {
		if at := strings.IndexByte(line, '/'); at >= 0 && strings.Contains(line[:at], " r-x") {
			programs = append(programs, filepath.Base(strings.TrimSpace(line[at:])))
		}
	}
	return programs
}

// A tree is the processes that descend from this one, apart from its helpers.
type tree struct {
	// isMember holds the answer for each process that has been seen.
	isMember map[int]bool
}

// members returns those that run now. It also collects the adopted ones that have ended,
// except main, which has its own waiter.
func (t *tree) members(main int, helpers ...int) map[int]status {
	entries, _ := os.ReadDir("/proc") // without it, there are none
	known, running := t.isMember, map[int]status{}
	t.isMember = map[int]bool{os.Getpid(): true}
	for _, helper := range helpers {
		t.isMember[helper] = false
	}
	var belongs func(pid int) bool
	belongs = func(pid int) bool {
		member, decided := t.isMember[pid]
		if !decided {
			member, decided = known[pid]
		}
		if !decided {
			s, exists := statusOf(pid)
			member = exists && s.parent > 0 && belongs(s.parent)
		}
		t.isMember[pid] = member
		return member
	}
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil || pid == os.Getpid() || !belongs(pid) {
			continue
		}
		if s, exists := statusOf(pid); exists && !s.zombie {
			running[pid] = s
		} else if s.parent == os.Getpid() && pid != main {
			_, _ = unix.Wait4(pid, nil, unix.WNOHANG, nil) // its status is of no use to anyone
		}
	}
	return running
}
