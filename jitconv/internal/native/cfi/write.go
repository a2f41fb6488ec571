package cfi

import (
	"bytes"
	"cmp"
	"errors"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
)

// A Table is an .eh_frame in the making. Its addresses count from the start of
// the header, which the frames directly follow.
type Table struct {
	frames  []byte
	entries []placed
}

type placed struct {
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
	entries []placed
}

// Size returns how much f adds to a table.
func (f *Function) Size() int { return len(f.frames) + indexEntrySize*len(f.entries) }

var errMalformed = errors.New("its unwind data is malformed")

// Parse checks the .eh_frame that a jitdump has for code of the given size.
func Parse(machine *arch.Machine, frames []byte, codeSize uint64) (*Function, error) {
	f := new(Function)
	for _, fde := range OfFunction(machine, frames, interval.Range{Hi: codeSize}) {
		width := map[byte]int{formatWord: 8, formatUData4: 4, formatUData8: 8, formatSData4: 4, formatSData8: 8}[fde.cie.encoding&formatMask]
		if width == 0 || fde.cie.encoding&baseMask != baseItself || fde.AddrAt != fde.Offset+8 {
			return nil, errors.New("its unwind data uses an encoding that cannot be moved")
		}
		f.entries = append(f.entries, placed{uint32(fde.Lo), fde.Offset, width})
		f.frames = bytes.Clone(frames[:fde.program.end])
	}
	if len(f.entries) == 0 {
		return nil, errMalformed
	}
	return f, nil
}

// Add adds a function whose code lies at the given distance after the header.
func (t *Table) Add(f *Function, code uint32) {
	for _, e := range f.entries {
		t.entries = append(t.entries, placed{code + e.code, len(t.frames) + e.at, e.width})
	}
	t.frames = append(t.frames, f.frames...)
}

// Encode returns the two sections. Those of an empty table tell an unwinder to
// use frame pointers, where having none would make it give up.
func (t *Table) Encode(machine *arch.Machine) (header, frames []byte) {
	order := machine.ByteOrder()
	slices.SortFunc(t.entries, func(a, b placed) int { return cmp.Compare(a.code, b.code) })
	framesAt := headerSize + indexEntrySize*len(t.entries)
	header = []byte{1, baseItself | formatSData4, formatUData4, baseHeader | formatSData4}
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
