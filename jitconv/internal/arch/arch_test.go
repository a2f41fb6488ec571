package arch_test

import (
	"debug/elf"
	"encoding/binary"
	"testing"

	"github.com/jitconv/jitconv/elfwriter"
	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func TestNamesOfOtherToolsAreKnown(t *testing.T) {
	for name, want := range map[string]elfwriter.Target{
		"AMD64":         {Class: elf.ELFCLASS64, Data: elf.ELFDATA2LSB, Machine: elf.EM_X86_64},
		"elf32-x86-64":  {Class: elf.ELFCLASS32, Data: elf.ELFDATA2LSB, Machine: elf.EM_X86_64},
		"armv7l":        {Class: elf.ELFCLASS32, Data: elf.ELFDATA2LSB, Machine: elf.EM_ARM},
		"elf32-powerpc": {Class: elf.ELFCLASS32, Data: elf.ELFDATA2MSB, Machine: elf.EM_PPC},
		"s390x":         {Class: elf.ELFCLASS64, Data: elf.ELFDATA2MSB, Machine: elf.EM_S390},
	} {
		got, err := arch.Parse(name)
		testenv.Check(t, err)
		testenv.Equal(t, name, got, want)
		m := arch.Of(want)
		testenv.Equal(t, name+" by its target", m == arch.Named(name), true)
		testenv.Equal(t, name+" has 4-byte words", m.WordSize() == 4, want.Class == elf.ELFCLASS32)
		testenv.Equal(t, name+" is big-endian", m.ByteOrder() == binary.BigEndian, want.Data == elf.ELFDATA2MSB)
	}
	_, err := arch.Parse("vax")
	testenv.Fails(t, err, `"vax"`, "x86-64", "aarch64")
}

func TestTargetForPicksTheUsualClass(t *testing.T) {
	for number, class := range map[elf.Machine]elf.Class{
		elf.EM_X86_64: elf.ELFCLASS64, // not x32
		elf.EM_ARM:    elf.ELFCLASS32,
		elf.EM_VAX:    elf.ELFCLASS64, // unknown
	} {
		got, known := arch.TargetFor(number, elf.ELFDATA2LSB)
		testenv.Equal(t, "target", got, elfwriter.Target{Class: class, Data: elf.ELFDATA2LSB, Machine: number})
		testenv.Equal(t, number.String()+" is known", known, number != elf.EM_VAX)
	}
}

func TestUnlistedMachineHasANameAndNoProgramCounter(t *testing.T) {
	target := elfwriter.Target{Machine: elf.EM_VAX}
	testenv.Equal(t, "machine", arch.Of(target), &arch.Machine{Name: "EM_VAX", Target: target, PC: -1})
}
