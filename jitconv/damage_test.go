package jitconv_test

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"io"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/jitconv/jitconv/jitconv"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func garbage(n int) []byte {
	b := make([]byte, n)
	rand.NewChaCha8([32]byte{}).Read(b)
	return b
}

// Each dump has "a" before its oddity, and "z" after it unless that is its tail.
func TestOddJitdumps(t *testing.T) {
	type dump = *dumptest.Jitdump
	raw := func(d dump, b []byte) int {
		d.Data = append(d.Data, b...)
		return len(d.Data) - len(b)
	}
	put32 := func(d dump, at int, v uint32) int { binary.LittleEndian.PutUint32(d.Data[at:], v); return at }
	for _, c := range []struct {
		name string
		// add returns the offset that the first warning must give.
		add             func(dump) int
		isTail          bool
		names, warnings string
		function        string
	}{
		{"cut-off tail", func(d dump) int {
			at := d.Load(second, 0x2000, 64, "b")
			d.Data = d.Data[:len(d.Data)-9]
			return at
		}, true, "a", "cut-short", "b"},
		{"a last record that contradicts itself", func(d dump) int {
			return put32(d, d.Load(second, 0x2000, 8, "b")+40, 9000) - 40
		}, true, "a", "damaged", "b"},
		{"trailing zeros", func(d dump) int { return raw(d, make([]byte, 5000)) }, true, "a", "trailing-zeros", ""},
		{"zeros in the middle", func(d dump) int { return raw(d, make([]byte, 333)) }, false, "a z", "damaged", ""},
		{"garbage in the middle", func(d dump) int { return raw(d, garbage(1001)) }, false, "a z", "damaged", ""},
		{"a torn record", func(d dump) int {
			at := d.Load(second, 0x2000, 64, "b")
			d.Data = d.Data[:len(d.Data)-9]
			return at
		}, false, "a z", "damaged", "b"},
		{"a buffer flushed twice", func(d dump) int {
			from := d.Load(second+1, 0x2000, 64, "b") + 70
			d.Load(second+2, 0x3000, 64, "c")
			return raw(d, d.Data[from:])
		}, false, "a b c z", "repeated-records", ""},
		{"a length past the file", func(d dump) int {
			return put32(d, d.Load(second, 0x2000, 8, "b")+4, math.MaxUint32) - 4
		}, false, "a z", "damaged", "b"},
		{"a close in the middle", func(d dump) int { d.Close(second); return len(d.Data) }, false, "a z", "records-after-close", "z"},
		{"two pids", func(d dump) int { d.PID++; return len(d.Data) }, false, "a z", "several-pids", "z"},
		{"a repeated index", func(d dump) int { d.Index = 0; return len(d.Data) }, false, "a z", "repeated-index", "z"},
		{"an unknown type", func(d dump) int { return d.Raw(77, second, garbage(40)) }, false, "a z", "unknown-record", ""},
		{"time runs backwards", func(d dump) int { return d.Load(second/2, 0x1000, 16, "b") }, false, "a%66 z", "time-order", "b"},
		{"size 0", func(d dump) int { return d.Load(second, 0x2000, 0, "b") }, false, "a z", "zero-size", "b"},
		{"an empty name", func(d dump) int { return d.Load(second, 0x2000, 8, "") }, false, "a unnamed_0x2000 z", "empty-name", "unnamed_0x2000"},
		{"a name past the limit", func(d dump) int {
			return d.Load(second, 0x2000, 8, strings.Repeat("n", 1<<20+1))
		}, false, "a z", "name-limit", ""},
		{"a range that wraps", func(d dump) int { return d.Load(second, math.MaxUint64-3, 8, "b") }, false, "a z", "address-range", "b"},
		{"a move of nothing", func(d dump) int { return d.Move(second, 0x7000, 0x8000, 8, 99) }, false, "a z", "orphan-move", ""},
		{"Mono's header", func(d dump) int {
			put32(d, dumptest.JitdumpVersionAt, 2)
			return put32(d, dumptest.JitdumpSizeAt, 8)
		}, false, "a z", "header-size", ""},
		{"a header size too large", func(d dump) int { return put32(d, dumptest.JitdumpSizeAt, 48) }, false, "a z", "header-size", ""},
		{"an unknown version", func(d dump) int { return put32(d, dumptest.JitdumpVersionAt, 9) }, false, "a z", "unknown-version", ""},
		{"garbage flags", func(d dump) int { return put32(d, dumptest.JitdumpFlagsAt, 0x5f3a1) }, false, "a z", "unknown-flags", ""},
		{"an unknown machine", func(d dump) int { return put32(d, 12, 0) }, false, "a z", "unknown-machine", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			d := dumptest.NewJitdump(7)
			d.Load(second, 0x1000, 16, "a")
			offset := c.add(d)
			if !c.isTail {
				d.Load(2*second, 0xf000, 16, "z")
			}
			f, conversion := convertBytes(t, d.Data, jitconv.ConvertOptions{})
			Equal(t, "names", elfNames(t, f), strings.Fields(c.names))
			Equal(t, "warnings", kinds(conversion.Warnings), strings.Fields(c.warnings))
			w := warningOf(t, conversion.Warnings, strings.Fields(c.warnings)[0])
			Equal(t, "place", jitconv.Warning{File: w.File, Offset: w.Offset, Function: w.Function},
				jitconv.Warning{File: "input", Offset: int64(offset), Function: c.function})
		})
	}
}

