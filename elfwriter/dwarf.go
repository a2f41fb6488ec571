package elfwriter

import (
	"cmp"
	"debug/dwarf"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
)

const (
	dwarfVersion = 4
	// unitFunctions bounds a compile unit, since readers decode a whole unit
	// to answer for one address.
	unitFunctions = 512
	unitName      = "generated"
	// unknownFile stands in the row of a function without lines. It needs a
	// row all the same: go tool pprof names only what a row covers.
	unknownFile = "??"

	abbrevUnit       = 1
	abbrevSubprogram = 2
	abbrevCaller     = 3
	abbrevCallee     = 4
	abbrevCall       = 5
	abbrevLeafCall   = 6

	formAddr        = 0x01
	formData4       = 0x06
	formData8       = 0x07
	formString      = 0x08
	formData1       = 0x0b
	formStringAt    = 0x0e
	formRef4        = 0x13
	formSecOffset   = 0x17
	formFlagPresent = 0x19
)

// A unit needs a directory, or elfutils prints "(null)" before relative paths. Those
// that start with "./" get it as theirs. For all others it is empty, and changes nothing.
const (
	directories        = ".\x00"
	currentDirectoryAt = 0
	noDirectoryAt      = 1
)

// useCurrentDirectory changes the directory of the unit that starts at mark.
func (e encoder) useCurrentDirectory(b []byte, mark int) {
	const fieldAt = 4 + 2 + 4 + 2 + len(unitName) + 1
	e.u32(b[:mark+fieldAt], currentDirectoryAt)
}

func abbreviations(hasInlined bool) []byte {
	all := []byte{
		abbrevUnit, byte(dwarf.TagCompileUnit), 1, // has children
		byte(dwarf.AttrName), formString,
		byte(dwarf.AttrCompDir), formStringAt,
		byte(dwarf.AttrStmtList), formSecOffset,
		byte(dwarf.AttrLowpc), formAddr,
		byte(dwarf.AttrHighpc), formData8,
		0, 0,
	}
	all = append(all, subprogramAbbreviation(abbrevSubprogram, 0)...)
	if hasInlined {
		all = append(all, inlinedAbbreviations()...)
	}
	return append(all, 0)
}

func subprogramAbbreviation(code, hasChildren byte) []byte {
	return []byte{
		code, byte(dwarf.TagSubprogram), hasChildren,
		byte(dwarf.AttrName), formString,
		byte(dwarf.AttrExternal), formFlagPresent,
		byte(dwarf.AttrLowpc), formAddr,
		byte(dwarf.AttrHighpc), formData8,
		0, 0,
	}
}

// openUnit starts a compile unit that covers lo to hi.
func (e encoder) openUnit(b []byte, lineOffset, lo, hi uint64) (_ []byte, mark int) {
	b, mark = openLength(b)
	b = e.u16(b, dwarfVersion)
	b = e.u32(b, 0) // offset of the abbreviations
	b = append(b, byte(e.wordSize()), abbrevUnit)
	b = appendCString(b, unitName)
	b = e.u32(b, noDirectoryAt)
	b = e.u32(b, uint32(lineOffset))
	return e.u64(e.word(b, lo), hi-lo), mark
}

func (e encoder) closeUnit(b []byte, mark int) []byte {
	b = append(b, 0)
	e.closeLength(b, mark)
	return b
}

func (e encoder) appendSubprogram(b []byte, abbreviation byte, name []byte, addr, size uint64) []byte {
	b = append(b, abbreviation)
	b = append(append(b, name...), 0)
	return e.u64(e.word(b, addr), size)
}

// infoSize returns the size of .debug_info.
func (e encoder) infoSize(units, functions, nameBytes uint64) uint64 {
	unit := e.closeUnit(e.openUnit(nil, 0, 0, 0))
	subprogram := e.appendSubprogram(nil, abbrevSubprogram, nil, 0, 0)
	return units*uint64(len(unit)) + functions*uint64(len(subprogram)) + nameBytes
}

// appendAddressRange appends a unit's entry in .debug_aranges, which elfutils
// needs to find the unit.
func (e encoder) appendAddressRange(b []byte, unitOffset, lo, hi uint64) []byte {
	b, mark := openLength(b)
	b = e.u16(b, 2) // version
	b = e.u32(b, uint32(unitOffset))
	b = append(b, byte(e.wordSize()), 0, 0, 0, 0, 0) // no segments; padding
	b = e.word(e.word(b, lo), hi-lo)
	b = e.word(e.word(b, 0), 0)
	e.closeLength(b, mark)
	return b
}

