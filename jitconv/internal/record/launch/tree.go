package launch

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/jitconv/internal/record/proc"
)

// A tree is the processes that descend from jitconv, apart from jitconv's helpers.
type tree struct {
	// isMember says, for each process at the last look, whether it belongs to the tree.
	isMember map[int]bool
}

// members returns the tree's running processes. It also reaps adopted orphans that have ended.
// The process main is reaped by its gate.
func (t *tree) members(main int, helpers ...int) map[int]proc.Status {
	known, running := t.isMember, map[int]proc.Status{}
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
			s, exists := proc.StatusOf(pid)
			member = exists && s.Parent > 0 && belongs(s.Parent)
		}
		t.isMember[pid] = member
		return member
	}
	for _, pid := range proc.All() {
		if pid == os.Getpid() || !belongs(pid) {
			continue
		}
		if s, exists := proc.StatusOf(pid); exists && !s.Zombie {
			running[pid] = s
		} else if s.Parent == os.Getpid() && pid != main {
			_, _ = unix.Wait4(pid, nil, unix.WNOHANG, nil) // nobody needs an orphan's exit status
		}
	}
	return running
}
