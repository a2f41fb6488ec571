package shape

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/profile"
	"github.com/jitconv/jitconv/jitconv/internal/profile/calls"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
	"github.com/jitconv/jitconv/jitconv/internal/sourcemaps"
)

// applySourceMaps gives JavaScript functions their original names, files and lines.
func applySourceMaps(ctx context.Context, p *profile.Profile, finder *sourcemaps.Finder) []diag.Warning {
	functions := slices.DeleteFunc(p.Functions(), func(f *profile.Function) bool { return !isMappable(f) })
	scripts, warnings := openScripts(ctx, p, functions, finder)
	originals := map[*profile.Function]*profile.Function{}
	sources := map[source]*dump.Script{}
	for _, f := range functions {
		script := scripts[homeOf(f)]
		if script == nil {
			continue
		}
		original := originalOf(f.Function, script)
		shown := diag.Escape(runtimes.Respell(f.Version, original))
		originals[f] = profile.NewGenerated(profile.NewName(shown, f.Given.Raw()), f.Traits())
		from := source{script, original.File}
		if sources[from] == nil {
			sources[from] = &dump.Script{Location: original.File, Text: script.Source(original.File)}
		}
		originals[f].Script = sources[from]
	}
	for line := range p.Lines {
		f, original := line.Function, originals[line.Function]
		if original == nil {
			continue
		}
		at := sourcemaps.Position{File: cmp.Or(line.File, f.File), Line: int(line.Line), Column: int(line.Column)}
		// Without the text of scripts, a row may be in the file of a function that was inlined.
		script := scripts[home{at.File, f.Script}]
		switch {
		case f.Script != nil && f.Script.Mapped && at.Line > 0:
		case at.Line == 0 || script != nil && script.HasNoLines():
			at = sourcemaps.Position{File: original.File}
		case script != nil:
			at = cmp.Or(script.Position(at.Line, at.Column), sourcemaps.Position{File: original.File})
		}
		*line = original.At(diag.Escape(at.File), at.Line, at.Column)
	}
	return warnings
}

// A source is one of the files that a script was made from. Its functions share one copy of its text.
type source struct {
	of   *sourcemaps.Script
	file string
}

// isMappable reports whether a function still has the name that V8 gave it.
func isMappable(f *profile.Function) bool {
	return f.Runtime == runtimes.V8 && f.Column > 0 && f.Version == f.Given.Shown
}

// A home is the script of some functions. ran is nil if its text was not logged.
type home struct {
	file string
	ran  *dump.Script
}

func homeOf(f *profile.Function) home { return home{f.File, f.Script} }

// openScripts returns those of the functions' scripts that have a map.
func openScripts(
	ctx context.Context, p *profile.Profile, functions []*profile.Function, finder *sourcemaps.Finder,
) (scripts map[home]*sourcemaps.Script, warnings []diag.Warning) {
	var homes []home
	byHome := map[home][]sourcemaps.Function{}
	for _, f := range functions {
		if byHome[homeOf(f)] == nil {
			homes = append(homes, homeOf(f))
		}
		byHome[homeOf(f)] = append(byHome[homeOf(f)], inScript(f.Function))
	}
	slices.SortStableFunc(homes, func(a, b home) int { return strings.Compare(a.file, b.file) })
	scripts = map[home]*sourcemaps.Script{}
	shares := sync.OnceValue(func() map[home]float64 { return sharesByHome(p) })
	for _, h := range homes {
		var err error
		scripts[h], err = finder.Open(ctx, cmp.Or(h.ran, &dump.Script{Location: h.file}), byHome[h])
		if err == nil {
			continue
		}
		const negligible = 0.01
		// Many packages link to maps that they do not ship.
		isHarmless := errors.Is(err, fs.ErrNotExist) || shares()[h] < negligible
		if warning := diag.NewWarning(diag.KindSourceMap, h.file, err.Error()).NoteIf(isHarmless); !slices.Contains(warnings, warning) {
			warnings = append(warnings, warning)
		}
	}
	return scripts, warnings
}

// sharesByHome returns the part of all time that each script's functions take, with the native code that they call.
func sharesByHome(p *profile.Profile) map[home]float64 {
	tree, shares := calls.New(p), map[home]float64{}
	tally := tree.ByFunction(calls.OwnFrames)
	for _, row := range tally.Rows {
		f := tree.Functions[row.Function].Function
		shares[homeOf(f)] += float64(row.Own.After) / float64(max(tally.Whole.After, 1))
	}
	return shares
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
