package live

import (
	"math"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
	"github.com/jitconv/jitconv/jitconv/internal/remote"
)

// A HeapReader is a Reader of an interpreter that keeps its frames on the heap, where no sample copies them.
// It owns the native frames of the interpreter's loop. Its frames take their place: see [Heap].
type HeapReader interface {
	Reader
	// Follow returns the reader of one thread, given the id by which the process itself knows that thread.
	// Follow and the readers of different threads run at the same time.
	Follow(tid int) ThreadReader
}

// A ThreadReader reads the frames of one thread.
type ThreadReader interface {
	// Read returns the frames, innermost first. The thread waits meanwhile, so Read must be quick.
	// It is also called when the thread has run on after all, and its result is then dropped.
	Read(*Moment) Reading
}

// A Moment is a thread that has just been sampled.
type Moment struct {
	// Memory makes it cheap to read what the thread's last reading has read.
	Memory remote.Memory
	// Scratch is for a [remote.Reader]. It is reused, so a reader must copy what it keeps.
	Scratch []byte
	// Cursor has the sample's registers, and its copy of the stack.
	Cursor *unwind.Cursor
	Time   uint64
}

// A Reading is the frames of a thread. The zero value says that they are unknown.
type Reading struct {
	Frames []HeapFrame
	// End is [unwind.Whole], or [unwind.Cut] after [MostHeapFrames]. With any other, the frames are unknown.
	End unwind.End
	// Loops holds the native frame that runs each entry, innermost first, if the runtime keeps a list of those.
	// The entries then need no anchors.
	Loops []SavedLoop

	// Only an [UnanchoredReader] sets the rest.
	//
	// Instructions is the address of the innermost frame's code, or 0 if that frame's offset is up to date.
	Instructions uint64
	// Suspended counts the outermost frames that belong to other native stacks, as the callers of a fiber do.
	Suspended int
}

// NewReading starts a whole reading, with room for a few more frames than the thread's last one had.
func NewReading(lastDepth int) Reading {
	const roomToGrow = 4
	return Reading{Frames: make([]HeapFrame, 0, lastDepth+roomToGrow), End: unwind.Whole}
}

// MostHeapFrames bounds the time that a thread waits for a reading.
const MostHeapFrames = 2048

// A HeapFrame is one call of an interpreted function.
type HeapFrame struct {
	Code *Code
	// Offset is that of the current instruction in the code, or NoOffset.
	Offset uint64
	// IsEntry is set if native code has made the call. The frames up to an entry run in one frame of the loop.
	IsEntry bool
	// IsDestructor is set for an entry that a loop may have called after its own last frame has ended.
	IsDestructor bool
	// Anchor is, for an entry, the address of a variable in that native frame. It is 0 if the runtime keeps none.
	Anchor uint64
}

// NoOffset is the offset of a frame that has no line.
const NoOffset = math.MaxUint64

// Code is the bytecode of a function in one process. A reader makes a new Code when an address is reused.
type Code struct {
	Name string
	// Size is in bytes, of which each instruction has at least two.
	Size uint64
	// Rows decodes the lines. It is called later, and must not read the process's memory. It may be nil.
	Rows func() []dump.Line

	// start is where the dump has the code, or 0 until it has been logged.
	start uint64
}

// addressOf returns the address that stands for an instruction in a call chain. It logs code that is new.
//
// Real addresses would not do: functions may share their bytecode, threads may each have a copy, and
// the addresses are reused all the time. An address of its own keeps each function's name certain.
func (l *Log) addressOf(code *Code, offset uint64, traits dump.Traits, time uint64) uint64 {
	const first, instruction = 0x7000_0000_0000_0000, 2 // no program can map anything so high
	if code.start == 0 {
		// One more instruction, which has no line, follows the code.
		code.start = first + l.bytecodeSize
		l.bytecodeSize += code.Size + instruction
		logged := &dump.Observed{Name: code.Name, Traits: traits, Time: time}
		logged.Range = interval.Range{Lo: code.start, Hi: first + l.bytecodeSize}
		if code.Rows != nil {
			logged.Rows = append(code.Rows(), dump.Line{Offset: code.Size})
		}
		l.dump.Load(logged)
	}
	// Tools look a caller up at the byte before its address, which then lies in the same instruction.
	return code.start + min(offset, code.Size) + 1
}
