package profile

import (
	"cmp"
	"strings"

	pprof "github.com/google/pprof/profile"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/resolve"
	"github.com/jitconv/jitconv/jitconv/internal/native"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// functions adds each distinct function to a profile once.
type functions struct {
	profile *pprof.Profile
	// merge gives all versions of a function one name.
	merge  bool
	known  map[pprof.Function]*pprof.Function
	parsed map[string]runtimes.Function
	// demangled holds the readable form of raw names.
	demangled map[string]string
	lastID    uint64
	lines     dump.LineReader
}

func newFunctions(p *pprof.Profile, merge bool) *functions {
	f := &functions{profile: p, merge: merge, known: map[pprof.Function]*pprof.Function{}, parsed: map[string]runtimes.Function{}, demangled: map[string]string{}}
	for _, existing := range p.Function {
		f.lastID = max(f.lastID, existing.ID)
	}
	return f
}

// add returns the function with the given names. Its strings may point into a
// mapped file.
func (f *functions) add(shown, raw, file string, startLine int) *pprof.Function {
	// pprof "demangles" a name that equals its system name, and so would
	// turn py::<module> into py::.
	if raw == shown {
		raw = ""
	}
	key := pprof.Function{Name: shown, SystemName: raw, Filename: file, StartLine: int64(startLine)}
	if known := f.known[key]; known != nil {
		return known
	}
	own := func(s string) string { return strings.Clone(diag.Escape(s)) }
	f.lastID++
	added := &pprof.Function{ID: f.lastID, Name: own(shown), SystemName: own(raw), Filename: own(file), StartLine: key.StartLine}
	f.known[key], f.profile.Function = added, append(f.profile.Function, added)
	return added
}

// native returns the function of a line in native code.
func (f *functions) native(line native.Line) *pprof.Function {
	return f.add(f.readable(line.Function), line.Function, line.File, line.Start)
}

// readable returns a C++, Rust or JVM name as perf shows it.
func (f *functions) readable(raw string) string {
	if !strings.HasPrefix(raw, "_") {
		return runtimes.DemangleJVM(raw)
	}
	shown, known := f.demangled[raw]
	if !known {
		shown = native.Demangle(raw)
		f.demangled[raw] = shown
	}
	return shown
}

// jitLine returns the function and line at addr in a region.
func (f *functions) jitLine(d *dump.Dump, region *dump.Region, addr uint64) []pprof.Line {
	raw := d.Name(region).View()
	plain := raw
	if d.Format == dump.ELF {
		plain = resolve.TrimMarks(raw)
	}
	parsed, known := f.parsed[plain]
	if !known {
		parsed = runtimes.Parse(plain)
		f.parsed[plain] = parsed
	}

	row := f.lines.At(d, region, addr)
	file, line, startLine := cmp.Or(row.File.View(), parsed.File), int(row.Line), 0
	// pprof's listings hide what lies above a start line, as inlined code may.
	if file == parsed.File && (line == 0 || line >= parsed.Line) {
		line, startLine = cmp.Or(line, parsed.Line), parsed.Line
	}
	shown := f.readable(raw)
	if f.merge {
		shown, raw = f.readable(parsed.Name), plain
		if shown == parsed.Name {
			raw = shown
		}
	}
	return []pprof.Line{{Function: f.add(shown, raw, file, startLine), Line: int64(line)}}
}
