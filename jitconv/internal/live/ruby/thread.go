package ruby

import (
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/live"
	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
	"github.com/jitconv/jitconv/jitconv/internal/remote"
)

// These are the first fields of an rb_execution_context_t. The size of its stack is in words.
const contextStack, contextStackSize, contextFrame, contextTag = 0, 8, 16, 24

// A thread is one of the kernel's.
type thread struct {
	objects
	in *interpreter
	// state is the rb_thread_t that the thread has last run, or 0.
	state uint64
	// searchedStack is when the native stack was last searched in vain.
	searchedStack uint64
	// depth is the number of frames in the last reading.
	depth int
	// tags is reused by each reading.
	tags      []tag
	sightings map[call]sighting

	// now and cursor are those of the current sample.
	now    uint64
	cursor *unwind.Cursor
}

// Read implements [live.ThreadReader].
func (t *thread) Read(m *live.Moment) live.Reading {
	t.r = remote.Reader{Memory: m.Memory, Scratch: m.Scratch}
	t.now, t.cursor = m.Time, m.Cursor
	context := t.contextOf(t.state, m.Cursor.SP())
	if context == nil {
		context = t.findContext()
	}
	if context == nil {
		return live.Reading{}
	}
	reading := t.readFrames(context)
	t.addLoops(&reading, word(context, contextTag))
	if t.r.Failed {
		return live.Reading{}
	}
	t.depth = len(reading.Frames)
	return reading
}

// contextOf returns the execution context of the fiber that an rb_thread_t runs, if a stack pointer lies in
// that fiber's native stack. Otherwise it returns nil.
func (t *thread) contextOf(state, sp uint64) []byte {
	const largestStack = 1 << 30
	stackLimitAt := t.contextStackStart + 2*remote.WordSize
	t.r.Failed = !isPointer(state)
	context := t.r.Bytes(t.r.Pointer(state+t.threadContext), stackLimitAt+remote.WordSize)
	used := word(context, t.contextStackStart) - sp
	isOnItsStack := used < min(word(context, stackLimitAt), largestStack)
	if !isOnItsStack || word(context, t.contextThread) != state || word(context, contextStack) == 0 {
		return nil
	}
	return context
}

// findContext tries each register as a pointer to an execution context, and then the words of the stack.
func (t *thread) findContext() []byte {
	const betweenSearches, mostTries = dump.Second / 50, 400
	var tried []uint64
	sp := t.cursor.SP()
	try := func(value uint64) []byte {
		if _, end := t.cursor.Load(value); end == unwind.More || !isPointer(value) || slices.Contains(tried, value) {
			return nil
		}
		tried, t.r.Failed = append(tried, value), false
		state := t.r.Pointer(value + t.contextThread)
		context := t.contextOf(state, sp)
		if context != nil {
			t.state = state
		}
		return context
	}
	for register := range arch.Register(arch.Registers) {
		value, _ := t.cursor.Get(register)
		if context := try(value); context != nil {
			return context
		}
	}
	if t.searchedStack != 0 && t.now < t.searchedStack+betweenSearches { // the thread may not be Ruby's at all
		return nil
	}
	for addr := sp; len(tried) < mostTries; addr += remote.WordSize {
		value, end := t.cursor.Load(addr)
		if end != unwind.More {
			break
		}
		if context := try(value); context != nil {
			return context
		}
	}
	t.searchedStack = t.now
	return nil
}
