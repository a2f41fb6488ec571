package procs

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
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
	mapped := map[uint64]string{} // paths by address
	for _, m := range MappingsOf(p.PID) {
		mapped[m.Lo] = m.Path
	}
	proves := func(f MappedFile) bool {
		return mapped[f.Lo] == f.Path && (f.Executable && f.Lo>>32 != 0 || isUnique(f))
	}
	if len(mapped) == 0 || !p.InLineage(func(q *Process) bool { return slices.ContainsFunc(q.Files, proves) }) {
		return nil
	}
	return LiveOf(p.PID)
}

// LiveOf describes whatever runs in pid now.
func LiveOf(pid int) *Live {
	live := &Live{Root: fmt.Sprintf("/proc/%d/root", pid), InnerPID: pid}
	status := statusOf(pid)
	if pids := FieldIn(status, "NSpid"); len(pids) > 0 { // without them, assume no namespace
		live.InnerPID, _ = strconv.Atoi(pids[len(pids)-1])
	}
	if users := FieldIn(status, "Uid"); len(users) > 0 {
		live.UID, _ = strconv.Atoi(users[len(users)-1])
	}
	return live
}

func statusOf(pid int) string {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)) // a process that is gone has none
	return string(status)
}

// StatusField returns the words of one line in /proc/PID/status, such as Tgid.
func StatusField(pid int, name string) []string { return FieldIn(statusOf(pid), name) }

// FieldIn is [StatusField] for the text of that file.
func FieldIn(status, name string) []string {
	_, rest, _ := strings.Cut(status, "\n"+name+":")
	line, _, _ := strings.Cut(rest, "\n")
	return strings.Fields(line)
}

// MappingsOf returns what a running process has mapped.
func MappingsOf(pid int) []*perfdata.Mapping {
	listing, _ := os.ReadFile(fmt.Sprintf("/proc/%d/maps", pid)) // a process that is gone has none
	return ParseMappings(pid, string(listing))
}

// ParseMappings reads the text of /proc/PID/maps.
func ParseMappings(pid int, listing string) (mappings []*perfdata.Mapping) {
	for line := range strings.Lines(listing) {
		m := &perfdata.Mapping{PID: pid, Path: "//anon"}
		var permissions, device string
		_, err := fmt.Sscanf(line, "%x-%x %s %x %s %d", &m.Lo, &m.Hi, &permissions, &m.Offset, &device, &m.Inode)
		if err != nil {
			continue
		}
		if at := strings.IndexAny(line, "/["); at >= 0 {
			m.Path = strings.TrimSuffix(line[at:], "\n")
		}
		m.Executable, m.IsShared = strings.Contains(permissions, "x"), strings.Contains(permissions, "s")
		mappings = append(mappings, m)
	}
	return mappings
}
