package symfile

import (
	"bytes"
	"debug/elf"
	"io"
	"slices"

	"github.com/jitconv/jitconv/elfwriter"
	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/elfread"
)

// Detect reports whether data starts like an ELF file.
func Detect(data []byte) bool { return bytes.HasPrefix(data, []byte(elf.ELFMAG)) }

// A File is an ELF file that jitconv wrote.
type File struct {
	Note Note
	elf  *elf.File
}

// Open reads the headers and the note.
func Open(r io.ReaderAt) (*File, error) {
	f := new(File)
	err := elfread.Contain(func() (err error) {
		if f.elf, err = elfread.Open(r); err != nil {
			return diag.Errorf(diag.ErrDamaged, "it is a damaged ELF file: %w", err)
		}
		if section := f.elf.Section(noteSection); section != nil {
			for note := range elfread.SectionNotes(f.elf, section) {
				f.Note, err = decodeNote(note.Name)
				return err
			}
		}
		return errForeign
	})
	return f, err
}

// Target returns the machine that the file is for.
func (f *File) Target() elfwriter.Target { return elfread.Target(f.elf) }

// BuildID returns the file's build id.
func (f *File) BuildID() []byte { return elfread.BuildID(f.elf) }

// HasAllCode reports whether every symbol has bytes in the file.
func (f *File) HasAllCode() bool {
	return !slices.ContainsFunc(f.elf.Sections, func(s *elf.Section) bool { return s.Type == elf.SHT_NOBITS })
}

// Offset returns where addr lies in the file.
func (f *File) Offset(addr uint64) (offset uint64, found bool) {
	for _, p := range f.elf.Progs {
		if p.Type == elf.PT_LOAD && addr-p.Vaddr < p.Filesz {
			return p.Off + addr - p.Vaddr, true
		}
	}
	return 0, false
}

// Read fills b, whose data is the file's, with a region for each symbol.
func (f *File) Read(b *dump.Builder) error {
	b.Format, b.PID, b.Details = dump.ELF, f.Note.PID, &lines{dump: b.Dump, elf: f.elf}
	b.HasInlined = true
	b.SetTarget(f.Target())
	symtab := f.elf.SectionByType(elf.SHT_SYMTAB)
	if symtab == nil {
		return diag.Errorf(diag.ErrNoSymbols, "its symbol table was stripped")
	}
	for s := range elfread.Symbols(f.elf, b.Data, symtab) {
		if err := b.Reached(s.At); err != nil {
			return err
		}
		if elf.ST_TYPE(s.Info) != elf.STT_FUNC {
			continue
		}
		if s.NameAt == 0 || int(s.Shndx) >= len(f.elf.Sections) {
			b.Warnings.Add(diag.KindDamaged, diag.At(s.At), "a damaged symbol is skipped")
			continue
		}
		name := s.Text(b.Data, dump.MaxNameLen+1)
		region := dump.Region{Addr: s.Value, Size: s.Size, NameAt: uint64(s.NameAt), NameLen: uint32(len(name)), Detail: 1}
		text := f.elf.Sections[s.Shndx]
		if room, start := uint64(len(elfread.Content(text, b.Data))), s.Value-text.Addr; start < room && s.Size <= room-start {
			region.CodeAt = text.Offset + start
		}
		if list := b.Options.OnRecord; list != nil {
			list(dump.Record{Offset: s.At, Length: int(symtab.Entsize), Type: "symbol", Addr: s.Value, Size: s.Size, Name: dump.Borrow(name)})
		}
		b.Records["symbol"]++
		b.Add(region, diag.At(s.At))
	}
	return nil
}
