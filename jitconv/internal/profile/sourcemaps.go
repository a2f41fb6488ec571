package profile

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"

	pprof "github.com/google/pprof/profile"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
	"github.com/jitconv/jitconv/jitconv/internal/sourcemaps"
)

// applySourceMaps gives JavaScript functions their original names, files and lines.
func applySourceMaps(ctx context.Context, p *pprof.Profile, generated []*pprof.Location) (warnings []diag.Warning) {
	parsed, byFile := map[*pprof.Function]runtimes.Function{}, map[string][]sourcemaps.Function{}
	for _, l := range generated {
		version := l.Line[0].Function
		if _, known := parsed[version]; known {
			continue
		}
		f := runtimes.Parse(version.Name)
		parsed[version] = f
		if f.Column > 0 && runtimes.IsFramed(version.Name) {
			byFile[f.File] = append(byFile[f.File], inScript(f))
		}
	}
	scripts := map[string]*sourcemaps.Script{}
	for _, file := range slices.Sorted(maps.Keys(byFile)) {
		script, err := sourcemaps.Open(ctx, file, byFile[file])
		scripts[file] = script
		if err != nil {
			// Many packages link to maps that they do not ship.
			warning := diag.NewWarning(diag.KindSourceMap, file, "its functions keep their names: "+err.Error())
			warnings = append(warnings, warning.NoteIf(errors.Is(err, fs.ErrNotExist)))
		}
	}

	functions, originals := newFunctions(p), map[*pprof.Function]runtimes.Function{}
	for _, l := range generated {
		line := &l.Line[0]
		version, f := line.Function, parsed[line.Function]
		if scripts[f.File] == nil {
			continue
		}
		original, known := originals[version]
		if !known {
			original = originalOf(f, scripts[f.File])
			originals[version] = original
		}
		at := sourcemaps.Position{File: cmp.Or(version.Filename, f.File), Line: int(line.Line), Column: int(line.Column)}
		if script := scripts[at.File]; script != nil { // which is another for inlined code
			at = cmp.Or(script.Position(at.Line, at.Column), sourcemaps.Position{File: original.File, Line: original.Line, Column: original.Column})
		}
		function := functions.add(runtimes.Respell(version.Name, original), rawName(version), at.File, startLine(original, at.File, at.Line))
		*line = pprof.Line{Function: function, Line: int64(at.Line), Column: int64(at.Column)}
	}
	return warnings
}

func inScript(f runtimes.Function) sourcemaps.Function {
	_, name, _ := strings.Cut(f.Name, ":")
	if f.Anonymous {
		name = ""
	}
	return sourcemaps.Function{Name: name, Position: sourcemaps.Position{Line: f.Line, Column: f.Column}}
}

func originalOf(f runtimes.Function, script *sourcemaps.Script) runtimes.Function {
	original := script.Function(inScript(f))
	if original.File == "" { // the bundler's own code
		return f
	}
	kind, _, _ := strings.Cut(f.Name, ":")
	return runtimes.Function{Name: kind + ":" + original.Name, File: original.File, Line: original.Line, Column: original.Column, Anonymous: f.Anonymous}
}
