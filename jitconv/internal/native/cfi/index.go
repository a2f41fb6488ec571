package cfi

import (
	"sort"

	"github.com/jitconv/jitconv/jitconv/internal/bulk"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
)

// An Index finds the FDE for an address. It is made from the entries themselves,
// since many files lack the search table of .eh_frame_hdr.
type Index struct {
	section *Section
	// starts holds the offsets of the FDEs, keyed and sorted by address.
	starts []bulk.Item
}

// NewIndex reads through a section once.
func NewIndex(s *Section) *Index {
	const usualEntry = 32
	x := &Index{section: s, starts: make([]bulk.Item, 0, len(s.Data)/usualEntry)}
	for f := range s.All {
		if f.Lo != 0 && f.Lo < f.Hi { // linkers leave those of discarded functions at 0
			x.starts = append(x.starts, bulk.Item{Key: f.Lo, Value: uint64(f.offset)})
		}
	}
	new(bulk.Sorter).Sort(x.starts)
	return x
}

// At returns the FDE that covers addr.
func (x *Index) At(addr uint64) (f FDE, found bool) {
	above := sort.Search(len(x.starts), func(i int) bool { return x.starts[i].Key > addr })
	if above == 0 {
		return f, false
	}
	offset := int(x.starts[above-1].Value)
	e, _ := x.section.entryAt(offset)
	f, found = x.section.fdeOf(e, offset)
	return f, found && f.Contains(addr)
}

// LongestGap returns the addresses that lie between the two neighbouring FDEs which start furthest apart.
func (x *Index) LongestGap() (gap interval.Range) {
	for i := 1; i < len(x.starts); i++ {
		if between := (interval.Range{Lo: x.starts[i-1].Key, Hi: x.starts[i].Key}); between.Len() > gap.Len() {
			gap = between
		}
	}
	if before, found := x.At(gap.Lo); found {
		gap.Lo = min(before.Hi, gap.Hi)
	}
	return gap
}

// FramesAddress returns where .eh_frame lies, given the content of .eh_frame_hdr.
// A file without a table of sections tells that in no other way.
func FramesAddress(header *Section) (addr uint64, found bool) {
	r := reader{section: header, end: len(header.Data)}
	version, encoding := r.u8(), r.u8()
	r.take(2) // the encodings of the search table
	addr = r.pointer(encoding)
	return addr, version == 1 && !r.failed
}
