// Package resolve turns a dump into a table, in which each address has one
// name. docs/overlaps.md gives the rules.
package resolve

import (
	"sort"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
)

// A Table is a dump with its overlaps resolved.
type Table struct {
	Dump *dump.Dump
	// Symbols ascend by address, and do not overlap.
	Symbols []Symbol
	Stats   Stats
	// Reused holds the addresses whose name in the table is not the only one they had.
	Reused interval.List

	names arena
}

// A Symbol is what is left of a region at one place.
type Symbol struct {
	interval.Range
	region uint32
	marks
}

// Stats says what resolving did. Notes in ELF files hold it in this JSON form.
type Stats struct {
	// Regions counts the loads and moves.
	Regions int `json:"regions"`
	Symbols int `json:"symbols"`
	// Cut and Dropped count the regions that lost some and all of their bytes.
	Cut     int `json:"cut"`
	Dropped int `json:"dropped"`
	// Excluded counts the regions that were empty, out of range or outside
	// the time window.
	Excluded int `json:"excluded"`
	Renamed  int `json:"renamed"`
	// LiveLost counts the regions that were alive at the end, and lost bytes
	// to code that was not.
	LiveLost         int    `json:"live_lost"`
	CodeBytes        uint64 `json:"code_bytes"`
	OverwrittenBytes uint64 `json:"overwritten_bytes"`
}

// Origin returns the index of the region that s is part of.
func (s *Symbol) Origin() int { return int(s.region) }

// Region returns the region that s is part of.
func (t *Table) Region(s *Symbol) *dump.Region { return &t.Dump.Regions[s.region] }

// AppendName appends the name of s, with its marks.
func (t *Table) AppendName(dst []byte, s *Symbol) []byte {
	return s.marks.appendTo(append(dst, t.Dump.Name(t.Region(s))...))
}

// Around returns the symbol that contains addr and its range, or nil and the
// gap that does.
func (t *Table) Around(addr uint64) (*Symbol, interval.Range) {
	i := sort.Search(len(t.Symbols), func(i int) bool { return t.Symbols[i].Hi > addr })
	gap := interval.Everything()
	if i < len(t.Symbols) {
		if s := &t.Symbols[i]; s.Contains(addr) {
			return s, s.Range
		}
		gap.Hi = t.Symbols[i].Lo
	}
	if i > 0 {
		gap.Lo = t.Symbols[i-1].Hi
	}
	return nil, gap
}
