package livetest

import (
	"fmt"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/live"
	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
)

// A Stack is the result of one sample's walk.
type Stack struct {
	// Frames starts with the innermost frame.
	Frames []Frame
	End    unwind.End
}

// A Frame is a function on a stack, as a reader of the dump would name it.
type Frame struct {
	// Function is "" if nothing names the frame's address.
	Function string
	File     string
	Line     uint32
	Traits   dump.Traits
	// IsInlined is set if the function's code is part of the next frame's.
	IsInlined bool
	// Binary is the base name of a native frame's file, and "" for the reader's frames.
	Binary string
}

// String returns the function, with its place in the source if that is known.
func (f Frame) String() string {
	if f.File == "" {
		return f.Function
	}
	return fmt.Sprintf("%s %s:%d", f.Function, f.File, f.Line)
}

// A codeLog is a [live.Dump] in memory.
type codeLog struct{ loads []*dump.Observed }

func (l *codeLog) Load(code *dump.Observed) {
	kept := *code
	kept.Rows = slices.Clone(code.Rows)
	l.loads = append(l.loads, &kept)
}

// Lose has nothing to do, since each frame is named as soon as it has been walked.
func (l *codeLog) Lose(*dump.Observed, uint64) {}

// name returns the functions at a frame's address, with the innermost inlined function first.
func (l *codeLog) name(f live.Frame) (frames []Frame) {
	if f.IsReturn {
		f.Addr--
	}
	for _, code := range slices.Backward(l.loads) {
		if !code.Contains(f.Addr) {
			continue
		}
		row := dump.RowAt(code.Rows, f.Addr-code.Lo)
		for ; row.Call != nil; row = row.Call.From {
			frames = append(frames, Frame{
				Function: string(row.Call.Function), File: string(row.File), Line: row.Line,
				Traits: code.Traits.OfInlined(), IsInlined: true,
			})
		}
		return append(frames, Frame{Function: code.Name, File: string(row.File), Line: row.Line, Traits: code.Traits})
	}
	return []Frame{{}}
}