func TestRepeatedDamageIsReportedOnce(t *testing.T) {
	d := dumptest.NewJitdump(7)
	for i := range uint64(50) {
		d.Data = append(d.Data, garbage(17+int(i))...)
		d.Load(second+i, 0x1000*i, 16, "f")
		d.Load(second+i, 0x1000*i+16, 16, "g")
	}
	_, conversion := convertBytes(t, d.Data, jitconv.ConvertOptions{})
	Equal(t, "symbols", conversion.Stats.Symbols, 100)
	Equal(t, "warnings", kinds(conversion.Warnings), []string{"damaged"})
	Equal(t, "count", conversion.Warnings[0].Count, 50)
}

// A search that is not linear would not end.
func TestRecordsAreFoundAfterMuchGarbage(t *testing.T) {
	size := 100 << 20
	if Slow {
		size = 4 << 20
	}
	// Each of these looks like the start of a huge record, again and again.
	decoy := func(kind uint32) []byte {
		header := binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(nil, kind), 0x20_0101)
		return bytes.Repeat(append(header, bytes.Repeat([]byte{1}, 8)...), size/16)
	}
	for name, filler := range map[string]func() []byte{
		"random": func() []byte { return garbage(size) }, "zeros": func() []byte { return make([]byte, size) },
		"loads": func() []byte { return decoy(0) }, "unknown records": func() []byte { return decoy(99) },
	} {
		t.Run(name, func(t *testing.T) {
			d := dumptest.NewJitdump(7)
			d.Load(second, 0x1000, 16, "a")
			d.Data = append(d.Data, filler()...)
			d.Load(second, 0x2000, 16, "z")
			f, _ := convertBytes(t, d.Data, jitconv.ConvertOptions{})
			Equal(t, "names", elfNames(t, f), []string{"a", "z"})
		})
	}
}

// recordEnds follows the lengths of whole records.
func recordEnds(data []byte, start, end int, length func(record []byte) int) (ends []int) {
	for at := start; at < end; {
		at += length(data[at:])
		ends = append(ends, at)
	}
	return ends
}

func TestDumpCutAtEveryByte(t *testing.T) {
	for fixture, sizeOfTail := range map[string]int{"julia/jit-4626.dump": 2500, "php-fork/jit-18320.dump": 800, "oprofile/jvm-short.dump": 300} {
		t.Run(fixture, func(t *testing.T) {
			t.Parallel()
			data, le := ReadFile(t, Fixture(fixture)), binary.LittleEndian
			ends := recordEnds(data, int(le.Uint32(data[8:])), len(data), func(r []byte) int { return int(le.Uint32(r[4:])) })
			for cut := len(data) - sizeOfTail; cut <= len(data); cut++ {
				dump, err := jitconv.Open(t.Context(), fromBytes(data[:cut]))
				Check(t, err)
				var got []int
				Check(t, dump.Records(t.Context(), func(r jitconv.Record) error { got = append(got, r.Offset+r.Length); return nil }))
				whole, _ := slices.BinarySearch(ends, cut+1)
				between := ends[whole-1] == cut
				if !slices.Equal(got, ends[:whole]) || slices.Contains(kinds(dump.Warnings()), "cut-short") == between {
					t.Fatalf("cut at %d: got %d records and %v, want %d", cut, len(got), dump.Warnings(), whole)
				}
				Check(t, dump.Close())
			}
		})
	}
}

