package live

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// natives holds the functions of a made-up process. The address of each is its index times codeSize, plus 1.
var natives = []string{"", "loop", "cold", "sort", "main", "library", "generated", "untabled"}

const codeSize, stackStart, loopSize, otherSize, anchorInLoop = 0x100, 0x10000, 0x200, 0x40, 0x30

// A scene is the reader and the dump of that process.
type scene struct {
	HeapReader
	loads []*dump.Observed
	heap  *Heap
	// save turns each anchor into a saved loop, unless it is nil.
	save func(anchor uint64) SavedLoop
}

func newScene() *scene {
	s := new(scene)
	locate := func(addr uint64) Place {
		switch natives[addr/codeSize] {
		case "generated":
			return Place{IsGenerated: true}
		case "library":
			return Place{}
		}
		return Place{InBinary: addr}
	}
	s.heap = NewHeap(s, "Test", &Process{Log: NewLog(s, nil, 0), Locate: locate})
	return s
}

func (*scene) Owns(pc uint64) bool         { return natives[pc/codeSize] == "loop" }
func (s *scene) Load(code *dump.Observed)  { s.loads = append(s.loads, code) }
func (*scene) Lose(*dump.Observed, uint64) {}

// merge takes frames innermost first. In native, "cut" is the end of the stack's copy, and the walk is lost in
// generated and untabled code. In read, a name that ends in "@N" is an entry with its anchor in native frame N,
// and one that ends in "!" an entry without an anchor. Each function is at its line 7.
func (s *scene) merge(native, read string, readingEnd unwind.End) string {
	names, sps := strings.Fields(native), []uint64{stackStart}
	for i, name := range names {
		if name == "loop" || name == "cold" {
			sps = append(sps, sps[i]+loopSize)
		} else {
			sps = append(sps, sps[i]+otherSize)
		}
	}
	reading := Reading{End: readingEnd}
	for word := range strings.FieldsSeq(read) {
		name, loop, hasAnchor := strings.Cut(word, "@")
		code := &Code{Name: strings.TrimSuffix(name, "!"), Size: 2}
		code.Rows = func() []dump.Line { return []dump.Line{{Line: 7}} }
		f := HeapFrame{Code: code, IsEntry: code.Name != word}
		if hasAnchor {
			f.Anchor = sps[loop[0]-'0'] + anchorInLoop
		}
		if hasAnchor && s.save != nil {
			reading.Loops = append(reading.Loops, s.save(f.Anchor))
		}
		reading.Frames = append(reading.Frames, f)
	}
	stack := &Stack{Cursor: unwind.NewCursor(arch.Named("x86-64"), stackStart)}
	stack.Cursor.ReturnTo(0, stackStart, 0)
	end := s.heap.Walk(stack, reading, func() unwind.End {
		for i := slices.Index(sps, stack.Cursor.SP()); i < len(names); i++ {
			if names[i] == "cut" {
				return unwind.Cut
			}
			stack.Cursor.ReturnTo(0, sps[i], 0)
			stack.Add(uint64(slices.Index(natives, names[i]))*codeSize+1, i > 0)
			if names[i] == "generated" || names[i] == "untabled" {
				return unwind.Lost
			}
		}
		return unwind.Whole
	})
	var merged []string
	for _, f := range stack.Frames {
		merged = append(merged, s.name(f.Addr))
	}
	return strings.Join(merged, " ") + map[unwind.End]string{unwind.Cut: " (cut)", unwind.Lost: " (lost)"}[end]
}

func (s *scene) name(addr uint64) string {
	for _, code := range s.loads {
		switch {
		case !code.Contains(addr):
		case code.Traits.IsUnread:
			return "?"
		default:
			return fmt.Sprint(code.Name, dump.RowAt(code.Rows, addr-code.Lo).Line)
		}
	}
	return natives[addr/codeSize]
}

func TestRunsTakeThePlaceOfTheirLoops(t *testing.T) {
	for _, c := range []struct{ what, native, read, want string }{
		{"anchors", "library loop sort loop main", "a b@1 c d@3", "library a7 b7 sort c7 d7 main"},
		{"a loop that has no frame yet", "loop sort loop main", "a@2", "loop sort a7 main"},
		{"a cold part with an anchor", "cold sort loop main", "a@0 b@2", "a7 sort b7 main"},
		{"an anchor in another function", "sort sort loop main", "a@0 b@2", "sort sort ? main"},
		{"two anchors in one loop", "loop main", "a@0 b@0", "? main"},
		{"compiled code", "sort generated loop main", "a b@2", "sort a0 b7 main"},
		{"compiled code that calls back", "loop sort generated loop main", "a@0 b@3", "a7 sort b7 main"},
		{"code without unwind tables", "untabled library loop main", "a@2", "untabled a7 main"},
		{"anchors beyond the copy", "loop sort cut loop main", "a@0 b@3", "a7 sort b7 (cut)"},
		{"a thread without the interpreter", "library main", "", "library main"},

		{"counts", "library loop sort loop main", "a! b!", "library a7 sort b7 main"},
		{"counts, with a loop that has no frame yet", "loop sort loop main", "a!", "loop sort a7 main"},
		{"counts, with a cold part", "sort cold sort loop main", "a! b!", "sort a7 sort b7 main"},
		{"too few loops", "loop main", "a! b!", "? main"},
		{"too many loops", "sort loop sort loop main", "a!", "sort ? sort loop main"},
		{"a library of coroutines", "sort loop library loop main", "a!", "sort a7 library loop main"},
		{"counts beyond the copy", "loop sort cut", "a! b! c!", "a7 sort b7 c7 (cut)"},
	} {
		s := newScene()
		s.merge("loop main", "first@0", unwind.Whole) // which shows what a loop's frame is like
		Equal(t, c.what, s.merge(c.native, c.read, unwind.Whole), c.want)
	}
}

func TestCompiledCodeKeepsItsCallersBeforeAnyLoopWasSeen(t *testing.T) {
	Equal(t, "frames", newScene().merge("generated loop main", "a b@1", unwind.Whole), "a0 b7 (lost)")
}

func TestAReadingThatIsCutEndsTheStack(t *testing.T) {
	got := newScene().merge("loop sort loop sort loop main", "a@0 b c", unwind.Cut)
	Equal(t, "frames", got, "a7 sort b7 c7 (cut)")
}

func TestAMarkStandsForAnUnknownReading(t *testing.T) {
	for native, want := range map[string]string{
		"library loop sort loop main": "library ? sort loop main", "library main": "library main",
		"sort generated loop main": "sort ? (lost)", "library cut": "library ? (cut)",
	} {
		Equal(t, native, newScene().merge(native, "", unwind.More), want)
	}
}
