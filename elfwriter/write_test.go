package elfwriter_test

import (
	"bytes"
	"context"
	"debug/dwarf"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/jitconv/jitconv/elfwriter"
)

var amd64 = elfwriter.Target{Class: elf.ELFCLASS64, Data: elf.ELFDATA2LSB, Machine: elf.EM_X86_64}

// A disk is a file in memory that takes a limited number of writes.
type disk struct {
	data   []byte
	writes int
}

var errFull = errors.New("the disk is full")

func (d *disk) WriteAt(b []byte, offset int64) (int, error) {
	d.writes--
	if d.writes < 0 {
		return 0, errFull
	}
	d.data = append(d.data, make([]byte, max(0, int(offset)+len(b)-len(d.data)))...)
	return copy(d.data[offset:], b), nil
}

func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

func write(t *testing.T, f *elfwriter.File) (*elf.File, *elfwriter.Result) {
	t.Helper()
	d := &disk{writes: 1 << 30}
	result := must(elfwriter.Write(t.Context(), d, f))
	if result.Size != int64(len(d.data)) {
		t.Errorf("the size is given as %d, and is %d", result.Size, len(d.data))
	}
	return must(elf.NewFile(bytes.NewReader(d.data))), result
}

// randomFunctions returns functions that touch, lie close and lie far apart.
func randomFunctions(n int) (functions elfwriter.Functions) {
	random, addr := rand.New(rand.NewPCG(1, 1)), uint64(elfwriter.ImageBase)
	for i := range n {
		f := elfwriter.Function{Name: fmt.Sprintf("f %d\n\xff", i), Addr: addr, Size: 1 + random.Uint64N(600)}
		f.Code = bytes.Repeat([]byte{byte(i%255 + 1)}, int(f.Size))
		for offset := uint64(0); offset < f.Size; offset += 1 + random.Uint64N(200) {
			f.Lines = append(f.Lines, elfwriter.Line{Offset: offset, File: fmt.Sprint("/src/", random.IntN(3)), Line: random.Uint32N(1 << random.IntN(20))})
		}
		addr += f.Size + []uint64{0, 0, 7, 5000 + random.Uint64N(100)}[random.IntN(4)]
		functions = append(functions, f)
	}
	return functions
}

// readBack rebuilds the functions from the symbols, segments and DWARF of f.
func readBack(t *testing.T, f *elf.File) (functions elfwriter.Functions) {
	byAddr := func(f elfwriter.Function, addr uint64) int { return int(int64(f.Addr - addr)) }
	for _, s := range must(f.Symbols()) {
		code := make([]byte, s.Size)
		segment := f.Progs[slices.IndexFunc(f.Progs, func(p *elf.Prog) bool { return p.Flags&elf.PF_X != 0 && s.Value-p.Vaddr < p.Filesz })]
		must(segment.ReadAt(code, int64(s.Value-segment.Vaddr)))
		functions = append(functions, elfwriter.Function{Name: s.Name, Addr: s.Value, Size: s.Size, Code: code})
	}

	debug, subprograms := must(f.DWARF()), 0
	for entries := debug.Reader(); ; {
		entry := must(entries.Next())
		if entry == nil {
			break
		}
		switch entry.Tag {
		case dwarf.TagSubprogram:
			want := functions[subprograms]
			subprograms++
			if entry.Val(dwarf.AttrName) != want.Name || must(debug.Ranges(entry))[0] != [2]uint64{want.Addr, want.Addr + want.Size} {
				t.Errorf("the subprogram of %q is %v", want.Name, entry)
			}
		case dwarf.TagCompileUnit:
			rows, unit := must(debug.LineReader(entry)), must(debug.Ranges(entry))[0]
			for row := new(dwarf.LineEntry); rows.Next(row) != io.EOF; {
				if row.Address < unit[0] || row.Address > unit[1] {
					t.Errorf("the row at %#x is outside its unit", row.Address)
				}
				after, _ := slices.BinarySearchFunc(functions, row.Address+1, byAddr)
				if !row.EndSequence {
					owner := &functions[after-1]
					owner.Lines = append(owner.Lines, elfwriter.Line{Offset: row.Address - owner.Addr, File: row.File.Name, Line: uint32(row.Line)})
				}
			}
		}
	}
	if subprograms != len(functions) {
		t.Errorf("got %d subprograms for %d functions", subprograms, len(functions))
	}
	return functions
}

