package account

import (
	"maps"
	"slices"
	"time"

	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
)

// The kernel ends a process's events before it frees the process's memory, which is a seventh of the life of
// a tiny program. That time only shows in the parent's sum for all children, so it goes to the parent.

// A family holds the children of one process.
type family struct {
	// known is the CPU time of the ended descendants that is in the profile, or that is not meant to be.
	known uint64
	// exits counts the children that have ended since the parent's sum was last entered.
	exits uint64
	// sum is the parent's own sum as of sumAt. That time lies ahead of the events, and is 0 once they reach it.
	sum, sumAt uint64
	// isUnsure is set if known may lack more than exits, since records were lost or paused.
	isUnsure bool
}

func (l *Ledger) familyOf(pid int) *family {
	if l.families[pid] == nil {
		l.families[pid] = new(family)
	}
	return l.families[pid]
}

// bequeath tells the parent of an ended thread's process how much time its sum will gain.
func (l *Ledger) bequeath(t *thread, parent int, now uint64) {
	heir := l.familyOf(parent)
	l.enterSum(parent, now)
	heir.known += t.ran
	heir.isUnsure = heir.isUnsure || l.isPaused
	if t.tid == t.pid {
		heir.known += l.familyOf(t.pid).known
		heir.exits++
		delete(l.families, t.pid)
	}
}

// askParents enters the sums that the events have reached, and reads those that have grown.
func (l *Ledger) askParents(now uint64) {
	for _, pid := range slices.Sorted(maps.Keys(l.families)) {
		l.enterSum(pid, now)
		if f := l.families[pid]; l.threads[pid] == nil { // the parent is not recorded
			delete(l.families, pid)
		} else if f.exits > 0 && f.sumAt == 0 {
			f.sum, f.sumAt = l.ChildrenOf(pid)
		}
	}
}

// enterSum writes what a parent's sum has beyond the known time, if the events have reached that sum.
func (l *Ledger) enterSum(pid int, now uint64) {
	const longestExit, rounding = uint64(5 * time.Millisecond), uint64(20 * time.Millisecond)
	f, parent := l.families[pid], l.threads[pid]
	if parent == nil || f.sumAt == 0 || now < f.sumAt {
		return
	}
	// More than exits can explain comes from children that were not recorded all along.
	beyond := f.sum - min(f.known, f.sum)
	if !f.isUnsure && beyond <= f.exits*longestExit+rounding {
		l.layOut(parent, perfdata.GapExits, now, beyond)
	}
	*f = family{known: f.known + beyond}
}
