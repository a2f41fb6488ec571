package live

import (
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// A Heap puts the frames that a [HeapReader] has read into the native stacks of one process.
//
// The frames up to each entry are a run. Each run takes the place of one frame of the interpreter's loop:
//
//	native stack   adler32  loop    list_sort  loop          main
//	reading                 b  key             sorter  <module>
//	merged         adler32  b  key  list_sort  sorter  <module>  main
//
// A run with an anchor belongs to the native frame that holds that address. Other runs are counted off.
type Heap struct {
	Reader HeapReader

	locate func(addr uint64) Place
	log    *Log
	traits dump.Traits
	// loopSize is the size of the loop's frames, or 0. model is nil until a loop with an anchor has been seen.
	loopSize uint64
	model    *loopFrame
	// loopReturn is where the last call from a [SavedLoop] returns to, or 0. That loop may have no symbol.
	loopReturn uint64
	// loop is nil unless the reader is an [UnanchoredReader].
	loop *Loop

	// These fields belong to the stack that is being merged.
	stack     *Stack
	end       unwind.End
	runs      []run
	native    []Frame
	crossings []crossing
	isInFiber bool
}

// A run is the frames up to an entry.
type run struct {
	frames []HeapFrame
	// loop is the index of the native frame that runs them, or unplaced.
	loop int
}

const unplaced = -1

func (r *run) anchor() uint64 { return r.frames[len(r.frames)-1].Anchor }

// A loopFrame is a native frame of the loop, with its anchor and its caller's stack pointer.
type loopFrame struct {
	Frame
	anchor, top uint64
}

// NewHeap returns the merger for a process. engine is the runtime's name in the package runtimes.
func NewHeap(reader HeapReader, engine string, p *Process) *Heap {
	traits := dump.Traits{Runtime: engine, Tier: runtimes.Interpreted}
	h := &Heap{Reader: reader, locate: p.Locate, log: p.Log, traits: traits}
	if unanchored, isUnanchored := reader.(UnanchoredReader); isUnanchored {
		h.loop = unanchored.Loop()
	}
	return h
}

// Walk fills a stack with native and interpreted frames. walkNative adds the frames from the stack's cursor on.
// If the reading is unknown or does not fit, a mark stands for the interpreted frames.
func (h *Heap) Walk(stack *Stack, reading Reading, walkNative func() unwind.End) unwind.End {
	if h.loop != nil {
		stack.Keep = h.loop.Position
	}
	h.stack, h.end = stack, walkNative()
	if h.loop != nil {
		h.crossGaps(reading.Suspended > 0, walkNative)
	}
	h.split(reading.Frames)
	isKnown := reading.End == unwind.Whole || reading.End == unwind.Cut
	if !isKnown || !h.place(reading, walkNative) {
		h.markUnread()
		return h.end
	}
	if reading.End == unwind.Cut && len(h.runs) > 0 {
		if outermost := h.runs[len(h.runs)-1].loop; outermost != unplaced {
			stack.Frames = stack.Frames[:outermost+1]
		}
		h.end = unwind.Cut
	}
	h.replaceLoops()
	return h.end
}

func (h *Heap) split(frames []HeapFrame) {
	h.runs = h.runs[:0]
	start := 0
	for i, f := range frames {
		if f.IsEntry || i == len(frames)-1 {
			h.runs = append(h.runs, run{frames[start : i+1], unplaced})
			start = i + 1
		}
	}
}

// place finds the loop of each run, and reports whether the runs fit the native stack.
// Runs stay unplaced beyond the point at which the native stack ends early.
func (h *Heap) place(reading Reading, walkNative func() unwind.End) bool {
	if h.loop != nil {
		return h.placeUnanchored(reading)
	}
	if len(reading.Loops) > 0 {
		return h.placeSaved(reading.Loops, walkNative)
	}
	if len(h.runs) == 0 || h.runs[0].anchor() == 0 {
		return h.placeByCount(reading.End == unwind.Whole)
	}
	next := 0
	for i := range h.runs {
		r := &h.runs[i]
		if r.anchor() == 0 { // the reading is cut within this run
			r.loop = h.find(next, h.isOwned)
			break
		}
		if r.loop = h.loopAround(r.anchor(), next); r.loop == unplaced {
			r.loop = h.resumeAt(r.anchor(), next, walkNative)
		}
		if r.loop == unplaced {
			isPastAnchor := func(f Frame) bool { return f.SP > r.anchor() }
			return h.end != unwind.Whole && !slices.ContainsFunc(h.stack.Frames, isPastAnchor)
		}
		next = r.loop + 1
	}
	return true
}

// placeByCount gives each run the next loop.
func (h *Heap) placeByCount(isReadingWhole bool) bool {
	loops := h.all(h.isOwned)
	if len(loops) > 0 && loops[len(loops)-1] > 0 {
		h.loopSize = h.sizeOf(loops[len(loops)-1])
	}
	if isReadingWhole && h.end == unwind.Whole && len(loops) < len(h.runs) {
		// Compilers move the cold part of the loop elsewhere, where only the size of its frame gives it away.
		loops = h.all(func(i int) bool { return h.isOwned(i) || h.loopSize != 0 && h.sizeOf(i) == h.loopSize })
	}
	if isStartingOrEnding := len(loops) == len(h.runs)+1 && loops[0] == 0; isStartingOrEnding {
		loops = loops[1:]
	}
	for i := range min(len(loops), len(h.runs)) {
		h.runs[i].loop = loops[i]
	}
	if len(loops) <= len(h.runs) {
		return len(loops) == len(h.runs) || h.end != unwind.Whole
	}
	// A library of coroutines, such as greenlet, starts a new list of frames on top of other loops.
	isForeign := func(i int) bool { return h.locate(h.stack.Frames[i].Addr).InBinary == 0 }
	if len(h.runs) == 0 || !isReadingWhole {
		return !isReadingWhole
	}
	library := h.find(loops[len(h.runs)-1], isForeign)
	return library != unplaced && library < loops[len(h.runs)]
}

// loopAround returns the frame of the loop that holds an anchor, from an index on.
func (h *Heap) loopAround(anchor uint64, from int) int {
	frames := h.stack.Frames
	i := h.find(from, func(i int) bool { return i == len(frames)-1 || anchor < frames[i+1].SP })
	switch {
	case i == unplaced || anchor < frames[i].SP:
		return unplaced
	case i == len(frames)-1:
		if h.isOwned(i) && h.end == unwind.Cut && anchor-frames[i].SP < max(h.loopSize, 1) {
			return i
		}
		return unplaced
	}
	found := loopFrame{frames[i], anchor, frames[i+1].SP}
	if h.model != nil && found.top-anchor == h.model.top-h.model.anchor { // even in the loop's cold part
		return i
	}
	generated := h.find(from, h.isGenerated)
	mayBeAstray := generated != unplaced && generated < i
	if !h.isOwned(i) || mayBeAstray && h.model != nil {
		return unplaced
	}
	if !mayBeAstray {
		h.model, h.loopSize = &found, h.sizeOf(i)
	}
	return i
}

// resumeAt walks on from the loop that holds an anchor, after the walk has lost its way in generated code or
// in code without unwind tables. All frames of the loop are alike, so the anchor gives that frame's registers.
func (h *Heap) resumeAt(anchor uint64, from int, walkNative func() unwind.End) (loop int) {
	stack := h.stack
	lastSure := h.find(from, h.isGenerated)
	if lastSure == unplaced && h.end == unwind.Lost {
		lastSure = len(stack.Frames) - 1
	}
	if lastSure < max(from-1, 0) || anchor < stack.Frames[lastSure].SP {
		return unplaced
	}
	stack.Frames = stack.Frames[:lastSure+1]
	if h.model == nil {
		h.end = unwind.Lost
		return unplaced
	}
	moved := anchor - h.model.anchor
	stack.Cursor.ReturnTo(h.model.Addr, h.model.SP+moved, h.model.FP+moved)
	stack.Cursor.Interrupted = !h.model.IsReturn
	h.end = walkNative()
	if len(stack.Frames) == lastSure+1 {
		return unplaced
	}
	return lastSure + 1
}

// replaceLoops puts each run in the place of its loop, and of the code that the interpreter has generated there.
func (h *Heap) replaceLoops() {
	h.native = append(h.native[:0], h.stack.Frames...)
	h.stack.Frames = h.stack.Frames[:0]
	rest, taken := h.native, 0
	for i, r := range h.runs {
		inner := len(rest)
		if r.loop != unplaced {
			inner = r.loop - taken
		}
		callees, wasCompiled := h.withoutInterpreter(rest[:inner])
		h.stack.Frames = append(h.stack.Frames, callees...)
		h.addRun(r.frames, wasCompiled && i == 0)
		past := min(inner+1, len(rest))
		if isTrampoline := past < len(rest) && h.locate(rest[past].Addr).IsGenerated; isTrampoline {
			past++
		}
		rest, taken = rest[past:], taken+past
	}
	h.stack.Frames = append(h.stack.Frames, rest...)
}

// withoutInterpreter takes the frames that a loop has called, and drops those that only run its bytecode.
func (h *Heap) withoutInterpreter(callees []Frame) (rest []Frame, wasCompiled bool) {
	for len(callees) > 0 {
		outermost := callees[len(callees)-1]
		if h.locate(outermost.Addr).IsGenerated {
			wasCompiled = true
		} else if !h.owns(outermost) {
			break
		}
		callees = callees[:len(callees)-1]
	}
	return callees, wasCompiled
}

// addRun adds interpreted frames. Compiled code does not keep its position up to date, so it has no line.
func (h *Heap) addRun(frames []HeapFrame, isLeafCompiled bool) {
	for i, f := range frames {
		if i == 0 && isLeafCompiled {
			f.Offset = NoOffset
		}
		h.stack.Add(h.log.addressOf(f.Code, f.Offset, h.traits, h.stack.Time), len(h.stack.Frames) > 0)
	}
}

// markUnread puts a mark in the place of the innermost loop. A whole stack without a loop lacks nothing.
func (h *Heap) markUnread() {
	stack, engine := h.stack, h.traits.Runtime
	loop := h.find(0, h.isOwned)
	if loop == unplaced && h.end == unwind.Whole {
		return
	}
	// The mark replaces the frames from the first of these indexes up to the second.
	from, to := len(stack.Frames), len(stack.Frames)
	if loop != unplaced {
		callees, _ := h.withoutInterpreter(stack.Frames[:loop])
		from, to = len(callees), loop+1
	} else if generated := h.find(0, h.isGenerated); generated != unplaced { // where the walk has gone astray
		from, h.end = generated, unwind.Lost
	}
	mark := h.log.MarkAs("[unread "+engine+" frames]", dump.Traits{Runtime: engine, IsUnread: true}, stack.Time)
	stack.LacksHeap = true
	stack.Frames = slices.Replace(stack.Frames, from, to, Frame{Addr: mark, IsReturn: from > 0})
}

func (h *Heap) owns(f Frame) bool {
	if f.IsReturn && f.Addr == h.loopReturn {
		return true
	}
	if f.IsReturn {
		f.Addr--
	}
	return h.Reader.Owns(f.Addr)
}

func (h *Heap) isOwned(i int) bool { return h.owns(h.stack.Frames[i]) }

func (h *Heap) isGenerated(i int) bool { return h.locate(h.stack.Frames[i].Addr).IsGenerated }

// sizeOf returns the size of a native frame, or 0 for the last.
func (h *Heap) sizeOf(i int) uint64 {
	frames := h.stack.Frames
	return frames[min(i+1, len(frames)-1)].SP - frames[i].SP
}

// find returns the index of the first native frame that passes a test, from an index on.
func (h *Heap) find(from int, test func(int) bool) int {
	for i := from; i < len(h.stack.Frames); i++ {
		if test(i) {
			return i
		}
	}
	return unplaced
}

// all returns the indexes of the native frames that pass a test.
func (h *Heap) all(test func(int) bool) (indexes []int) {
	for i := h.find(0, test); i != unplaced; i = h.find(i+1, test) {
		indexes = append(indexes, i)
	}
	return indexes
}
