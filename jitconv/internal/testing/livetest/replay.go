package livetest

import (
	"maps"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/live"
	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
)

// A walker walks the samples of one process in turn, both when they are captured and when they are replayed.
type walker struct {
	runtime *live.Runtime
	process *live.Process
	// reader is nil until the first sample.
	reader live.Reader
	// heap and thread are nil unless that is a [live.HeapReader].
	heap   *live.Heap
	thread live.ThreadReader
	tid    int
	log    codeLog
	clock  uint64
}

func newWalker(r *live.Runtime, c *Capture, memory *pagedMemory) *walker {
	w := &walker{runtime: r, tid: c.Thread, clock: dump.Second}
	w.process = &live.Process{
		Memory: memory, Machine: arch.Named(c.Machine), Symbols: c.Symbols, Base: c.Base,
		Untabled: c.Untabled, Locate: c.locate,
		Log: live.NewLog(&w.log, w.now, w.clock), Tell: func(string) {}, Warn: func(error) {},
	}
	return w
}

// now is a clock that runs alike in each replay.
func (w *walker) now() uint64 {
	w.clock++
	return w.clock
}

func (w *walker) attach() error {
	layout, err := w.runtime.Learn(w.process)
	if err == nil {
		w.reader, err = layout.Attach(w.process)
	}
	if reader, isOnHeap := w.reader.(live.HeapReader); isOnHeap {
		w.heap, w.thread = live.NewHeap(reader, w.runtime.Engine, w.process), reader.Follow(w.tid)
	}
	return err
}

// walk names a sample's frames. leaveNative moves the cursor past a frame that is not the reader's.
func (w *walker) walk(s *Sample, leaveNative func(*unwind.Cursor) Step) (result Stack, err error) {
	const betweenSamples = dump.Second / 100
	if w.reader == nil {
		if err := w.attach(); err != nil {
			return result, err
		}
	}
	w.clock += betweenSamples
	cursor := unwind.NewCursor(w.process.Machine, 0) // qemu has no stack at the top of the address space
	s.Registers.copyTo(cursor)
	cursor.Start(s.Stack)
	stack := &live.Stack{Cursor: cursor, Time: w.now()}
	natives := map[live.Frame]Frame{}
	walkOn := func() unwind.End { return w.walkOn(stack, leaveNative, natives) }
	if w.heap != nil {
		scratch := make([]byte, 8<<10)
		moment := &live.Moment{Memory: w.process.Memory, Scratch: scratch[:0], Cursor: cursor, Time: stack.Time}
		reading := w.thread.Read(moment)
		clear(scratch)
		result.End = w.heap.Walk(stack, reading, walkOn)
	} else {
		result.End = walkOn()
	}
	for _, f := range stack.Frames {
		if native, isNative := natives[f]; isNative {
			result.Frames = append(result.Frames, native)
		} else {
			result.Frames = append(result.Frames, w.log.name(f)...)
		}
	}
	return result, nil
}

// walkOn adds the frames from the cursor's on, and puts the names of the native ones into natives.
func (w *walker) walkOn(stack *live.Stack, leave func(*unwind.Cursor) Step, natives map[live.Frame]Frame) unwind.End {
	const mostTurns = 8000
	cursor := stack.Cursor
	reader, isOnStack := w.reader.(live.StackReader)
	for range mostTurns {
		var end unwind.End
		if isOnStack && reader.Owns(cursor.PC()) {
			end = reader.Walk(stack)
		} else {
			stack.Add(cursor.PC(), !cursor.Interrupted)
			added, step := stack.Frames[len(stack.Frames)-1], leave(cursor)
			natives[added], end = Frame{Function: step.Function, Binary: step.Binary}, step.End
		}
		if end != unwind.More {
			return end
		}
	}
	return unwind.Cut
}

// repeatStep moves a cursor as the capture did. A native frame that the capture has not met loses the stack.
func (s *Sample) repeatStep(c *unwind.Cursor) Step {
	i := slices.IndexFunc(s.Steps, func(step Step) bool { return step.PC == c.PC() && step.SP == c.SP() })
	if i < 0 {
		return Step{End: unwind.Lost}
	}
	s.Steps[i].Caller.copyTo(c)
	c.Interrupted = s.Steps[i].Interrupted
	return s.Steps[i]
}

// A replay is a walker on the memory of a capture.
type replay struct {
	*walker
	capture *Capture
	memory  *pagedMemory
	pages   map[uint64][]byte
}

func newReplay(r *live.Runtime, c *Capture) *replay {
	pages := map[uint64][]byte{}
	memory := &pagedMemory{pageAt: func(start uint64) []byte { return pages[start] }}
	return &replay{walker: newWalker(r, c, memory), capture: c, memory: memory, pages: pages}
}

func (r *replay) run() (stacks []Stack, err error) {
	for _, s := range r.capture.Samples {
		maps.Copy(r.pages, s.Pages)
		stack, err := r.walk(s, s.repeatStep)
		if err != nil {
			return nil, err
		}
		stacks = append(stacks, stack)
	}
	return stacks, nil
}

// Replay attaches a new reader, and returns the stack of each sample. An error is that of Learn or Attach.
func (c *Capture) Replay(r *live.Runtime) ([]Stack, error) { return newReplay(r, c).run() }
