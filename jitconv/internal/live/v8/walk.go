package v8

import (
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/live"
	"github.com/jitconv/jitconv/jitconv/internal/native/prologue"
	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
	"github.com/jitconv/jitconv/jitconv/internal/remote"
)

// A walk is that over one run of V8's frames in a sample.
type walk struct {
	*reader
	*live.Stack
	hasLookedAhead bool
}

// Walk implements [live.Reader].
func (r *reader) Walk(stack *live.Stack) unwind.End {
	r.lookAfter(stack.Time)
	w := &walk{reader: r, Stack: stack}
	for {
		f, end := w.current(), unwind.More
		switch place := r.process.Locate(f.pc); {
		case place.IsGenerated:
			end = w.leaveGenerated(&f, place)
		case r.process.Untabled.Contains(place.InBinary):
			end = w.leaveBuiltin(&f, r.process.Base+place.InBinary)
		default:
			return unwind.More
		}
		if end != unwind.More {
			return end
		}
	}
}

// leaveFrame steps past the frame at the frame pointer.
func (w *walk) leaveFrame() unwind.End { return w.Cursor.Step(w.frameRecord) }

// leaveGenerated adds a frame in anonymous memory, and steps to its caller.
func (w *walk) leaveGenerated(f *frame, place live.Place) unwind.End {
	rule := w.ruleWithoutFrame(f)
	if isHalfBuilt := f.fp-w.Cursor.SP() < closureSlot; rule != nil || !f.isReturn && isHalfBuilt {
		closure, _ := w.Cursor.Get(w.machine.closure)
		*f = frame{pc: f.pc, closure: object(closure)}
	}
	f.isUnoptimised = true // which only counts if the code turns out to be baseline code
	switch c := w.generatedAt(f); {
	case c == nil || c.kind == stub && f.marker == w.regExpFrame:
		w.addUnknown(f, place)
	case c.kind == builtinCopy:
		*f = w.current()
		return w.leaveBuiltin(f, f.pc+c.toOriginal)
	case c.kind == stub: // such as a copy of the interpreter's entry
		if !place.IsLogged { // V8's own dump has a better name
			w.keepLogged(c)
		}
		*f = w.current()
		return w.leaveBuiltin(f, f.pc)
	default:
		w.addCode(c, f.pc, f.isReturn)
	}
	if rule != nil {
		return w.Cursor.Step(rule)
	}
	return w.leaveFrame()
}

// generatedAt returns the code that a frame has run, or nil.
func (w *walk) generatedAt(f *frame) *code {
	return w.confirmed(f.site(), f, func() *code { return w.decodeGenerated(f) })
}

// decodeGenerated reads the code that is now at a frame's address, or returns nil.
func (w *walk) decodeGenerated(f *frame) *code {
	if c := w.decodeWasm(f); c != nil {
		return c
	}
	page := f.site() / remote.PageSize
	if found := w.barren[page]; found != 0 && w.Time < found+dump.Second {
		return nil
	}
	stream := w.streamBefore(f.site())
	const usualPage = 256 << 10 // of V8's heap
	if c := w.decodeStream(stream, f); c != nil || f.site()-uint64(stream) < usualPage {
		return c
	}
	var c *code
	if f.marker != w.wasmFrame && f.marker != w.wasm.toJSFrame { // WebAssembly's wrappers have no stream
		c = w.decodeCopy(f.site())
	}
	if c == nil && stream == 0 {
		w.barren[page] = w.Time
	}
	return c
}

// addUnknown adds a frame in generated code that has not been confirmed.
func (w *walk) addUnknown(f *frame, place live.Place) {
	_, isInDump := w.logged.At(f.site())
	isBarren := w.barren[f.site()/remote.PageSize] != 0
	switch {
	case place.IsLogged: // V8's own dump has the name
		w.Add(f.pc, f.isReturn)
	case f.marker == w.regExpFrame:
		w.addMark(regExpMark, f.isReturn)
	case f.marker == w.wasmFrame:
		w.addMark(wasmMark, f.isReturn)
	case f.marker == w.wasm.toJSFrame && (f.isReturn || isBarren):
		w.Add(w.process.Log.MarkAs(toJSName, stubTraits, w.Time), f.isReturn)
	case isBarren && !isInDump && !f.isJavaScript(): // a library may generate code too
		w.Add(f.pc, f.isReturn)
	default:
		w.addMark(unreadMark, f.isReturn)
	}
}

// ruleWithoutFrame returns the unwind rule of generated code that was interrupted
// before it had made its frame, or after it had left that frame. Otherwise it returns nil.
func (w *walk) ruleWithoutFrame(f *frame) *unwind.Rule {
	if f.isReturn {
		return nil
	}
	c := w.knownAt(f.pc)
	if c == nil || c.gone != 0 {
		c = w.learnOf(w.decodeGenerated(f), c)
	}
	if c == nil || c.observed.Bytes == nil || w.isSurelyFramed(c, f) {
		return nil
	}
	if c.frames == nil {
		c.frames = prologue.New(w.process.Machine, c.observed.Bytes, prologue.Options{Framed: true})
	}
	if c.kind == jumpTable {
		return c.frames.RuleAt(0, false)
	}
	return w.unlessFramed(c.frames.RuleAt(f.pc-c.Lo, false), f)
}

// isSurelyFramed spares the reading of most machine code. Without a frame, a function has its return address at hand.
func (w *walk) isSurelyFramed(c *code, f *frame) bool {
	return !w.Owns(w.returnAddress()) && !w.Owns(w.Word(w.Cursor.SP()+remote.WordSize)) && w.isWitnessed(c, f)
}

// unlessFramed returns a rule if it says that the frame pointer is still, or again, the caller's.
func (w *walk) unlessFramed(rule *unwind.Rule, f *frame) *unwind.Rule {
	if rule == nil {
		return nil
	}
	abi := w.process.Machine.ABI
	_, hasSavedFP := rule.Where(abi.FP)
	depth, isConstant := rule.Depth(abi)
	isBetweenPushAndMove := isConstant && depth == frameRecordSize && f.fp != w.Cursor.SP()
	if hasSavedFP && !isBetweenPushAndMove {
		return nil
	}
	return rule
}
