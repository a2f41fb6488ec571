package v8

import (
	"iter"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
	"github.com/jitconv/jitconv/jitconv/internal/remote"
)

// In a builtin, the frame pointer may lead to any of three frames:
//
//   - The builtin's own.
//   - An interpreted function's. The builtin is then the interpreter, or has been called by the interpreter.
//   - A compiled function's. The builtin then has no frame, as most inline caches do, and a chain
//     of frame pointers would skip that function.

// A callerKind says which frame a builtin has when it makes a call.
type callerKind int

const (
	unknownCaller callerKind = iota
	interpreterCaller
	framedCaller
)

// leaveBuiltin adds a frame in a builtin, whose address for the call chain is given, and steps to its caller.
func (w *walk) leaveBuiltin(f *frame, builtin uint64) unwind.End {
	kind := w.callerKindOf(f, builtin)
	if f.isReturn && kind != framedCaller && w.addInterpreted(f, kind) {
		w.callers[builtin] = interpreterCaller
		return w.leaveFrame()
	}
	if f.isReturn && kind == interpreterCaller {
		w.addMark(unreadMark, true)
		return w.leaveFrame()
	}
	w.Add(builtin, f.isReturn)
	switch {
	case kind == framedCaller || !f.isJavaScript():
		return w.leaveOwnFrame(f, builtin)
	case kind == unknownCaller && w.addHiddenCaller(f):
	case !f.isReturn && w.addInterpreted(f, kind):
	case w.isBuiltinFunction(f.closure) || w.isWasmExport(f.closure):
		if f.isReturn {
			w.callers[builtin] = framedCaller
		}
		return w.leaveOwnFrame(f, builtin)
	case w.addWithoutLine(f):
	case !w.isBeingBuilt(f):
		w.addMark(unreadMark, true)
	}
	return w.leaveFrame()
}

// callerKindOf goes by the builtin's return address. Of a builtin that
// was interrupted, it only tells whether the interpreter has called it.
func (w *walk) callerKindOf(f *frame, builtin uint64) callerKind {
	if f.isReturn {
		return w.callers[builtin]
	}
	if w.callers[w.inOriginal(w.returnAddress())] == interpreterCaller {
		return interpreterCaller
	}
	return unknownCaller
}

// inOriginal returns the first address of what may be a builtin's code.
func (w *walk) inOriginal(addr uint64) uint64 {
	if inFile := w.process.Locate(addr).InBinary; inFile != 0 {
		return w.process.Base + inFile
	}
	if c := w.known.at(addr); c != nil {
		return addr + c.toOriginal
	}
	return addr
}

// returnAddress returns that of code which has put nothing on the stack.
func (w *walk) returnAddress() uint64 {
	if link, hasLink := w.Cursor.Get(w.process.Machine.ABI.Link); hasLink {
		return w.Cursor.Plain(link)
	}
	return w.Word(w.Cursor.SP())
}

// leaveOwnFrame steps out of a builtin that hides no function. It may still hide another builtin.
func (w *walk) leaveOwnFrame(f *frame, builtin uint64) unwind.End {
	if f.isReturn {
		return w.leaveFrame()
	}
	if rule := w.unlessFramed(w.ruleInBuiltin(builtin), f); rule != nil {
		if trial := *w.Cursor; trial.Step(rule) == unwind.More && w.Owns(trial.PC()) {
			*w.Cursor = trial
			return unwind.More
		}
	}
	return w.leaveFrame()
}

// isBuiltinFunction reports whether a closure is that of a function without a script.
func (w *walk) isBuiltinFunction(closure object) bool {
	shared := w.functionOf(closure)
	return w.typeOf(shared) == w.types.function && w.typeOf(w.peek(shared, w.functionScript)) != w.types.script &&
		w.bytecodeOf(shared) == 0
}

