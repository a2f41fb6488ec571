// Package ehabi reads the unwind tables of 32-bit ARM: .ARM.exidx and .ARM.extab.
//
// An entry describes the body of a function, and is wrong in its prologue and its
// epilogue. Entries have no end: each holds up to the next.
package ehabi

import (
	"encoding/binary"
	"slices"
	"sort"

	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
)

// A Table is the index of one file.
type Table struct {
	// Index is the content of .ARM.exidx, which lies at Addr.
	Index []byte
	Addr  uint64
	// BytesAt returns the file's bytes from an address on.
	BytesAt func(addr uint64) []byte
}

const (
	entrySize    = 8
	cannotUnwind = 1
	// compact marks a word that holds instructions, and not an offset.
	compact = 1 << 31
)

var order = binary.LittleEndian

// target returns what the 31-bit offset at a place in the index points to.
func (t *Table) target(at int) uint64 {
	return uint64(uint32(t.Addr) + uint32(at) + uint32(int32(order.Uint32(t.Index[at:])<<1)>>1))
}

// RuleAt returns the rule at addr, or nil if the table has none.
func (t *Table) RuleAt(addr uint64) *unwind.Rule {
	above := sort.Search(len(t.Index)/entrySize, func(i int) bool { return t.target(i*entrySize) > addr })
	if above == 0 {
		return nil
	}
	at := above*entrySize - 4
	entry := t.Index[at : at+4]
	if word := order.Uint32(entry); word == cannotUnwind {
		return nil
	} else if word&compact == 0 {
		entry = t.BytesAt(t.target(at))
	}
	if instructions, whole := instructionsOf(entry); whole {
		return Decode(instructions)
	}
	return nil
}

// instructionsOf returns the instructions in an entry, which fill each word from
// its top byte down.
func instructionsOf(entry []byte) (instructions []byte, whole bool) {
	if len(entry) < 4 {
		return nil, false
	}
	var skip, moreWords int
	switch personality := entry[3]; {
	case personality == 0x80:
		skip = 1
	case personality == 0x81 || personality == 0x82:
		skip, moreWords = 2, int(entry[2])
	case personality < 0x80 && len(entry) >= 8: // a routine's address comes first
		entry = entry[4:]
		skip, moreWords = 1, int(entry[3])
	default:
		return nil, false
	}
	size := 4 * (1 + moreWords)
	if len(entry) < size {
		return nil, false
	}
	for word := range slices.Chunk(entry[:size], 4) {
		instructions = append(instructions, word[3], word[2], word[1], word[0])
	}
	return instructions[skip:], true
}
