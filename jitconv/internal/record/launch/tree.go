package launch

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/jitconv/internal/record/proc"
)

// A tree is the processes that descend from this one, apart from its helpers.
type tree struct {
	// isMember holds the answer for each process that has been seen.
	isMember map[int]bool
}

// members returns those that run now. It also collects the adopted ones that have ended,
// except main, which has its own waiter.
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
			_, _ = unix.Wait4(pid, nil, unix.WNOHANG, nil) // its status is of no use to anyone
		}
	}
	return running
}
