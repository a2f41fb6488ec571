package procs

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
)

// A Live is a recorded process that still runs on this machine.
type Live struct {
	// Root leads to its files, which may lie in a container.
	Root string
	// InnerPID is its pid in its own namespace.
	InnerPID int
	// UID is the user that its files belong to.
	UID int
}

// Live returns what p is now, or nil if its pid on this machine is no longer p.
// The proof is a file where p had mapped it. A program at a low address proves
// nothing, since it lies there in every run; isUnique may accept such a file.
func (p *Process) Live(isUnique func(MappedFile) bool) *Live {
	if p.End != 0 {
		return nil
	}
	mapped := mappedFiles(fmt.Sprintf("/proc/%d", p.PID))
	proves := func(f MappedFile) bool {
		return mapped[placedFile{f.Lo, f.Path}] && (f.Executable && f.Lo>>32 != 0 || isUnique(f))
	}
	if len(mapped) == 0 || !p.InLineage(func(q *Process) bool { return slices.ContainsFunc(q.Files, proves) }) {
		return nil
	}
	return LiveOf(p.PID)
}

// LiveOf describes whatever runs in pid now.
func LiveOf(pid int) *Live {
	dir := fmt.Sprintf("/proc/%d", pid)
	live := &Live{Root: dir + "/root", InnerPID: pid}
	status, _ := os.ReadFile(dir + "/status") // without it, assume no namespace
	for line := range strings.Lines(string(status)) {
		if fields := strings.Fields(line); len(fields) > 1 && fields[0] == "NSpid:" {
			live.InnerPID, _ = strconv.Atoi(fields[len(fields)-1])
		} else if len(fields) > 1 && fields[0] == "Uid:" {
			live.UID, _ = strconv.Atoi(fields[len(fields)-1])
		}
	}
	return live
}

type placedFile struct {
	addr uint64
	path string
}

// mappedFiles returns what the process with the given directory in /proc has mapped.
func mappedFiles(dir string) map[placedFile]bool {
	listing, _ := os.ReadFile(dir + "/maps") // a process that is gone has none
	mapped := map[placedFile]bool{}
	for line := range strings.Lines(string(listing)) {
		start, _, _ := strings.Cut(line, "-")
		addr, err := strconv.ParseUint(start, 16, 64)
		if pathAt := strings.IndexByte(line, '/'); err == nil && pathAt >= 0 {
			mapped[placedFile{addr, strings.TrimSpace(line[pathAt:])}] = true
		}
	}
	return mapped
}
