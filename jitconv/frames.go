package jitconv

import (
	"context"

	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/frames"
)

// DefaultFrameLimit is the limit that the command uses: one page of memory.
const DefaultFrameLimit = 4096

// FramesOptions adjust [Frames].
type FramesOptions struct {
	// Limit is the size in bytes that a frame may have, such as [DefaultFrameLimit].
	// With 0, every function that has a frame is listed.
	Limit uint64
	// Symbols and SymFS are as in [ProfileOptions], and apply to a recording.
	Symbols []Symbols
	SymFS   string
}

// A FrameSize is a function, with the largest stack frame of any of its versions.
type FrameSize struct {
	Function string `json:"function"`
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
	// Bytes includes the return address where a call pushes it. Excess is the part over the limit.
	Bytes  uint64 `json:"bytes"`
	Excess uint64 `json:"excess"`
	// Samples counts those of a recording that have the function on their stack.
	Samples int `json:"samples,omitempty"`
	// How is one of the Size constants.
	How string `json:"how"`
}

// The ways in which the size of a frame is found.
const (
	// SizeMeasured is the largest that unwinding a stack dump has shown.
	SizeMeasured = string(frames.Measured)
	// SizeUnwindTable is what the compiler's or the runtime's unwind table says.
	SizeUnwindTable = string(frames.UnwindTable)
	// SizePrologue is read from the function's instructions.
	SizePrologue = string(frames.Prologue)
	// SizeLowerBound is the fixed part of a frame whose whole size cannot be told.
	SizeLowerBound = string(frames.LowerBound)
)

// A FramesReport is the result of [Frames].
type FramesReport struct {
	// Over holds the functions whose frame is over the limit, largest first.
	Over []FrameSize `json:"over"`
	// Checked counts all functions, and Unknown those of them whose size cannot be told.
	Checked  int       `json:"checked"`
	Unknown  int       `json:"unknown"`
	Warnings []Warning `json:"warnings"`
}

// Frames finds the functions with oversized stack frames. In a perf recording it looks at
// those that were on a sampled stack, native and JIT. In a dump it looks at all.
func Frames(ctx context.Context, in Input, options FramesOptions) (*FramesReport, error) {
	found, err := frames.Run(ctx, files.Input(in), replayOptions(options.Symbols, options.SymFS, TableOptions{}), options.Limit)
	if err != nil {
		return nil, err
	}
	report := &FramesReport{Over: []FrameSize{}, Checked: found.Checked, Unknown: found.Unknown, Warnings: exportWarnings(found.Warnings)}
	for _, f := range found.Over {
		report.Over = append(report.Over, FrameSize{
			Function: f.Name, File: f.File, Line: f.Line, Bytes: f.Bytes, Excess: f.Bytes - options.Limit, Samples: f.Samples, How: string(f.How),
		})
	}
	return report, nil
}
