package v8log

import (
	"cmp"
	"path/filepath"
	"sort"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
	"github.com/jitconv/jitconv/jitconv/internal/sourcemaps"
)

// A script is the text of one, which is decoded at its first use.
type script struct {
	name, loadedAfter string
	escaped           []byte
	hasText           bool

	ran *dump.Script
	// lineStarts holds the offset of each line, in UTF-16 units.
	lineStarts []int32
	// original is set if the text was made in memory from another.
	original *sourcemaps.Script
}

// decode returns the script as it ran, or nil if the log lacks its text.
func (l *log) decode(s *script) *dump.Script {
	if s == nil || !s.hasText {
		return nil
	}
	if s.ran != nil {
		return s.ran
	}
	text := string(appendUnescaped(make([]byte, 0, len(s.escaped)), s.escaped))
	s.ran = &dump.Script{
		Location: cmp.Or(s.name, sourcemaps.NameInComment(text)), Text: text,
		LogDir: filepath.Dir(l.dump.Path), LoadedAfter: s.loadedAfter,
	}
	s.lineStarts = sourcemaps.LineStarts(text)
	s.original = l.maps.OpenTranspiled(s.ran)
	s.ran.Mapped = s.original != nil
	return s.ran
}

// positionOf returns the line and column of an offset, which count from 1.
func (s *script) positionOf(offset int) (line, column int) {
	line = sort.Search(len(s.lineStarts), func(i int) bool { return int(s.lineStarts[i]) > offset })
	return line, offset - int(s.lineStarts[line-1]) + 1
}

// A function is one whose offsets are to be turned into lines.
type function struct {
	*code
	ran  *dump.Script
	file dump.Text
	// A script may say that it starts elsewhere than at 1:1, as one within a page does.
	lineShift, columnShift int
}

func (l *log) functionOf(c *code) function {
	named := runtimes.Parse(l.dump.Name(&c.region).View())
	f := function{code: c, ran: l.decode(c.script), file: dump.Text(runtimes.LocalPath(named.File))}
	if f.ran == nil || c.start < 0 {
		return f
	}
	f.file = dump.Text(runtimes.LocalPath(f.ran.Location))
	if line, column := c.script.positionOf(c.start); named.Column > 0 {
		f.lineShift, f.columnShift = named.Line-line, named.Column-column
	}
	return f
}

// holds reports whether an offset lies in the function, as far as its bounds are known.
func (f function) holds(offset int) bool {
	return f.script == nil || f.start <= offset && offset <= f.end
}

// at returns the row for an offset in the function's script, without a line if that is not known.
func (f function) at(offset int) dump.Line {
	if f.ran == nil || offset < 0 {
		return dump.Line{File: f.file}
	}
	line, column := f.script.positionOf(offset)
	if line == 1 {
		column += f.columnShift
	}
	line += f.lineShift
	if original := f.script.original; original != nil {
		p := original.Position(line, column)
		return dump.Line{File: dump.Text(p.File), Line: uint32(p.Line), Column: uint32(p.Column)}
	}
	return dump.Line{File: f.file, Line: uint32(max(line, 0)), Column: uint32(max(column, 0))}
}