// The line program's parameters and opcodes.
const (
	lineBase   = -5
	lineRange  = 14
	opcodeBase = 13

	opAdvancePC   = 2
	opAdvanceLine = 3
	opSetFile     = 4

	extendedEndSequence = 1
	extendedSetAddress  = 2
)

// A lineTable builds the line program of one unit. Adjacent functions share a
// sequence, and a gap ends it.
type lineTable struct {
	enc       encoder
	program   []byte
	fileList  []byte
	files     map[string]uint64
	onlyKnown bool
	// relative is set if a file of the unit lies in the current directory.
	relative bool

	open bool   // a sequence has begun
	end  uint64 // of the last function
	addr uint64
	file string
	line uint32
}

func (t *lineTable) addFunction(addr, size uint64, lines []Line) error {
	if t.onlyKnown {
		if lines = slices.DeleteFunc(lines, func(l Line) bool { return l.File == "" }); len(lines) == 0 {
			return nil
		}
	}
	if t.open && addr != t.end {
		t.endSequence()
	}
	if !t.open {
		t.program = t.enc.word(append(t.program, 0, byte(1+t.enc.wordSize()), extendedSetAddress), addr)
		t.open, t.addr, t.file, t.line = true, addr, "", 1
	}
	t.end = addr + size
	if !t.onlyKnown && (len(lines) == 0 || lines[0].Offset > 0) {
		t.addRow(addr, unknownFile, 0)
	}
	for _, l := range lines {
		switch {
		case l.Offset >= size || addr+l.Offset < t.addr:
			return errors.New("has lines that are out of order or past its end")
		case l.File == "":
			l.File = unknownFile
		case l.File != t.file && strings.IndexByte(l.File, 0) >= 0:
			return errors.New("has a NUL in a file name")
		}
		t.addRow(addr+l.Offset, l.File, l.Line)
	}
	return nil
}

func (t *lineTable) addRow(addr uint64, file string, line uint32) {
	b := t.program
	if file != t.file {
		b = binary.AppendUvarint(append(b, opSetFile), t.fileNumber(file))
	}
	step, lineStep := addr-t.addr, int64(line)-int64(t.line)
	if lineStep < lineBase || lineStep >= lineBase+lineRange {
		b, lineStep = appendSLEB(append(b, opAdvanceLine), lineStep), 0
	}
	special := uint64(opcodeBase + lineStep - lineBase)
	if step > (255-special)/lineRange {
		b, step = binary.AppendUvarint(append(b, opAdvancePC), step), 0
	}
	t.program = append(b, byte(special+step*lineRange))
	t.addr, t.file, t.line = addr, file, line
}

func (t *lineTable) fileNumber(file string) uint64 {
	file = cmp.Or(file, unknownFile)
	number, known := t.files[file]
	if !known {
		number = uint64(len(t.files) + 1)
		t.files[file] = number
		name, relative := strings.CutPrefix(file, "./")
		name = cmp.Or(name, file)
		t.relative = t.relative || relative
		t.fileList = append(appendCString(t.fileList, name), 0, 0, 0) // directory, time, size
	}
	return number
}

func (t *lineTable) endSequence() {
	t.program = binary.AppendUvarint(append(t.program, opAdvancePC), t.end-t.addr)
	t.program = append(t.program, 0, 1, extendedEndSequence)
	t.open = false
}

// appendTo appends the finished table, and resets t for the next unit.
func (t *lineTable) appendTo(b []byte) []byte {
	if t.open {
		t.endSequence()
	}
	b, unitMark := openLength(b)
	b = t.enc.u16(b, dwarfVersion)
	b, headerMark := openLength(b)
	b = append(b, 1, 1, 1) // instruction length, operations in each, rows are statements
	b = append(b, lineBase&0xff, lineRange, opcodeBase)
	b = append(b, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1) // operands of the standard opcodes
	b = append(b, 0)                                  // no directories
	b = append(append(b, t.fileList...), 0)
	t.enc.closeLength(b, headerMark)
	b = append(b, t.program...)
	t.enc.closeLength(b, unitMark)

	t.program, t.fileList = t.program[:0], t.fileList[:0]
	t.relative = false
	clear(t.files)
	return b
}
