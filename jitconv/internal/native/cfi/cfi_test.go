package cfi_test

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/native/cfi"
	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

var x86 = arch.Named("x86-64")

func TestRulesAreThoseOfReadelf(t *testing.T) {
	dir := NewDir(t)
	source := dir.Write("a.c", []byte("void g(char *); int f(int n) { char b[5000], v[n]; if (!n) return 1; g(b); g(v); return n; }\nvoid h(void) { char b[40]; g(b); g(b); }"))
	for section, flag := range map[string]string{".eh_frame": "-fasynchronous-unwind-tables", ".debug_frame": "-fno-asynchronous-unwind-tables"} {
		dir.Run("gcc", "-O2", "-g", "-shared", "-nostdlib", "-fPIC", "-fno-plt", "-fno-unwind-tables", flag, "-o", "a.so", source)
		file := openELF(t, dir.Path("a.so"))
		if file.Machine != elf.EM_X86_64 {
			t.Skip("reads x86-64's names of registers")
		}
		data, err := file.Section(section).Data()
		Check(t, err)
		index := cfi.NewIndex(&cfi.Section{Machine: x86, Data: data, Addr: file.Section(section).Addr, Debug: section == ".debug_frame"})
		rows := regexp.MustCompile(`(?m)^(0{12}[1-9]\w{3}) r([sb])p\+(\d+) `).FindAllStringSubmatch(dir.Run("readelf", "--debug-dump=frames-interp", "a.so"), -1)
		if len(rows) < 8 {
			t.Fatalf("readelf shows only %d rows in %s", len(rows), section)
		}
		for _, row := range rows {
			addr, _ := strconv.ParseUint(row[1], 16, 64)
			fde, found := index.At(addr)
			if !found {
				t.Fatalf("%s has no entry for %#x", section, addr)
			}
			got, _, _ := strings.Cut(dumptest.DescribeRule(fde.RuleAt(addr)), " ")
			Equal(t, row[0], got, map[string]string{"s": "r7+", "b": "r6+"}[row[2]]+row[3])
		}
	}
}

func openELF(t *testing.T, path string) *elf.File {
	f, err := elf.NewFile(bytes.NewReader(ReadFile(t, path)))
	Check(t, err)
	return f
}

// withProgram returns the .eh_frame of a leaf of 24 bytes, with further instructions.
func withProgram(program ...byte) []byte {
	frames, _ := dumptest.EHFrame(24)
	const lengthAt, programAt = 24, 41
	frames = append(frames[:programAt], program...)
	binary.LittleEndian.PutUint32(frames[lengthAt:], uint32(len(frames)-lengthAt-4))
	return frames
}

var code = interval.Range{Lo: 0x1000, Hi: 0x1018}

// Push, remember, pop, and recall.
var remembering = withProgram(0x41, 0x0e, 16, 0x86, 2, 0x41, 0x0a, 0x0e, 8, 0xc6, 0x41, 0x0b)

func TestRememberedStateHoldsTheCFA(t *testing.T) {
	fde := cfi.OfFunction(x86, remembering, code)[0]
	for offset, want := range []string{"r7+8 r16@-8", "r7+16 r6@-16 r16@-8", "r7+8 r16@-8", "r7+16 r6@-16 r16@-8"} {
		Equal(t, fmt.Sprint(offset), dumptest.DescribeRule(fde.RuleAt(code.Lo+uint64(offset))), want)
	}
}

// The linker's expression for a PLT: 8 bytes more from the eleventh byte of a stub on.
var stubs = withProgram(0x0f, 11, 0x77, 8, 0x80, 0, 0x3f, 0x1a, 0x3b, 0x2a, 0x33, 0x24, 0x22)

func TestExpressionOfAPLT(t *testing.T) {
	stack := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, 0x111), 0x222)
	for pc, want := range map[uint64]uint64{0x100a: 0x111, 0x100b: 0x222} {
		c := unwind.NewCursor(x86, 0)
		c.Set(x86.ABI.SP, 0x8000)
		c.Set(x86.ABI.PC, pc)
		c.Start(stack)
		Equal(t, "end", c.Step(cfi.OfFunction(x86, stubs, code)[0].RuleAt(pc)), unwind.More)
		Equal(t, "caller", c.PC(), want)
	}
}

// stepOnce returns the caller's address and stack pointer, for a stack at 0x8000 whose words count up from 0x100.
func stepOnce(t *testing.T, m *arch.Machine, frames []byte, registers map[int]uint64) [2]uint64 {
	var stack []byte
	for word := range uint64(32) {
		stack = binary.LittleEndian.AppendUint64(stack, 0x100+word)
	}
	c := unwind.NewCursor(m, 0)
	c.StartAt(func(number int) (uint64, bool) {
		value, isSampled := registers[number]
		return value, isSampled
	}, stack)
	Equal(t, "end", c.Step(cfi.OfFunction(m, frames, code)[0].RuleAt(code.Lo)), unwind.More)
	return [2]uint64{c.PC(), c.SP()}
}

func TestAFrameOfScalableVectors(t *testing.T) {
	const sp, pc, vg = 31, 32, 46
	// The state of the signature is set, and then the CFA is sp + 16 + 8 * VG.
	frames := withProgram(0x2b, 1, 0x7c, 0x0f, 9, 0x8f, 16, 0x92, vg, 0, 0x11, 8, 0x1e, 0x22)
	got := stepOnce(t, arch.Named("aarch64"), frames, map[int]uint64{sp: 0x8000, pc: code.Lo, vg: 4})
	Equal(t, "caller", got, [2]uint64{0x105, 0x8030})
}

func TestARuleForTheStackPointerIsFollowed(t *testing.T) {
	const sp, pc, r8 = 7, 8, 16 // by perf's numbers
	// As in longjmp, the caller's stack pointer is in r8.
	got := stepOnce(t, x86, withProgram(0x09, 7, 8), map[int]uint64{sp: 0x8000, pc: code.Lo, r8: 0x8040})
	Equal(t, "caller", got, [2]uint64{0x100, 0x8040})
}

// FuzzFrames checks that any rule is safe to apply, and that what is read can be
// written with the same meaning.
func FuzzFrames(f *testing.F) {
	f.Add(remembering, false)
	f.Add(stubs, true)
	f.Fuzz(func(t *testing.T, frames []byte, debug bool) {
		if fde, found := cfi.NewIndex(&cfi.Section{Machine: x86, Data: frames, Addr: code.Hi, Debug: debug}).At(code.Lo + 2); found {
			c := unwind.NewCursor(x86, 0)
			c.Set(x86.ABI.SP, 0x8000)
			c.Start(frames)
			for rule := fde.RuleAt(code.Lo + 2); c.Step(rule) == unwind.More; {
			}
		}
		fdes := cfi.OfFunction(x86, frames, code)
		_, written := cfi.Encode(x86, fdes, 0)
		again := slices.Collect((&cfi.Section{Machine: x86, Data: written}).All)
		Equal(t, "entries", len(again), len(fdes))
		for i := range again {
			Equal(t, "range", again[i].Range, fdes[i].Range)
		}
	})
}
