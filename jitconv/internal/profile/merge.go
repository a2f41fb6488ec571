package profile

import (
	"cmp"
	"fmt"

	pprof "github.com/google/pprof/profile"

	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// mergeVersions gives all versions of a function one name, without tier marks. A
// function keeps its line and column in that name only if it needs them: if it is
// anonymous, or if another in its file has the same name.
func mergeVersions(p *pprof.Profile, generated []*pprof.Location) {
	type namesake struct{ name, file string }
	parsed, first, shared := map[*pprof.Function]runtimes.Function{}, map[namesake]runtimes.Function{}, map[namesake]bool{}
	for _, l := range generated {
		version := l.Line[0].Function
		if _, known := parsed[version]; known {
			continue
		}
		f := runtimes.Parse(version.Name)
		if version.SystemName != "" && f.Name == version.Name { // it has been demangled
			f = runtimes.Parse(version.SystemName)
		}
		parsed[version] = f
		// Where there is no column, the line may be that of a part of the function.
		if other, seen := first[namesake{f.Name, f.File}]; !seen && f.Column > 0 {
			first[namesake{f.Name, f.File}] = f
		} else if f.Column > 0 && other != f {
			shared[namesake{f.Name, f.File}] = true
		}
	}

	functions, merged := newFunctions(p), map[*pprof.Function]*pprof.Function{}
	for _, l := range generated {
		line := &l.Line[0]
		version, f := line.Function, parsed[line.Function]
		if merged[version] == nil {
			raw := f.Name
			if f.Column > 0 && (f.Anonymous || shared[namesake{f.Name, f.File}]) {
				raw = fmt.Sprintf("%s:%d:%d", f.Name, f.Line, f.Column)
			}
			merged[version] = functions.add(functions.readable(raw), raw, cmp.Or(version.Filename, f.File), int(version.StartLine))
		}
		line.Function = merged[version]
	}
}
