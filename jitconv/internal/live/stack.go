package live

import (
	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
)

// A Stack is a sample's stack while it is being walked.
type Stack struct {
	// Cursor stands at the first frame that has not been added yet.
	Cursor *unwind.Cursor
	// Time is when the sample was taken.
	Time uint64
	// Frames holds the frames so far, innermost first.
	Frames []Frame
	// HasGap is set if a mark among the frames stands for missing ones.
	HasGap bool
	// LacksHeap is set if a mark stands for the frames on an interpreter's heap.
	LacksHeap bool
	// Keep is a further register whose value each frame keeps.
	Keep arch.Register
}

// A Frame is an address in a call chain. An interpreted function's address lies in its bytecode.
type Frame struct {
	Addr uint64
	// IsReturn is set if a call returns to the address. The call itself then ends just before it.
	IsReturn bool
	// SP and FP are the cursor's stack pointer and frame pointer when the frame was added.
	SP, FP uint64
	// Kept is the value of the stack's register Keep, or 0 if that is unknown.
	Kept uint64
}

// Reset empties the stack for a sample that was taken at a time.
func (s *Stack) Reset(time uint64) { *s = Stack{Cursor: s.Cursor, Time: time, Frames: s.Frames[:0]} }

// Add adds the next outer frame.
func (s *Stack) Add(addr uint64, isReturn bool) {
	kept, _ := s.Cursor.Get(s.Keep)
	s.Frames = append(s.Frames, Frame{addr, isReturn, s.Cursor.SP(), s.Cursor.FP(), kept})
}

// Word returns a word in the sample's copy of the stack, or 0.
func (s *Stack) Word(addr uint64) uint64 {
	value, _ := s.Cursor.Load(addr)
	return value
}
