package hotspot

import (
	"slices"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/live"
	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
)

// Walk implements [live.Reader].
func (vm *jvm) Walk(stack *live.Stack) (end unwind.End) {
	vm.judge.Poll(stack.Time)
	c := stack.Cursor
	w := &walk{jvm: vm, Stack: stack, isLeaf: c.Interrupted, checks: mostChecks}
	first := frame{pc: c.PC(), sp: c.SP(), fp: w.register(vm.machine.abi.FP)}
	var s site
	if c.Interrupted {
		s, end = w.leaveLeaf(first)
	} else if s, end = w.check(first); end != unwind.More {
		w.addCaller(first.pc)
	}
	s.isLoose = true // its callee may be native code, for which it has pushed more than its frame
	for end == unwind.More && s.kind != inNative {
		w.add(s)
		s, end = w.callerOf(s)
	}
	if w.isLeaf {
		w.addLeaf(first.pc)
	}
	if end == unwind.More {
		c.ReturnTo(s.pc, s.sp, s.fp)
	}
	return end
}

// A walk goes over the frames between two native ones.
type walk struct {
	*jvm
	*live.Stack
	// isLeaf is set until the innermost frame has been added.
	isLeaf bool
	// checks is how many more frames may be looked at, and guesses how many nested guesses are being tried out.
	checks, guesses int
}

// mostChecks is several times the frames that a copy of the stack can hold.
const mostChecks = 1 << 14

// A frame is the three registers that lead to all others.
type frame struct{ pc, sp, fp uint64 }

// A site is a frame that has made a call.
type site struct {
	frame
	kind siteKind
	blob *blob
	// isLoose is set if there may be more on the stack than the frame itself.
	isLoose bool
	// method and bytecode are set in the interpreter.
	method   *method
	bytecode uint64
}

type siteKind uint8

const (
	inNative siteKind = iota
	inInterpreter
	inCompiled
	inStub
	// inCallStub is the frame through which native code calls Java.
	inCallStub
	// atBarrier is the return barrier, which stands for the frames of a virtual thread that are not on the stack.
	atBarrier
)

// codeAt returns the blob whose code held an address at the sample's time, or nil. It logs that blob.
func (w *walk) codeAt(addr uint64) *blob {
	b := w.blobAt(addr, w.Time)
	if b == nil {
		return nil
	}
	if w.logBlob(b); b.Logged == nil || !b.Logged.Contains(addr) {
		return nil
	}
	b.Ran = w.Time
	return b
}

func (w *walk) addLeaf(addr uint64) {
	w.isLeaf = false
	w.Add(addr, false)
}

// addCaller adds a frame that has made a call. It is the innermost frame if its callee has all but returned.
func (w *walk) addCaller(addr uint64) {
	if w.isLeaf {
		w.addLeaf(addr - 1)
	} else {
		w.Add(addr, true)
	}
}

func (w *walk) add(s site) {
	switch s.kind {
	case inInterpreter:
		w.logInterpreted(s.method, w.Time)
		w.addCaller(s.bytecode + 1)
	case atBarrier:
		w.HasGap = true
		w.addCaller(w.log.Mark("[earlier frames of a virtual thread]", w.Time))
	default:
		w.addCaller(s.pc)
	}
}

// The slots of an interpreted frame, in bytes below its frame pointer.
const callersSPSlot, methodSlot = 1 * wordSize, 3 * wordSize

// recordSize is the size of a frame record: a saved frame pointer and a return address.
const recordSize = 2 * wordSize

// below returns the caller whose frame pointer and address lie just below its stack pointer.
func (w *walk) below(sp uint64) frame {
	return frame{pc: w.Word(sp - wordSize), sp: sp, fp: w.Word(sp - recordSize)}
}

// ifCopied returns Cut unless the sample's copy of the stack reaches up to an address.
func (w *walk) ifCopied(end uint64) unwind.End {
	_, outcome := w.Cursor.Load(end - wordSize)
	return outcome
}

