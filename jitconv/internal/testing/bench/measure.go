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

const rowFormat = "%-34s %8s  %-30s %8s %8s %9s %10s %17s %7s\n"

// compare runs the sides in turn, so that a busy machine slows them all.
func (b bench) compare(r row) error {
	const patience = 20 * time.Second // after which three runs are enough
	var ours, peer, released []cost
	run := func(j job, costs *[]cost) error {
		c, err := b.measure(j, false)
		*costs = append(*costs, c)
		return err
	}
	for start := time.Now(); len(peer) < b.runs && (len(peer) < 3 || time.Since(start) < patience); {
		if err := run(r.peer, &peer); err != nil {
			return err
		}
		// A far shorter job sees only a moment of the machine's load, so it is repeated.
		for round := time.Now(); time.Since(round) < peer[len(peer)-1].time/10; {
			if b.isOwn(r.ours) {
				if err := run(r.ours.by(b.released), &released); err != nil {
					return err
				}
			}
			if err := run(r.ours, &ours); err != nil {
				return err
			}
		}
	}
	watched, err := b.measure(r.ours, true)
	if err != nil {
		return err
	}

	own, theirs := median(ours), median(peer)
	toRelease := "-"
	if released != nil {
		toRelease = ratio(own.time, median(released).time)
	}
	processor := ratio(own.processor, theirs.processor)
	resident := fmt.Sprintf("%d MB (%d)", own.resident/1e6, theirs.resident/1e6)
	if r.ours.startsAtOutput { // these would count the recorded program
		processor, resident = "-", "-"
	}
	seconds := func(c cost) string { return fmt.Sprintf("%.3f s", c.time.Seconds()) }
	fmt.Printf(rowFormat, r.ours.label, seconds(own), r.peer.label, seconds(theirs), ratio(own.time, theirs.time),
		processor, toRelease, resident, fmt.Sprintf("%d MB", watched.heap/1e6))
	return nil
}

func ratio(own, theirs time.Duration) string {
	if 4*own < theirs {
		return fmt.Sprintf("1/%.1f", theirs.Seconds()/own.Seconds())
	}
	return fmt.Sprintf("%.2f", own.Seconds()/theirs.Seconds())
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
		var output stopwatch
		if j.startsAtOutput {
			cmd.Stdout = &output
		}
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
		total.time += time.Since(cmp.Or(output.first, start))
		total.processor += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
		total.resident = max(total.resident, int64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)<<10)
	}
	return total, nil
}

// runOnce runs a job that makes a workload.
func (b bench) runOnce(j job) error {
	_, err := b.measure(j, false)
	return err
}

// A stopwatch notes when it is first written to.
type stopwatch struct{ first time.Time }

func (s *stopwatch) Write(data []byte) (int, error) {
	s.first = cmp.Or(s.first, time.Now())
	return len(data), nil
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
