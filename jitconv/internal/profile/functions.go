package profile

import (
	"cmp"
	"slices"
	"strings"

	pprof "github.com/google/pprof/profile"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/resolve"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/native"
	"github.com/jitconv/jitconv/jitconv/internal/recording/locate"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// functions adds each distinct function to a profile once.
type functions struct {
	profile *pprof.Profile
	known   map[functionKey]*pprof.Function
	// demangled holds the readable form of raw names.
	demangled map[string]string
	natives   map[native.Line]*pprof.Function
	lastID    uint64
	// last is the region that was named last. The next location is usually in it too.
	last namedRegion
}

type functionKey struct {
	shown, raw, file string
	startLine        int
}

type namedRegion struct {
	region   *dump.Region
	rows     []dump.Line
	parsed   runtimes.Function
	file     string
	function *pprof.Function
}

func newFunctions(p *pprof.Profile) *functions {
	f := &functions{profile: p, known: map[functionKey]*pprof.Function{}, demangled: map[string]string{}, natives: map[native.Line]*pprof.Function{}}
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
	key := functionKey{diag.Escape(shown), diag.Escape(raw), diag.Escape(file), startLine}
	if known := f.known[key]; known != nil {
		return known
	}
	key.shown, key.raw, key.file = strings.Clone(key.shown), strings.Clone(key.raw), strings.Clone(key.file)
	f.lastID++
	added := &pprof.Function{ID: f.lastID, Name: key.shown, SystemName: key.raw, Filename: key.file, StartLine: int64(startLine)}
	f.known[key], f.profile.Function = added, append(f.profile.Function, added)
	return added
}

// native returns the function of a line in native code.
func (f *functions) native(line native.Line) *pprof.Function {
	line.Line = 0
	function := f.natives[line]
	if function == nil {
		function = f.add(f.readable(line.Function), line.Function, line.File, line.Start)
		f.natives[line] = function
	}
	return function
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

// A jitPlace is a location in JIT code that waits for its name.
type jitPlace struct {
	location *pprof.Location
	source   *locate.Source
	region   *dump.Region
	addr     uint64
}

// nameJIT names locations region by region, so that each one's lines are decoded once.
// marks says whether a converted file's names keep theirs.
func (f *functions) nameJIT(places []jitPlace, marks bool) {
	slices.SortFunc(places, func(a, b jitPlace) int {
		if a.source.Content != b.source.Content {
			return cmp.Compare(a.source.Path, b.source.Path)
		}
		return cmp.Or(cmp.Compare(a.region.NameAt, b.region.NameAt), cmp.Compare(a.addr, b.addr))
	})
	var scan *files.Scan
	for i, p := range places {
		if i == 0 || p.source.Content != places[i-1].source.Content {
			scan = p.source.Content.Scan(0)
		}
		scan.Passed(int(p.region.NameAt))
		p.location.Line = f.jitLine(p.source.Dump, p.region, p.addr, marks)
	}
}

// jitLine returns the function and line at addr in a region.
func (f *functions) jitLine(d *dump.Dump, region *dump.Region, addr uint64, marks bool) []pprof.Line {
	raw := d.Name(region).View()
	plain := raw
	if d.Format == dump.ELF {
		plain = resolve.TrimMarks(raw)
	}
	if !marks {
		raw = plain
	}
	last := &f.last
	if last.region != region {
		*last = namedRegion{region: region, parsed: runtimes.Parse(plain), rows: new(dump.LineReader).Append(last.rows[:0], d, region, region.Range())}
	}
	row := dump.RowAt(last.rows, addr-region.Addr)
	file, line := cmp.Or(row.File.View(), last.parsed.File), pprof.Line{Line: int64(row.Line)}
	if row.Line == 0 && file == last.parsed.File {
		line.Line, line.Column = int64(last.parsed.Line), int64(last.parsed.Column)
	} else if last.parsed.Column > 0 { // other runtimes may have something else in that field
		line.Column = int64(row.Column)
	}
	if start := startLine(last.parsed, file, int(line.Line)); last.function == nil || file != last.file || int64(start) != last.function.StartLine {
		last.file, last.function = file, f.add(f.readable(raw), raw, file, start)
	}
	line.Function = last.function
	return []pprof.Line{line}
}
