package arch

import (
	"debug/elf"
	"math"
	"slices"

	"github.com/jitconv/jitconv/elfwriter"
)

// machines lists the usual class of each ELF machine first.
var machines = []*Machine{
	{Name: "x86-64", Aliases: []string{"amd64", "x86_64", "elf64-x86-64"}, Target: little64(elf.EM_X86_64), PC: 8, ABI: x86ABI},
	{Name: "i386", Aliases: []string{"386", "i686", "x86", "elf32-i386"}, Target: little32(elf.EM_386), PC: 8},
	{Name: "x32", Aliases: []string{"elf32-x86-64"}, Target: little32(elf.EM_X86_64), PC: 8},
	{Name: "aarch64", Aliases: []string{"arm64", "elf64-littleaarch64"}, Target: little64(elf.EM_AARCH64), PC: 32, ABI: aarch64ABI},
	{Name: "aarch64_be", Aliases: []string{"elf64-bigaarch64"}, Target: big64(elf.EM_AARCH64), PC: 32},
	{Name: "arm", Aliases: []string{"armv6l", "armv7l", "armv8l", "elf32-littlearm"}, Target: little32(elf.EM_ARM), PC: 15, ModeBit: 1, ABI: armABI},
	{Name: "armeb", Aliases: []string{"elf32-bigarm"}, Target: big32(elf.EM_ARM), PC: 15, ModeBit: 1},
	{Name: "riscv64", Aliases: []string{"elf64-littleriscv"}, Target: little64(elf.EM_RISCV), PC: 0, ABI: riscvABI},
	{Name: "ppc64", Aliases: []string{"elf64-powerpc"}, Target: big64(elf.EM_PPC64), PC: 32},
	{Name: "ppc64le", Aliases: []string{"elf64-powerpcle"}, Target: little64(elf.EM_PPC64), PC: 32},
	{Name: "ppc", Aliases: []string{"elf32-powerpc"}, Target: big32(elf.EM_PPC), PC: 32},
	{Name: "s390x", Aliases: []string{"elf64-s390"}, Target: big64(elf.EM_S390), PC: 33},
	{Name: "loongarch64", Aliases: []string{"loong64", "elf64-loongarch"}, Target: little64(elf.EM_LOONGARCH), PC: 0},
}

var x86ABI = &ABI{
	// After the program counter, perf has the flags and six segment registers.
	Sampled: slices.Concat([]Register{0, 3, 2, 1, 4, 5, 6, 7, 16}, slices.Repeat([]Register{NoRegister}, 7), run(8, 15)),
	PC:      16, SP: 7, FP: 6, Link: NoRegister,
	Preserved:   maskOf(3, 6, 12, 13, 14, 15),
	AddressMask: math.MaxUint64,
	PLT:         PLT{16, 16, []uint32{uint32(elf.R_X86_64_JMP_SLOT), uint32(elf.R_X86_64_IRELATIVE)}},
	Trampolines: []Trampoline{
		// mov $15, %rax; syscall
		{"\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05", 40, append(run(8, 15), 5, 4, 6, 3, 1, 0, 2, 7, 16)},
	},
}

var aarch64ABI = &ABI{
	Sampled: slices.Concat(run(0, 32), slices.Repeat([]Register{NoRegister}, VectorLengthNumber-33), []Register{VectorLength}),
	PC:      32, SP: 31, FP: 29, Link: 30,
	Preserved:   maskOf(run(19, 29)...),
	AddressMask: math.MaxUint64, Signs: true,
	Record: FrameRecord{Floats: true},
	PLT:    PLT{32, 16, []uint32{uint32(elf.R_AARCH64_JUMP_SLOT), uint32(elf.R_AARCH64_IRELATIVE)}},
	Trampolines: []Trampoline{
		{"\x68\x11\x80\xd2\x01\x00\x00\xd4", 312, run(0, 32)}, // mov x8, #139; svc 0
	},
}

var armABI = &ABI{
	Sampled: run(0, 15),
	PC:      15, SP: 13, FP: 11, Link: 14,
	Preserved:   maskOf(run(4, 11)...),
	AddressMask: math.MaxUint32 - 1,
	PLT:         PLT{20, 12, []uint32{uint32(elf.R_ARM_JUMP_SLOT), uint32(elf.R_ARM_IRELATIVE)}},
	// Each puts the number of sigreturn or rt_sigreturn in r7, and calls the kernel.
	Trampolines: []Trampoline{
		{"\x77\x70\xa0\xe3\x00\x00\x00\xef", 32, run(0, 15)}, // A32
		{"\xad\x70\xa0\xe3\x00\x00\x00\xef", 160, run(0, 15)},
		{"\x77\x27\x00\xdf", 32, run(0, 15)}, // Thumb
		{"\xad\x27\x00\xdf", 160, run(0, 15)},
		{"\x4f\xf0\x77\x07\x00\xdf", 32, run(0, 15)}, // Thumb-2
		{"\x4f\xf0\xad\x07\x00\xdf", 160, run(0, 15)},
	},
}

var riscvABI = &ABI{
	Sampled: append([]Register{32}, run(1, 31)...),
	PC:      32, SP: 2, FP: 8, Link: 1,
	Preserved:   maskOf(append(run(18, 27), 8, 9)...),
	AddressMask: math.MaxUint64,
	Record:      FrameRecord{Offset: -16},
	PLT:         PLT{32, 16, []uint32{uint32(elf.R_RISCV_JUMP_SLOT), 58}}, // and IRELATIVE
	Trampolines: []Trampoline{
		{"\x93\x08\xb0\x08\x73\x00\x00\x00", 304, append([]Register{32}, run(1, 31)...)}, // li a7, 139; ecall
	},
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
