package native

import (
	"bytes"
	"debug/elf"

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

// Exports returns the addresses in the file of the symbols that it exports under a name with one of the prefixes.
func (b *Binary) Exports(prefixes ...string) map[string]interval.Range {
	const longestName = 256
	found := map[string]interval.Range{}
	b.guard(func() {
		data, table := b.file.content.Data, b.file.SectionByType(elf.SHT_DYNSYM)
		if table == nil {
			return
		}
		for s := range elfread.Symbols(b.file.File, data, table) {
			for _, prefix := range prefixes {
				if s.Shndx != uint16(elf.SHN_UNDEF) && bytes.HasPrefix(data[s.NameAt:], []byte(prefix)) {
					found[string(s.Text(data, longestName))] = interval.Range{Lo: s.Value, Hi: s.Value + s.Size}
				}
			}
		}
	})
	return found
}
