package cfi

import (
	"bytes"
	"encoding/binary"
)

// A reader reads the fields of a section one after another. Past the end it yields
// zeros and remembers that, so a decoder checks once.
type reader struct {
	section *Section
	at, end int
	failed  bool
}

func (r *reader) more() bool { return r.at < r.end && !r.failed }

func (r *reader) take(n uint64) []byte {
	if n > uint64(r.end-r.at) {
		r.at, r.failed = r.end, true
		return nil
	}
	r.at += int(n)
	return r.section.Data[r.at-int(n) : r.at]
}

// block takes bytes that have their length in front, and returns a reader for them.
func (r *reader) block() reader {
	length := len(r.take(r.uleb()))
	return reader{section: r.section, at: r.at - length, end: r.at, failed: r.failed}
}

func (r *reader) rest() []byte { return r.take(uint64(r.end - r.at)) }

// unsigned reads an integer of 1, 2, 4 or 8 bytes.
func (r *reader) unsigned(size int) uint64 {
	if b := r.take(uint64(size)); b != nil {
		return r.section.Machine.Uint(b)
	}
	return 0
}

func (r *reader) signed(size int) int64 {
	unused := 64 - 8*size
	return int64(r.unsigned(size)) << unused >> unused
}

func (r *reader) u8() byte { return byte(r.unsigned(1)) }

// uleb reads a number of seven bits a byte.
func (r *reader) uleb() uint64 {
	value, n := binary.Uvarint(r.section.Data[r.at:r.end])
	if n <= 0 {
		r.at, r.failed = r.end, true
		return 0
	}
	r.at += n
	return value
}

func (r *reader) sleb() int64 {
	start := r.at
	value := r.uleb()
	unused := max(64-7*(r.at-start), 0)
	return int64(value) << unused >> unused
}

func (r *reader) cString() []byte {
	text, _, _ := bytes.Cut(r.section.Data[r.at:r.end], []byte{0})
	r.take(uint64(len(text)) + 1)
	return text
}

// The DW_EH_PE encodings of a pointer: a format, and what it is relative to.
const (
	formatMask   = 0x0f
	formatWord   = 0x00
	formatULEB   = 0x01
	formatUData2 = 0x02
	formatUData4 = 0x03
	formatUData8 = 0x04
	formatSLEB   = 0x09
	formatSData2 = 0x0a
	formatSData4 = 0x0b
	formatSData8 = 0x0c

	baseMask   = 0x70
	baseNone   = 0x00
	baseItself = 0x10
	baseHeader = 0x30
)

// number reads a pointer's value without its base.
func (r *reader) number(encoding byte) uint64 {
	switch format := encoding & formatMask; format {
	case formatWord:
		return r.unsigned(r.section.Machine.WordSize())
	case formatULEB:
		return r.uleb()
	case formatSLEB:
		return uint64(r.sleb())
	case formatUData2, formatUData4, formatUData8:
		return r.unsigned(2 << (format - formatUData2))
	case formatSData2, formatSData4, formatSData8:
		return uint64(r.signed(2 << (format - formatSData2)))
	}
	r.failed = true
	return 0
}

func (r *reader) pointer(encoding byte) uint64 {
	var base uint64
	switch encoding & baseMask {
	case baseNone:
	case baseItself:
		base = r.section.Addr + uint64(r.at)
	default:
		r.failed = true
	}
	return r.section.Machine.Wrap(base + r.number(encoding))
}
