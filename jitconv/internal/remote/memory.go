// Package remote reads the memory of another process.
// Reading neither stops nor signals that process.
package remote

import (
	"io"
	"slices"
)

// Memory is an address space. Its content may change between any two reads, and may be anything.
type Memory interface {
	io.ReaderAt
	// ReadPieces fills many pieces at the price of few reads. It returns how many it
	// has filled before the first that it cannot read.
	ReadPieces([]Piece) int
}

// A Piece is the bytes at an address.
type Piece struct {
	Addr uint64
	Data []byte
}

// A Process is the memory of the process with this pid.
type Process int

// A Batch collects reads, so that one system call can do them all. The zero value is empty.
type Batch struct {
	pieces []Piece
	buffer []byte
}

// Add asks for the bytes at an address.
func (b *Batch) Add(addr, size uint64) {
	end := len(b.buffer)
	b.buffer = slices.Grow(b.buffer, int(size))[:end+int(size)]
	b.pieces = append(b.pieces, Piece{addr, b.buffer[end:]})
}

// Read empties the batch, and returns its pieces in order. A piece that cannot be read has no data.
// The pieces are valid until the next call of Add.
func (b *Batch) Read(m Memory) []Piece {
	pieces := b.pieces
	for rest := pieces; len(rest) > 0; {
		if rest = rest[m.ReadPieces(rest):]; len(rest) > 0 {
			rest[0].Data, rest = nil, rest[1:]
		}
	}
	b.pieces, b.buffer = b.pieces[:0], b.buffer[:0]
	return pieces
}
