package elfread_test

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/jitconv/jitconv/elfwriter"
	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/elfread"
	"github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func TestSymbolsAgreeWithDebugELF(t *testing.T) {
	for _, target := range []elfwriter.Target{
		{Class: elf.ELFCLASS64, Data: elf.ELFDATA2LSB, Machine: elf.EM_X86_64},
		{Class: elf.ELFCLASS32, Data: elf.ELFDATA2MSB, Machine: elf.EM_PPC},
	} {
		out, err := os.Create(filepath.Join(t.TempDir(), "test.elf"))
		testenv.Check(t, err)
		result, err := elfwriter.Write(t.Context(), out, &elfwriter.File{
			Target: target, Functions: elfwriter.Functions{{Name: "f", Addr: 0x10000, Size: 4}, {Name: "other", Addr: 0x20000, Size: 9}},
		})
		testenv.Check(t, errors.Join(err, out.Close()))
		data := testenv.ReadFile(t, out.Name())
		f, err := elf.NewFile(bytes.NewReader(data))
		testenv.Check(t, err)
		want, err := f.Symbols()
		testenv.Check(t, err)

		var got []elf.Symbol
		for s := range elfread.Symbols(f, data, f.Section(".symtab")) {
			got = append(got, elf.Symbol{Name: string(s.Text(data, 100)), Info: s.Info, Section: elf.SectionIndex(s.Shndx), Value: s.Value, Size: s.Size})
		}
		testenv.Equal(t, "symbols", got, want)
		testenv.Equal(t, "target", elfread.Target(f), target)
		testenv.Equal(t, "build id", elfread.BuildID(f), result.BuildID)
	}
}

func TestNotesArePaddedAndOnlyWholeOnesCount(t *testing.T) {
	// Each has the sizes of its name and data, its type, and both padded to 4.
	const first = "\x00\x00\x00\x02" + "\x00\x00\x00\x01" + "\x00\x00\x00\x07" + "A\x00\x00\x00" + "x\x00\x00\x00"
	const second = "\x00\x00\x00\x04" + "\x00\x00\x00\x04" + "\x00\x00\x00\x03" + "GNU\x00" + "abcd"
	want := []elfread.Note{{Type: 7, Name: []byte("A"), Data: []byte("x")}, {Type: 3, Name: []byte("GNU"), Data: []byte("abcd")}}
	data := []byte(first + second)
	testenv.Equal(t, "notes", slices.Collect(elfread.Notes(data, binary.BigEndian)), want)
	for end := len(first); end < len(data); end++ {
		testenv.Equal(t, fmt.Sprint("notes up to ", end), slices.Collect(elfread.Notes(data[:end], binary.BigEndian)), want[:1])
	}
}

func TestContentStaysWithinTheFile(t *testing.T) {
	for header, want := range map[elf.SectionHeader]string{
		{Offset: 1, Size: 2}:                 "12",
		{Offset: 2, Size: math.MaxUint64}:    "23",
		{Offset: 5, Size: 1}:                 "",
		{Size: 2, Type: elf.SHT_NOBITS}:      "",
		{Size: 2, Flags: elf.SHF_COMPRESSED}: "",
	} {
		testenv.Equal(t, fmt.Sprintf("%+v", header), string(elfread.Content(&elf.Section{SectionHeader: header}, []byte("0123"))), want)
	}
}

func TestContainTurnsAPanicIntoDamage(t *testing.T) {
	err := elfread.Contain(func() error { panic("bad index") })
	testenv.Fails(t, err, "bad index")
	testenv.Equal(t, "is ErrDamaged", errors.Is(err, diag.ErrDamaged), true)
}
