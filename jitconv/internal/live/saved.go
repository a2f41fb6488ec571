package live

import (
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
)

// A SavedLoop is a native frame of the loop that the runtime has marked as a place for exceptions to jump to.
type SavedLoop struct {
	// Anchor is the address of a variable in the frame.
	Anchor uint64
	// PC, SP and FP are the frame's registers, or 0 if the C library has scrambled them.
	PC, SP, FP uint64
}

// placeSaved gives each run the loop that the runtime has saved for it, and reports whether the runs fit.
// It needs no symbol for the loop, and no unwind rule for the code that the loop has generated.
func (h *Heap) placeSaved(loops []SavedLoop, walkNative func() unwind.End) bool {
	next := 0
	for i, saved := range loops[:min(len(loops), len(h.runs))] {
		// The walk is sure up to the loop, or to the first generated code before it.
		frames := h.stack.Frames
		isPast := func(i int) bool { return i == len(frames)-1 || frames[i+1].SP > saved.Anchor }
		last := h.find(next, func(i int) bool { return isPast(i) || h.isGenerated(i) })
		switch {
		case last == unplaced:
			return h.end != unwind.Whole
		case frames[last].SP > saved.Anchor:
			return false
		case h.isGenerated(last) || last == len(frames)-1 && h.end == unwind.Lost:
			h.runs[i].loop = h.resumeAfter(last, saved, walkNative)
		case last == len(frames)-1:
			return h.end != unwind.Whole
		default:
			h.model = &loopFrame{frames[last], saved.Anchor, frames[last+1].SP}
			if frames[last].IsReturn {
				h.loopReturn = frames[last].Addr
			}
			h.runs[i].loop = h.withoutDispatcher(last, next)
		}
		if h.runs[i].loop == unplaced {
			break
		}
		next = h.runs[i].loop + 1
	}
	return true
}

// withoutDispatcher drops the function that a loop has called to run its bytecode, and returns the loop's new index.
// A stripped binary has no symbol for that function. The frames before the index from belong to other runs.
func (h *Heap) withoutDispatcher(loop, from int) int {
	if loop == from || h.locate(h.stack.Frames[loop-1].Addr).InBinary == 0 {
		return loop
	}
	h.stack.Frames = slices.Delete(h.stack.Frames, loop-1, loop)
	return loop - 1
}

// resumeAfter keeps the frames up to an index, and walks on from a saved loop. It returns the index of that loop.
func (h *Heap) resumeAfter(last int, saved SavedLoop, walkNative func() unwind.End) int {
	if saved.PC == 0 {
		return h.resumeAt(saved.Anchor, last, walkNative)
	}
	stack := h.stack
	stack.Frames = stack.Frames[:last+1]
	stack.Cursor.ReturnTo(saved.PC, saved.SP, saved.FP)
	stack.Cursor.Interrupted = true // an exception resumes at this very instruction
	if h.end = walkNative(); len(stack.Frames) == last+1 {
		return unplaced
	}
	return last + 1
}
