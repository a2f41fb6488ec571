package native

import (
	"debug/elf"
	"maps"
	"os"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/elfread"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
)

// Bias returns what the loader has added to the file's addresses, given where it has mapped an offset in the code.
func (b *Binary) Bias(start, offset uint64) uint64 {
	for _, p := range b.file.Progs {
		if p.Type == elf.PT_LOAD && p.Flags&elf.PF_X != 0 && offset < p.Off+p.Filesz {
			return start - offset - (p.Vaddr - p.Off)
		}
	}
	return start - offset
}

// StartsCode reports whether a segment of code starts in the page at an offset. The loader maps
// whole segments, whereas a program may map any part of its own file again.
func (b *Binary) StartsCode(offset uint64) bool {
	return slices.ContainsFunc(b.file.Progs, func(p *elf.Prog) bool {
		return p.Type == elf.PT_LOAD && p.Flags&elf.PF_X != 0 && p.Off-offset < uint64(os.Getpagesize())
	})
}

// Exports returns the addresses in the file of the symbols that it exports under a name with one of the prefixes.
func (b *Binary) Exports(prefixes ...string) map[string]interval.Range {
	return b.symbolsIn(elf.SHT_DYNSYM, prefixes)
}

// Symbols is Exports with the file's local symbols too, unless those have been stripped.
func (b *Binary) Symbols(prefixes ...string) map[string]interval.Range {
	found := b.symbolsIn(elf.SHT_SYMTAB, prefixes)
	maps.Copy(found, b.Exports(prefixes...))
	return found
}

func (b *Binary) symbolsIn(kind elf.SectionType, prefixes []string) map[string]interval.Range {
	const longestName = 256
	found := map[string]interval.Range{}
	b.guard(func() {
		data, table := b.file.content.Data, b.file.SectionByType(kind)
		if table == nil {
			return
		}
		for s := range elfread.NewSymbolTable(b.file.File, data, table).WithPrefixes(data, prefixes) {
			if s.Shndx != uint16(elf.SHN_UNDEF) {
				found[string(s.Text(data, longestName))] = interval.Range{Lo: s.Value, Hi: s.Value + s.Size}
			}
		}
	})
	return found
}

// Untabled returns the longest stretch of code between two functions that have unwind tables.
// Code that a runtime has generated ahead of time, and linked in, has no tables.
func (b *Binary) Untabled() (gap interval.Range) {
	b.guard(func() { gap = b.tables().frames.LongestGap() })
	return gap
}
