package v8log

import (
	"cmp"
	"path/filepath"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
	"github.com/jitconv/jitconv/jitconv/internal/sourcemaps"
)

// A script is the text of one, which is decoded at its first use.
type script struct {
	name, loadedAfter string
	escaped           []byte
	hasText           bool

	ran        *sourcemaps.Ran
	lineStarts sourcemaps.LineStarts
}

// decode returns the script as it ran, or nil if the log lacks its text.
func (l *log) decode(s *script) *dump.Script {
	if s == nil || !s.hasText {
		return nil
	}
	if s.ran == nil {
		text := string(appendUnescaped(make([]byte, 0, len(s.escaped)), s.escaped))
		s.lineStarts = sourcemaps.NewLineStarts(text)
		s.ran = l.maps.OpenRan(&dump.Script{
			Location: cmp.Or(s.name, sourcemaps.NameInComment(text)), Text: text,
			LogDir: filepath.Dir(l.dump.Path), LoadedAfter: s.loadedAfter,
		})
	}
	return s.ran.Script()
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
	if line, column := c.script.lineStarts.At(c.start); named.Column > 0 {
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
	line, column := f.script.lineStarts.At(offset)
	if line == 1 {
		column += f.columnShift
	}
	line += f.lineShift
	return f.script.ran.InFile(dump.Line{File: f.file, Line: uint32(max(line, 0)), Column: uint32(max(column, 0))})
}
