package sampler

import (
	"fmt"
	"math"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/jitconv/internal/record/proc"
)

// RunningProcesses returns the processes to record that are running already.
func (c Config) RunningProcesses() []int {
	if c.All {
		return proc.All()
	}
	return slices.Concat(c.PIDs, slices.DeleteFunc(c.descendants(), proc.IsPrivate))
}

// PrivateDescendants returns the running descendants that this user may not record.
func (c Config) PrivateDescendants() []int {
	return slices.DeleteFunc(c.descendants(), func(pid int) bool { return !proc.IsPrivate(pid) })
}

func (c Config) descendants() []int {
	if c.NoInherit || len(c.PIDs) == 0 {
		return nil
	}
	return proc.DescendantsOf(c.PIDs)
}

// runningThreads returns the threads that are to be followed one by one.
func (c Config) runningThreads() (tids []int) {
	if c.All {
		return nil
	}
	for _, pid := range c.RunningProcesses() {
		tids = append(tids, proc.ThreadsOf(pid)...)
	}
	return tids
}

// processors say where samples are taken.
type processors struct {
	// inUse holds the processors that the program may run on now. all adds those that it could move to.
	inUse, all []int
	// haveRoomForSpares is set if the spare events take few descriptors.
	haveRoomForSpares bool
}

// processors returns where to sample, or an error if that takes too many descriptors.
func (c Config) processors() (processors, error) {
	if c.All {
		online := proc.OnlineCPUs()
		return processors{inUse: online, all: online}, nil
	}
	limit := unix.Rlimit{Cur: math.MaxInt32}
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) // every kernel has this limit
	descriptorLimit, reachable := int(min(limit.Cur, math.MaxInt32)), proc.ReachableCPUs()
	if len(c.PIDs) == 0 {
		const mostOnEach = 4 // the ring, and three events
		return processors{proc.CPUsOf(0), reachable, 2*mostOnEach*len(reachable) <= descriptorLimit}, nil
	}
	var allowed [][]int
	for _, tid := range c.runningThreads() {
		allowed = append(allowed, proc.CPUsOf(tid))
	}
	return c.processorsFor(allowed, reachable, descriptorLimit)
}

// processorsFor chooses the processors for running threads, given those that each thread may run on. A thread
// needs descriptors for each processor, so processors that no thread may use are only watched if that is cheap.
func (c Config) processorsFor(allowed [][]int, reachable []int, descriptorLimit int) (processors, error) {
	const cheap, forOtherFiles, spares = 1024, 32, 2
	events := 1
	if c.Wall && MaySeeKernel() {
		events = 2
	}
	// Each thread also has a counter, and each processor a ring.
	needed := func(cpus []int) int { return len(allowed)*(events*len(cpus)+1) + len(cpus) + forOtherFiles }
	inUse := proc.Union(allowed...)
	few := min(cheap, descriptorLimit)
	if all := proc.Union(inUse, reachable); len(inUse) == 0 || needed(all) <= few {
		return processors{inUse, all, needed(all)+spares*len(allowed)*len(all) <= few}, nil
	}
	if needed(inUse) > descriptorLimit {
		const format = "%d threads on %d processors need %d descriptors, and you may open %d; raise ulimit -n"
		return processors{}, fmt.Errorf(format, len(allowed), len(inUse), needed(inUse), descriptorLimit)
	}
	return processors{inUse: inUse, all: inUse}, nil
}
