package runtimes

import (
	"path"
	"slices"
	"strconv"
	"strings"
)

// A Function is a name without its tier marks, and the source position that
// the name carried.
type Function struct {
	Name         string
	File         string
	Line, Column int
}

// String returns the name and the position, which together tell functions apart.
func (f Function) String() string {
	switch {
	case f.File == "":
		return f.Name
	case f.Line == 0:
		return f.Name + " " + f.File
	}
	return f.Name + " " + f.File + ":" + strconv.Itoa(f.Line)
}

// A shape is one way in which a runtime spells the names of functions.
type shape struct {
	// One of clues is in every name of this shape. That spares most names the pattern.
	clues   []string
	pattern pattern
	// name is a template for the plain name. The groups "file" and "line"
	// give the position.
	name string
}

// newShape takes the clues with "|" between them.
func newShape(clues, expression, name string) shape {
	return shape{strings.Split(clues, "|"), re(`(?s)^` + expression), name}
}

// Parse returns what all versions of the function called raw have in common.
func Parse(raw string) Function {
	for _, r := range table {
		for _, s := range r.shapes {
			if f, matches := s.parse(raw); matches {
				return f
			}
		}
	}
	return Function{Name: raw}
}

func (s shape) parse(raw string) (f Function, matches bool) {
	if !slices.ContainsFunc(s.clues, func(clue string) bool { return strings.Contains(raw, clue) }) {
		return f, false
	}
	match := s.pattern().FindStringSubmatchIndex(raw)
	if match == nil {
		return f, false
	}
	expand := func(template string) string { return string(s.pattern().ExpandString(nil, template, raw, match)) }
	f = Function{Name: expand(s.name), File: expand("$file")}
	f.Line, _ = strconv.Atoi(expand("$line")) // 0 where the name has none
	f.Column, _ = strconv.Atoi(expand("$column"))
	if expand("$kind") != "" && expand("$name") == "" {
		// Without its file, every anonymous function would be the same one.
		f.Name += "(anonymous)"
		if f.File != "" {
			// In a narrow box, pprof shows only what follows the last dot.
			f.Name += " " + strings.TrimSuffix(path.Base(f.File), path.Ext(f.File))
		}
	}
	return f, true
}
