package oprofile_test

import (
	"debug/elf"
	"encoding/binary"
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/oprofile"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	"github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func read(t *testing.T, d *dumptest.OProfile) *dump.Dump {
	t.Helper()
	testenv.Equal(t, "detected", oprofile.Detect(d.Data), true)
	b := dump.NewBuilder("test", d.Data, dump.ReadOptions{})
	testenv.Check(t, oprofile.Read(b))
	return b.Dump
}

// The header and the line rows differ with the writer's word size.
func TestEachLayoutGivesTheSameFunction(t *testing.T) {
	for machine, w := range map[elf.Machine]*dumptest.OProfile{
		elf.EM_X86_64: dumptest.NewOProfile(),
		elf.EM_386:    dumptest.NewOProfileFor("elf32-i386", binary.LittleEndian),
		elf.EM_PPC:    dumptest.NewOProfileFor("elf32-powerpc", binary.BigEndian),
	} {
		t.Run(machine.String(), func(t *testing.T) {
			w.LoadCode(5, 0x100, 4, "f", []byte("code"))
			w.Lines(5, 0x100, dumptest.Row{Addr: 0x100, Line: 7, File: "F.java"}, dumptest.Row{Addr: 0x102, Line: 9, File: "G.java"})
			d := read(t, w)
			r := &d.Regions[0]
			testenv.Equal(t, "machine", d.Target.Machine, machine)
			testenv.Equal(t, "address, size and time", []uint64{r.Addr, r.Size, r.Time}, []uint64{0x100, 4, 5 * dumptest.Second})
			testenv.Equal(t, "name", d.Name(r), "f")
			testenv.Equal(t, "code", string(d.Code(r, r.Range())), "code")
			testenv.Equal(t, "lines", d.Details.AppendLines(nil, r), []dump.Line{{File: "F.java", Line: 7}, {Offset: 2, File: "G.java", Line: 9}})
			testenv.Equal(t, "warnings", d.Warnings.List(), nil)
		})
	}
}

func TestUnloadsKeepTheirPlaceAmongLoads(t *testing.T) {
	w := dumptest.NewOProfile()
	w.Load(1, 0x100, 4, "f")
	w.Load(2, 0x100, 0, "unusable")
	w.Load(3, 0x200, 4, "g")
	w.Unload(4, 0x100)
	testenv.Equal(t, "unloads", read(t, w).Unloads, []dump.Unload{
		{Addr: 0x100, After: 1, Spare: true}, {Addr: 0x100, Time: 4 * dumptest.Second, After: 2},
	})
}

func TestLinesAwayFromTheirLoadFindIt(t *testing.T) {
	w := dumptest.NewOProfile()
	w.Lines(1, 0x200, dumptest.Row{Addr: 0x200, Line: 20})
	w.Load(1, 0x100, 4, "replaced")
	w.Load(2, 0x100, 4, "lines come later")
	w.Load(3, 0x200, 4, "lines came earlier")
	w.Lines(3, 0x100, dumptest.Row{Addr: 0x100, Line: 10})
	d := read(t, w)
	var got []uint32
	for _, r := range d.Regions {
		got = append(got, new(dump.LineReader).At(d, &r, r.Addr).Line)
	}
	testenv.Equal(t, "first lines", got, []uint32{0, 10, 20})
}
