package jitconv_test

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"io"
	"os"
	"testing"

	"github.com/jitconv/jitconv/jitconv"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func seedJitdump(machine elf.Machine, order dumptest.Order) []byte {
	d := dumptest.NewJitdumpFor(7, machine, order)
	frames, header := dumptest.EHFrame(24)
	d.Lines(second, 0x1000, dumptest.Row{Addr: 0x1040, Line: 1, File: "a.js"}, dumptest.Row{Addr: 0x1048, Line: 2, File: "\xff"})
	d.Unwind(second, append(frames, header...), len(header))
	d.Load(second, 0x1000, 24, "f")
	d.Load(2*second, 0x1008, 8, "g")
	d.Move(3*second, 0x1008, 0x2000, 8, 1)
	d.Load(4*second, 0x3000, 4, "f")
	d.Close(9 * second)
	return d.Data
}

func FuzzJitdump(f *testing.F) {
	f.Add(seedJitdump(elf.EM_X86_64, binary.LittleEndian))
	f.Add(seedJitdump(elf.EM_PPC, binary.BigEndian))
	f.Add(ReadFile(f, Fixture("postgres/jit-18057.dump")))
	f.Fuzz(roundTrip)
}

func FuzzOProfile(f *testing.F) {
	for target, order := range map[string]dumptest.Order{"elf64-x86-64": binary.LittleEndian, "elf32-powerpc": binary.BigEndian} {
		d := dumptest.NewOProfileFor(target, order)
		d.Load(1, 0x1000, 24, "f")
		d.Lines(1, 0x1000, dumptest.Row{Addr: 0x1004, Line: 3, File: "A.java"})
		d.Unload(2, 0x1000)
		d.LoadCode(2, 0x1008, 8, "f", nil)
		d.Close(9)
		f.Add(d.Data)
	}
	f.Fuzz(roundTrip)
}

func FuzzPerfMap(f *testing.F) {
	f.Add([]byte("1000 20 f\n0x1008 0x8 two words\r\nrest of a name\n2000\t4\tf\n30"))
	f.Add([]byte("1000 8 a name may not span zeros\x00\nto reach this\n"))
	f.Add([]byte("\xff\xfe1\x00 \x002\x00 \x00f\x00\n\x00"))
	f.Fuzz(roundTrip)
}

// roundTrip checks that what can be opened and has symbols also converts, to an
// ELF file with those symbols and with lines that can be read.
func roundTrip(t *testing.T, data []byte) {
	dump, err := jitconv.Open(t.Context(), fromBytes(data))
	if err != nil {
		return
	}
	defer dump.Close()
	want := exercise(t, dump)
	if len(want) == 0 || bytes.HasPrefix(data, []byte(elf.ELFMAG)) {
		return
	}
	path := NewDir(t).Path("out.elf") // which may be a gigabyte of holes
	_, err = jitconv.Convert(t.Context(), fromBytes(data), toPath(path), jitconv.ConvertOptions{})
	Check(t, err)
	Equal(t, "symbols", elfRows(t, openELF(t, path)), want)
	again := openDump(t, fromPath(path))
	Equal(t, "symbols as jitconv reads them", exercise(t, again), want)
	Equal(t, "warnings on reading the output", again.Warnings(), nil)
}

// exercise reads all of a dump, and returns its table.
func exercise(t *testing.T, dump *jitconv.Dump) []string {
	_, err := dump.Info(t.Context())
	Check(t, err)
	Check(t, dump.Records(t.Context(), func(jitconv.Record) error { return nil }))
	table := tableOf(t, dump)
	var end jitconv.Address
	Check(t, table.Symbols(func(s jitconv.Symbol) error {
		location, err := table.Lookup(s.Address)
		if err == nil && (s.Address < end || location == nil || location.Symbol != s) {
			t.Errorf("%v overlaps the symbol before, or is looked up as %v", s, location)
		}
		end = s.Address + jitconv.Address(s.Size)
		return err
	}))
	return tableRows(t, table)
}