// callerOf returns the next frame, or why there is none.
func (w *walk) callerOf(s site) (site, unwind.End) {
	top := s.fp + recordSize
	if s.kind != inInterpreter && s.kind != inCallStub {
		top = s.sp + max(s.blob.frameSize, recordSize)
	}
	if end := w.ifCopied(top); end != unwind.More {
		return site{}, end
	}
	caller := w.below(top)
	switch {
	case s.kind == inCallStub:
		caller.pc = w.Cursor.Plain(caller.pc)
		return site{frame: caller}, unwind.More
	case s.kind == inInterpreter:
		return w.callerOfInterpreted(caller, w.Word(s.fp-callersSPSlot))
	case s.kind == inCompiled && !s.isLoose:
		return w.check(caller)
	case s.kind == inCompiled:
		return w.guess(w.aboveFrame(s.frame, s.blob))
	}
	return w.guessStubsCaller(s.frame, s.blob, nil)
}

// callerOfInterpreted checks the caller of an interpreted frame. above is that caller as the frame record
// gives it, and savedSP the stack pointer that the interpreter has saved for it.
func (w *walk) callerOfInterpreted(above frame, savedSP uint64) (site, unwind.End) {
	lowest := above.sp - wordSize // a method handle takes its last argument off the caller's stack
	above.sp = max(savedSP, lowest)
	s, end := w.check(above)
	// On AArch64, an interpreted caller lends the part of its frame that it is not using.
	if savedSP < lowest && s.kind != inInterpreter && s.kind != inCallStub {
		return s, unwind.Lost
	}
	return s, end
}

// check returns the site of a frame, if its address is one in the code cache that a call can return to.
func (w *walk) check(f frame) (site, unwind.End) {
	const mostArguments = 4096 // bytes, with what the call stub saves
	f.pc = w.Cursor.Plain(f.pc)
	if w.checks--; w.checks < 0 || f.sp%wordSize != 0 {
		return site{}, unwind.Lost
	}
	s := site{frame: f, blob: w.codeAt(f.pc)}
	isValid := true
	switch {
	case s.blob == nil:
		isValid = false
	case f.pc == w.callStubReturn:
		s.kind, isValid = inCallStub, f.fp-f.sp < mostArguments
	case s.blob.kind == interpreter:
		return w.checkInterpreted(f)
	case s.blob.kind.isMethod():
		return w.checkCompiled(s)
	case w.followsCall(f.pc):
		s.kind = inStub
	default:
		s.kind, isValid = atBarrier, strings.Contains(strings.ToLower(s.blob.name), "continuation")
	}
	return s, moreIf(isValid)
}

func moreIf(isValid bool) unwind.End {
	if isValid {
		return unwind.More
	}
	return unwind.Lost
}

func (w *walk) checkCompiled(s site) (site, unwind.End) {
	b := s.blob
	if isDeoptimized := s.pc >= b.stubs; isDeoptimized {
		var end unwind.End
		if s.pc, end = w.Cursor.Load(s.sp + b.originalPC); end != unwind.More {
			return s, end
		}
		s.pc = w.Cursor.Plain(s.pc)
	}
	if !b.Logged.Contains(s.pc) {
		return s, unwind.Lost
	}
	// A call that cannot stop at a safepoint has no PcDesc.
	_, isDescribed := slices.BinarySearch(b.described, uint32(s.pc-b.Logged.Lo))
	s.kind, s.isLoose = inCompiled, !isDescribed
	return s, moreIf(isDescribed || w.followsCall(s.pc))
}

func (w *walk) checkInterpreted(f frame) (site, unwind.End) {
	const largest = 1 << 20
	s := site{frame: f, kind: inInterpreter}
	if f.fp%wordSize != 0 || f.fp-f.sp > largest || f.fp-f.sp < w.machine.bytecodeSlot*wordSize {
		return s, unwind.Lost
	}
	if end := w.ifCopied(f.fp); end != unwind.More {
		return s, end
	}
	if s.method = w.methodAt(w.Word(f.fp-methodSlot), w.Time); s.method == nil {
		return s, unwind.Lost
	}
	s.bytecode = w.Word(f.fp - w.machine.bytecodeSlot*wordSize)
	if isNative := s.method.bytecodes.Len() == 0; isNative {
		s.bytecode = s.method.bytecodes.Lo
		return s, unwind.More
	}
	return s, moreIf(s.method.bytecodes.Contains(s.bytecode))
}

// followsCall reports whether the instruction before an address is a call.
func (w *walk) followsCall(addr uint64) bool {
	const longestCall = 8
	return w.machine.endsInCall(w.reader().Bytes(addr-longestCall, longestCall))
}
