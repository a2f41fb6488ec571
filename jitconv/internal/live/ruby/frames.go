package ruby

import (
	"github.com/jitconv/jitconv/jitconv/internal/live"
	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
	"github.com/jitconv/jitconv/jitconv/internal/remote"
)

// These are fields of an rb_control_frame_t.
const framePC, frameSequence, frameEnvironment = 0, 16, 32

// These are flags of a frame's environment, which vm_core.h calls VM_FRAME_MAGIC_*, VM_FRAME_FLAG_FINISH
// and VM_ENV_FLAG_LOCAL.
const (
	kindMask                                      = 0x7fff0001
	kindMethod, kindBlock, kindClass, kindTop     = 0x11110001, 0x22220001, 0x33330001, 0x44440001
	kindNativeMethod, kindNativeBlock             = 0x55550001, 0x66660001
	kindEval, kindRescue, kindDummy               = 0x77770001, 0x78880001, 0x79990001
	calledByNativeCode, hasNoEnclosingEnvironment = 0x20, 0x2
)

// An environment is the three words that end a frame's variables.
type environment struct {
	// entry is the method's entry, or something else.
	entry uint64
	// enclosing is, in a block, the environment of the code around that block.
	enclosing uint64
	flags     uint64
}

func (t *thread) environmentAt(addr uint64) environment {
	const tags = 3
	words := t.r.Bytes(addr-2*remote.WordSize, 3*remote.WordSize)
	return environment{entry: word(words, 0), enclosing: word(words, 8) &^ tags, flags: word(words, 16)}
}

// readFrames returns the frames of an execution context. They lie at the end of its stack, innermost first.
func (t *thread) readFrames(context []byte) live.Reading {
	reading := live.NewReading(t.depth)
	start, first := word(context, contextStack), word(context, contextFrame)
	end := start + word(context, contextStackSize)*remote.WordSize
	t.r.Require(start < first && first <= end && (end-first)%t.frameSize == 0)
	count := (end - first) / t.frameSize
	if count > live.MostHeapFrames {
		count, reading.End = live.MostHeapFrames, unwind.Cut
	}
	// The frame below a rescue or ensure clause has already moved on to the code after that clause.
	isBelowRescue := false
	for frames := t.r.Bytes(first, count*t.frameSize); len(frames) > 0 && !t.r.Failed; frames = frames[t.frameSize:] {
		env := t.environmentAt(word(frames, frameEnvironment))
		f := t.frameOf(frames, env, len(reading.Frames) == 0)
		if f.Code == nil {
			continue
		}
		if isBelowRescue {
			f.Offset = live.NoOffset
		}
		reading.Frames, isBelowRescue = append(reading.Frames, f), env.flags&kindMask == kindRescue
	}
	return reading
}

// frameOf decodes a control frame. The result has no code if the frame is only Ruby's bookkeeping.
func (t *thread) frameOf(frame []byte, env environment, isLeaf bool) live.HeapFrame {
	switch env.flags & kindMask {
	case kindDummy, kindNativeBlock:
		return live.HeapFrame{}
	case kindNativeMethod:
		return live.HeapFrame{Code: t.nativeMethod(env.entry), Offset: live.NoOffset}
	case kindMethod, kindBlock, kindClass, kindTop, kindEval, kindRescue:
	default:
		t.r.Require(false)
	}
	pc := word(frame, framePC)
	if loadsExtension := env.flags&kindMask == kindTop && pc == 0; loadsExtension {
		return live.HeapFrame{}
	}
	if isLeaf && t.isHalfPushed(frame, env) {
		return live.HeapFrame{}
	}
	f := t.functionAt(call{word(frame, frameSequence), t.methodEnvironment(env).entry}, pc)
	if f == nil {
		return live.HeapFrame{}
	}
	offset := uint64(live.NoOffset)
	// Compiled code leaves the pc of an earlier frame in place, until it makes a call.
	if position := f.positionOf(pc); position <= f.length {
		offset = offsetOf(position, isLeaf)
	}
	return live.HeapFrame{Code: &f.Code, Offset: offset, IsEntry: env.flags&calledByNativeCode != 0}
}

// isHalfPushed reports whether a frame still has the sequence of an earlier call. The YJIT of 3.1 writes a new
// frame's environment, then makes the frame current, and only then fills the frame in.
func (t *thread) isHalfPushed(frame []byte, env environment) bool {
	const typeBits, hasSequence, sequenceAt = 0xf, 0, 8 // of an rb_method_definition_t
	if !t.pushesEarly || env.flags&kindMask != kindMethod {
		return false
	}
	if kind := t.flagsOf(env.entry) & internalMask; kind != internalEntry { // the new environment overlaps the old one
		return kind != internalSpecials
	}
	definition := t.r.Bytes(t.r.Pointer(env.entry+entryDefinition), sequenceAt+remote.WordSize)
	return word(definition, 0)&typeBits == hasSequence && word(definition, sequenceAt) != word(frame, frameSequence)
}

// methodEnvironment returns the outermost environment around a block's.
func (t *thread) methodEnvironment(env environment) environment {
	const deepest = 256
	for depth := 0; env.flags&hasNoEnclosingEnvironment == 0 && t.r.Require(depth < deepest); depth++ {
		env = t.environmentAt(env.enclosing)
	}
	return env
}

// ownerOf returns the class of a method, given its environment's entry. It is 0 outside of all methods.
func (t *thread) ownerOf(entry uint64) uint64 {
	const specialsEntry = 8
	if t.flagsOf(entry)&internalMask == internalSpecials { // which holds $~ and $_, once the method has set them
		entry = t.r.Pointer(entry + specialsEntry)
	}
	if t.flagsOf(entry)&internalMask != internalEntry {
		return 0
	}
	return t.r.Pointer(entry + t.entryOwner)
}