func TestRoundTrip(t *testing.T) {
	want := randomFunctions(5000) // with more gaps than there may be segments
	for _, target := range []elfwriter.Target{
		amd64,
		{Class: elf.ELFCLASS32, Data: elf.ELFDATA2LSB, Machine: elf.EM_ARM},
		{Class: elf.ELFCLASS32, Data: elf.ELFDATA2MSB, Machine: elf.EM_PPC},
		{Class: elf.ELFCLASS64, Data: elf.ELFDATA2MSB, Machine: elf.EM_S390},
	} {
		for layout, segments := range map[elfwriter.Layout]int{elfwriter.Scattered: 1024, elfwriter.Image: 1} {
			f, _ := write(t, &elfwriter.File{Target: target, Layout: layout, Functions: want})
			if got := (elfwriter.Target{Class: f.Class, Data: f.Data, Machine: f.Machine}); got != target || len(f.Progs) != segments+1 {
				t.Errorf("got %v with %d segments, want %v with %d and one for notes", got, len(f.Progs), target, segments)
			}
			if got := readBack(t, f); !slices.EqualFunc(got, want, func(a, b elfwriter.Function) bool {
				return a.Name == b.Name && a.Addr == b.Addr && bytes.Equal(a.Code, b.Code) && slices.Equal(a.Lines, b.Lines)
			}) {
				t.Errorf("%v in layout %d (-want +got):\n%.2000s", target, layout, cmp.Diff(want, got, cmpopts.EquateEmpty()))
			}
		}
	}
}

func TestAFunctionWithoutCodeOrLinesStillHasARow(t *testing.T) {
	f, _ := write(t, &elfwriter.File{Target: amd64, Functions: elfwriter.Functions{{Name: "f", Addr: 8, Size: 2}}})
	want := elfwriter.Functions{{Name: "f", Addr: 8, Size: 2, Code: []byte{0, 0}, Lines: []elfwriter.Line{{File: "??"}}}}
	if diff := cmp.Diff(want, readBack(t, f)); diff != "" {
		t.Error(diff)
	}
}

func TestAHugeFunctionKeepsOnlyItsSymbol(t *testing.T) {
	for _, size := range []uint64{2 << 30, 3 << 62} {
		functions := elfwriter.Functions{{Name: "f", Addr: 8, Size: 1, Code: []byte{0xc3}}, {Name: "heap", Addr: 1 << 40, Size: size}}
		f, result := write(t, &elfwriter.File{Target: amd64, Functions: functions})
		if result.Unbacked != 1 || result.Size > 4096 || must(f.Symbols())[1].Size != size || must(f.Section(".text").Data())[0] != 0xc3 {
			t.Errorf("for %d bytes: got %+v", size, result)
		}
	}
}

func TestTheBuildIDCoversEverything(t *testing.T) {
	seen := map[string]string{}
	for name, change := range map[string]func(*elfwriter.File, *elfwriter.Function){
		"nothing": func(*elfwriter.File, *elfwriter.Function) {},
		"name":    func(_ *elfwriter.File, f *elfwriter.Function) { f.Name = "g" + f.Name[1:] },
		"address": func(_ *elfwriter.File, f *elfwriter.Function) { f.Addr++ },
		"code":    func(_ *elfwriter.File, f *elfwriter.Function) { f.Code[0]++ },
		"line":    func(_ *elfwriter.File, f *elfwriter.Function) { f.Lines[0].Line++ },
		"machine": func(f *elfwriter.File, _ *elfwriter.Function) { f.Target.Machine = elf.EM_AARCH64 },
		"note":    func(f *elfwriter.File, _ *elfwriter.Function) { f.Notes[0].Data[0]++ },
	} {
		functions := randomFunctions(1)
		file := &elfwriter.File{Target: amd64, Functions: functions, Notes: []elfwriter.Note{{Section: ".note.x", Owner: "x", Data: []byte{1}}}}
		change(file, &functions[0])
		f, result := write(t, file)
		_, again := write(t, file)
		if !bytes.Equal(must(f.Section(".note.gnu.build-id").Data())[16:], result.BuildID) || !bytes.Equal(again.BuildID, result.BuildID) {
			t.Errorf("%s: the id is not the one in the file, or changes", name)
		}
		if other, found := seen[string(result.BuildID)]; found {
			t.Errorf("changing %s and changing %s give the same id", name, other)
		}
		seen[string(result.BuildID)] = name
	}
}

