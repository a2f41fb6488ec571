package replay

import (
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
	"github.com/jitconv/jitconv/jitconv/internal/recording/locate"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
)

// A Site is an address on a stack, and the code that was there.
type Site struct {
	Addr uint64
	Mode perfdata.Mode
	// Caller is set if the address is one that a call returns to.
	Caller bool
	// isJIT spares each sample a look at the mapping's name.
	isJIT bool
	locate.Code
}

// Within returns an address in the instruction that was running in JIT code: for a
// caller that is the call, which comes before the address.
func (s *Site) Within() uint64 {
	if s.Caller && (s.Region == nil || s.Addr > s.Region.Addr) {
		return s.Addr - 1
	}
	return s.Addr
}

// IsInBinary reports whether a real file is mapped there, in user space.
func (s *Site) IsInBinary() bool { return s.Mapping != nil && !s.isJIT && s.Mode == perfdata.ModeUser }

// A Frame is a site, and the notes that visitors keep of their own work on it. Samples
// share a Frame for as long as nothing changes there, and a new one has no notes.
type Frame struct {
	Site
	// Mark is for a visitor that must know when it last saw the frame.
	Mark uint64
	// certain is the times at which its name is.
	certain interval.Range
	// isInterpreter is set if that name does not tell which of the program's functions ran.
	isInterpreter bool
	// isUnread is set for a mark that a reader has left in place of functions that it could not read.
	isUnread bool
	// Number is for a visitor that keeps a list of frames.
	Number uint32
	// rule is its unwind rule or noRule, once that has been looked up.
	rule *unwind.Rule
}

// IsUncertain reports whether other code than that found may have been there at a sample's time.
func (f *Frame) IsUncertain(time uint64) bool {
	switch {
	case f.Region == nil:
		return false
	case perfdata.IsTime(time):
		return !f.certain.Contains(time)
	}
	return f.certain != interval.Everything() || f.WasReused(f.Addr)
}

// A Sample is a sample with its addresses looked up. It is reused.
type Sample struct {
	perfdata.Sample
	Symbols *locate.Symbols
	// Frames holds its stack, innermost first.
	Frames []*Frame
	// rebuilt counts the frames that Rebuilt returns.
	rebuilt int
	// Unwound is the walk over its stack dump, or nil.
	Unwound *unwind.Stack[*Frame]
	// Pointers holds the named JIT code that it refers to in other ways, if that is needed.
	Pointers []*Frame
}

// Rebuilt returns the frames in user space, if the recording has no such call chain
// or a wrong one.
func (s *Sample) Rebuilt() []*Frame { return s.Frames[len(s.Frames)-s.rebuilt:] }

// A Visitor gets the records of a recording in time order.
type Visitor interface {
	Needs() Needs
	Sample(r *perfdata.Record, s *Sample) error
	// Other gets every whole record that is no sample, or is not selected.
	Other(r *perfdata.Record, change procs.Change) error
}

// Needs says what a visitor needs of a sample, beyond its frames in JIT code.
type Needs uint8

const (
	// AllFrames are all those on the stack.
	AllFrames Needs = 1 << iota
	// Pointers are the ends of branches.
	Pointers
	// StackWords adds to the pointers all that another unwinder could find in a stack dump.
	StackWords
)
