package store

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/jitconv/jitconv/jitconv/internal/record/proc"
	"github.com/jitconv/jitconv/jitconv/internal/record/sampler"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
)

// waits turns context switches into one sample for each time that a thread was off the processor.
type waits struct {
	*store
	event *perfdata.Event
	// open holds the threads that are off the processor now.
	open map[int]*wait
	// stackless is the total length of the waits whose stack is unknown.
	stackless time.Duration
	// unreadable is why the last stack could not be read from outside.
	unreadable error
}

// A wait is one time that a thread was off the processor.
type wait struct {
	// Origin has the time at which it began.
	perfdata.Origin
	chain perfdata.Chain
	// mayLook is set until the stack is known, or has been looked for from outside. lookedAt is when that look ended.
	mayLook  bool
	lookedAt uint64
}

// begin returns a thread's open wait, which starts now if the thread has none.
func (w *waits) begin(o perfdata.Origin) *wait {
	if w.open[o.TID] == nil {
		w.open[o.TID] = &wait{Origin: o, chain: perfdata.Chain{Mode: perfdata.ModeUser}, mayLook: true}
	}
	return w.open[o.TID]
}

// beginWith notes the stack of a thread that is about to leave the processor.
func (w *waits) beginWith(o perfdata.Origin, chain perfdata.Chain) {
	if o.TID <= 0 { // an idle processor, or a thread that has ended
		return
	}
	chain.Words = slices.Clone(chain.Words)
	w.open[o.TID] = &wait{Origin: o, chain: chain}
}

func (w *waits) take(s perfdata.Switch) error {
	switch {
	case s.TID <= 0:
	case !s.Out:
		return w.end(s.TID, s.Time)
	case s.Preempted: // /proc has no registers for a thread that could run
		w.begin(s.Origin).mayLook = false
	default:
		w.begin(s.Origin)
	}
	return nil
}

// end writes the sample for a thread's wait, if it has one.
func (w *waits) end(tid int, now uint64) error {
	ended := w.open[tid]
	delete(w.open, tid)
	if ended == nil || now <= ended.Time {
		return nil
	}
	length := now - ended.Time
	if now < ended.lookedAt { // what was read belongs to something later
		ended.chain = perfdata.Chain{Mode: perfdata.ModeUser}
	}
	if len(ended.chain.Words) == 0 {
		w.stackless += time.Duration(length)
	}
	ended.Time = now
	return w.out.WriteChain(w.event, ended.Origin, length, ended.chain)
}

// endAll ends the waits that outlast the recording.
func (w *waits) endAll(now uint64) error {
	for _, tid := range slices.Sorted(maps.Keys(w.open)) {
		if err := w.end(tid, now); err != nil {
			return err
		}
	}
	return nil
}

// beginExisting notes the threads of running processes that are waiting already.
func (w *waits) beginExisting(pids []int, now uint64) {
	for _, pid := range pids {
		for _, tid := range proc.ThreadsOf(pid) {
			if status, exists := proc.StatusOf(tid); exists && !status.Running && !status.Zombie {
				w.begin(perfdata.Origin{PID: pid, TID: tid, Time: now})
			}
		}
	}
}

// lookFromOutside reads the stacks that the kernel has not given, while their threads still wait.
func (w *waits) lookFromOutside(now uint64) {
	for _, waiting := range w.open {
		if !waiting.mayLook {
			continue
		}
		waiting.mayLook = false
		sp, pc, stack, err := proc.BlockedAt(waiting.PID, waiting.TID, sampler.LargestCopy)
		if errors.Is(err, fs.ErrPermission) {
			w.unreadable = err
		}
		if err != nil {
			continue
		}
		p := w.sampled(waiting.PID, now)
		waiting.lookedAt, waiting.chain = proc.Now(), w.walker.ChainOfBlocked(p, sp, pc, stack, now)
		w.announceDump(p, perfdata.Origin{PID: waiting.PID, TID: waiting.TID, Time: now})
	}
}

// shortfall says how much waiting has no stack, and how to get it. It is "" if little is missing, or w is nil.
func (w *waits) shortfall(elapsed time.Duration) string {
	const fairShare = 50 // one in so many
	if w == nil || w.stackless*fairShare <= elapsed {
		return ""
	}
	why := "those waits were too short to be seen from outside, or were for a processor"
	if w.unreadable != nil {
		why = "you may not read the program's memory"
	}
	const format = "%.2f s of waiting has no stack, since %s; run as root, or set kernel.perf_event_paranoid=1"
	return fmt.Sprintf(format, w.stackless.Seconds(), why)
}
