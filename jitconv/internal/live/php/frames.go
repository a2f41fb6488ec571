package php

import (
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/live"
	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
	"github.com/jitconv/jitconv/jitconv/internal/remote"
)

// A thread is one of the kernel's. Only one in a process runs PHP's code, but libraries may start others.
type thread struct {
	*interpreter
	// functions holds those that have been seen. versions holds their code, which outlasts their addresses.
	functions map[identity]*function
	versions  map[version]*live.Code

	// These fields serve the current reading.
	r       remote.Reader
	reading live.Reading
	// confirmed holds the functions that the reading has met, by address.
	confirmed map[uint64]*function
	// request is the time at which the current request began, or 0 if PHP has not needed that.
	request uint64
	// now is the time of the sample.
	now uint64
	// placed counts the frames up to the last one that is written in PHP.
	placed int
}

// Read implements [live.ThreadReader].
func (t *thread) Read(m *live.Moment) live.Reading {
	const largestStack = 64 << 20
	t.r, t.placed = remote.Reader{Memory: m.Memory, Scratch: m.Scratch}, 0
	t.reading = live.NewReading(len(t.reading.Frames))
	t.now = m.Time
	clear(t.confirmed)
	innermost := t.r.Number(t.globals, t.globalsFrame)
	// The frames belong to another native stack in a library's thread, and while PHP switches between fibers.
	if innermost != 0 && t.r.Require(t.r.Number(t.globals, t.globalsBailout)-m.Cursor.SP() < largestStack) {
		t.request = t.r.Number(t.server, t.serverRequestTime)
		t.addFrames(innermost)
	}
	if t.r.Failed {
		return live.Reading{}
	}
	return t.reading
}

// addFrames adds a frame and its callers. The callers of a fiber are those that have resumed it.
func (t *thread) addFrames(addr uint64) {
	const noFiber = -1
	inFiber := noFiber
	for steps := 0; addr != 0 && !t.r.Failed; steps++ {
		if len(t.reading.Frames) >= live.MostHeapFrames || !t.r.Require(steps < 4*live.MostHeapFrames) {
			t.reading.End = unwind.Cut
			break
		}
		frame := t.r.Bytes(addr, t.frameSize)
		if t.frameFunction.In(frame) == 0 {
			t.addDelegators(t.frameObject.In(frame))
		} else if f := t.functionAt(t.frameFunction.In(frame)); !f.startsFiber {
			t.add(f, t.frameInstruction.In(frame), t.frameFlags.In(frame)&t.entryFlag != 0)
		} else if inFiber == noFiber {
			t.endNativeStack()
			inFiber = len(t.reading.Frames)
		}
		addr = t.framePrevious.In(frame)
	}
	if inFiber != noFiber {
		t.reading.Suspended = len(t.reading.Frames) - inFiber
	} else if t.reading.End == unwind.Whole {
		t.endNativeStack()
	}
}

// add adds a call of a function. An internal function runs in no loop, so it joins the frames of its caller.
func (t *thread) add(f *function, instruction uint64, isEntry bool) {
	if f.code == nil {
		return
	}
	frame := live.HeapFrame{Code: f.code, Offset: live.NoOffset}
	if f.instructions != 0 {
		frame.IsEntry, t.placed = isEntry, len(t.reading.Frames)+1
		frame.IsDestructor = f.name == "__destruct"
		// A frame that handles an exception stands at an instruction outside its code.
		if offset := instruction - f.instructions; offset < f.code.Size {
			frame.Offset = offset
		}
	}
	if len(t.reading.Frames) == 0 {
		t.reading.Instructions = f.instructions
	}
	t.reading.Frames = append(t.reading.Frames, frame)
}

// endNativeStack drops the internal functions that no PHP code has called. The native frames show those.
func (t *thread) endNativeStack() {
	t.reading.Frames = t.reading.Frames[:t.placed]
	t.r.Require(t.placed == 0 || t.reading.Frames[t.placed-1].IsEntry)
}

// addDelegators adds the generators that wait in "yield from" for the one that runs, which is the last frame so far.
// One frame without a function stands for them all, and has the outermost as its object.
func (t *thread) addDelegators(generator uint64) {
	if generator == 0 || t.placed == 0 {
		return
	}
	var frames []uint64
	for inner := t.r.Number(generator, t.generatorInner); inner != 0; inner = t.r.Number(inner, t.generatorInner) {
		if !t.r.Require(len(frames) < live.MostHeapFrames) {
			return
		}
		frames, generator = append(frames, t.r.Number(generator, t.generatorFrame)), inner
	}
	for _, addr := range slices.Backward(frames) {
		frame := t.r.Bytes(addr, t.frameSize)
		t.reading.Frames[t.placed-1].IsEntry = false
		// A generator that waits already stands at its next instruction.
		t.add(t.functionAt(t.frameFunction.In(frame)), t.frameInstruction.In(frame)-t.instructionSize, true)
	}
}