// In a container, a load's pid, tid and address can pass for a record's header.
func TestFieldsThatLookLikeARecord(t *testing.T) {
	const tid, tidAt = 70, 20
	d := dumptest.NewJitdump(1)
	var ends []int
	for i := range uint64(3) {
		at := d.Load(heap-second, heap+i*0x100, 90, "f")
		binary.LittleEndian.PutUint32(d.Data[at+tidAt:], tid)
		ends = append(ends, len(d.Data))
	}
	for cut := ends[0]; cut < len(d.Data); cut++ {
		info, err := openDump(t, fromBytes(d.Data[:cut])).Info(t.Context())
		Check(t, err)
		whole, _ := slices.BinarySearch(ends, cut+1)
		Equal(t, "records", info.Records, map[string]int{"load": whole})
	}
}

func TestRecordingCutAtEveryByte(t *testing.T) {
	data, le := ReadFile(t, Fixture("php-fork/perf.data")), binary.LittleEndian
	start, end := int(le.Uint64(data[40:])), int(le.Uint64(data[40:])+le.Uint64(data[48:]))
	ends := recordEnds(data, start, end, func(r []byte) int { return int(le.Uint16(r[6:])) })
	killed := slices.Clone(data)
	le.PutUint64(killed[48:], 0)
	dir := NewDir(t)
	for cut := end - 300; cut < end+20; cut++ {
		samples := 0
		for i, at := range append([]int{start}, ends[:len(ends)-1]...) {
			if ends[i] <= cut && le.Uint32(data[at:]) == 9 {
				samples++
			}
		}
		for _, variant := range [][]byte{data[:cut], killed[:min(cut, end)]} {
			report := inject(t, dir, dir.Write("perf.data", variant))
			if report.Samples != samples || len(modelStacks(t, report.Output)) != samples {
				t.Fatalf("cut at %d: got %d samples, want %d", cut, report.Samples, samples)
			}
			if len(variant) < end {
				warningOf(t, report.Warnings, "unfinished-recording")
			}
		}
	}
	Equal(t, "samples that perf finds", len(perfStacks(t, dir, "perf.jit.data")), 450)
}

func TestDamagedOProfileDumps(t *testing.T) {
	refusals := map[string]string{
		"byte-swapped-magic": "fits no version", "code-size-mismatch": "no usable code", "empty-file": "empty",
		"header-only": "records no code", "perf-magic": "no symbols",
	}
	for _, path := range Corpus(t, "oprofile/damaged/*.dump") {
		name := strings.TrimSuffix(filepath.Base(path), ".dump")
		t.Run(name, func(t *testing.T) {
			conversion, err := jitconv.Convert(t.Context(), fromPath(path), jitconv.Output{Writer: io.Discard}, jitconv.ConvertOptions{})
			if refusal, refused := refusals[name]; refused {
				Fails(t, err, path, refusal)
				return
			}
			Check(t, err)
			if len(conversion.Warnings) == 0 {
				t.Error("its damage gave no warning")
			}
			roundTrip(t, ReadFile(t, path))
		})
	}
}

func TestWhatIsNoDump(t *testing.T) {
	var ours bytes.Buffer
	_, err := jitconv.Convert(t.Context(), fromBytes([]byte("1000 8 f\n")), jitconv.Output{Writer: &ours}, jitconv.ConvertOptions{})
	Check(t, err)
	for message, data := range map[string][]byte{
		"perf.data recording": ReadFile(t, Fixture("julia/perf.data")), "an ELF file": ours.Bytes(), "empty": nil,
		"no jitdump, OProfile dump or perf map": []byte("Dear diary,\n"), "within its header": dumptest.NewJitdump(1).Data[:20],
		"records no code": dumptest.NewJitdump(1).Data, "not with gzip, zstd, xz or bzip2": []byte("PK\x03\x04"),
	} {
		_, err := jitconv.Convert(t.Context(), fromBytes(data), jitconv.Output{Writer: io.Discard}, jitconv.ConvertOptions{})
		Fails(t, err, "input: ", message)
	}
}

