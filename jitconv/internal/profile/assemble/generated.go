package assemble

import (
	"path"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/resolve"
	"github.com/jitconv/jitconv/jitconv/internal/profile"
	"github.com/jitconv/jitconv/jitconv/internal/recording/locate"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// A namer makes the lines of one region after another.
type namer struct {
	// These hold lasting copies of what the dumps have.
	functions map[loggedFunction]*profile.Function
	files     map[dump.Text]string

	// These are the current region's.
	dump     *dump.Dump
	traits   dump.Traits
	function *profile.Function
	rows     []dump.Line
}

// A loggedFunction is one as a dump has it. Scripts without a name have functions of one name.
type loggedFunction struct {
	name   dump.Text
	script *dump.Script
	traits dump.Traits
}

func (n *namer) enter(source *locate.Source, region *dump.Region) {
	d := source.Dump
	n.dump, n.traits = d, d.Traits(region)
	if source.IsJVMInterpreter(region) {
		n.traits = dump.Traits{Runtime: runtimes.JVM, IsStub: true}
	}
	n.function = n.functionOf(loggedFunction{d.Name(region), d.ScriptOf(region), n.traits})
	n.rows = new(dump.LineReader).Append(n.rows[:0], d, region, region.Range())
}

func (n *namer) functionOf(logged loggedFunction) *profile.Function {
	f := n.functions[logged]
	if f != nil {
		return f
	}
	raw := logged.name.View()
	if n.dump.Format == dump.ELF { // the marks of a table only show in the given name
		f = profile.NewGenerated(profile.Readable(resolve.TrimMarks(raw)), logged.traits)
		f.Given = profile.Readable(raw)
	} else {
		f = profile.NewGenerated(profile.Readable(raw), logged.traits)
	}
	if f.Script = logged.script; f.Script != nil && f.File == "" {
		f.File = diag.Escape(f.Script.Location)
	}
	// A key that pointed into the dump would bring its pages back into memory.
	if f.Given.Raw() == raw {
		logged.name = dump.Text(f.Given.Raw())
		n.functions[logged] = f
	}
	return f
}

func (n *namer) linesAt(offset uint64) (lines []profile.Line) {
	row, f := dump.RowAt(n.rows, offset), n.function
	// Code without rows gets the line in its name, which may be that of a block or a trace. V8's is the declaration's.
	hasLines := len(n.rows) > 1 || row.Line > 0 || row.Call != nil || f.Script != nil
	if !hasLines && f.Runtime != runtimes.V8 && n.fileOf(f, row.File) == f.File {
		return []profile.Line{f.At(f.File, f.Line, f.Column)}
	}
	for ; row.Call != nil; row = row.Call.From {
		inlined := n.functionOf(loggedFunction{row.Call.Function, row.Call.Script, n.traits.OfInlined()})
		lines = append(lines, n.lineOf(inlined, row))
	}
	return append(lines, n.lineOf(f, row))
}

func (n *namer) lineOf(f *profile.Function, row dump.Line) profile.Line {
	if f.Column == 0 { // such runtimes may have something else in the row's field
		row.Column = 0
	}
	return f.At(n.fileOf(f, row.File), int(row.Line), int(row.Column))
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
