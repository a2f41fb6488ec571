package arch

import (
	"debug/elf"

	"github.com/jitconv/jitconv/elfwriter"
)

// machines lists the usual class of each ELF machine first.
var machines = []*Machine{
	{Name: "x86-64", Aliases: []string{"amd64", "x86_64", "elf64-x86-64"}, Target: little64(elf.EM_X86_64), PC: 8},
	{Name: "i386", Aliases: []string{"386", "i686", "x86", "elf32-i386"}, Target: little32(elf.EM_386), PC: 8},
	{Name: "x32", Aliases: []string{"elf32-x86-64"}, Target: little32(elf.EM_X86_64), PC: 8},
	{Name: "aarch64", Aliases: []string{"arm64", "elf64-littleaarch64"}, Target: little64(elf.EM_AARCH64), PC: 32},
	{Name: "aarch64_be", Aliases: []string{"elf64-bigaarch64"}, Target: big64(elf.EM_AARCH64), PC: 32},
	{Name: "arm", Aliases: []string{"armv6l", "armv7l", "armv8l", "elf32-littlearm"}, Target: little32(elf.EM_ARM), PC: 15, ModeBit: 1},
	{Name: "armeb", Aliases: []string{"elf32-bigarm"}, Target: big32(elf.EM_ARM), PC: 15, ModeBit: 1},
	{Name: "riscv64", Aliases: []string{"elf64-littleriscv"}, Target: little64(elf.EM_RISCV), PC: 0},
	{Name: "ppc64", Aliases: []string{"elf64-powerpc"}, Target: big64(elf.EM_PPC64), PC: 32},
	{Name: "ppc64le", Aliases: []string{"elf64-powerpcle"}, Target: little64(elf.EM_PPC64), PC: 32},
	{Name: "ppc", Aliases: []string{"elf32-powerpc"}, Target: big32(elf.EM_PPC), PC: 32},
	{Name: "s390x", Aliases: []string{"elf64-s390"}, Target: big64(elf.EM_S390), PC: 33},
	{Name: "loongarch64", Aliases: []string{"loong64", "elf64-loongarch"}, Target: little64(elf.EM_LOONGARCH), PC: 0},
}

func little64(m elf.Machine) elfwriter.Target {
	return elfwriter.Target{Class: elf.ELFCLASS64, Data: elf.ELFDATA2LSB, Machine: m}
}

func little32(m elf.Machine) elfwriter.Target {
	return elfwriter.Target{Class: elf.ELFCLASS32, Data: elf.ELFDATA2LSB, Machine: m}
}

func big64(m elf.Machine) elfwriter.Target {
	return elfwriter.Target{Class: elf.ELFCLASS64, Data: elf.ELFDATA2MSB, Machine: m}
}

func big32(m elf.Machine) elfwriter.Target {
	return elfwriter.Target{Class: elf.ELFCLASS32, Data: elf.ELFDATA2MSB, Machine: m}
}
