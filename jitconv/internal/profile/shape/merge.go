package shape

import (
	"cmp"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/profile"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// mergeVersions gives all versions of a function one name, without tier marks. A
// function keeps its line and column in that name only if it needs them: if it is
// anonymous, or if another in its file has the same name. A method keeps its parameters
// only if it is overloaded.
//
// Where the short name does not tell a function from all others, the name of one version
// stays as its system name. That says where it is defined, even for its inlined lines.
func mergeVersions(p *profile.Profile) {
	type namesake struct{ name, file string }
	functions := p.Functions()
	// These two count the functions that have a name.
	inFile, anywhere := make(map[namesake]int, len(functions)), make(map[string]int, len(functions))
	oneVersion := make(map[profile.Key]string, len(functions))
	for _, f := range functions {
		// Where there is no column, the line may be that of a part of the function.
		if f.Kind.IsGenerated() && (f.Column > 0 || f.Parameters != "") && oneVersion[f.Key] == "" {
			oneVersion[f.Key] = f.Version
			inFile[namesake{f.Name, f.File}]++
			anywhere[f.Name]++
		}
	}
	written := writtenNames(functions)
	p.Respell(func(f *profile.Function) profile.Name {
		if !f.Kind.IsGenerated() {
			return f.Given
		}
		if name, isRewritten := written[f.Name]; isRewritten {
			return name
		}
		name, namesakes := profile.Readable(f.Name), anywhere[f.Name]
		if namesakes <= 1 && f.Parameters == "" && !f.Anonymous {
			return name
		}
		switch version := diag.Escape(oneVersion[f.Key]); {
		case f.Parameters != "" && namesakes > 1:
			return profile.NewName(name.Shown+diag.Escape(f.Parameters), version)
		case f.Parameters != "":
			return profile.NewName(name.Shown, version)
		case f.Column == 0:
			return name
		case f.Anonymous || inFile[namesake{f.Name, f.File}] > 1:
			return profile.NewName(diag.Escape(profile.WithPosition(f.Function)), version)
		default:
			return profile.NewName(name.Shown, version)
		}
	})
	// The name no longer has the file in it.
	for line := range p.Lines {
		if line.Function.Kind.IsGenerated() {
			line.File = cmp.Or(line.File, line.Function.File)
		}
	}
}

// writtenNames returns the name in the source of each function that a compiler has rewritten, by its name
// in the runtime. Overloads keep the latter, which alone tells them apart.
func writtenNames(functions []*profile.Function) map[string]profile.Name {
	rewrittenAs := map[string]map[string]bool{}
	for _, f := range functions {
		if written := runtimes.WrittenName(f.Function); written != f.Name {
			if rewrittenAs[written] == nil {
				rewrittenAs[written] = map[string]bool{}
			}
			rewrittenAs[written][f.Name] = true
		}
	}
	names := map[string]profile.Name{}
	for written, all := range rewrittenAs {
		for name := range all {
			if len(all) == 1 {
				names[name] = profile.NewName(written, name)
			}
		}
	}
	return names
}
