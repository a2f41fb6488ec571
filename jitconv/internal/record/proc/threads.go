package proc

import (
	"fmt"
	"os"
	"slices"
	"strings"
)

// ThreadsOf returns the ids of a process's threads, the main thread first.
func ThreadsOf(pid int) []int {
	tids := numbersIn(fmt.Sprintf("/proc/%d/task", pid))
	if i := slices.Index(tids, pid); i > 0 {
		tids[0], tids[i] = tids[i], tids[0]
	}
	return tids
}

// IsRunning reports whether a thread is on a processor, or waits for one.
func IsRunning(tid int) bool {
	status, _ := StatusOf(tid)
	return status.Running
}

// SchedStat returns a thread's nanoseconds on a processor and in the queue for one, and how often it has had one.
// turns is 0 if there is no such thread, or if the kernel does not count.
func SchedStat(tid int) (ran, queued, turns uint64) {
	_, _ = fmt.Sscan(File(tid, "schedstat"), &ran, &queued, &turns)
	return ran, queued, turns
}

// BlockedAt returns where a thread waits, and at most limit bytes of its stack. The thread is not disturbed.
func BlockedAt(pid, tid, limit int) (sp, pc uint64, stack []byte, err error) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/task/%d/syscall", pid, tid))
	if err != nil {
		return 0, 0, nil, err
	}
	// The call's number and arguments come first. A thread that runs has only the word "running".
	fields := strings.Fields(string(text))
	if _, err := fmt.Sscan(strings.Join(fields[max(len(fields)-2, 0):], " "), &sp, &pc); err != nil {
		return 0, 0, nil, err
	}
	memory, err := os.Open(fmt.Sprintf("/proc/%d/mem", tid))
	if err != nil {
		return 0, 0, nil, err
	}
	defer memory.Close()
	stack = make([]byte, limit)
	n, err := memory.ReadAt(stack, int64(sp))
	if n > 0 { // the stack may end sooner
		err = nil
	}
	return sp, pc, stack[:n], err
}
