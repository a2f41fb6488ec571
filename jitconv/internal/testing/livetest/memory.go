package livetest

import (
	"errors"

	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/remote"
)

var errNoPage = errors.New("the capture lacks a page")

// A pagedMemory is a [remote.Memory] that is made of single pages.
type pagedMemory struct {
	// pageAt returns the page that starts at an address, or nil.
	pageAt func(start uint64) []byte
	// reads lists the reads that have succeeded.
	reads []interval.Range
}

func (m *pagedMemory) ReadAt(into []byte, addr int64) (n int, err error) {
	for n < len(into) {
		at := uint64(addr) + uint64(n)
		page := m.pageAt(at - at%remote.PageSize)
		if page == nil {
			return n, errNoPage
		}
		n += copy(into[n:], page[at%remote.PageSize:])
	}
	if n > 0 {
		m.reads = append(m.reads, interval.Range{Lo: uint64(addr), Hi: uint64(addr) + uint64(n)})
	}
	return n, nil
}

func (m *pagedMemory) ReadPieces(pieces []remote.Piece) int {
	for i, piece := range pieces {
		if _, err := m.ReadAt(piece.Data, int64(piece.Addr)); err != nil {
			return i
		}
	}
	return len(pieces)
}
