package sourcemaps

import (
	"sort"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// A text is JavaScript, whose columns count UTF-16 units. Lines are converted at their
// first use.
type text struct {
	lines []string
	units map[int][]uint16
}

func newText(content string) *text {
	return &text{linesOf(content), map[int][]uint16{}}
}

// linesOf returns the lines of a script with their ends, as JavaScript counts them. The last may be empty.
func linesOf(content string) (lines []string) {
	const separatorStart = 0xe2 // the first byte of U+2028 and of U+2029
	start := 0
	for i := range len(content) {
		if c := content[i]; c > '\r' && c != separatorStart {
			continue
		}
		r, size := utf8.DecodeRuneInString(content[i:])
		if r == '\n' || r == '\u2028' || r == '\u2029' || r == '\r' && !strings.HasPrefix(content[i:], "\r\n") {
			lines, start = append(lines, content[start:i+size]), i+size
		}
	}
	return append(lines, content[start:])
}

// LineStarts holds the offset of each line in a script, in UTF-16 units.
type LineStarts []int32

// NewLineStarts finds the lines of a script.
func NewLineStarts(content string) (starts LineStarts) {
	var offset int32
	for _, line := range linesOf(content) {
		starts = append(starts, offset)
		if utf8.RuneCountInString(line) == len(line) { // as most lines are ASCII
			offset += int32(len(line))
			continue
		}
		for _, r := range line {
			offset += int32(utf16.RuneLen(r))
		}
	}
	return starts
}

// At returns the line and column of an offset that is not negative. Both count from 1.
func (starts LineStarts) At(offset int) (line, column int) {
	line = sort.Search(len(starts), func(i int) bool { return int(starts[i]) > offset })
	return line, offset - int(starts[line-1]) + 1
}

// line returns line n, which counts from 1, or nil.
func (t *text) line(n int) []uint16 {
	if n < 1 || n > len(t.lines) {
		return nil
	}
	if t.units[n] == nil {
		t.units[n] = utf16.Encode([]rune(t.lines[n-1]))
	}
	return t.units[n]
}

func isWordUnit(u uint16) bool {
	return u == '_' || u == '$' || u == '#' || unicode.IsLetter(rune(u)) || unicode.IsDigit(rune(u))
}

// wordAt returns the identifier that starts at an index in line, or "".
func wordAt(line []uint16, at int) string {
	if at < 0 || at >= len(line) || at > 0 && isWordUnit(line[at-1]) {
		return ""
	}
	end := at
	for end < len(line) && isWordUnit(line[end]) {
		end++
	}
	return string(utf16.Decode(line[at:end]))
}

// findBefore returns where a word last starts within some distance before an index, or -1.
func findBefore(line []uint16, word string, index, distance int) int {
	for at := min(index, len(line)-1); at >= max(index-distance, 0); at-- {
		if wordAt(line, at) == word {
			return at
		}
	}
	return -1
}

// Place returns a script's text as it lies in its file, given the line and the column at which the script says
// that it starts. Both count from 0. They are negative if a loader has put text of its own before the file's.
func Place(content string, line, column int) string {
	for column < 0 && content != "" && content[0] != '\n' {
		r, size := utf8.DecodeRuneInString(content)
		content, column = content[size:], column+utf16.RuneLen(r)
	}
	content = strings.Repeat("\n", max(line, 0)) + strings.Repeat(" ", max(column, 0)) + content
	if line < 0 {
		lines := linesOf(content)
		return strings.Join(lines[min(-line, len(lines)):], "")
	}
	return content
}