func TestInvalidFiles(t *testing.T) {
	type functions = elfwriter.Functions
	one := functions{{Name: "f", Addr: 8, Size: 8}}
	for message, f := range map[string]elfwriter.File{
		"invalid class":      {Functions: one},
		"no functions":       {Target: amd64},
		"has size 0":         {Target: amd64, Functions: functions{{Addr: 8}}},
		"before the end":     {Target: amd64, Functions: append(one, one...)},
		"address space":      {Target: amd64, Functions: functions{{Addr: 1<<64 - 1, Size: 2}}},
		"more code":          {Target: amd64, Functions: functions{{Size: 1, Code: []byte{1, 2}}}},
		"NUL in its name":    {Target: amd64, Functions: functions{{Name: "\x00", Size: 1}}},
		"past its end":       {Target: amd64, Functions: functions{{Size: 1, Lines: []elfwriter.Line{{Offset: 1}}}}},
		"within the headers": {Target: amd64, Functions: one, Layout: elfwriter.Image},
		"the Image layout":   {Target: amd64, Functions: one, Unwind: &elfwriter.Unwind{}},
	} {
		if _, err := elfwriter.Write(t.Context(), &disk{writes: 100}, &f); err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("got %v, want an error with %q", err, message)
		}
	}
}

func TestEveryFailedWriteIsReported(t *testing.T) {
	f, roomy := &elfwriter.File{Target: amd64, Functions: randomFunctions(20)}, &disk{writes: 1000}
	must(elfwriter.Write(t.Context(), roomy, f))
	for writes := range 1000 - roomy.writes {
		if _, err := elfwriter.Write(t.Context(), &disk{writes: writes}, f); !errors.Is(err, errFull) {
			t.Errorf("after %d writes: got %v", writes, err)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := elfwriter.Write(ctx, roomy, f); !errors.Is(err, context.Canceled) {
		t.Errorf("once cancelled: got %v", err)
	}
}

type inlinedFunctions struct {
	elfwriter.Functions
	calls []elfwriter.Inlined
}

func (f inlinedFunctions) AppendInlined(dst []elfwriter.Inlined, _ int) []elfwriter.Inlined {
	return append(dst, f.calls...)
}

func TestInlinedCallsMustMakeATree(t *testing.T) {
	type calls = []elfwriter.Inlined
	for name, c := range map[string]struct {
		calls calls
		valid bool
	}{
		"nested, and then beside": {calls{{Size: 8}, {Offset: 2, Size: 6, Depth: 1}, {Offset: 8, Size: 8}}, true},
		"past the function":       {calls{{Offset: 8, Size: 9}}, false},
		"past its caller":         {calls{{Size: 8}, {Offset: 4, Size: 5, Depth: 1}}, false},
		"overlapping":             {calls{{Size: 8}, {Offset: 7, Size: 2}}, false},
		"without a caller":        {calls{{Size: 8, Depth: 1}}, false},
		"below the function":      {calls{{Size: 8, Depth: -1}}, false},
	} {
		out, err := os.Create(filepath.Join(t.TempDir(), "out.elf"))
		if err != nil {
			t.Fatal(err)
		}
		defer out.Close()
		_, err = elfwriter.Write(t.Context(), out, &elfwriter.File{
			Target:    elfwriter.Target{Class: elf.ELFCLASS32, Data: elf.ELFDATA2MSB, Machine: elf.EM_PPC},
			Functions: inlinedFunctions{elfwriter.Functions{{Name: "f", Addr: 0x1000, Size: 16}}, c.calls},
		})
		if (err == nil) != c.valid || err != nil && !strings.Contains(err.Error(), "inlined calls") {
			t.Errorf("%s: %v", name, err)
		}
	}
}
