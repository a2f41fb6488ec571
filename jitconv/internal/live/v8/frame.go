package v8

import "github.com/jitconv/jitconv/jitconv/internal/remote"

// All of V8's frames have a frame record. V8's execution/frame-constants.h gives the slots below it:
//
//	        JavaScript, interpreted   JavaScript, other   any other frame
//	fp-8    context                   context             marker of its type
//	fp-16   closure                   closure
//	fp-24   number of arguments       the same
//	fp-32   BytecodeArray             the same in baseline code, else anything
//	fp-40   offset, as a Smi          feedback in baseline code
//	fp-48   FeedbackVector, from Node 22 on
//
// A builtin such as Array.prototype.map has a JavaScript frame too.
const (
	markerSlot, closureSlot, bytecodeSlot, offsetSlot, vectorSlot = 8, 16, 32, 40, 48
	frameRecordSize                                               = 2 * remote.WordSize
)

func markerOf(frameType uint64) object { return object(frameType << 1) }

// A frame is an address in some code, and the slots at the frame pointer. A slot
// is 0 if it has not been pushed yet, or lies beyond the copy of the stack.
type frame struct {
	pc, fp   uint64
	isReturn bool

	marker, closure, bytecode, offset object
	// isUnoptimised is set once the frame is known to have all slots above. Other frames may have stale words there.
	isUnoptimised bool
}

func (w *walk) frameAt(pc, fp uint64, isReturn bool) frame {
	slot := func(below uint64) object { return object(w.Word(fp - below)) }
	return frame{
		pc: pc, fp: fp, isReturn: isReturn,
		marker: slot(markerSlot), closure: slot(closureSlot), bytecode: slot(bytecodeSlot), offset: slot(offsetSlot),
	}
}

// site returns an address within the frame's instruction.
func (f *frame) site() uint64 {
	if f.isReturn {
		return f.pc - 1
	}
	return f.pc
}

func (f *frame) isJavaScript() bool { return f.marker.isPointer() && f.closure.isPointer() }

func (f *frame) looksInterpreted() bool {
	return f.isJavaScript() && f.bytecode.isPointer() && f.offset.isSmi() && f.offset != 0
}

// framesAhead yields the frames from the cursor's on, as far as frame pointers lead. It does so once for a walk.
func (w *walk) framesAhead(yield func(frame) bool) {
	if w.hasLookedAhead {
		return
	}
	w.hasLookedAhead = true
	for f := w.current(); f.marker != 0 && yield(f); {
		fp := w.Word(f.fp)
		if fp <= f.fp {
			break
		}
		f = w.frameAt(w.Cursor.Plain(w.Word(f.fp+remote.WordSize)), fp, true)
	}
}

// current returns the frame at the cursor.
func (w *walk) current() frame {
	fp, _ := w.Cursor.Get(w.process.Machine.ABI.FP)
	return w.frameAt(w.Cursor.PC(), fp, !w.Cursor.Interrupted)
}
