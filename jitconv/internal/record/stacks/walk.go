package stacks

import (
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
)

var endings = [...]perfdata.Ending{
	unwind.Whole: perfdata.Whole, unwind.Cut: perfdata.Cut, unwind.Lost: perfdata.Lost,
	unwind.Switched: perfdata.Switched,
}

// mostFrames is as many as a sample can store.
const mostFrames = 8000

// walk adds all frames of the stack that the cursor has been started at.
func (w *Walker) walk(p Process) perfdata.Ending {
	stack, end := &w.stack, unwind.More
	if heap := p.Readers.Heap; heap != nil {
		end = heap.Walk(stack, p.ReadHeap(stack.Cursor), func() unwind.End { return w.walkOn(p) })
	} else {
		end = w.walkOn(p)
	}
	if end == unwind.Cut && p.Readers.HasDump() {
		stack.Add(p.Readers.Log.Mark(dump.TooDeep, stack.Time), true)
	}
	if end == unwind.Whole && stack.HasGap {
		return perfdata.Gapped
	}
	return endings[end]
}

// walkOn adds the frames from the cursor's on. Native code and a runtime's may call each other many times.
func (w *Walker) walkOn(p Process) unwind.End {
	stack, end := &w.stack, unwind.More
	for end == unwind.More {
		if len(stack.Frames) > mostFrames {
			end = unwind.Cut
		} else if reader := p.Readers.Owner(stack.Cursor.PC()); reader != nil {
			end = reader.Walk(stack)
		} else {
			end = w.leaveNative(p)
		}
	}
	return end
}

// leaveNative adds the cursor's frame, and steps to its caller.
func (w *Walker) leaveNative(p Process) unwind.End {
	c := w.stack.Cursor
	addr, isReturn := c.PC()&^w.machine.ModeBit, !c.Interrupted
	mapping := p.Memory.At(addr)
	if mapping == nil && len(w.stack.Frames) > 0 {
		return unwind.Lost
	}
	_, hasFP := c.Get(w.machine.ABI.FP)
	rule := w.ruleAt(p.Process, mapping, addr, isReturn, hasFP)
	isTrampoline := rule != nil && rule.Signal // which nothing has called
	w.stack.Add(addr, isReturn && !isTrampoline)
	return c.Step(rule)
}

// followFramePointers adds the frames that the kernel would, if it had no limit.
func (w *Walker) followFramePointers() perfdata.Ending {
	c, end := w.stack.Cursor, unwind.More
	for end == unwind.More && int64(c.PC()) > 0 {
		w.stack.Add(c.PC(), !c.Interrupted)
		end = c.Step(w.frameRecord)
	}
	if end == unwind.Cut {
		return perfdata.TooDeep
	}
	return perfdata.Unknown
}
