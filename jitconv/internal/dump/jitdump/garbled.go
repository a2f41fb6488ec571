package jitdump

import (
	"cmp"
	"sync"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// Node 20 writes garbage for the file of each row. In optimised code a row may belong to an
// inlined function from any file. Baseline code has the same positions and inlines nothing,
// so it tells which file a position is in.

// A position is a line and a column.
type position [2]uint32

func positionOf(row dump.Line) position { return position{row.Line, row.Column} }

// A fileFinder works out the files of such rows.
type fileFinder struct {
	details *details
	// baseline holds a function's baseline code, by its name without the tier.
	baseline map[string]*dump.Region
	// hasOneFile is set if all the dump's functions are in the same.
	hasOneFile bool
	// files holds the file of each position, or "" if several have it.
	files func() map[position]dump.Text
	rows  []dump.Line
}

func newFileFinder(t *details) *fileFinder {
	f := &fileFinder{details: t, baseline: map[string]*dump.Region{}, hasOneFile: true}
	f.files = sync.OnceValue(f.indexPositions)
	var first string
	for i := range t.loads {
		region := &t.loads[i]
		name := t.dump.Name(region).View()
		if runtimes.HasFalseLines(name) && region.Detail != 0 {
			f.baseline[runtimes.V8Untiered(name)] = region
		}
		if f.hasOneFile {
			file := runtimes.Parse(name).File
			first = cmp.Or(first, file)
			f.hasOneFile = file == "" || file == first
		}
	}
	return f
}

// positionsOf returns the rows of some baseline code. The result holds until the next call.
func (f *fileFinder) positionsOf(region *dump.Region) []dump.Line {
	f.rows = f.rows[:0]
	if t := f.details; region != nil && t.list[region.Detail-1].lines != 0 {
		f.rows, _ = t.appendEntries(f.rows, t.record(t.list[region.Detail-1].lines))
	}
	return f.rows
}

func (f *fileFinder) indexPositions() map[position]dump.Text {
	files := map[position]dump.Text{}
	for _, region := range f.baseline {
		function := runtimes.Parse(f.details.dump.Name(region).View())
		file := dump.Text(runtimes.LocalPath(function.File))
		for _, row := range append(f.positionsOf(region), startOf(function)) {
			if other, seen := files[positionOf(row)]; seen && other != file {
				files[positionOf(row)] = ""
			} else {
				files[positionOf(row)] = file
			}
		}
	}
	return files
}

func startOf(f runtimes.Function) dump.Line {
	return dump.Line{File: dump.Text(runtimes.LocalPath(f.File)), Line: uint32(f.Line), Column: uint32(f.Column)}
}

// mend gives each garbled row of a function its file, or else takes its line away.
func (f *fileFinder) mend(name string, rows []dump.Line) {
	start := startOf(runtimes.Parse(name))
	own := map[position]bool{positionOf(start): true}
	for _, row := range f.positionsOf(f.baseline[runtimes.V8Untiered(name)]) {
		own[positionOf(row)] = true
	}
	for i := range rows {
		row := &rows[i]
		switch {
		case row.File != garbledFile:
		case f.hasOneFile || own[positionOf(*row)]:
			row.File = start.File
		case f.files()[positionOf(*row)] != "":
			row.File = f.files()[positionOf(*row)]
		default:
			*row = dump.Line{Offset: row.Offset}
		}
	}
}
