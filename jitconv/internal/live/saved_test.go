package live

import (
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// Here "cold" is a loop without a symbol, and "sort" directly above it the function that runs the bytecode.
func TestRunsTakeThePlaceOfSavedLoops(t *testing.T) {
	for _, c := range []struct{ what, native, read, want string }{
		{"no symbols", "library sort cold sort sort cold main", "a b@2 c@5", "library a7 b7 sort c7 main"},
		{"compiled code", "library generated sort cold main", "a b@3", "library a0 b7 main"},
		{"compiled code that calls back", "sort cold sort generated cold main", "a@1 b@4", "a7 sort b7 main"},
		{"code without unwind tables", "untabled sort cold main", "a@2", "untabled a7 main"},
		{"loops beyond the copy", "sort cold sort cut cold main", "a@1 b@4", "a7 sort b7 (cut)"},
	} {
		for _, isScrambled := range []bool{false, true} {
			s := newScene()
			s.save = func(anchor uint64) SavedLoop {
				if isScrambled {
					return SavedLoop{Anchor: anchor}
				}
				return SavedLoop{Anchor: anchor, PC: 1, SP: anchor - anchorInLoop}
			}
			if isScrambled {
				s.merge("sort cold main", "first@1", unwind.Whole) // which shows what a loop's frame is like
			}
			Equal(t, c.what, s.merge(c.native, c.read, unwind.Whole), c.want)
		}
	}
}

func TestALoopWithoutASymbolIsMarkedOnceItHasBeenSaved(t *testing.T) {
	s := newScene()
	s.save = func(anchor uint64) SavedLoop { return SavedLoop{Anchor: anchor} }
	s.merge("sort cold main", "a@1", unwind.Whole)
	Equal(t, "no reading", s.merge("library cold main", "", unwind.More), "library ? main")
	Equal(t, "a misfit", s.merge("library cold main", "a@1 b@0", unwind.Whole), "library ? main")
}
