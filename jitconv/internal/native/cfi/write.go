package cfi

import (
	"encoding/binary"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
)

// Encode returns .eh_frame_hdr and .eh_frame for fdes, which are in address order,
// given that the header will lie at addr and the frames directly after it. A table
// without entries tells an unwinder to use frame pointers, where having no table
// would make it give up.
//
// The frames hold absolute addresses, so they are also right for a reader that takes
// them from the file, wherever it thinks they lie.
func Encode(machine *arch.Machine, fdes []FDE, addr uint64) (header, frames []byte) {
	const headerSize, indexEntrySize = 12, 8
	order := machine.ByteOrder()
	framesAt := headerSize + indexEntrySize*len(fdes)
	header = []byte{1, baseItself | formatSData4, formatUData4, baseHeader | formatSData4}
	header = order.AppendUint32(header, uint32(framesAt-len(header)))
	header = order.AppendUint32(header, uint32(len(fdes)))

	appendWord := func(b []byte, value uint64) []byte {
		if machine.WordSize() == 4 {
			return order.AppendUint32(b, uint32(value))
		}
		return order.AppendUint64(b, value)
	}
	addEntry := func(id int, body []byte) {
		for len(body)%machine.WordSize() != 0 {
			body = append(body, cfaNop)
		}
		frames = order.AppendUint32(frames, uint32(4+len(body)))
		frames = append(order.AppendUint32(frames, uint32(id)), body...)
	}
	for _, f := range fdes {
		cieAt := len(frames)
		addEntry(0, f.cie.encode())
		header = order.AppendUint32(header, uint32(f.Lo-addr))
		header = order.AppendUint32(header, uint32(framesAt+len(frames)))
		body := append(appendWord(appendWord(nil, f.Lo), f.Len()), 0) // no augmentation data
		addEntry(len(frames)+4-cieAt, append(body, f.program.rest()...))
	}
	return header, order.AppendUint32(frames, 0)
}

// encode returns the body of a CIE like c, whose FDEs have absolute addresses.
func (c cie) encode() []byte {
	body := binary.AppendUvarint([]byte("\x01zR\x00"), c.codeAlign)
	// Every machine's factor and column fit in one byte.
	body = append(body, byte(c.dataAlign)&0x7f, byte(c.returnColumn), 1, baseNone|formatWord)
	return append(body, c.program.rest()...)
}
