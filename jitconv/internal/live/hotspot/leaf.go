package hotspot

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
)

// A sample may stop the innermost frame while it is half built. Where its caller is depends on the code:
//
//	compiled method            shapeAt decodes how much of the frame is there
//	interpreter, method entry  the method and the caller's sp are still in registers; leaveMethodEntry
//	interpreter, elsewhere     the frame is whole, unless its method is returning; leaveInterpreter
//	adapter                    it has no frame, and moves arguments on the stack; inTransit
//	other stub                 no frame, its declared size, or a frame record; guessStubsCaller
//
// All but a whole interpreted frame give several candidates, of which guess takes the first that leads on.

// leaveLeaf adds the frame that was running, and returns its caller.
func (w *walk) leaveLeaf(f frame) (site, unwind.End) {
	b := w.codeAt(f.pc)
	if b != nil && b.kind == interpreter {
		return w.leaveInterpreter(f)
	}
	// A method calls through small stubs at its own end. Such a stub is no second frame of that method.
	if b != nil && b.kind.isMethod() && f.pc >= b.stubs {
		if own, end := w.guess(only(w.callerAt(f, shape{}))); end == unwind.More && own.blob == b {
			return own, end
		}
	}
	w.addLeaf(f.pc)
	switch {
	case b == nil:
		return site{}, unwind.Lost
	case b.kind.isMethod():
		return w.guess(only(w.callerAt(f, w.shapeAt(b, f.pc)), w.callerAt(f, shape{})), w.aboveFrame(f, b))
	case strings.Contains(strings.ToLower(b.name), "adapter"):
		return w.guess(w.inTransit(f), w.onStack(f))
	}
	var frameless []frame
	// After a call of its own, the link register points into the stub itself.
	if caller := w.callerAt(f, shape{}); w.machine.returnSize > 0 || !b.Logged.Contains(caller.pc) {
		frameless = append(frameless, caller)
	}
	return w.guessStubsCaller(f, b, frameless)
}

// shapeAt returns the shape of a compiled method's frame at one of its instructions.
func (w *walk) shapeAt(b *blob, pc uint64) shape {
	const longestPrologue, longestEpilogue = 160, 48
	isBeforeEntry := pc < b.entry && b.osrEntry == 0
	if isBeforeEntry || pc >= b.stubs || b.frameSize < recordSize {
		return shape{}
	}
	complete := shape{depth: b.frameSize - w.machine.returnSize, isSaved: true}
	if entry := cmp.Or(b.osrEntry, b.entry); pc-entry < longestPrologue {
		if s, found := w.machine.afterPrologue(w.reader().Bytes(entry, pc-entry), complete); found {
			return s
		}
	}
	if s, found := w.machine.beforeEpilogue(w.reader().Bytes(pc, longestEpilogue)); found {
		return s
	}
	return complete
}

// callerAt returns the caller of a frame that has a shape.
func (w *walk) callerAt(f frame, s shape) frame {
	caller := w.below(f.sp + s.depth + w.machine.returnSize)
	if !s.isSaved {
		caller.fp = f.fp
	}
	if !s.isSaved && w.machine.returnSize == 0 {
		caller.pc = w.register(w.machine.abi.Link)
	}
	return caller
}

func (w *walk) register(r arch.Register) uint64 {
	value, _ := w.Cursor.Get(r)
	return value
}

// stackIn returns the address in a register, if that lies on the stack.
func (w *walk) stackIn(r arch.Register, f frame) (sp uint64, isOnStack bool) {
	const mostLocals, mostLent = 1 << 19, 1 << 10 // bytes
	if sp = w.register(r); f.sp-sp < mostLent && w.machine.returnSize == 0 {
		return f.sp, true
	}
	return sp, sp-f.sp < mostLocals
}

// returnsWith yields the callers with a given stack pointer, whose return address is in a register or on top.
func (w *walk) returnsWith(f frame, sp uint64) iter.Seq[frame] {
	var callers []frame
	if w.machine.returnSize > 0 {
		callers = append(callers, frame{w.Word(f.sp), sp, f.fp})
	}
	for _, r := range w.machine.returns {
		callers = append(callers, frame{w.register(r), sp, f.fp})
	}
	return slices.Values(callers)
}

// inTransit yields the callers of code that moves arguments, or has dropped an interpreted frame.
func (w *walk) inTransit(f frame) iter.Seq[frame] {
	callers := []frame{w.callerAt(f, shape{})}
	for _, r := range w.machine.stacks {
		if sp, isOnStack := w.stackIn(r, f); isOnStack {
			callers = slices.AppendSeq(callers, w.returnsWith(f, sp))
		}
	}
	return slices.Values(slices.AppendSeq(callers, w.returnsWith(f, f.sp)))
}

// leaveInterpreter is leaveLeaf for a frame in the interpreter.
func (w *walk) leaveInterpreter(f frame) (site, unwind.End) {
	if w.methodEntries().Contains(f.pc) {
		return w.leaveMethodEntry(f)
	}
	own, end := w.checkInterpreted(f)
	if bytecode := w.register(w.machine.bytecode); end == unwind.More && own.method.bytecodes.Contains(bytecode) {
		own.bytecode = bytecode
		return own, end
	}
	// The interpreter is between two methods, so the frame pointer may already be that of some caller.
	if caller, found := w.guess(w.inTransit(f)); found == unwind.More {
		return caller, found
	}
	return own, end
}

// leaveMethodEntry is leaveLeaf for the code that builds an interpreted frame.
func (w *walk) leaveMethodEntry(f frame) (site, unwind.End) {
	callersSP, isEarly := w.stackIn(w.machine.callersSP, f)
	var m *method
	if !isEarly {
		m = w.methodAt(w.Word(f.fp-methodSlot), w.Time)
	}
	if m == nil {
		m = w.methodAt(w.register(w.machine.method), w.Time)
	}
	if m == nil {
		return site{}, unwind.Lost
	}
	w.logInterpreted(m, w.Time)
	w.addLeaf(m.bytecodes.Lo)
	if !isEarly {
		return w.callerOf(site{frame: f, kind: inInterpreter})
	}
	savedSP := w.register(w.machine.callersSP)
	if isOwnFrame := f.fp >= f.sp && (f.fp < savedSP || w.Word(f.fp-callersSPSlot) == savedSP); isOwnFrame {
		return w.callerOfInterpreted(w.below(f.fp+recordSize), savedSP)
	}
	abovePushedFP := frame{w.Word(f.sp + wordSize), callersSP, f.fp}
	return w.guess(w.returnsWith(f, callersSP), only(abovePushedFP))
}
