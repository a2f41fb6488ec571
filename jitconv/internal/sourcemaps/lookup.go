package sourcemaps

import (
	"math"
	"path/filepath"
	"slices"
	"strings"
)

// A Position is a place in a file. Lines and columns count from 1.
type Position struct {
	File         string
	Line, Column int
}

// A Function is as V8 describes it: its position is that of its parameters.
type Function struct {
	// Name is empty for an anonymous one.
	Name string
	Position
}

// A segment is what the map has for a place in the script.
type segment struct {
	source, name string
	line, column int
}

func (s *Script) segmentAt(line, index int) (found segment) {
	_ = contain(func() error { // a malformed segment is a missing one
		found.source, found.name, found.line, found.column, _ = s.consumer.Source(line, index)
		return nil
	})
	return found
}

// Position returns the original of a place in the script, or the zero one.
func (s *Script) Position(line, column int) Position {
	found := s.segmentAt(line, max(column, 1)-1)
	if found.source == "" || s.isCarriedOver(found, line) {
		return Position{}
	}
	file := localPath(found.source)
	if !filepath.IsAbs(file) && !strings.Contains(file, "://") {
		file = filepath.Join(s.dir, file)
	}
	return Position{file, found.line, found.column + 1}
}

// isCarriedOver reports whether a segment belongs to an earlier line. The library gives
// such a one for a line without entries, as in a bundler's own code.
func (s *Script) isCarriedOver(found segment, line int) bool {
	return found == s.segmentAt(line-1, math.MaxInt32) && found == s.segmentAt(line, math.MaxInt32)
}

// Function returns the original of a function. Its file is empty if it has none.
func (s *Script) Function(f Function) Function {
	original := Function{f.Name, s.Position(f.Line, f.Column)}
	if f.Line == 1 && f.Column == 1 && f.Name == "" { // the script as a whole
		return f
	}
	if prefix, at := s.nameOf(f); at >= 0 && s.startsSegment(f.Line, at) {
		if name := s.originalWord(s.segmentAt(f.Line, at)); name != "" {
			original.Name = prefix + name
		}
	}
	return original
}

// nameOf returns where a function's name stands in its line, or -1. That is just before
// it, or in the assignment that V8 has taken it from. prefix is the start of a name such
// as "get size".
func (s *Script) nameOf(f Function) (prefix string, at int) {
	const near, classBody = 48, 1 << 14
	prefix = f.Name[:strings.LastIndexAny(f.Name, ". ")+1]
	word, line, index := f.Name[len(prefix):], s.text.line(f.Line), f.Column-1
	if word == "" {
		return "", -1
	}
	if findBefore(line, "constructor", index, len("constructor")) < 0 {
		return prefix, findBefore(line, word, index-1, len(word)+near)
	}
	// A constructor has the name of its class.
	if class := findBefore(line, "class", index, classBody); class >= 0 {
		return prefix, findBefore(line, word, class+len("class "), len(word)+len(" = class "))
	}
	return "", -1
}

// startsSegment reports whether the map has an entry at exactly this place.
func (s *Script) startsSegment(line, index int) bool {
	found := s.segmentAt(line, index)
	return found.source != "" && (index == 0 || found != s.segmentAt(line, index-1))
}

// originalWord returns the identifier that a segment stands for, or "" if the map does not say.
func (s *Script) originalWord(at segment) string {
	if at.name != "" {
		return at.name
	}
	if s.sources[at.source] == nil {
		s.sources[at.source] = newText(s.consumer.SourceContent(at.source))
	}
	word := wordAt(s.sources[at.source].line(at.line), at.column)
	if slices.Contains([]string{"function", "async", "class", "const", "let", "var", "export", "default", "static", "get", "set"}, word) {
		return ""
	}
	return word
}

// fits reports whether the script is the one that ran, and the map is for that script.
// Then the name of nearly each function stands where V8 has said, and the map has an
// entry for it.
func (s *Script) fits(functions []Function) bool {
	named, found := 0, 0
	for _, f := range functions {
		if f.Column-1 > len(s.text.line(f.Line)) || f.Line > len(s.text.lines) {
			return false
		}
		// Constructors, and the functions that V8 names itself, have no name in their place.
		isConstructor := findBefore(s.text.line(f.Line), "constructor", f.Column-1, len("constructor")) >= 0
		if f.Name == "" || strings.HasPrefix(f.Name, "<") || isConstructor {
			continue
		}
		// Helpers that a compiler or a bundler has added come before any entry of their line.
		if here := s.segmentAt(f.Line, f.Column-1); here.source == "" || here == s.segmentAt(f.Line-1, math.MaxInt32) {
			continue
		}
		named++
		// Where tsc makes a function of a class or a method, only the keyword has an entry.
		keyword := findBefore(s.text.line(f.Line), "function", f.Column-1, len("function ")+len(f.Name))
		if _, at := s.nameOf(f); at >= 0 && (s.startsSegment(f.Line, at) || keyword >= 0 && s.startsSegment(f.Line, keyword)) {
			found++
		}
	}
	return 3*found >= 2*named
}
