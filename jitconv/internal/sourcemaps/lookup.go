package sourcemaps

import (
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

// A Script is generated text and its source map.
type Script struct {
	m    *Map
	text *text
	// files holds the path of each of the map's sources, and sources the text of those that have been used.
	files   []string
	sources map[int32]*text
}

// newScript decodes a map that lies in dir.
func newScript(generated string, data []byte, dir string) (*Script, error) {
	m, err := Decode(data)
	if err != nil {
		return nil, err
	}
	s := &Script{m: m, text: newText(generated), sources: map[int32]*text{}}
	for _, source := range m.sources {
		s.files = append(s.files, pathOf(source.url, dir))
	}
	return s, nil
}

// withoutLines returns a script that is known to come from a file, and no more.
func withoutLines(file string) (*Script, error) { return &Script{files: []string{file}}, errOtherText }

// HasNoLines reports whether the script's positions are known to be in no file.
func (s *Script) HasNoLines() bool { return s.m == nil }

// Source returns the text of one of the original files, if the map holds it.
func (s *Script) Source(file string) string {
	if i := slices.Index(s.files, file); i >= 0 && s.m != nil {
		return s.m.sources[i].content
	}
	return ""
}

// segmentAt takes a line that counts from 1, and an index in it.
func (s *Script) segmentAt(line, index int) (segment, bool) {
	if s.m == nil {
		return segment{}, false
	}
	return s.m.at(line-1, index)
}

// Position returns the original of a place in the script, or the zero one.
func (s *Script) Position(line, column int) Position {
	found, isMapped := s.segmentAt(line, max(column, 1)-1)
	if s.HasNoLines() {
		return Position{File: s.files[0]}
	}
	if !isMapped || s.files[found.source] == "" {
		return Position{}
	}
	return Position{s.files[found.source], int(found.originalLine) + 1, int(found.originalColumn) + 1}
}

// Function returns the original of a function. Its file is empty if it has none.
func (s *Script) Function(f Function) Function {
	if s.HasNoLines() {
		return Function{f.Name, Position{s.files[0], f.Line, f.Column}}
	}
	original := Function{f.Name, s.Position(f.Line, f.Column)}
	if isWholeScript := f == (Function{Position: Position{Line: 1, Column: 1}}); isWholeScript {
		return f
	}
	if prefix, at := s.nameOf(f); s.startsSegment(f.Line, at) {
		found, _ := s.segmentAt(f.Line, at)
		if name := s.originalWord(found); name != "" {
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
	if !s.isConstructor(f) {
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
	found, isMapped := s.segmentAt(line, index)
	return isMapped && int(found.column) == index
}

// originalWord returns the identifier that a segment stands for, or "" if the map does not say.
func (s *Script) originalWord(at segment) string {
	if at.name >= 0 {
		return s.m.names[at.name]
	}
	if s.sources[at.source] == nil {
		s.sources[at.source] = newText(s.m.sources[at.source].content)
	}
	word := wordAt(s.sources[at.source].line(int(at.originalLine)+1), int(at.originalColumn))
	if slices.Contains([]string{"function", "async", "class", "const", "let", "var", "export", "default", "static", "get", "set"}, word) {
		return ""
	}
	return word
}

func (s *Script) isConstructor(f Function) bool {
	return findBefore(s.text.line(f.Line), "constructor", f.Column-1, len("constructor")) >= 0
}
