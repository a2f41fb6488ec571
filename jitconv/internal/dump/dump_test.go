package dump_test

import (
	"debug/elf"
	"math"
	"testing"

	"github.com/jitconv/jitconv/elfwriter"
	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func TestFormatTime(t *testing.T) {
	for time, want := range map[uint64]string{0: "0", 1: "0.000000001", 1.5e9: "1.5", 100e9: "100"} {
		testenv.Equal(t, "time", dump.FormatTime(time), want)
	}
}

func TestBuilderLeavesOutUnusableRegions(t *testing.T) {
	for _, c := range []struct {
		name    string
		class   elf.Class
		region  dump.Region
		kept    bool
		warning diag.Kind
	}{
		{"just fits", elf.ELFCLASS32, dump.Region{Addr: 1<<32 - 2, Size: 1, NameLen: 1}, true, ""},
		{"past 32 bits", elf.ELFCLASS32, dump.Region{Addr: 1 << 32, Size: 1, NameLen: 1}, false, diag.KindAddressRange},
		{"wraps", elf.ELFCLASS64, dump.Region{Addr: math.MaxUint64, Size: 2, NameLen: 1}, false, diag.KindAddressRange},
		{"empty", elf.ELFCLASS64, dump.Region{NameLen: 1}, false, diag.KindZeroSize},
		{"long name", elf.ELFCLASS64, dump.Region{Size: 1, NameLen: dump.MaxNameLen + 1}, false, diag.KindNameLimit},
		{"no name", elf.ELFCLASS64, dump.Region{Size: 1}, true, diag.KindEmptyName},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := dump.NewBuilder("test", []byte("f"), dump.ReadOptions{})
			b.SetTarget(elfwriter.Target{Class: c.class})
			testenv.Equal(t, "kept", b.Add(c.region, diag.At(0)), c.kept)
			testenv.Equal(t, "listed", len(b.Regions) == 1, c.kept)
			testenv.Equal(t, "counted as unusable", b.Unusable == 1, !c.kept)
			var kind diag.Kind
			for _, w := range b.Warnings.List() {
				kind += w.Kind
			}
			testenv.Equal(t, "warning", kind, c.warning)
		})
	}
}

func TestOptionsOverrideTheTarget(t *testing.T) {
	b := dump.NewBuilder("test", nil, dump.ReadOptions{Target: elfwriter.Target{Machine: elf.EM_ARM}})
	b.SetTarget(elfwriter.Target{Machine: elf.EM_386})
	testenv.Equal(t, "machine", b.Target.Machine, elf.EM_ARM)
}

func TestNameAndCodeComeFromTheData(t *testing.T) {
	d := &dump.Dump{Data: []byte("-name0123")}
	full, bare := &dump.Region{Addr: 0x10, Size: 4, NameAt: 1, NameLen: 4, CodeAt: 5}, &dump.Region{Addr: 0x10, Size: 4}
	part := interval.Range{Lo: 0x11, Hi: 0x13}
	testenv.Equal(t, "name", d.Name(full), "name")
	testenv.Equal(t, "code", string(d.Code(full, part)), "12")
	testenv.Equal(t, "missing name", d.Name(bare), "unnamed_0x10")
	testenv.Equal(t, "missing code", d.Code(bare, part), nil)
}

func TestOnConvertsEveryTimeOfACopy(t *testing.T) {
	scaled := func(by uint64, ticks bool) *dump.Dump {
		return &dump.Dump{
			Regions: []dump.Region{{Time: 2 * by}}, Unloads: []dump.Unload{{Time: 3 * by}},
			First: by, Opened: 2 * by, Last: 3 * by, Ticks: ticks,
		}
	}
	d := scaled(1, true)
	testenv.Equal(t, "copy", d.On(func(time uint64) uint64 { return 10 * time }), scaled(10, false))
	testenv.Equal(t, "original", d, scaled(1, true))
}

// fixedRows gives every region the same rows.
type fixedRows []dump.Line

func (f fixedRows) AppendLines(dst []dump.Line, _ *dump.Region) []dump.Line { return append(dst, f...) }

func (fixedRows) Frames(*dump.Region) []byte { return nil }

func TestLineReaderTidiesAndCutsRows(t *testing.T) {
	row := func(offset int, line uint32) dump.Line { return dump.Line{Offset: uint64(offset), Line: line} }
	for _, c := range []struct {
		name      string
		raw, want []dump.Line
		lo, hi    uint64
	}{
		{"the first covers the prologue", []dump.Line{row(8, 2), row(4, 1)}, []dump.Line{row(0, 1), row(8, 2)}, 0, 16},
		{"the last at an offset counts", []dump.Line{row(0, 1), row(0, 2)}, []dump.Line{row(0, 2)}, 0, 16},
		{"just before the code", []dump.Line{row(-9, 1), row(-5, 2), row(4, 3)}, []dump.Line{row(0, 2), row(4, 3)}, 0, 16},
		{"outside the code", []dump.Line{row(-999, 1), row(4, 2), row(16, 3), row(17, 4)}, []dump.Line{row(0, 2)}, 0, 16},
		{"a part", []dump.Line{row(0, 1), row(4, 2), row(8, 3), row(12, 4)}, []dump.Line{row(0, 2), row(2, 3)}, 6, 12},
	} {
		d, r := &dump.Dump{Details: fixedRows(c.raw)}, &dump.Region{Addr: 0x100, Size: 16, Detail: 1}
		var reader dump.LineReader
		testenv.Equal(t, c.name, reader.Append(nil, d, r, interval.Range{Lo: r.Addr + c.lo, Hi: r.Addr + c.hi}), c.want)
		testenv.Equal(t, c.name+": last line", reader.At(d, r, r.Addr+c.hi-1).Line, c.want[len(c.want)-1].Line)
	}
}
