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
	log    codeLog
	clock  uint64
}

func newWalker(r *live.Runtime, c *Capture, memory *pagedMemory) *walker {
	w := &walker{runtime: r, clock: dump.Second}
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
	return err
}

// walk names a sample's frames. leaveNative moves the cursor past a frame that is not the reader's.
func (w *walker) walk(s *Sample, leaveNative func(*unwind.Cursor) Step) (result Stack, err error) {
	const betweenSamples, mostTurns = dump.Second / 100, 8000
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
	for turn := 0; result.End == unwind.More; turn++ {
		switch {
		case turn == mostTurns:
			result.End = unwind.Cut
		case w.reader.Owns(cursor.PC()):
			named := len(stack.Frames)
			result.End = w.reader.Walk(stack)
			for _, f := range stack.Frames[named:] {
				result.Frames = append(result.Frames, w.log.name(f)...)
			}
		default:
			stack.Add(cursor.PC(), !cursor.Interrupted)
			step := leaveNative(cursor)
			result.Frames = append(result.Frames, Frame{Function: step.Function, Binary: step.Binary})
			result.End = step.End
		}
	}
	return result, nil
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
