package sourcemaps

import (
	"slices"
	"strings"
)

// fits reports whether the script is the one that ran, and the map is for that script.
// Then the name of nearly each function stands where V8 has said, and the map has an
// entry for it.
func (s *Script) fits(functions []Function) bool {
	if slices.ContainsFunc(functions, s.isOutside) {
		return false
	}
	confirmed, refuted := 0, 0
	for _, f := range functions {
		switch {
		case !s.canTell(f):
		case s.hasEntryFor(f):
			confirmed++
		default:
			refuted++
		}
	}
	// V8 infers some names from far away, so a few refute nothing.
	const confirmedForEachRefuted = 2
	return confirmed >= confirmedForEachRefuted*refuted
}

func (s *Script) isOutside(f Function) bool {
	return f.Line > len(s.text.lines) || f.Column-1 > len(s.text.line(f.Line))
}

// canTell reports whether a function says anything of the fit.
func (s *Script) canTell(f Function) bool {
	// Constructors, and the functions that V8 names itself, have no name in their place.
	if f.Name == "" || strings.HasPrefix(f.Name, "<") || s.isConstructor(f) {
		return false
	}
	// Helpers that a compiler or a bundler has added have no entry.
	_, isMapped := s.segmentAt(f.Line, f.Column-1)
	return isMapped
}

func (s *Script) hasEntryFor(f Function) bool {
	_, nameAt := s.nameOf(f)
	if nameAt < 0 {
		return false
	}
	// Where tsc makes a function of a class or a method, only the keyword has an entry.
	keywordAt := findBefore(s.text.line(f.Line), "function", f.Column-1, len("function ")+len(f.Name))
	return s.startsSegment(f.Line, nameAt) || s.startsSegment(f.Line, keywordAt)
}
