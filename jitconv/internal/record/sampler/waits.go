package sampler

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
	"github.com/jitconv/jitconv/jitconv/internal/record/proc"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
)

// waits turns context switches into one sample for each time that a thread was off the processor.
type waits struct {
	event  *perfdata.Event
	out    *perfdata.Writer
	walker *walker
	// open holds the threads that are off the processor now.
	open map[int]*wait
	// stackless is the time of the waits whose stack is unknown.
	stackless time.Duration
	// unreadable is why the last stack could not be read from outside.
	unreadable error
}

// A wait is one time that a thread was off the processor.
type wait struct {
	// Origin has the time at which it began.
	perfdata.Origin
	chain perfdata.Chain
	// mayLook is set until its stack is known, or has been looked for from outside. That was done by lookedAt.
	mayLook  bool
	lookedAt uint64
}

// begin notes that a thread has left the processor, unless that is known.
func (w *waits) begin(o perfdata.Origin) *wait {
	if w.open[o.TID] == nil {
		w.open[o.TID] = &wait{Origin: o, chain: perfdata.Chain{Mode: perfdata.ModeUser}, mayLook: true}
	}
	return w.open[o.TID]
}

// sample takes the stack of a thread that is about to leave the processor.
func (w *waits) sample(s *perfdata.Sample) {
	if s.TID <= 0 { // an idle processor, or a thread that has ended
		return
	}
	delete(w.open, s.TID) // in case its return was lost
	begun := w.begin(s.Origin())
	begun.chain, begun.mayLook = w.walker.chainOf(s, nil), false
}

func (w *waits) take(s perfdata.Switch) error {
	switch {
	case s.TID <= 0:
	case !s.Out:
		return w.end(s.TID, s.Time)
	case s.Preempted: // which leaves no registers where they could be read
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
		sp, pc, stack, err := proc.BlockedAt(waiting.PID, waiting.TID, largestCopy)
		if errors.Is(err, fs.ErrPermission) {
			w.unreadable = err
		}
		if err != nil {
			continue
		}
		abi, cursor := w.walker.machine.ABI, w.walker.cursor
		cursor.Registers = unwind.Registers{}
		cursor.Set(abi.SP, sp)
		cursor.Set(abi.PC, pc)
		cursor.Start(stack)
		waiting.lookedAt, waiting.chain.IP = proc.Now(), pc
		waiting.chain.End(w.walker.unwind(&waiting.chain, waiting.PID, now))
	}
}

// shortfall says what the stacks of waits lack, and what would get it. It is "" if that is little.
func (w *waits) shortfall(elapsed time.Duration) string {
	const fairShare = 50 // one in so many
	if w.stackless*fairShare <= elapsed {
		return ""
	}
	why := "those waits were too short to be seen from outside, or were for a processor"
	if w.unreadable != nil {
		why = "you may not read the program's memory"
	}
	const format = "%.2f s of waiting has no stack, since %s; run as root, or set kernel.perf_event_paranoid=1"
	return fmt.Sprintf(format, w.stackless.Seconds(), why)
}
