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
//
// Where the short name does not tell a function from all others, the name of one version
// stays as its system name. That says where it is defined, even for its inlined lines.
func mergeVersions(p *pprof.Profile, generated []*pprof.Location) {
	type namesake struct{ name, file string }
	parsed, spelling := map[*pprof.Function]runtimes.Function{}, map[runtimes.Function]string{}
	inFile, anywhere := map[namesake]int{}, map[string]int{} // how many functions have a name
	for _, l := range generated {
		version := l.Line[0].Function
		if _, known := parsed[version]; known {
			continue
		}
		f, raw := parseVersion(version)
		parsed[version] = f
		// Where there is no column, the line may be that of a part of the function.
		if f.Column > 0 && spelling[f] == "" {
			spelling[f] = raw
			inFile[namesake{f.Name, f.File}]++
			anywhere[f.Name]++
		}
	}

	functions, merged := newFunctions(p), map[*pprof.Function]*pprof.Function{}
	for _, l := range generated {
		line := &l.Line[0]
		version, f := line.Function, parsed[line.Function]
		if merged[version] == nil {
			shown, raw := functions.readable(f.Name), f.Name
			if f.Column > 0 && (f.Anonymous || inFile[namesake{f.Name, f.File}] > 1) {
				shown, raw = withPosition(f), spelling[f]
			} else if f.Column > 0 && anywhere[f.Name] > 1 {
				raw = spelling[f]
			}
			merged[version] = functions.add(shown, raw, cmp.Or(version.Filename, f.File), int(version.StartLine))
		}
		line.Function = merged[version]
	}
}

// parseVersion takes apart the name that a function's runtime or source map gave it, and
// returns that name too. It is the system name after demangling, or an earlier merge.
func parseVersion(version *pprof.Function) (f runtimes.Function, raw string) {
	f = runtimes.Parse(version.Name)
	if version.SystemName == "" {
		return f, version.Name
	}
	system := runtimes.Parse(version.SystemName)
	if f.Name == version.Name || version.Name == system.Name || version.Name == withPosition(system) {
		return system, version.SystemName
	}
	return f, version.Name
}

func withPosition(f runtimes.Function) string {
	return fmt.Sprintf("%s:%d:%d", f.Name, f.Line, f.Column)
}