func FuzzELF(f *testing.F) {
	var out bytes.Buffer
	seed := dumptest.NewJitdump(7)
	seed.Lines(second, 0x1000, dumptest.Row{Addr: 0x1000, Line: 1, File: "a.js"})
	seed.Load(second, 0x1000, 8, "f")
	seed.Load(second, 0x1010, 8, "g")
	_, err := jitconv.Convert(f.Context(), fromBytes(seed.Data), jitconv.Output{Writer: &out}, jitconv.ConvertOptions{})
	Check(f, err)
	f.Add(out.Bytes())
	f.Fuzz(roundTrip)
}

func seedRecording() *dumptest.Recording {
	r := dumptest.NewRecording()
	r.CycleClock(0)
	r.Exec(1, 7, "vm")
	r.Map(2, 7, 0x1000, 0x4000, "//anon")
	r.Map(3, 7, 0x9000, 0x1000, "/gone/jit-7.dump")
	r.Sample(second+1, 7, 0x1008, 0x1010)
	r.Round()
	r.Fork(2*second, 8, 7)
	r.Sample(3*second, 8, 0x1008, 0x2001)
	r.Exit(4*second, 8)
	return r
}

// FuzzRecording checks that inject and pprof agree on what a recording holds,
// and that inject's output can be read again.
func FuzzRecording(f *testing.F) {
	dump := seedJitdump(elf.EM_X86_64, binary.LittleEndian)
	plain := seedRecording()
	f.Add(plain.Bytes(), dump)
	f.Add(plain.Piped(), dump)
	f.Add(plain.Compressed(50).Bytes(), dump)
	withStacks := dumptest.NewRecording()
	withStacks.StackDumps = true
	withStacks.Map(3, 7, 0x40_0000, 0x4000, "//anon")
	withStacks.Sample(2*second, 7, 0x40_0008, 0x40_0010)
	high := dumptest.NewJitdump(7)
	frames, header := dumptest.EHFrame(24)
	high.Unwind(second, append(frames, header...), len(header))
	high.Load(second, 0x40_0000, 24, "f")
	f.Add(withStacks.Bytes(), high.Data)

	f.Fuzz(func(t *testing.T, recording, dump []byte) {
		dir := NewDir(t)
		symbols := []jitconv.Symbols{{Path: dir.Write("jit-7.dump", dump)}}
		path, out := dir.Write("perf.data", recording), dir.Path("out.data")
		injected, err := jitconv.Inject(t.Context(), fromPath(path), toPath(out), jitconv.InjectOptions{Symbols: symbols, NoBuildIDCache: true})
		if err != nil {
			if _, err := os.Lstat(out); err == nil {
				t.Error("a failed run left its output")
			}
			return
		}
		p, profiled := makeProfile(t, fromPath(path), jitconv.ProfileOptions{Symbols: symbols})
		Equal(t, "samples in the report", profiled.Samples, injected.Samples)
		Equal(t, "samples in the profile", len(profileStacks(p)), injected.Samples)
		again, err := jitconv.Profile(t.Context(), fromPath(out), jitconv.Output{Writer: io.Discard}, jitconv.ProfileOptions{})
		Check(t, err)
		Equal(t, "samples in the output", again.Samples, injected.Samples)
		for _, process := range injected.Processes {
			for _, written := range process.Written {
				Equal(t, "symbols", tableRows(t, tableOf(t, openDump(t, fromPath(written)))), elfRows(t, openELF(t, written)))
			}
		}
	})
}

func FuzzProfile(f *testing.F) {
	var seed bytes.Buffer
	Check(f, rawProfile(0x1001, 0x5000).WriteUncompressed(&seed))
	f.Add(seed.Bytes())
	f.Add([]byte("heap profile: 1: 8 [ 1: 8] @ heapprofile\n1: 8 [ 1: 8] @ 0x1002 0x5000\n"))
	symbols := []jitconv.Symbols{{Path: NewDir(f).Write("perf-1.map", []byte("1000 10 f\n"))}}
	f.Fuzz(func(t *testing.T, data []byte) {
		folded := jitconv.ProfileOptions{Symbols: symbols, Format: jitconv.FormatFolded}
		if _, err := jitconv.Profile(t.Context(), fromBytes(data), jitconv.Output{Writer: io.Discard}, folded); err == nil {
			makeProfile(t, fromBytes(data), jitconv.ProfileOptions{Symbols: symbols}) // which parses its output
		}
	})
}