func TestCompressedInput(t *testing.T) {
	data := dumptest.Shaped("flat", 5000)
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	zipper.Write(data)
	Check(t, zipper.Close())
	encoder, err := zstd.NewWriter(nil)
	Check(t, err)
	plain, _ := convertBytes(t, data, jitconv.ConvertOptions{})
	for _, compressed := range [][]byte{zipped.Bytes(), encoder.EncodeAll(data, nil)} {
		f, _ := convertBytes(t, compressed, jitconv.ConvertOptions{})
		Equal(t, "symbols", elfRows(t, f), elfRows(t, plain))

		f, conversion := convertBytes(t, compressed[:len(compressed)*3/4], jitconv.ConvertOptions{})
		Equal(t, "symbols before a cut", elfRows(t, f), elfRows(t, plain)[:conversion.Stats.Symbols])
		warningOf(t, conversion.Warnings, "compression")
	}

	bomb := bytes.Repeat(encoder.EncodeAll(make([]byte, 8<<20), nil), 100)
	_, err = jitconv.Open(t.Context(), fromBytes(bomb))
	Fails(t, err, "limit of 512 MiB")
}

func TestEveryMachine(t *testing.T) {
	little, big := binary.LittleEndian, binary.BigEndian
	for _, c := range []struct {
		name, bfd string
		machine   elf.Machine
		class     elf.Class
		order     dumptest.Order
	}{
		{"x86-64", "elf64-x86-64", elf.EM_X86_64, elf.ELFCLASS64, little},
		{"i386", "elf32-i386", elf.EM_386, elf.ELFCLASS32, little},
		{"aarch64", "elf64-littleaarch64", elf.EM_AARCH64, elf.ELFCLASS64, little},
		{"arm", "elf32-littlearm", elf.EM_ARM, elf.ELFCLASS32, little},
		{"riscv64", "elf64-littleriscv", elf.EM_RISCV, elf.ELFCLASS64, little},
		{"ppc64", "elf64-powerpc", elf.EM_PPC64, elf.ELFCLASS64, big},
		{"ppc64le", "elf64-powerpcle", elf.EM_PPC64, elf.ELFCLASS64, little},
		{"s390x", "elf64-s390", elf.EM_S390, elf.ELFCLASS64, big},
	} {
		t.Run(c.name, func(t *testing.T) {
			line := dumptest.Row{Addr: 0x8000_1004, Line: 7, File: "a.c"}
			j, o := dumptest.NewJitdumpFor(1, c.machine, c.order), dumptest.NewOProfileFor(c.bfd, c.order)
			j.Lines(1, 0x8000_1000, line)
			j.Load(1, 0x8000_1000, 16, "f")
			o.Load(1, 0x8000_1000, 16, "f")
			o.Lines(1, 0x8000_1000, line)
			dir := NewDir(t)
			var outputs []string
			for name, data := range map[string][]byte{"jitdump": j.Data, "oprofile": o.Data, "map": []byte("80001000 10 f\n")} {
				options := jitconv.ConvertOptions{}
				if name == "map" {
					options.Machine = c.name
				}
				out := convertFile(t, dir, dir.Write(name, data), options)
				f := openELF(t, out)
				if f.Machine != c.machine || f.Class != c.class || f.ByteOrder != binary.ByteOrder(c.order) {
					t.Errorf("%s: got the header %+v", name, f.FileHeader)
				}
				Equal(t, name, elfRows(t, f), []string{row(0x8000_1000, 16, "f")})
				if outputs = append(outputs, out); name != "map" {
					Equal(t, name, sourceAt(t, fromPath(out), 0x8000_1008), []string{"a.c:7"})
				}
			}
			for _, out := range outputs {
				checkWithTools(t, dir, out)
			}
		})
	}
}
