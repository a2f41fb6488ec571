package jitdump_test

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/jitconv/jitconv/elfwriter"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/jitdump"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	"github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func read(t *testing.T, d *dumptest.Jitdump) *dump.Dump {
	t.Helper()
	testenv.Equal(t, "detected", jitdump.Detect(d.Data), true)
	b := dump.NewBuilder("test", d.Data, dump.ReadOptions{})
	testenv.Check(t, jitdump.Read(b))
	return b.Dump
}

func regions(d *dump.Dump) (list []string) {
	for _, r := range d.Regions {
		list = append(list, fmt.Sprintf("%s %#x+%d at %d", d.Name(&r), r.Addr, r.Size, r.Time))
	}
	return list
}

func TestHeaderAndLoadsInBothByteOrders(t *testing.T) {
	for data, order := range map[elf.Data]dumptest.Order{elf.ELFDATA2LSB: binary.LittleEndian, elf.ELFDATA2MSB: binary.BigEndian} {
		w := dumptest.NewJitdumpFor(42, elf.EM_PPC64, order)
		order.PutUint64(w.Data[dumptest.JitdumpFlagsAt:], 1)
		w.LoadCode(5, 0x100, 4, "f", []byte("code"))
		w.LoadCode(6, 0x200, 8, "bare", nil)
		d := read(t, w)
		testenv.Equal(t, "target", d.Target, elfwriter.Target{Class: elf.ELFCLASS64, Data: data, Machine: elf.EM_PPC64})
		testenv.Equal(t, "pid", d.PID, 42)
		testenv.Equal(t, "ticks", d.Ticks, true)
		testenv.Equal(t, "regions", regions(d), []string{"f 0x100+4 at 5", "bare 0x200+8 at 6"})
		for i, want := range []string{"code", ""} {
			testenv.Equal(t, "code", string(d.Code(&d.Regions[i], d.Regions[i].Range())), want)
		}
		testenv.Equal(t, "warnings", d.Warnings.List(), nil)
	}
}

func TestMovesAndLoadsComeInTimeOrder(t *testing.T) {
	w := dumptest.NewJitdump(1)
	w.Load(1, 0x100, 4, "f")
	w.Load(9, 0x200, 4, "late")
	w.Move(3, 0x100, 0x300, 4, 0)
	w.Move(4, 0x900, 0x400, 4, 77) // of code that was never loaded
	d := read(t, w)
	testenv.Equal(t, "regions", regions(d), []string{"f 0x100+4 at 1", "f 0x300+4 at 3", "late 0x200+4 at 9"})
	testenv.Equal(t, "moves", d.Moves, []dump.Move{{From: 0, To: 1}})
	testenv.Equal(t, "moved code", d.Code(&d.Regions[1], d.Regions[1].Range()), dumptest.Code("f", 4))
}

func TestANegativeLineIsNone(t *testing.T) {
	w := dumptest.NewJitdump(1)
	w.Lines(1, 0x100, dumptest.Row{Addr: 0x100, Line: math.MaxUint32, File: "none"})
	w.Load(2, 0x100, 16, "f")
	d := read(t, w)
	testenv.Equal(t, "lines", d.Details.AppendLines(nil, &d.Regions[0]), []dump.Line{{File: "none"}})
}

func TestLinesGoByAddressAndUnwindDataToTheNextLoad(t *testing.T) {
	frames, header := dumptest.EHFrame(16)
	w := dumptest.NewJitdump(1)
	w.Lines(1, 0x200, dumptest.Row{Addr: 0x200, Line: 7, File: "g.js"}, dumptest.Row{Addr: 0x204, Line: 8, File: "\xff"})
	w.Unwind(2, slices.Concat(frames, header), len(header))
	w.Load(3, 0x100, 16, "f")
	w.Load(4, 0x200, 16, "g")
	d := read(t, w)
	f, g := &d.Regions[0], &d.Regions[1]
	testenv.Equal(t, "lines of f", d.Details.AppendLines(nil, f), nil)
	testenv.Equal(t, "lines of g", d.Details.AppendLines(nil, g), []dump.Line{{File: "g.js", Line: 7}, {Offset: 4, File: "g.js", Line: 8}})
	testenv.Equal(t, "frames of f", d.Details.Frames(f), frames)
	testenv.Equal(t, "frames of g", d.Details.Frames(g), nil)
}
