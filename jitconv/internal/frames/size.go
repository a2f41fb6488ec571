package frames

import (
	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/native/cfi"
	"github.com/jitconv/jitconv/jitconv/internal/native/prologue"
)

// A Size is that of a frame, and how it was found.
type Size struct {
	Bytes uint64
	// How is empty if nothing is known.
	How Method
}

// A Method is a way to find a size.
type Method string

// The methods. LowerBound is the fixed part of a frame that also grows as its function runs.
const (
	Measured    Method = "measured"
	UnwindTable Method = "unwind-table"
	Prologue    Method = "prologue"
	LowerBound  Method = "lower-bound"
)

func (s Size) isKnown() bool { return s.How != "" && s.How != LowerBound }

// raise keeps the larger of two sizes. Of equal ones, it prefers what was measured.
func (s *Size) raise(other Size) {
	if other.Bytes > s.Bytes || other.Bytes == s.Bytes && other.How != "" && (!s.isKnown() || other.How == Measured) {
		*s = other
	}
}

// sizeOfCode returns what a function's unwind table says, or else its instructions. It
// calls explore only then, and that may return nil.
func sizeOfCode(abi *arch.ABI, table []cfi.FDE, explore func() *prologue.Function) Size {
	listed, complete := deepestRule(abi, table)
	if complete {
		return Size{listed, UnwindTable}
	}
	var read uint64
	if code := explore(); code != nil {
		if read, complete = code.FrameSize(); complete && read >= listed {
			return Size{read, Prologue}
		}
	}
	return Size{max(listed, read), LowerBound}
}

// deepestRule returns the largest size in a table. That is not complete if the rules turn to
// a frame pointer, since they then no longer follow the stack pointer.
func deepestRule(abi *arch.ABI, table []cfi.FDE) (size uint64, complete bool) {
	complete = len(table) > 0
	for _, fde := range table {
		var covered uint64
		for end, rule := range fde.Rules() {
			if depth, constant := rule.Depth(abi); constant {
				size = max(size, depth)
			} else {
				complete = false
			}
			covered = end
		}
		complete = complete && covered >= fde.Hi
	}
	return size, complete
}
