package ruby

import (
	"bytes"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
)

// A frame's pc is a position between two words of its code. In a caller, the word before belongs to the call.
// The innermost frame may be running the instruction on either side, so its line is only sure if both have the same.
// Each position therefore has two offsets in the dump: one for callers, and one for the innermost frame.
func offsetOf(position uint64, isLeaf bool) uint64 {
	const slot = 2
	if isLeaf {
		return 2*slot*position + slot
	}
	return 2 * slot * position
}

// lineFieldsSize is that of insns_info, which has the entries, their count, and their succ_index_table.
const lineFieldsSize = 32

// An iseq_insn_info_entry starts with a line.
const lineEntrySize = 12

// The succ_index_table of iseq.c says at which positions the entries start. Its first words hold the number of
// entries up to each of the first positions. Blocks follow, with a bit for each further position.
const (
	countsInWord, countBits, countedPositions = 9, 7, 54
	blockSize, blockBitsAt, positionsInBlock  = 80, 16, 512
	blocksAt                                  = countedPositions / countsInWord * 8
)

// A lineTable is a copy of the lines of one sequence.
type lineTable struct {
	entries, index []byte
	// length is that of the code, in words.
	length uint64
	file   dump.Text
}

func (t *thread) readLines(body []byte, length uint64, file dump.Text) lineTable {
	const countAt, indexAt, longest = 16, 24, 1 << 22
	count := integer(body, t.bodyLines+countAt)
	table := lineTable{length: length, file: file}
	if !t.r.Require(length <= longest && count <= length+1) || count == 0 {
		return table
	}
	table.entries = bytes.Clone(t.r.Bytes(word(body, t.bodyLines), count*lineEntrySize))
	if count > 1 {
		words := (min(length, countedPositions) + countsInWord - 1) / countsInWord
		blocks := (length - min(length, countedPositions) + positionsInBlock - 1) / positionsInBlock
		table.index = bytes.Clone(t.r.Bytes(word(body, t.bodyLines+indexAt), 8*words+blockSize*blocks))
	}
	return table
}

// entriesUpTo returns how many entries start at a position or before, given that number for the position before.
func (l lineTable) entriesUpTo(position, before uint64) uint64 {
	if position < countedPositions {
		counts := word(l.index, position/countsInWord*8)
		return max(counts>>(position%countsInWord*countBits)&(1<<countBits-1), 1)
	}
	block, bit := (position-countedPositions)/positionsInBlock, (position-countedPositions)%positionsInBlock
	bits := word(l.index, blocksAt+block*blockSize+blockBitsAt+bit/64*8)
	return before + bits>>(bit%64)&1
}

func (l lineTable) rows() (rows []dump.Line) {
	var entries uint64
	var last uint32
	for position := range l.length {
		entries = l.entriesUpTo(position, entries)
		line := uint32(max(int32(integer(l.entries, (entries-1)*lineEntrySize)), 0))
		switch {
		case position == 0:
			rows = append(rows, dump.Line{File: l.file, Line: line})
		case line != last:
			unsure := dump.Line{Offset: offsetOf(position, true)}
			rows = append(rows, unsure, dump.Line{Offset: offsetOf(position+1, false), File: l.file, Line: line})
		}
		last = line
	}
	return rows
}
