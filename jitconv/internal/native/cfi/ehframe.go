// Package ehframe gathers the call frame information of single functions into
// one .eh_frame section, and indexes it in an .eh_frame_hdr.
package cfi

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"slices"
)

// Frames come with recordings, whose byte order is the host's.
var order = binary.NativeEndian

// The DW_EH_PE pointer encodings that are read or written here.
const (
	encodingUData4  = 0x03
	encodingSData4  = 0x0b
	encodingSData8  = 0x0c
	encodingPCRel   = 0x10
	encodingDataRel = 0x30
)

// A Table is an .eh_frame in the making. Its addresses count from the start of
// the header, which the frames directly follow.
type Table struct {
	frames  []byte
	entries []entry
}

type entry struct {
	code uint32
	// at is where the FDE lies in frames, and width the size of its address.
	at, width int
}

const (
	headerSize     = 12
	indexEntrySize = 8
	terminatorSize = 4
)

// Size returns the length of the header and the frames together.
func (t *Table) Size() int {
	return headerSize + indexEntrySize*len(t.entries) + len(t.frames) + terminatorSize
}

// A Function is the frame information of one function, checked and ready to add.
type Function struct {
	frames  []byte
	entries []entry
}

// Size returns how much f adds to a table.
func (f *Function) Size() int { return len(f.frames) + indexEntrySize*len(f.entries) }

var errMalformed = errors.New("its unwind data is malformed")

// Parse checks the .eh_frame that a jitdump has for code of the given size.
// Writers assume that it lies just after the code, at a multiple of 8.
func Parse(frames []byte, codeSize uint64) (*Function, error) {
	f := new(Function)
	widths := map[int]int{} // by the offset of a CIE
	at := 0
	for at+8 <= len(frames) && order.Uint32(frames[at:]) != 0 {
		length, id := int(order.Uint32(frames[at:])), int(order.Uint32(frames[at+4:]))
		if length < 4 || length > len(frames)-at-4 {
			return nil, errMalformed
		}
		body := frames[at+8 : at+4+length]
		if id == 0 {
			widths[at] = addressWidth(body)
		} else if width := widths[at+4-id]; width == 0 || len(body) < 2*width {
			return nil, errors.New("its unwind data uses an encoding that cannot be moved")
		} else {
			// The first entry starts the function, wherever its writer
			// thought the frames would be.
			start := readAddress(body, width) + int64(at+8+int((codeSize+7)&^7))
			if uint64(start) >= codeSize && len(f.entries) == 0 {
				start = 0
			}
			if uint64(start) < codeSize {
				f.entries = append(f.entries, entry{uint32(start), at, width})
			}
		}
		at += 4 + length
	}
	if len(f.entries) == 0 {
		return nil, errMalformed
	}
	f.frames = bytes.Clone(frames[:at])
	return f, nil
}

func readAddress(b []byte, width int) int64 {
	if width == 8 {
		return int64(order.Uint64(b))
	}
	return int64(int32(order.Uint32(b)))
}

// addressWidth returns the size of the addresses in a CIE's FDEs, or 0 unless
// they are relative to their own place.
func addressWidth(cie []byte) int {
	head, rest, found := bytes.Cut(cie, []byte{0})
	if !found || len(head) < 2 || head[1] != 'z' { // the version, then the augmentation
		return 0
	}
	for range 4 { // two alignments, the return register, and a length
		_, n := binary.Uvarint(rest)
		rest = rest[max(n, 0):]
	}
	widthOf := func(encoding byte) int {
		return map[byte]int{0: 8, encodingUData4: 4, 4: 8, encodingSData4: 4, encodingSData8: 8}[encoding&0x0f]
	}
	for _, letter := range head[2:] {
		switch {
		case len(rest) == 0:
			return 0
		case letter == 'R' && rest[0]&0xf0 == encodingPCRel:
			return widthOf(rest[0])
		case letter == 'L':
			rest = rest[1:]
		case letter == 'P':
			rest = rest[min(1+widthOf(rest[0]), len(rest)):]
		}
	}
	return 0
}

// Add adds a function whose code lies at the given distance after the header.
func (t *Table) Add(f *Function, code uint32) {
	for _, e := range f.entries {
		t.entries = append(t.entries, entry{code + e.code, len(t.frames) + e.at, e.width})
	}
	t.frames = append(t.frames, f.frames...)
}

// Encode returns the two sections. Those of an empty table tell an unwinder to
// use frame pointers, where having none would make it give up.
func (t *Table) Encode() (header, frames []byte) {
	slices.SortFunc(t.entries, func(a, b entry) int { return cmp.Compare(a.code, b.code) })
	framesAt := headerSize + indexEntrySize*len(t.entries)
	header = []byte{1, encodingPCRel | encodingSData4, encodingUData4, encodingDataRel | encodingSData4}
	header = order.AppendUint32(header, uint32(framesAt-len(header)))
	header = order.AppendUint32(header, uint32(len(t.entries)))
	frames = append(bytes.Clone(t.frames), make([]byte, terminatorSize)...)
	for _, e := range t.entries {
		header = order.AppendUint32(order.AppendUint32(header, e.code), uint32(framesAt+e.at))
		field := e.at + 8
		if distance := int64(e.code) - int64(framesAt+field); e.width == 8 {
			order.PutUint64(frames[field:], uint64(distance))
		} else {
			order.PutUint32(frames[field:], uint32(distance))
		}
	}
	return header, frames
}
