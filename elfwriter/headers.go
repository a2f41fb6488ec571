package elfwriter

import "debug/elf"

type (
	section = elf.SectionHeader
	segment = elf.ProgHeader
)

// loadSegment maps size bytes. Its alignment is 1 because go tool pprof panics
// on 0, and a page would demand that offsets and addresses agree.
func loadSegment(flags elf.ProgFlag, offset, addr, size uint64) segment {
	return segment{Type: elf.PT_LOAD, Flags: flags, Off: offset, Vaddr: addr, Filesz: size, Memsz: size, Align: 1}
}

// machineFlags returns the e_flags of the target's usual Linux ABI.
func machineFlags(m elf.Machine) uint32 {
	switch m {
	case elf.EM_ARM:
		return 0x05000000 // EABI version 5
	case elf.EM_RISCV:
		return 0x5 // compressed instructions, double-float ABI
	case elf.EM_PPC64:
		return 0x2 // ELFv2: symbols point at code, not at descriptors
	}
	return 0
}

const riscvAttributesType = elf.SHT_LOPROC + 3

// riscvAttributes names the "GC" extensions, without which llvm-objdump
// decodes neither multiplication nor floating point.
func riscvAttributes(e encoder) []byte {
	const tagFile, tagArch = 1, 5
	base := "rv32"
	if e.wide {
		base = "rv64"
	}
	arch := appendCString([]byte{tagArch}, base+"i2p0_m2p0_a2p0_f2p0_d2p0_c2p0")
	file := append(e.u32([]byte{tagFile}, uint32(5+len(arch))), arch...)
	vendor := append(appendCString(nil, "riscv"), file...)
	return append(e.u32([]byte{'A'}, uint32(4+len(vendor))), vendor...)
}

func (e encoder) appendFileHeader(b []byte, f *File, segments, sections int, sectionTable uint64) []byte {
	kind := elf.ET_EXEC
	if f.Layout == Image {
		kind = elf.ET_DYN
	}
	b = append(b, elf.ELFMAG...)
	b = append(b, byte(f.Target.Class), byte(f.Target.Data), byte(elf.EV_CURRENT))
	b = padTo(b, elf.EI_NIDENT)
	b = e.u16(b, uint16(kind))
	b = e.u16(b, uint16(f.Target.Machine))
	b = e.u32(b, uint32(elf.EV_CURRENT))
	b = e.word(b, 0) // entry point
	b = e.word(b, e.fileHeaderSize())
	b = e.word(b, sectionTable)
	b = e.u32(b, machineFlags(f.Target.Machine))
	b = e.u16(b, uint16(e.fileHeaderSize()))
	b = e.u16(b, uint16(e.programHeaderSize()))
	b = e.u16(b, uint16(segments))
	b = e.u16(b, uint16(e.sectionHeaderSize()))
	b = e.u16(b, uint16(sections))
	return e.u16(b, uint16(sections-1)) // .shstrtab comes last
}

func (e encoder) appendSegment(b []byte, s segment) []byte {
	b = e.u32(b, uint32(s.Type))
	if e.wide {
		b = e.u32(b, uint32(s.Flags))
	}
	for _, v := range [...]uint64{s.Off, s.Vaddr, s.Vaddr, s.Filesz, s.Memsz} {
		b = e.word(b, v)
	}
	if !e.wide {
		b = e.u32(b, uint32(s.Flags))
	}
	return e.word(b, s.Align)
}

func (e encoder) appendSection(b []byte, s section, nameOffset uint32) []byte {
	b = e.u32(b, nameOffset)
	b = e.u32(b, uint32(s.Type))
	for _, v := range [...]uint64{uint64(s.Flags), s.Addr, s.Offset, s.Size} {
		b = e.word(b, v)
	}
	b = e.u32(b, s.Link)
	b = e.u32(b, s.Info)
	b = e.word(b, s.Addralign)
	return e.word(b, s.Entsize)
}

func (e encoder) appendSymbol(b []byte, info byte, nameOffset uint32, section uint16, addr, size uint64) []byte {
	b = e.u32(b, nameOffset)
	if e.wide {
		b = e.u16(append(b, info, 0), section)
		return e.u64(e.u64(b, addr), size)
	}
	b = e.u32(e.u32(b, uint32(addr)), uint32(size))
	return e.u16(append(b, info, 0), section)
}

// appendNote appends a note to b, whose length is a multiple of 4.
func (e encoder) appendNote(b []byte, n Note) []byte {
	b = e.u32(b, uint32(len(n.Owner)+1))
	b = e.u32(b, uint32(len(n.Data)))
	b = e.u32(b, n.Type)
	b = padTo(appendCString(b, n.Owner), 4)
	return padTo(append(b, n.Data...), 4)
}