// isBeingBuilt reports whether a builtin was interrupted while it made the frame of a function that has not run yet.
func (w *walk) isBeingBuilt(f *frame) bool {
	return !f.isReturn && f.fp-w.Cursor.SP() < vectorSlot && !w.process.Locate(w.returnAddress()).IsGenerated
}

// addInterpreted adds the frame of an interpreted function, if the frame can be shown to be one.
func (w *walk) addInterpreted(f *frame, kind callerKind) bool {
	if !f.looksInterpreted() {
		return false
	}
	f.isUnoptimised = kind == interpreterCaller
	c := w.bytecodeAt(f)
	if c == nil {
		return false
	}
	// Both the slot and the register count from the tagged address of the array.
	addr := uint64(f.bytecode) + uint64(f.offset.smi())
	// The interpreter saves its place only before a call, so the registers know better while no call is under way.
	array, _ := w.Cursor.Get(w.machine.bytecodeArray)
	offset, _ := w.Cursor.Get(w.machine.bytecodeOffset)
	if isInnermost := len(w.Frames) <= 1; isInnermost && object(array) == f.bytecode && c.Contains(array+offset) {
		addr = array + offset
	}
	if !c.Contains(addr) {
		addr = c.Lo
	}
	w.addCode(c, addr+1, true) // the address of a caller is looked up one byte early
	return true
}

// addWithoutLine adds a function whose frame has its bytecode, but no place in it. Baseline code
// jumps to a builtin to leave its frame, and so leaves no return address.
func (w *walk) addWithoutLine(f *frame) bool {
	f.isUnoptimised = false
	c := w.bytecodeAt(f)
	if c != nil {
		w.addCode(c, c.Lo+1, true)
	}
	return c != nil
}

// bytecodeAt returns the bytecode in a frame's slot, or nil. A slot that may be stale needs a witness.
func (w *walk) bytecodeAt(f *frame) *code {
	if !f.bytecode.isPointer() {
		return nil
	}
	start := w.addressIn(f.bytecode, unknownOffset)
	c := w.confirmed(start, f, func() *code { return w.decodeBytecode(f.bytecode, w.witnessesOf(f)) })
	if c == nil || c.kind != interpreted || c.Lo != start || !f.isUnoptimised && !w.isWitnessed(c, f) {
		return nil
	}
	return c
}

// addHiddenCaller adds the compiled function that has called a builtin without a frame. The stack also
// has return addresses of calls that are over, so only one into the function that owns the frame counts.
func (w *walk) addHiddenCaller(f *frame) bool {
	for pc := range w.returnCandidates(f) {
		if !w.process.Locate(pc).IsGenerated {
			continue
		}
		caller := *f
		caller.pc, caller.isReturn, caller.isUnoptimised = pc, true, false
		if known := w.knownAt(caller.site()); known != nil && known.gone == 0 && !w.isWitnessed(known, &caller) {
			continue
		}
		c := w.generatedAt(&caller)
		isOwner := c != nil && c.kind != interpreted && w.isWitnessed(c, &caller)
		if isOwner && w.machine.endsWithCall(c.observed.Bytes[:pc-c.Lo]) {
			w.addCode(c, pc, true)
			return true
		}
	}
	return false
}

// returnCandidates yields what may be the return address of a builtin without a frame, likeliest
// first. A builtin holds that address in a register while it moves its arguments.
func (w *walk) returnCandidates(f *frame) iter.Seq[uint64] {
	const mostWords = 128 // the entry of the deoptimiser saves all registers
	c := w.Cursor
	return func(yield func(uint64) bool) {
		more := yield(w.returnAddress())
		for register := arch.Register(0); more && !f.isReturn && register < arch.Registers; register++ {
			value, isKnown := c.Get(register)
			more = !isKnown || yield(c.Plain(value))
		}
		for at := c.SP(); more && at < min(f.fp, c.SP()+mostWords*remote.WordSize); at += remote.WordSize {
			more = yield(c.Plain(w.Word(at)))
		}
	}
}
