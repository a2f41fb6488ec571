package dump

import (
	"slices"

	"github.com/jitconv/jitconv/elfwriter"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
)

// A Call is one that was inlined. All the rows of its code share it.
type Call struct {
	// Function is the name of the function that was called.
	Function Text
	// Script is that function's, or nil.
	Script *Script
	// From is where the call stands, and may itself be in inlined code. It has no offset.
	From Line
}

// MaxDepth is the most calls that are inlined within one another.
const MaxDepth = 256

// A Script is source text as it ran, which may be in no file. It points into no dump.
type Script struct {
	// Location is a path or a URL. It is empty if the text has no name.
	Location, Text string
	// Mapped is set if the text was made in memory from the file that Location names. The
	// rows of its code then have that file's lines, although its functions' names do not.
	Mapped bool
	// LogDir holds the log that has the text. LoadedAfter is the path of the last script before it that has one.
	LogDir, LoadedAfter string
}

// Scripts are [Details] that also have source text.
type Scripts interface {
	// ScriptOf returns that of a region's function, or nil.
	ScriptOf(r *Region) *Script
}

// ScriptOf returns the text of r's function, or nil.
func (d *Dump) ScriptOf(r *Region) *Script {
	if scripts, hasAny := d.Details.(Scripts); hasAny && r.Detail != 0 {
		return scripts.ScriptOf(r)
	}
	return nil
}

// AppendInlined appends the stretches of inlined code in part, for an ELF file.
func (l *LineReader) AppendInlined(dst []elfwriter.Inlined, d *Dump, r *Region, part interval.Range) []elfwriter.Inlined {
	if !d.HasInlined {
		return dst
	}
	rows := l.rows(d, r, part)
	// open holds the calls that the last row was in, outermost first, and at their indexes in dst.
	var open, chain []*Call
	var at []int
	for i, row := range rows {
		end := part.Len()
		if i+1 < len(rows) {
			end = rows[i+1].Offset
		}
		chain = chain[:0]
		for call := row.Call; call != nil; call = call.From.Call {
			chain = append(chain, call)
		}
		slices.Reverse(chain)
		for depth, call := range chain {
			if depth >= len(open) || open[depth] != call {
				open, at = append(open[:depth], call), append(at[:depth], len(dst))
				dst = append(dst, elfwriter.Inlined{
					Offset: row.Offset, Depth: depth, Name: call.Function.View(), CallFile: call.From.File.View(), CallLine: call.From.Line,
				})
			}
			dst[at[depth]].Size = end - dst[at[depth]].Offset
		}
		open = open[:len(chain)]
	}
	return dst
}
