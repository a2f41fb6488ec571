package build

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/resolve"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/profile"
	"github.com/jitconv/jitconv/jitconv/internal/recording/locate"
)

// A generatedFrame is one in JIT code that waits for its name.
type generatedFrame struct {
	id     profile.FrameID
	source *locate.Source
	region *dump.Region
	addr   uint64
}

// nameGenerated names frames region by region, so that each one's lines are decoded once.
func nameGenerated(p *profile.Profile, frames []generatedFrame) {
	slices.SortFunc(frames, func(a, b generatedFrame) int {
		if a.source.Content != b.source.Content {
			return cmp.Compare(a.source.Path, b.source.Path)
		}
		return cmp.Or(cmp.Compare(a.region.NameAt, b.region.NameAt), cmp.Compare(a.addr, b.addr))
	})
	n := &namer{functions: map[dump.Text]*profile.Function{}, files: map[dump.Text]string{}}
	var scan *files.Scan
	for i, f := range frames {
		if i == 0 || f.source.Content != frames[i-1].source.Content {
			scan = f.source.Content.Scan(0)
		}
		if i == 0 || f.region != frames[i-1].region {
			scan.Passed(int(f.region.NameAt))
			n.enter(f.source.Dump, f.region)
		}
		p.Frame(f.id).Lines = n.linesAt(f.addr - f.region.Addr)
	}
}

// A namer makes the lines of one region after another.
type namer struct {
	// These hold lasting copies of what the dumps have.
	functions map[dump.Text]*profile.Function
	files     map[dump.Text]string

	// These are the current region's.
	function *profile.Function
	rows     []dump.Line
}

func (n *namer) enter(d *dump.Dump, region *dump.Region) {
	n.function = n.functionOf(d, d.Name(region))
	n.rows = new(dump.LineReader).Append(n.rows[:0], d, region, region.Range())
}

func (n *namer) functionOf(d *dump.Dump, raw dump.Text) *profile.Function {
	f := n.functions[raw]
	if f != nil {
		return f
	}
	if d.Format == dump.ELF { // the marks of a table only show in the given name
		f = profile.NewGenerated(profile.Readable(resolve.TrimMarks(raw.View())))
		f.Given = profile.Readable(raw.View())
	} else {
		f = profile.NewGenerated(profile.Readable(raw.View()))
	}
	// A key that pointed into the dump would bring its pages back into memory.
	if f.Given.Raw() == raw.View() {
		n.functions[dump.Text(f.Given.Raw())] = f
	}
	return f
}

func (n *namer) linesAt(offset uint64) []profile.Line {
	return []profile.Line{n.lineOf(n.function, dump.RowAt(n.rows, offset))}
}

// lineOf returns the place in a function that a row stands for. The row may be a zero one.
func (n *namer) lineOf(f *profile.Function, row dump.Line) profile.Line {
	file := n.fileOf(f, row.File)
	switch {
	case row.Line == 0 && file == f.File:
		return f.At(file, f.Line, f.Column)
	case f.Column == 0: // such runtimes may have something else in the row's field
		return f.At(file, int(row.Line), 0)
	}
	return f.At(file, int(row.Line), int(row.Column))
}

func (n *namer) fileOf(f *profile.Function, file dump.Text) string {
	if file == "" || file.View() == f.File {
		return f.File
	}
	lasting, known := n.files[file]
	if !known {
		copied := file.Copy()
		lasting = diag.Escape(copied)
		n.files[dump.Text(copied)] = lasting
	}
	return lasting
}

// isCodeFile reports whether a mapping holds JIT code that has been named.
func isCodeFile(file string) bool {
	return file == profile.JITFile || strings.HasPrefix(path.Base(file), "jitted-")
}
