package store

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/live"
	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
	"github.com/jitconv/jitconv/jitconv/internal/record/proc"
	"github.com/jitconv/jitconv/jitconv/internal/record/sampler"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
)

// waits turns context switches into samples for the time that threads were off the processor.
type waits struct {
	*store
	event *perfdata.Event
	// hasKernelStacks is set if the kernel gives the stack of each wait, unless there are too many waits.
	hasKernelStacks bool
	// open holds the threads that are off the processor now.
	open  map[int]*wait
	pools map[poolKey]*pool
	// stackless is the total length of the blocked waits whose stack is unknown.
	stackless time.Duration
	// unreadable is why the last stack could not be read from outside.
	unreadable error
}

// A wait is one time that a thread was off the processor.
type wait struct {
	// Origin has the time at which the wait began.
	perfdata.Origin
	// chain has no words while the stack is unknown.
	chain     perfdata.Chain
	isStarved bool
	// lacksHeap is set if the kernel's stack came without an interpreter's frames.
	lacksHeap bool
	// mayLook is set until the stack is known, or has been looked for from outside. lookedAt is when that look ended.
	mayLook  bool
	lookedAt uint64
}

var noStack = perfdata.Chain{Mode: perfdata.ModeUser}

// begin returns a thread's open wait, which starts now if the thread has none.
func (w *waits) begin(o perfdata.Origin) *wait {
	if w.open[o.TID] == nil {
		w.open[o.TID] = &wait{Origin: o, chain: noStack, mayLook: true}
	}
	return w.open[o.TID]
}

// beginWith notes the stack of a thread that is about to leave the processor.
// A stack that lacks an interpreter's frames is looked for again while the thread waits.
func (w *waits) beginWith(o perfdata.Origin, chain perfdata.Chain, lacksHeap bool) {
	if o.TID <= 0 { // an idle processor, or a thread that has ended
		return
	}
	chain.Words = slices.Clone(chain.Words)
	w.open[o.TID] = &wait{Origin: o, chain: chain, lacksHeap: lacksHeap, mayLook: lacksHeap}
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

func (w *waits) take(s perfdata.Switch) {
	switch {
	case s.TID <= 0:
	case !s.Out:
		w.end(s.TID, s.Time)
	case s.Preempted:
		begun := w.begin(s.Origin)
		begun.isStarved, begun.mayLook = true, false // /proc has no registers for a thread that could run
	default:
		w.begin(s.Origin)
	}
}

// end ends a thread's wait, if it has one. A long wait gets a sample of its own.
func (w *waits) end(tid int, now uint64) {
	ended := w.open[tid]
	delete(w.open, tid)
	if ended == nil || now <= ended.Time {
		return
	}
	if now < ended.lookedAt { // what was read belongs to something later
		ended.chain = noStack
	}
	length, key := now-ended.Time, poolKey{tid, ended.isStarved}
	length -= w.ledger.ClaimSwitchingTime(tid, length)
	ended.Time = now
	if length >= longWait {
		w.write(key, ended.Origin, length, ended.chain)
		return
	}
	// Go's scheduler moves jitconv's reading threads a hundred times a second, and they cannot read meanwhile.
	// So a short preemption without an interpreter's frames says nothing of how well the program is read.
	if ended.isStarved && ended.lacksHeap {
		ended.chain = noStack
	}
	if w.pools[key] == nil {
		w.pools[key] = &pool{sharesStacks: w.hasKernelStacks}
	}
	w.pools[key].add(ended.chain, length, w.writerOf(key, ended.Origin))
	w.pools[key].last = ended.Origin
}

func (w *waits) writerOf(key poolKey, at perfdata.Origin) func(perfdata.Chain, uint64) {
	return func(chain perfdata.Chain, length uint64) { w.write(key, at, length, chain) }
}

func (w *waits) write(key poolKey, at perfdata.Origin, length uint64, chain perfdata.Chain) {
	if key.isStarved {
		chain = chain.Under(perfdata.GapStarved)
	} else if len(chain.Words) == 0 {
		w.stackless += time.Duration(length)
	}
	w.writeChain(w.event, at, length, chain)
}

// forget writes what a thread has left in its pools.
func (w *waits) forget(tid int, now uint64) {
	delete(w.open, tid)
	for _, key := range []poolKey{{tid, false}, {tid, true}} {
		if p := w.pools[key]; p != nil {
			p.last.Time = now
			p.flush(w.writerOf(key, p.last))
			delete(w.pools, key)
		}
	}
}

// endAll ends the waits that outlast the recording.
func (w *waits) endAll(now uint64) {
	for _, tid := range slices.Sorted(maps.Keys(w.open)) {
		w.end(tid, now)
	}
	for key := range w.pools {
		w.forget(key.tid, now)
	}
}

// lookFromOutside reads the stacks that the kernel has not given, while their threads still wait.
func (w *waits) lookFromOutside(now uint64) {
	const worthALook, longestTurn = uint64(time.Millisecond), uint64(2 * time.Millisecond)
	deadline := proc.Now() + longestTurn
	for _, waiting := range w.open {
		if !waiting.mayLook || now < waiting.Time+worthALook || proc.Now() > deadline {
			continue
		}
		waiting.mayLook = false
		sp, pc, stack, err := proc.BlockedAt(waiting.PID, waiting.TID, perfdata.LargestCopy)
		if errors.Is(err, fs.ErrPermission) {
			w.unreadable = err
		}
		if err != nil {
			continue
		}
		p := w.sampled(waiting.PID, now)
		p.ReadHeap = func(c *unwind.Cursor) live.Reading {
			return w.held.ReadBlocked(perfdata.Origin{PID: waiting.PID, TID: waiting.TID, Time: now}, c)
		}
		waiting.chain = w.walker.ChainOfBlocked(p, sp, pc, stack, now)
		waiting.lookedAt = proc.Now()
		w.announceDump(p, perfdata.Origin{PID: waiting.PID, TID: waiting.TID, Time: now})
	}
}

// shortfall says how much waiting has no stack, and how to get it. It is "" if little is missing, or w is nil.
func (w *waits) shortfall(elapsed time.Duration) string {
	const fairShare = 50 // one in so many
	if w == nil || w.stackless*fairShare <= elapsed {
		return ""
	}
	why := "those waits were too short to be seen from outside"
	if w.unreadable != nil {
		why = "you may not read the program's memory"
	}
	text := fmt.Sprintf("%.2f s of waiting has no stack, since %s", w.stackless.Seconds(), why)
	if !sampler.MaySeeKernel() {
		text += "; the kernel gives those stacks " + diag.WithPrivilege(w.notes.AsRoot, "PERFMON") +
			", or with sysctl kernel.perf_event_paranoid=1"
	}
	return text
}
