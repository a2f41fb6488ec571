package dump

import (
	"cmp"
	"slices"
	"sort"

	"github.com/jitconv/jitconv/elfwriter"
	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
)

// A Line is the source position of the code from Offset up to the next Line.
type Line struct {
	Offset uint64
	File   Text
	Line   uint32
	// Column is 0 unless the runtime has put one in the row.
	Column uint32
	// Call is set if the position is in a function that was inlined.
	Call *Call
}

// A LineReader gives the tidy line rows of regions. It remembers those that it
// is asked for in parts, so that a region in many pieces is decoded once.
type LineReader struct {
	whole map[*Region][]Line
	// scratch holds the rows of part of region, which a writer may ask for again at once.
	scratch []Line
	region  *Region
	part    interval.Range
}

// rows is Append into memory that the next call reuses.
func (l *LineReader) rows(d *Dump, r *Region, part interval.Range) []Line {
	if r != l.region || part != l.part {
		l.scratch, l.region, l.part = l.Append(l.scratch[:0], d, r, part), r, part
	}
	return l.scratch
}

// Append appends the rows of part, which lies in r. Their offsets count from
// the start of part, begin with 0, and ascend strictly.
func (l *LineReader) Append(dst []Line, d *Dump, r *Region, part interval.Range) []Line {
	if r.Detail == 0 {
		return dst
	}
	if part == r.Range() {
		rows := d.Details.AppendLines(dst, r)
		return rows[:len(dst)+len(tidy(rows[len(dst):], r.Size))]
	}
	rows, known := l.whole[r]
	if !known {
		if l.whole == nil {
			l.whole = map[*Region][]Line{}
		}
		rows = l.Append(nil, d, r, r.Range())
		l.whole[r] = rows
	}

	from, to := part.Lo-r.Addr, part.Hi-r.Addr
	after := sort.Search(len(rows), func(i int) bool { return rows[i].Offset > from })
	for _, row := range rows[max(after-1, 0):] {
		if row.Offset >= to {
			break
		}
		row.Offset = max(row.Offset, from) - from
		dst = append(dst, row)
	}
	return dst
}

// AppendForELF is Append for an ELF file, which is written while the dump is open.
func (l *LineReader) AppendForELF(dst []elfwriter.Line, d *Dump, r *Region, part interval.Range) []elfwriter.Line {
	for _, row := range l.rows(d, r, part) {
		dst = append(dst, elfwriter.Line{Offset: row.Offset, File: row.File.View(), Line: row.Line})
	}
	return dst
}

// At returns the row that covers addr in r, or a zero one.
func (l *LineReader) At(d *Dump, r *Region, addr uint64) Line {
	return RowAt(l.rows(d, r, interval.Range{Lo: addr, Hi: addr + 1}), 0)
}

// RowAt returns the row that covers an offset, or the zero Line.
func RowAt(rows []Line, offset uint64) Line {
	if after := sort.Search(len(rows), func(i int) bool { return rows[i].Offset > offset }); after > 0 {
		return rows[after-1]
	}
	return Line{}
}

// lineLead is how far before the code a row may lie and still describe its
// start. Erlang's first rows lie up to 55 bytes early.
const lineLead = 256

// Stray reports whether a row at offset has nothing to do with code of the
// given size. A row exactly at the end is a common terminator.
func Stray(offset, size uint64) bool { return offset > size && -offset > lineLead }

// tidy sorts rows in place and drops those outside the code. Of several at one
// offset the last counts, and the first row also covers the prologue before it.
func tidy(rows []Line, size uint64) []Line {
	rows = slices.DeleteFunc(rows, func(row Line) bool { return row.Offset == size || Stray(row.Offset, size) })
	slices.SortStableFunc(rows, func(a, b Line) int { return cmp.Compare(a.Offset+lineLead, b.Offset+lineLead) })
	kept := rows[:0]
	for _, row := range rows {
		if len(kept) == 0 || row.Offset > size {
			row.Offset = 0
		}
		if n := len(kept); n > 0 && kept[n-1].Offset == row.Offset {
			kept = kept[:n-1]
		}
		kept = append(kept, row)
	}
	return kept
}

// LineFaults is what was wrong with one line record.
type LineFaults struct {
	// Short is set if it holds fewer rows than it claims.
	Short bool
	// Stray is set if a row lies outside the code.
	Stray bool
	// Garbled is set if a file name is not text.
	Garbled bool
}

// Report warns of the faults in the record at offset, which belongs to r.
func (f LineFaults) Report(d *Dump, r *Region, offset int) {
	at := diag.At(offset).In(d.Name(r).View())
	if f.Short {
		d.Warnings.Add(diag.KindLineRecord, at, "a line record holds fewer rows than it claims; the whole ones are kept")
	}
	if f.Stray {
		d.Warnings.Add(diag.KindLineAddress, at, "line rows lie outside the function's code, and are left out")
	}
	if f.Garbled {
		d.Warnings.Add(diag.KindLineFile, at, "a line record's file name is garbage, as Node 20 writes it; rows keep their lines where other records tell their file")
	}
}
