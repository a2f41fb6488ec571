package cpython

import (
	"math"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
)

// A lineTable is that of a code object. CPython describes its formats in Objects/lnotab_notes.txt
// and InternalDocs/code_objects.md.
type lineTable struct {
	data      []byte
	minor     int
	file      dump.Text
	firstLine int
	// size is that of the bytecode.
	size uint64
}

// noLine is the line of instructions that the compiler has made up.
const noLine = 0

// rows decodes the table. A damaged table gives the rows that come before the damage.
func (t lineTable) rows() (rows []dump.Line) {
	var offset uint64
	add := func(length uint64, line int) {
		row := dump.Line{Offset: offset}
		if noLine < line && line <= math.MaxInt32 {
			row.File, row.Line = t.file, uint32(line)
		}
		if isNew := len(rows) == 0 || rows[len(rows)-1].Line != row.Line; isNew && length > 0 && offset < t.size {
			rows = append(rows, row)
		}
		offset += length
	}
	switch {
	case t.minor < 10:
		t.decodeLnotab(add)
	case t.minor == 10:
		t.decodeRanges(add)
	default:
		t.decodeLocations(add)
	}
	add(t.size, noLine)
	return rows
}

// decodeLnotab takes pairs of a length and of the step to the line that follows. The last line lasts to the end.
func (t lineTable) decodeLnotab(add func(length uint64, line int)) {
	line := t.firstLine
	for rest := t.data; len(rest) >= 2; rest = rest[2:] {
		add(uint64(rest[0]), line)
		line += int(int8(rest[1]))
	}
	add(t.size, line)
}

// decodeRanges takes pairs of a length and of the step to its own line.
func (t lineTable) decodeRanges(add func(length uint64, line int)) {
	line := t.firstLine
	for rest := t.data; len(rest) >= 2; rest = rest[2:] {
		if step := int8(rest[1]); step == math.MinInt8 {
			add(uint64(rest[0]), noLine)
		} else {
			line += int(step)
			add(uint64(rest[0]), line)
		}
	}
}

// The forms of an entry from 3.11 on, as in _PyCodeLocationInfoKind. Those before sameLine also stay on their line.
const (
	sameLine = 10 + iota
	nextLine
	lineAfterNext
	withoutColumns
	longForm
	withoutLocation
)

// decodeLocations takes entries that also have columns. Only the first byte of an entry has its highest bit set.
func (t lineTable) decodeLocations(add func(length uint64, line int)) {
	line := t.firstLine
	for i, first := range t.data {
		if first&0x80 == 0 {
			continue
		}
		form, length := first>>3&0xf, uint64(first&7+1)*instructionSize
		switch form {
		case withoutLocation:
			add(length, noLine)
			continue
		case withoutColumns, longForm:
			line += signedVarint(t.data[i+1:])
		case nextLine, lineAfterNext:
			line += int(form - sameLine)
		}
		add(length, line)
	}
}

// signedVarint decodes a number that has six bits in each byte, and its sign in the lowest bit.
func signedVarint(data []byte) int {
	const more, longest = 0x40, 6
	var value int
	for i, b := range data[:min(len(data), longest)] {
		value |= int(b&(more-1)) << (6 * i)
		if b&more == 0 {
			break
		}
	}
	if value&1 != 0 {
		return -(value >> 1)
	}
	return value >> 1
}
