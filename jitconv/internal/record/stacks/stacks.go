// Package stacks turns a sample into a call chain. It walks native frames itself, and
// leaves those of a runtime to the process's readers.
package stacks

import (
	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/live"
	"github.com/jitconv/jitconv/jitconv/internal/native"
	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
	"github.com/jitconv/jitconv/jitconv/internal/record/proc"
	"github.com/jitconv/jitconv/jitconv/internal/record/readers"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
)

// A Walker makes the call chains of a recording on this machine, which must have an ABI.
type Walker struct {
	*rules
	// kernelLimit is the most frames in one of the kernel's chains.
	kernelLimit int
	stack       live.Stack
}

// A Process is one that has been sampled, with its readers.
type Process struct {
	*procs.Process
	Readers *readers.Process
	// ReadHeap returns the thread's frames on the heap. The cursor stands at its innermost native frame.
	ReadHeap func(*unwind.Cursor) live.Reading
}

// NewWalker returns a walker that takes unwind rules from binaries.
func NewWalker(binaries *native.Binaries) *Walker {
	return &Walker{
		rules: newRules(arch.Host(), binaries), kernelLimit: proc.Setting("perf_event_max_stack", 127),
		stack: live.Stack{Cursor: unwind.NewCursor(arch.Host(), proc.StackAddress())},
	}
}

// ChainOf returns a sample's stack. It reuses the memory of words.
func (w *Walker) ChainOf(s *perfdata.Sample, p Process, words []byte) perfdata.Chain {
	chain := s.StartChain(words)
	kernel, user := s.SplitChain()
	hasCopy := w.startAt(s)
	if hasCopy && (s.NeedsUnwinding() || p.Readers.HasAny() || w.lacksFramePointers(p.Process)) {
		ending := w.walk(p)
		if ending == perfdata.Cut && len(s.Stack) < s.StackLimit() {
			ending = perfdata.Untouched
		}
		w.finish(&chain, ending)
		return chain
	}
	ending := perfdata.Unknown
	if isAtLimit := framesIn(kernel)+framesIn(user) >= w.kernelLimit; hasCopy && isAtLimit {
		ending = w.followFramePointers()
		if len(w.stack.Frames) >= framesIn(user) {
			w.finish(&chain, ending)
			return chain
		}
		ending = perfdata.TooDeep
	}
	chain.Words = append(chain.Words, user...)
	chain.End(ending)
	return chain
}

// LacksHeap reports whether the last chain lacks an interpreter's frames.
func (w *Walker) LacksHeap() bool { return w.stack.LacksHeap }

// framesIn counts the frames in one part of a chain, which starts with a marker.
func framesIn(part []byte) int { return max(len(part)/8-1, 0) }

// ChainOfBlocked returns the stack of a thread that waits, from what can be read of it from outside.
func (w *Walker) ChainOfBlocked(p Process, sp, pc uint64, stack []byte, time uint64) perfdata.Chain {
	c, abi := w.stack.Cursor, w.machine.ABI
	c.Registers = unwind.Registers{}
	c.Set(abi.SP, sp)
	c.Set(abi.PC, pc)
	c.Start(stack)
	w.stack.Reset(time)
	chain := perfdata.Chain{Mode: perfdata.ModeUser}
	w.finish(&chain, w.walk(p))
	return chain
}

// Observe has the readers log the code in a sample that is stored as it is.
func (w *Walker) Observe(s *perfdata.Sample, p Process) {
	if len(p.Readers.Readers) == 0 {
		return
	}
	if w.startAt(s) {
		w.walk(p)
		return
	}
	// Without a stack, a reader gets no further than the address that it starts at.
	for _, stretch := range s.AppendStack(nil, w.machine.PC) {
		for i := range stretch.Len() {
			if reader := p.Readers.Owner(stretch.Addr(i)); reader != nil {
				w.stack.Cursor.ReturnTo(stretch.Addr(i), 0, 0)
				reader.Walk(&w.stack)
			}
		}
	}
}

// startAt begins a sample's stack, and reports whether the sample has the registers to walk it.
func (w *Walker) startAt(s *perfdata.Sample) bool {
	w.stack.Reset(s.Time)
	hasRegisters := w.stack.Cursor.StartAt(s.Register, s.Stack)
	return hasRegisters && s.WordSize() == w.machine.WordSize()
}

// finish adds the frames that have been walked to a chain.
func (w *Walker) finish(chain *perfdata.Chain, ending perfdata.Ending) {
	if chain.Mode == perfdata.ModeUser && len(w.stack.Frames) > 0 {
		chain.IP = w.stack.Frames[0].Addr // an interpreted function takes the place of the interpreter
	}
	for _, f := range w.stack.Frames {
		chain.AddUser(f.Addr, f.IsReturn)
	}
	chain.End(ending)
}
