package shape

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/profile"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
	"github.com/jitconv/jitconv/jitconv/internal/sourcemaps"
)

// applySourceMaps gives JavaScript functions their original names, files and lines.
func applySourceMaps(ctx context.Context, p *profile.Profile) []diag.Warning {
	functions := slices.DeleteFunc(p.Functions(), func(f *profile.Function) bool { return !isMappable(f) })
	scripts, warnings := openScripts(ctx, functions)
	originals := map[*profile.Function]*profile.Function{}
	for _, f := range functions {
		if script := scripts[f.File]; script != nil {
			shown := diag.Escape(runtimes.Respell(f.Version, originalOf(f.Function, script)))
			originals[f] = profile.NewGenerated(profile.NewName(shown, f.Given.Raw()))
		}
	}
	for line := range p.Lines {
		original := originals[line.Function]
		if original == nil {
			continue
		}
		at := sourcemaps.Position{File: cmp.Or(line.File, line.Function.File), Line: int(line.Line), Column: int(line.Column)}
		if script := scripts[at.File]; script != nil { // which is another for inlined code
			start := sourcemaps.Position{File: original.File, Line: original.Line, Column: original.Column}
			at = cmp.Or(script.Position(at.Line, at.Column), start)
		}
		*line = original.At(diag.Escape(at.File), at.Line, at.Column)
	}
	return warnings
}

// isMappable reports whether a function still has the name that V8 gave it.
func isMappable(f *profile.Function) bool {
	return f.Runtime == runtimes.V8 && f.Column > 0 && f.Version == f.Given.Shown
}

// openScripts returns those of the functions' scripts that have a map, by their file.
func openScripts(ctx context.Context, functions []*profile.Function) (map[string]*sourcemaps.Script, []diag.Warning) {
	byFile := map[string][]sourcemaps.Function{}
	for _, f := range functions {
		byFile[f.File] = append(byFile[f.File], inScript(f.Function))
	}
	var warnings []diag.Warning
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
	return scripts, warnings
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
