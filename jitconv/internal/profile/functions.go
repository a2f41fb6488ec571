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
	known   map[functionKey]*pprof.Function
	// demangled holds the readable form of raw names.
	demangled map[string]string
	// regions holds the function that was last made for each region. Nearly all have one.
	regions map[*dump.Region]regionFunction
	lastID  uint64
	lines   dump.LineReader
}

type functionKey struct {
	shown, raw, file string
	startLine        int
}

type regionFunction struct {
	parsed   runtimes.Function
	file     string
	function *pprof.Function
}

func newFunctions(p *pprof.Profile) *functions {
	f := &functions{profile: p, known: map[functionKey]*pprof.Function{}, demangled: map[string]string{}, regions: map[*dump.Region]regionFunction{}}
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
	key := functionKey{shown, raw, file, startLine}
	if known := f.known[key]; known != nil {
		return known
	}
	own := func(s string) string { return strings.Clone(diag.Escape(s)) }
	f.lastID++
	added := &pprof.Function{ID: f.lastID, Name: own(shown), SystemName: own(raw), Filename: own(file), StartLine: int64(startLine)}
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

// startLine returns that of a function for one of its lines. pprof's listings hide what
// lies above a start line, as inlined code may.
func startLine(f runtimes.Function, file string, line int) int {
	if file == f.File && line >= f.Line {
		return f.Line
	}
	return 0
}

// jitLine returns the function and line at addr in a region. marks says whether a
// converted file's names keep theirs.
func (f *functions) jitLine(d *dump.Dump, region *dump.Region, addr uint64, marks bool) []pprof.Line {
	raw := d.Name(region).View()
	plain := raw
	if d.Format == dump.ELF {
		plain = resolve.TrimMarks(raw)
	}
	if !marks {
		raw = plain
	}
	last, known := f.regions[region]
	if !known {
		last.parsed = runtimes.Parse(plain)
	}
	row := f.lines.At(d, region, addr)
	file, line := cmp.Or(row.File.View(), last.parsed.File), pprof.Line{Line: int64(row.Line)}
	if row.Line == 0 && file == last.parsed.File {
		line.Line, line.Column = int64(last.parsed.Line), int64(last.parsed.Column)
	} else if last.parsed.Column > 0 { // other runtimes may have something else in that field
		line.Column = int64(row.Column)
	}
	if start := startLine(last.parsed, file, int(line.Line)); !known || file != last.file || int64(start) != last.function.StartLine {
		last.file, last.function = file, f.add(f.readable(raw), raw, file, start)
		f.regions[region] = last
	}
	line.Function = last.function
	return []pprof.Line{line}
}
