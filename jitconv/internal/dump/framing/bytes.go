package framing

import (
	"bytes"
	"encoding/binary"
)

// An Order reads integers in a dump's byte order. Unlike a binary.ByteOrder,
// it is inlined.
type Order struct {
	Big bool
}

// U32 reads the 32-bit integer at offset.
func (o Order) U32(b []byte, offset int) uint32 {
	if o.Big {
		return binary.BigEndian.Uint32(b[offset:])
	}
	return binary.LittleEndian.Uint32(b[offset:])
}

// U64 reads the 64-bit integer at offset.
func (o Order) U64(b []byte, offset int) uint64 {
	if o.Big {
		return binary.BigEndian.Uint64(b[offset:])
	}
	return binary.LittleEndian.Uint64(b[offset:])
}

// OrderOf returns the byte order in which data starts with magic.
func OrderOf(data []byte, magic uint32) (order Order, found bool) {
	if len(data) < 4 {
		return Order{}, false
	}
	order.Big = binary.BigEndian.Uint32(data) == magic
	return order, order.U32(data, 0) == magic
}

// CString returns the bytes of b before its first NUL, and whether it has one.
func CString(b []byte) (text []byte, terminated bool) {
	text, _, terminated = bytes.Cut(b, []byte{0})
	return text, terminated
}
