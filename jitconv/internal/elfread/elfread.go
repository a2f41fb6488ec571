// Package elfread adds to debug/elf what reading large and untrusted files needs:
// symbols without copying, notes, and a guard against its panics.
package elfread

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"iter"

	"github.com/jitconv/jitconv/elfwriter"
	"github.com/jitconv/jitconv/jitconv/internal/diag"
)

// Contain runs work, and turns a panic into an error. debug/elf and debug/dwarf
// say that they may panic on malformed files.
func Contain(work func() error) (err error) {
	defer func() {
		if thrown := recover(); thrown != nil {
			err = diag.Errorf(diag.ErrDamaged, "malformed ELF file: %v", thrown)
		}
	}()
	return work()
}

// Content returns the bytes of a section without copying, as far as data, the
// whole file, has them.
func Content(s *elf.Section, data []byte) []byte {
	if s.Type == elf.SHT_NOBITS || s.Flags&elf.SHF_COMPRESSED != 0 || s.Offset > uint64(len(data)) {
		return nil
	}
	return data[s.Offset:][:min(s.Size, uint64(len(data))-s.Offset)]
}

// A Symbol is an entry of a symbol table.
type Symbol struct {
	elf.Sym64
	// At and NameAt are the offsets of the entry and of its name in the file.
	// NameAt is 0 if the name lies outside its string table.
	At, NameAt int
}

// Text returns up to limit bytes of the symbol's name.
func (s *Symbol) Text(data []byte, limit int) []byte {
	name, _, _ := bytes.Cut(data[s.NameAt:min(len(data), s.NameAt+limit)], []byte{0})
	return name
}

// A SymbolTable is a table of symbols in a file's bytes.
type SymbolTable struct {
	entries                []byte
	order                  binary.ByteOrder
	offset, entrySize      int
	namesOffset, namesSize int
}

// NewSymbolTable returns a table in f, whose bytes are data. One without names is empty.
func NewSymbolTable(f *elf.File, data []byte, table *elf.Section) *SymbolTable {
	t := &SymbolTable{order: f.ByteOrder, offset: int(table.Offset), entrySize: elf.Sym64Size}
	if f.Class == elf.ELFCLASS32 {
		t.entrySize = elf.Sym32Size
	}
	if int(table.Link) < len(f.Sections) {
		names := f.Sections[table.Link]
		t.entries, t.namesOffset, t.namesSize = Content(table, data), int(names.Offset), len(Content(names, data))
	}
	return t
}

// Len returns the number of entries. The first is always empty.
func (t *SymbolTable) Len() int { return len(t.entries) / t.entrySize }

// At returns an entry.
func (t *SymbolTable) At(i int) Symbol {
	b, order, infoAt := t.entries[i*t.entrySize:], t.order, 4
	s := Symbol{At: t.offset + i*t.entrySize}
	if t.entrySize == elf.Sym32Size {
		s.Value, s.Size, infoAt = uint64(order.Uint32(b[4:])), uint64(order.Uint32(b[8:])), 12
	} else {
		s.Value, s.Size = order.Uint64(b[8:]), order.Uint64(b[16:])
	}
	s.Name, s.Info, s.Shndx = order.Uint32(b), b[infoAt], order.Uint16(b[infoAt+2:])
	if int(s.Name) < t.namesSize {
		s.NameAt = t.namesOffset + int(s.Name)
	}
	return s
}

// Symbols yields the entries of a symbol table in f, whose bytes are data.
func Symbols(f *elf.File, data []byte, table *elf.Section) iter.Seq[Symbol] {
	return func(yield func(Symbol) bool) {
		t := NewSymbolTable(f, data, table)
		for i := 1; i < t.Len() && yield(t.At(i)); i++ {
		}
	}
}

// WithPrefixes yields the entries whose names start with one of some prefixes. Entries are in no order of
// their names, so searching all names first is many times as fast as looking at each entry's.
func (t *SymbolTable) WithPrefixes(data []byte, prefixes []string) iter.Seq[Symbol] {
	return func(yield func(Symbol) bool) {
		names, starts := data[min(t.namesOffset, len(data)):][:t.namesSize], map[uint32]bool{}
		for _, prefix := range prefixes {
			for at := 0; at < len(names); at++ {
				distance := bytes.Index(names[at:], []byte(prefix))
				if distance < 0 {
					break
				}
				at += distance
				starts[uint32(at)] = true
			}
		}
		for i := 1; i < t.Len() && len(starts) > 0; i++ {
			if name := t.order.Uint32(t.entries[i*t.entrySize:]); starts[name] && !yield(t.At(i)) {
				return
			}
		}
	}
}

// A Note is an ELF note.
type Note struct {
	Type       uint32
	Name, Data []byte
}

// Notes yields the whole notes in b.
func Notes(b []byte, order binary.ByteOrder) iter.Seq[Note] {
	return func(yield func(Note) bool) {
		const headerSize = 12
		for rest := b; len(rest) >= headerSize; {
			start := headerSize + (uint64(order.Uint32(rest))+3)&^3
			end := start + uint64(order.Uint32(rest[4:]))
			if end > uint64(len(rest)) {
				return
			}
			name, _, _ := bytes.Cut(rest[headerSize:start], []byte{0})
			if !yield(Note{order.Uint32(rest[8:]), name, rest[start:end]}) {
				return
			}
			rest = rest[min((end+3)&^3, uint64(len(rest))):]
		}
	}
}

// SectionNotes yields the notes in a section.
func SectionNotes(f *elf.File, s *elf.Section) iter.Seq[Note] {
	const longest = 1 << 16
	var data []byte
	if s.Type == elf.SHT_NOTE && s.Size <= longest {
		data, _ = s.Data() // an unreadable note is a missing one
	}
	return Notes(data, f.ByteOrder)
}

// IsBuildID reports whether n holds a GNU build id.
func (n Note) IsBuildID() bool {
	const ntGNUBuildID = 3
	return n.Type == ntGNUBuildID && string(n.Name) == "GNU"
}

// BuildID returns the build id of f, or nil. Its section may have any name, as
// it does in the vDSO.
func BuildID(f *elf.File) []byte {
	for _, s := range f.Sections {
		for note := range SectionNotes(f, s) {
			if note.IsBuildID() {
				return note.Data
			}
		}
	}
	return nil
}

// Target returns the machine that f is for.
func Target(f *elf.File) elfwriter.Target {
	return elfwriter.Target{Class: f.Class, Data: f.Data, Machine: f.Machine}
}
