package sourcemaps

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// A Ran is a script whose text is known. A nil Ran is one whose text is not.
type Ran struct {
	script *dump.Script
	// original is set if the text was made in memory from the file that it is named for.
	original *Script
}

// OpenRan finds out whether a script was made in memory from the file that it is named for,
// and sets its field Mapped. Positions in such a script are in no file.
func (f *Finder) OpenRan(ran *dump.Script) *Ran {
	r := &Ran{script: ran}
	path := runtimes.LocalPath(ran.Location)
	isJavaScript := slices.Contains([]string{"", ".js", ".cjs", ".mjs"}, filepath.Ext(path))
	if needsTranspiling := filepath.IsAbs(path) && !isJavaScript; !needsTranspiling &&
		!isFromWebpack(path) && !isInline(linkIn(ran.Text)) {
		return r
	}
	s, _ := f.Open(context.Background(), ran, nil) // whoever applies the map to names reports its faults
	if s != nil && (s.HasNoLines() || !filepath.IsAbs(path) || slices.Contains(s.files, path)) {
		r.original, ran.Mapped = s, true
	}
	return r
}

// Script returns the script as it ran, or nil.
func (r *Ran) Script() *dump.Script {
	if r == nil {
		return nil
	}
	return r.script
}

// InFile returns a row with the position that it has in a file. Only that in a transpiled script changes.
func (r *Ran) InFile(row dump.Line) dump.Line {
	if r != nil && r.original != nil && row.Line > 0 {
		p := r.original.Position(int(row.Line), int(row.Column))
		row.File, row.Line, row.Column = dump.Text(p.File), uint32(p.Line), uint32(p.Column)
	}
	return row
}
