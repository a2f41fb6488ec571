package model

import (
	"debug/elf"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/jitconv/jitconv/elfwriter"
)

type machine struct {
	name   string
	target elfwriter.Target
	// aliases are Go's, uname's and BFD's names for it.
	aliases []string
}

// machines lists the usual class of each ELF machine first.
func machines() []machine {
	const c32, c64, little, big = elf.ELFCLASS32, elf.ELFCLASS64, elf.ELFDATA2LSB, elf.ELFDATA2MSB
	row := func(name string, class elf.Class, data elf.Data, m elf.Machine, aliases ...string) machine {
		return machine{name, elfwriter.Target{Class: class, Data: data, Machine: m}, aliases}
	}
	return []machine{
		row("x86-64", c64, little, elf.EM_X86_64, "amd64", "x86_64", "elf64-x86-64"),
		row("i386", c32, little, elf.EM_386, "386", "i686", "x86", "elf32-i386"),
		row("x32", c32, little, elf.EM_X86_64, "elf32-x86-64"),
		row("aarch64", c64, little, elf.EM_AARCH64, "arm64", "elf64-littleaarch64"),
		row("aarch64_be", c64, big, elf.EM_AARCH64, "elf64-bigaarch64"),
		row("arm", c32, little, elf.EM_ARM, "elf32-littlearm"),
		row("armeb", c32, big, elf.EM_ARM, "elf32-bigarm"),
		row("riscv64", c64, little, elf.EM_RISCV, "elf64-littleriscv"),
		row("ppc64", c64, big, elf.EM_PPC64, "elf64-powerpc"),
		row("ppc64le", c64, little, elf.EM_PPC64, "elf64-powerpcle"),
		row("ppc", c32, big, elf.EM_PPC, "elf32-powerpc"),
		row("s390x", c64, big, elf.EM_S390, "elf64-s390"),
		row("loongarch64", c64, little, elf.EM_LOONGARCH, "loong64", "elf64-loongarch"),
	}
}

// ParseMachine returns the target with the given name or alias.
func ParseMachine(name string) (elfwriter.Target, error) {
	var known []string
	for _, m := range machines() {
		if lower := strings.ToLower(name); lower == m.name || slices.Contains(m.aliases, lower) {
			return m.target, nil
		}
		known = append(known, m.name)
	}
	return elfwriter.Target{}, fmt.Errorf("unknown machine %q: use one of %s", name, strings.Join(known, ", "))
}

// MachineName returns the name that ParseMachine takes for t, or else its number.
func MachineName(t elfwriter.Target) string {
	for _, m := range machines() {
		if m.target == t {
			return m.name
		}
	}
	return t.Machine.String()
}

// TargetFor completes a machine number and a byte order with a class. A
// machine that it does not know is taken to be 64-bit.
func TargetFor(number elf.Machine, data elf.Data) (t elfwriter.Target, known bool) {
	for _, m := range machines() {
		if m.target.Machine == number {
			return elfwriter.Target{Class: m.target.Class, Data: data, Machine: number}, true
		}
	}
	return elfwriter.Target{Class: elf.ELFCLASS64, Data: data, Machine: number}, false
}

// HostTarget returns the target of this machine, or x86-64 on an unlisted one.
func HostTarget() elfwriter.Target {
	if t, err := ParseMachine(runtime.GOARCH); err == nil {
		return t
	}
	return machines()[0].target
}
