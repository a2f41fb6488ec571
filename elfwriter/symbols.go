package elfwriter

import (
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"math"
)

// A symbolWriter fills the symbol table and the DWARF sections side by side,
// in one pass over the functions.
type symbolWriter struct {
	enc                        encoder
	src                        Source
	symtab, strtab, info, line *stream
	// Where the sections start, which offsets into them count from.
	strtabAt, infoAt, lineAt uint64

	table   lineTable
	inlined *inlineWriter
	aranges []byte
	name    []byte
	lines   []Line
}

// A unit is the functions of one compile unit, which lie in one section.
type unit struct {
	first, end int
	section    uint16
}

func (w *writer) units(firstText int) (units []unit) {
	for i, c := range w.clusters {
		for first := c.first; first < c.end; first += unitFunctions {
			units = append(units, unit{first, min(first+unitFunctions, c.end), uint16(firstText + i)})
		}
	}
	return units
}

// writeSymbols describes every function. Cluster i is section firstText+i.
func (w *writer) writeSymbols(nameBytes uint64, firstText int) {
	units, inlined := w.units(firstText), newInlineWriter(w.enc, w.file.Functions)
	functions := uint64(w.file.Functions.Len())
	infoSize := w.enc.infoSize(uint64(len(units)), functions, nameBytes) + inlined.measure(units)
	modes := w.modeSymbols(firstText)
	locals, firstName := 1+uint64(len(modes))/w.enc.symbolSize(), "\x00" // the null symbol, and its name
	if len(modes) > 0 {
		firstName = modeNames
	}
	symtabAt := w.reserve(section{
		Name: ".symtab", Type: elf.SHT_SYMTAB, Size: (locals + functions) * w.enc.symbolSize(),
		Link: uint32(len(w.sections) + 1), Info: uint32(locals),
		Addralign: w.enc.wordSize(), Entsize: w.enc.symbolSize(),
	})
	s := symbolWriter{enc: w.enc, src: w.file.Functions, inlined: inlined}
	s.table = lineTable{enc: w.enc, files: map[string]uint64{}, onlyKnown: w.file.OnlyKnownLines}
	strtabSize := uint64(len(firstName)) + functions + nameBytes
	s.strtabAt = w.reserve(section{Name: ".strtab", Type: elf.SHT_STRTAB, Size: strtabSize})
	s.infoAt = w.reserve(debugSection(".debug_info", infoSize))
	s.lineAt = w.end // last, because its size is not known yet
	s.symtab, s.strtab = w.out.streamAt(symtabAt), w.out.streamAt(s.strtabAt)
	s.info, s.line = w.out.streamAt(s.infoAt), w.out.streamAt(s.lineAt)

	s.symtab.skipTo(symtabAt + w.enc.symbolSize())
	s.symtab.copy(modes)
	s.strtab.copy([]byte(firstName))
	for i := 0; i < len(units) && w.out.err == nil; i++ {
		w.out.fail(s.writeUnit(units[i]))
	}
	s.symtab.close()
	s.strtab.close()
	if s.info.close() != s.lineAt {
		w.out.fail(errors.New("the functions' names changed while they were written"))
	}
	lineSize := s.line.close() - s.lineAt
	if max(infoSize, lineSize) > math.MaxUint32 {
		w.out.fail(errors.New("names or lines exceed the 4 GiB that a DWARF section can hold"))
	}
	w.reserve(debugSection(".debug_line", lineSize))
	w.add(debugSection(".debug_abbrev", 0), abbreviations(inlined.src != nil))
	w.add(section{Name: ".debug_str", Type: elf.SHT_PROGBITS, Flags: elf.SHF_MERGE | elf.SHF_STRINGS, Entsize: 1}, []byte(directories))
	w.add(debugSection(".debug_aranges", 0), s.aranges)
}

// modeNames starts the names in a file with mode symbols.
const modeNames = "\x00$a\x00$t\x00"

// modeSymbols returns the symbols that tell disassemblers where Thumb code starts
// and ends, or none if there is no such code.
func (w *writer) modeSymbols(firstText int) (symbols []byte) {
	const a32At, thumbAt = 1, 4
	if w.file.IsThumb == nil || w.file.Target.Machine != elf.EM_ARM {
		return nil
	}
	for n, c := range w.clusters {
		wasThumb := false
		for i := c.first; i < c.end; i++ {
			name, isThumb := uint32(a32At), w.file.IsThumb(i)
			if isThumb {
				name = thumbAt
			}
			if addr, _ := w.file.Functions.Extent(i); isThumb || wasThumb {
				symbols = w.enc.appendSymbol(symbols, elf.ST_INFO(elf.STB_LOCAL, elf.STT_NOTYPE), name, uint16(firstText+n), addr, 0)
			}
			wasThumb = isThumb
		}
	}
	return symbols
}

func debugSection(name string, size uint64) section {
	return section{Name: name, Type: elf.SHT_PROGBITS, Size: size}
}

func (s *symbolWriter) writeUnit(u unit) (err error) {
	s.inlined.startUnit()
	lo, _ := s.src.Extent(u.first)
	lastAddr, lastSize := s.src.Extent(u.end - 1)
	hi := lastAddr + lastSize
	s.aranges = s.enc.appendAddressRange(s.aranges, s.info.position()-s.infoAt, lo, hi)

	info, mark := s.enc.openUnit(s.info.buf, s.line.position()-s.lineAt, lo, hi)
	for i := u.first; i < u.end; i++ {
		addr, size := s.src.Extent(i)
		s.name = s.src.AppendName(s.name[:0], i)
		nameAt := uint32(s.strtab.position() - s.strtabAt)
		s.symtab.buf = s.enc.appendSymbol(s.symtab.buf, elf.ST_INFO(elf.STB_GLOBAL, elf.STT_FUNC), nameAt, u.section, addr, size)
		s.strtab.buf = append(append(s.strtab.buf, s.name...), 0)
		if s.inlined.src == nil {
			info = s.enc.appendSubprogram(info, abbrevSubprogram, s.name, addr, size)
		} else {
			info, err = s.inlined.appendFunction(info, mark, i, s.name, s.table.fileNumber)
		}
		s.lines = s.src.AppendLines(s.lines[:0], i)
		if err = cmp.Or(err, s.table.addFunction(addr, size, s.lines)); err != nil {
			return fmt.Errorf("function %q at %#x %w", s.name, addr, err)
		}
	}
	if s.table.relative {
		s.enc.useCurrentDirectory(info, mark)
	}
	s.info.buf = s.enc.closeUnit(info, mark)
	s.line.buf = s.table.appendTo(s.line.buf)

	for _, part := range [...]*stream{s.symtab, s.strtab, s.info, s.line} {
		part.spill()
	}
	return nil
}
