package v8

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
	"github.com/jitconv/jitconv/jitconv/internal/sourcemaps"
)

// longestScript is the most UTF-16 units of a script whose text is read. Functions in a longer one have no lines.
const longestScript = 128 << 20

// A script is the text that some functions were compiled from.
type script struct {
	scriptText
	// ran is nil if the text cannot be read.
	ran   *dump.Script
	file  dump.Text
	lines sourcemaps.LineStarts
}

// A scriptText is all that makes two scripts the same.
type scriptText struct {
	name, text string
	// A loader that wraps a file tells V8 where that file starts, by these two.
	lineOffset, columnOffset int
}

// A scriptKey tells a Script from any other that has been at its address.
type scriptKey struct{ script, id, name, source object }

// scripts holds those that have been read. The collector moves them, and each worker has its own copies.
type scripts struct {
	byKey  map[scriptKey]*script
	byText map[scriptText]*script
	size   int
	// lastPath is that of the last script that has one.
	lastPath string
}

func (h *heap) script(o object) *script {
	const mostKept, sizeOfEntry = 256 << 20, 256
	all := &h.scripts
	if all.byKey == nil || all.size > mostKept {
		*all = scripts{byKey: map[scriptKey]*script{}, byText: map[scriptText]*script{}}
	}
	key := scriptKey{o, h.field(o, h.scriptName+scriptID), h.field(o, h.scriptName), h.field(o, h.scriptSource)}
	if known := all.byKey[key]; known != nil {
		return known
	}
	text := h.scriptText(key)
	if h.Failed {
		return new(script)
	}
	if all.byText[text] == nil {
		all.byText[text] = h.newScript(o, text)
		all.size += len(text.text)
	}
	all.byKey[key], all.size = all.byText[text], all.size+sizeOfEntry
	return all.byText[text]
}

func (h *heap) scriptText(key scriptKey) scriptText {
	s := scriptText{name: h.name(key.name)}
	lineOffset := h.field(key.script, h.scriptName+scriptLineOffset)
	columnOffset := h.field(key.script, h.scriptName+scriptColumnOffset)
	h.Require(key.id.isSmi() && lineOffset.isSmi() && columnOffset.isSmi())
	s.lineOffset, s.columnOffset = lineOffset.smi(), columnOffset.smi()
	// A function keeps its name although its script is one that can never be read.
	if h.isMissing(key.source) || !h.Require(h.isString(key.source)) || h.typeOf(key.source)&uncachedBit != 0 {
		return s
	}
	if length := h.int32At(key.source, stringLength); length <= longestScript {
		s.text = h.text(key.source, 0, length)
	}
	return s
}

func (h *heap) newScript(o object, text scriptText) *script {
	const furthestOffset = 1 << 24
	location := cmp.Or(text.name, sourcemaps.NameInComment(text.text))
	s := &script{scriptText: text, file: dump.Text(runtimes.LocalPath(location))}
	if text.text != "" && max(text.lineOffset, text.columnOffset) < furthestOffset {
		s.lines = sourcemaps.NewLineStarts(text.text)
		s.ran = &dump.Script{
			Location: location, Text: sourcemaps.Place(text.text, text.lineOffset, text.columnOffset),
			LoadedAfter: cmp.Or(h.pathOfEvaluator(o), h.scripts.lastPath),
		}
	}
	if filepath.IsAbs(s.file.View()) {
		h.scripts.lastPath = s.file.View()
	}
	return s
}

// pathOfEvaluator returns the file whose eval has made a script, or "". The script's relative paths count from there.
func (h *heap) pathOfEvaluator(o object) string {
	evaluator := h.peek(h.peek(o, h.scriptEvaluator), h.functionScript)
	if h.typeOf(evaluator) != h.types.script {
		return ""
	}
	path := runtimes.LocalPath(h.heap().name(h.peek(evaluator, h.scriptName)))
	if !strings.HasPrefix(path, "/") {
		return ""
	}
	return path
}

// at returns the row for an offset in the script. It has no line if the offset lies before the start of the file.
func (s *script) at(offset int) dump.Line {
	if s.ran == nil || offset < 0 {
		return dump.Line{File: s.file}
	}
	line, column := s.lines.At(offset)
	if line == 1 {
		column += s.columnOffset
	}
	if line += s.lineOffset; line < 1 {
		return dump.Line{File: s.file}
	}
	return dump.Line{File: s.file, Line: uint32(line), Column: uint32(max(column, 1))}
}
