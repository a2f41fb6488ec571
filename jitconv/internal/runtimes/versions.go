package runtimes

import (
	"strconv"
	"strings"
)

// A Function is a name without its tier marks, and the source position that
// the name carried.
type Function struct {
	Name         string
	File         string
	Line, Column int
	// Parameters tells it from its overloads, where the runtime has any.
	Parameters string
	// Anonymous is set if only its position tells it from others.
	Anonymous bool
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

// A shape takes apart the names that a runtime spells in one way.
type shape func(raw string) (f Function, matches bool)

// newShape returns a shape for a pattern. clue is in every name that matches, which
// spares most others the pattern. name is a template for the plain name, and the
// groups "file", "line" and "column" give the position.
func newShape(clue, expression, name string) shape {
	compiled := re(`(?s)^` + expression)
	return func(raw string) (f Function, matches bool) {
		if !strings.Contains(raw, clue) {
			return f, false
		}
		match := compiled().FindStringSubmatchIndex(raw)
		if match == nil {
			return f, false
		}
		expand := func(template string) string { return string(compiled().ExpandString(nil, template, raw, match)) }
		f = Function{Name: expand(name), File: expand("$file")}
		f.Line, _ = strconv.Atoi(expand("$line")) // 0 where the name has none
		f.Column, _ = strconv.Atoi(expand("$column"))
		return f, true
	}
}

// Parse returns what all versions of the function called raw have in common.
func Parse(raw string) Function { return parseAsOneOf(table, raw) }

// ParseAs is [Parse] for a function whose engine is known.
func ParseAs(engine, raw string) Function { return parseAsOneOf([]*Runtime{ofEngine(engine)}, raw) }

func parseAsOneOf(candidates []*Runtime, raw string) Function {
	for _, r := range candidates {
		for _, parse := range r.shapes {
			if f, matches := parse(raw); matches {
				return f
			}
		}
	}
	return Function{Name: raw}
}
