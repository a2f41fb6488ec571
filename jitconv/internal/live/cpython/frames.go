package cpython

import (
	"github.com/jitconv/jitconv/jitconv/internal/live"
	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
)

// instructionSize is that of a _Py_CODEUNIT.
const instructionSize = 2

// addFrames adds the frames of one state. The versions differ in how they show that native code has made a call:
//
//   - Until 3.10, it makes all calls.
//   - 3.11 sets is_entry, and has a _PyCFrame on the native stack for each such frame.
//   - Later versions put a frame without code on the native stack, as the caller.
func (t *thread) addFrames(reading *live.Reading, state uint64) {
	var loop, addr uint64
	if t.has(threadLoop) {
		loop = t.field(state, threadLoop)
		addr = t.field(loop, loopFrame)
	} else {
		addr = t.field(state, threadFrame)
	}
	var known *function
	for steps := 0; addr != 0 && !t.r.Failed; steps++ {
		if len(reading.Frames) >= live.MostHeapFrames || !t.r.Require(steps < 4*live.MostHeapFrames) {
			reading.End = unwind.Cut
			return
		}
		frame := t.r.Bytes(addr, t.frameSize)
		if t.has(frameOwner) && t.small(frame, frameOwner, 1) == t.at[entryOwner] {
			markEntry(reading.Frames, addr)
		} else if known = t.functionOf(frame, known); known != nil && !known.isHidden {
			f := live.HeapFrame{Code: &known.Code, Offset: t.offsetOf(frame, known), IsEntry: !t.has(threadNativeID)}
			reading.Frames = append(reading.Frames, f)
		}
		if t.has(frameIsEntry) && t.small(frame, frameIsEntry, 1) != 0 {
			markEntry(reading.Frames, loop)
			loop = t.field(loop, loopPrevious)
		}
		addr = t.word(frame, framePrevious)
	}
	t.r.Require(len(reading.Frames) == 0 || reading.Frames[len(reading.Frames)-1].IsEntry)
}

// markEntry notes that native code has called the last of the frames, unless that is known already.
func markEntry(frames []live.HeapFrame, anchor uint64) {
	if last := len(frames) - 1; last >= 0 && !frames[last].IsEntry {
		frames[last].IsEntry, frames[last].Anchor = true, anchor
	}
}

// offsetOf returns that of a frame's current instruction.
func (t *thread) offsetOf(frame []byte, f *function) uint64 {
	var offset int64
	switch {
	case t.minor < 10:
		offset = int64(int32(t.small(frame, frameInstruction, 4)))
	case t.minor == 10:
		offset = int64(int32(t.small(frame, frameInstruction, 4))) * instructionSize
	default:
		offset = int64(t.word(frame, frameInstruction) - t.instructionsOf(frame, f))
	}
	if hasNotStarted := -instructionSize <= offset && offset < 0; hasNotStarted {
		return 0
	}
	t.r.Require(uint64(offset) < f.Size && offset%instructionSize == 0)
	return uint64(offset)
}

// instructionsOf returns the address of the bytecode that a frame runs, from 3.11 on.
func (t *thread) instructionsOf(frame []byte, f *function) uint64 {
	if t.has(frameCopy) && t.small(frame, frameCopy, 4) != 0 {
		copies := t.field(f.addr, codeCopies)
		return t.field(copies+8*t.small(frame, frameCopy, 4), copiesStart)
	}
	return f.addr + t.at[codeInstructions]
}
