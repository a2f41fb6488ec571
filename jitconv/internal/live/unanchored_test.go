package live

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// unanchoredCode holds the functions of a made-up process. Only "call" enters the loop.
var unanchoredCode = []string{"", "loop", "cold", "call", "sort", "main", "jit", "regex", "untabled", "fiber"}

func addressIn(name string) uint64 { return uint64(slices.Index(unanchoredCode, name))*codeSize + 1 }

// An unanchoredScene is the reader and the dump of that process.
type unanchoredScene struct{ scene }

func (*unanchoredScene) Owns(pc uint64) bool { return pc/codeSize == 1 }

func (*unanchoredScene) Loop() *Loop {
	return &Loop{Start: addressIn("loop"), Returns: []uint64{addressIn("call")}, Position: 15}
}

func (*unanchoredScene) locate(addr uint64) Place {
	if isJIT := addr == addressIn("jit"); isJIT || addr == addressIn("regex") {
		return Place{IsGenerated: true, IsShared: isJIT}
	}
	return Place{InBinary: addr}
}

// merge takes frames innermost first. Each native frame has a stale return address of the loop, and then its own.
// In read, "!" ends an entry, "|" the frames of a fiber and "..." a reading that is cut. "d" is a destructor.
// A frame has saved line 1, and the register gives line 2.
func (s *unanchoredScene) merge(native, read string) string {
	const frameSize, instructions = 32, 0x5000
	names := strings.Fields(native)
	var memory []byte
	for _, caller := range append(names[1:], "") {
		memory, _ = binary.Append(memory, binary.LittleEndian, []uint64{0, addressIn("call"), 0, addressIn(caller)})
	}
	reading := Reading{End: unwind.Whole, Instructions: instructions}
	read, isCut := strings.CutSuffix(read, "...")
	if isCut {
		reading.End = unwind.Cut
	}
	_, suspended, _ := strings.Cut(read, "|")
	reading.Suspended = len(strings.Fields(suspended))
	for word := range strings.FieldsSeq(strings.ReplaceAll(read, "|", "")) {
		code := &Code{Name: strings.TrimSuffix(word, "!"), Size: 4}
		code.Rows = func() []dump.Line { return []dump.Line{{Line: 1}, {Offset: 2, Line: 2}} }
		f := HeapFrame{Code: code, IsEntry: code.Name != word, IsDestructor: word == "d!"}
		reading.Frames = append(reading.Frames, f)
	}
	stack := &Stack{Cursor: unwind.NewCursor(arch.Named("x86-64"), stackStart)}
	c := stack.Cursor
	c.ReturnTo(addressIn(names[0]), stackStart, 0)
	c.Start(memory)
	c.Set(15, instructions+2)
	heap := NewHeap(s, "Test", &Process{Log: NewLog(s, nil, 0), Locate: s.locate})
	end := heap.Walk(stack, reading, func() unwind.End {
		for {
			stack.Add(c.PC(), !c.Interrupted)
			name, slot := unanchoredCode[c.PC()/codeSize], c.SP()+frameSize-8
			if c.Interrupted && c.SP()%frameSize != 0 { // at the loop's start
				slot = c.SP()
			}
			if name == "main" {
				return unwind.Whole
			}
			if slices.Contains([]string{"jit", "regex", "untabled", "fiber"}, name) || (slot+8)%frameSize != 0 {
				return unwind.Lost
			}
			c.Set(16, stack.Word(slot))
			c.Set(7, slot+8)
			c.Interrupted = false
		}
	})
	var merged []string
	for _, f := range stack.Frames {
		if f.Addr/codeSize < uint64(len(unanchoredCode)) {
			merged = append(merged, unanchoredCode[f.Addr/codeSize])
		} else {
			merged = append(merged, strings.ReplaceAll(s.name(f.Addr), LibraryCode, "library"))
		}
	}
	return fmt.Sprint(strings.Join(merged, " "), map[unwind.End]string{unwind.Lost: " (lost)"}[end])
}

func TestRunsFindTheirLoopsWithoutAnchors(t *testing.T) {
	for _, c := range []struct{ what, native, read, want string }{
		{"a callback", "sort loop call sort loop call main", "a b! c!", "sort a2 b1 call sort c1 call main"},
		{"a cold part", "cold call sort loop call main", "a! b!", "a2 call sort b1 call main"},
		{"a frame before its loop", "call sort loop call main", "a! b!", "call sort b1 call main"},
		{"a loop after its frame", "loop call sort loop call main", "b!", "loop call sort b2 call main"},
		{"a late destructor", "loop call loop call loop call main", "d! b!", "d2 call loop call b1 call main"},
		{"a destructor under its frame", "loop call loop call main", "d! b!", "d2 call b1 call main"},
		{"a reading that is cut", "sort loop call main", "a b ...", "sort a2 b1"},
		{"compiled code", "sort jit call sort jit call main", "a! b!", "sort a0 call sort b1 call main"},
		{"a library's code", "regex sort loop call main", "a!", "library0 a1 call main"},
		{"a library's code under compiled code", "regex sort jit call main", "a!", "library0 a1 call main"},
		{"code without unwind tables", "untabled sort loop call main", "a!", "untabled a1 call main"},
		{"a fiber", "jit call sort sort fiber", "a! | b c!", "a0 call sort sort fiber b1 c1"},
		{"compiled code without a caller", "jit", "a!", "a0 (lost)"},
		{"too few loops", "jit call main", "a! b!", "? call main"},
		{"too many loops", "loop call loop call loop call main", "a!", "? call loop call loop call main"},
	} {
		Equal(t, c.what, new(unanchoredScene).merge(c.native, c.read), c.want)
	}
}
