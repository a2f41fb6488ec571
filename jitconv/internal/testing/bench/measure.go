package main

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"syscall"
	"time"
)

// A job is commands that run one after another, and the files that they leave.
type job struct {
	label    string
	commands [][]string
	// outputs are patterns, which are removed before each run.
	outputs []string
}

// A row compares a job of jitconv's with a peer.
type row struct {
	ours, peer job
}

// A cost is what one run of a job took. Memory is in bytes.
type cost struct {
	time, processor time.Duration
	// resident includes the pages of mapped files, and heap does not.
	resident, heap int64
}

const rowFormat = "%-34s %8s  %-29s %8s %8s %9s %17s %7s\n"

// compare runs the two sides in turn, so that a busy machine slows both.
func (b bench) compare(r row) error {
	const patience = 20 * time.Second // after which three runs are enough
	var ours, peer []cost
	for start := time.Now(); len(peer) < b.runs && (len(peer) < 3 || time.Since(start) < patience); {
		theirs, err := b.measure(r.peer, false)
		if err != nil {
			return err
		}
		peer = append(peer, theirs)
		// A far shorter job sees only a moment of the machine's load, so it is repeated.
		for spent := time.Duration(0); spent < theirs.time/10; {
			own, err := b.measure(r.ours, false)
			if err != nil {
				return err
			}
			ours, spent = append(ours, own), spent+own.time
		}
	}
	watched, err := b.measure(r.ours, true)
	if err != nil {
		return err
	}

	own, theirs := median(ours), median(peer)
	ratio := fmt.Sprintf("%.2f", own.time.Seconds()/theirs.time.Seconds())
	if 2*own.time < theirs.time {
		ratio = fmt.Sprintf("1/%.1f", theirs.time.Seconds()/own.time.Seconds())
	}
	seconds := func(c cost) string { return fmt.Sprintf("%.3f s", c.time.Seconds()) }
	fmt.Printf(rowFormat, r.ours.label, seconds(own), r.peer.label, seconds(theirs), ratio, fmt.Sprintf("%.2f", own.processor.Seconds()/theirs.processor.Seconds()),
		fmt.Sprintf("%d MB (%d)", own.resident/1e6, theirs.resident/1e6), fmt.Sprintf("%d MB", watched.heap/1e6))
	return nil
}

func median(costs []cost) cost {
	slices.SortFunc(costs, func(a, b cost) int { return cmp.Compare(a.time, b.time) })
	return costs[len(costs)/2]
}

// measure runs a job once. Watching the heap disturbs its time.
func (b bench) measure(j job, watchHeap bool) (total cost, err error) {
	for _, pattern := range j.outputs {
		paths, _ := filepath.Glob(filepath.Join(b.dir, pattern)) // the patterns are well formed
		for _, path := range paths {
			if err := os.RemoveAll(path); err != nil {
				return total, err
			}
		}
	}
	syscall.Sync() // so that no run pays for the writes of the one before
	forgetOwnPeak()

	for _, args := range j.commands {
		var messages bytes.Buffer
		cmd := exec.CommandContext(b.ctx, args[0], args[1:]...)
		cmd.Dir, cmd.Stderr, cmd.Env = b.dir, &messages, append(os.Environ(), "HOME="+b.dir, "LC_ALL=C", "DEBUGINFOD_URLS=")
		start := time.Now()
		if err := cmd.Start(); err != nil {
			return total, err
		}
		if watchHeap {
			total.heap = max(total.heap, peakHeap(cmd.Process.Pid))
		}
		if err := cmd.Wait(); err != nil {
			return total, fmt.Errorf("%s: %w\n%s", cmd, err, &messages)
		}
		total.time += time.Since(start)
		total.processor += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
		total.resident = max(total.resident, int64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)<<10)
	}
	return total, nil
}

// forgetOwnPeak keeps the memory that made a workload out of the figures: a
// child starts with the peak of its parent.
func forgetOwnPeak() {
	debug.FreeOSMemory()
	_ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0) // at worst the figures are too high
}

// peakHeap polls a process's anonymous memory until it has ended.
func peakHeap(pid int) (peak int64) {
	for {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		_, rest, running := bytes.Cut(status, []byte("RssAnon:"))
		if !running {
			return peak
		}
		kilobytes, _ := strconv.ParseInt(string(bytes.Fields(rest)[0]), 10, 64)
		peak = max(peak, kilobytes<<10)
		time.Sleep(200 * time.Microsecond)
	}
}
