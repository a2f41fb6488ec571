package elfread

import (
	"debug/dwarf"
	"debug/elf"
	"encoding/binary"
	"io"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
)

// debug/elf allocates what a file's headers ask for. What is here checks them first.

// MaxExpanded returns the most memory that the sections of a file of some size may take. Real
// debug information compresses five to ten times.
func MaxExpanded(fileSize int) uint64 {
	const least, factor = 8 << 20, 20
	return max(least, factor*uint64(fileSize))
}

// ErrExpands returns the error for a part of a file that is beyond [MaxExpanded].
func ErrExpands(part string) error {
	return diag.Errorf(diag.ErrLimit, "%s would take more than 20 times the file's size in memory", part)
}

// Open is [elf.NewFile], unless the names of the sections would take too much memory.
func Open(r io.ReaderAt) (*elf.File, error) {
	const mostNames = 256 << 20
	count, names := sectionNames(r)
	isCompressed := elf.SectionFlag(names.Flags)&elf.SHF_COMPRESSED != 0
	if isCompressed || count > 0 && names.Size > mostNames/count { // each name may be as long as their table
		return nil, diag.Errorf(diag.ErrLimit, "the names of its sections would take more than 256 MiB of memory")
	}
	return elf.NewFile(r)
}

// sectionNames returns the number of sections, and the header of the one with their names.
// What cannot be read is zero, and debug/elf then says what is wrong.
func sectionNames(r io.ReaderAt) (count uint64, names elf.Section64) {
	var ident [elf.EI_NIDENT]byte
	r.ReadAt(ident[:], 0)
	var order binary.ByteOrder = binary.LittleEndian
	if elf.Data(ident[elf.EI_DATA]) == elf.ELFDATA2MSB {
		order = binary.BigEndian
	}
	at := func(offset uint64) io.Reader { return io.NewSectionReader(r, int64(offset), 1<<10) }
	is32 := elf.Class(ident[elf.EI_CLASS]) == elf.ELFCLASS32
	var header elf.Header64
	if is32 {
		var h elf.Header32
		binary.Read(at(0), order, &h)
		header = elf.Header64{Shoff: uint64(h.Shoff), Shentsize: h.Shentsize, Shnum: h.Shnum, Shstrndx: h.Shstrndx}
	} else {
		binary.Read(at(0), order, &header)
	}
	section := func(index uint64) (s elf.Section64) {
		entry := at(header.Shoff + index*uint64(header.Shentsize))
		if !is32 {
			binary.Read(entry, order, &s)
			return s
		}
		var narrow elf.Section32
		binary.Read(entry, order, &narrow)
		return elf.Section64{Flags: uint64(narrow.Flags), Size: uint64(narrow.Size), Link: narrow.Link}
	}
	if header.Shoff == 0 {
		return 0, names
	}
	// Numbers that do not fit the header are in the first section's.
	count, index := uint64(header.Shnum), uint64(header.Shstrndx)
	if count == 0 {
		count = section(0).Size
	}
	if index == uint64(elf.SHN_XINDEX) {
		index = uint64(section(0).Link)
	}
	return count, section(index)
}

// expandedSize returns that of a section's content.
func expandedSize(s *elf.Section) uint64 {
	s.Open() // which learns the size of a .zdebug section
	return s.Size
}

// Data returns the content of a section, which may be compressed.
func Data(s *elf.Section, fileSize int) ([]byte, error) {
	if expandedSize(s) > MaxExpanded(fileSize) {
		return nil, ErrExpands(s.Name)
	}
	return s.Data()
}

// DWARF returns a file's debug information.
func DWARF(f *elf.File, fileSize int) (*dwarf.Data, error) {
	left := MaxExpanded(fileSize)
	for _, s := range f.Sections {
		// A file that is not linked also has its relocations and symbols read.
		isRead := strings.HasPrefix(s.Name, ".debug_") || strings.HasPrefix(s.Name, ".zdebug_") || f.Type != elf.ET_EXEC && isForLinking(s)
		if !isRead {
			continue
		}
		if expandedSize(s) > left {
			return nil, ErrExpands("its debug information")
		}
		left -= s.Size
	}
	return f.DWARF()
}

func isForLinking(s *elf.Section) bool {
	return s.Type == elf.SHT_REL || s.Type == elf.SHT_RELA || s.Type == elf.SHT_SYMTAB || s.Type == elf.SHT_STRTAB
}
