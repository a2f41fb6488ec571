package sourcemaps

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
)

// A Map is a source map, as ECMA-426 defines it. Lines and columns count from 0 here.
type Map struct {
	sources []source
	names   []string
	// segments is sorted by place in the generated text.
	segments []segment
}

type source struct {
	// url has the map's root before it. It is empty if the map has none.
	url     string
	content string
}

// A segment says what the generated text stands for, from its place up to the next on that line.
type segment struct {
	line, column int32
	// source and name are indexes, or -1.
	source, name                 int32
	originalLine, originalColumn int32
}

// maxSegments bounds the memory of a map. That of the largest bundles has a few million.
const maxSegments = 20_000_000

// maxItems does the same for what encoding/json allocates.
const maxItems = 2_000_000

var errMalformed = errors.New("its source map is malformed")

// mapJSON is a map as its file has it.
type mapJSON struct {
	SourceRoot     string   `json:"sourceRoot"`
	Sources        []string `json:"sources"`
	SourcesContent []string `json:"sourcesContent"`
	Names          []string `json:"names"`
	Mappings       *string  `json:"mappings"`
	Sections       []struct {
		Offset *offset  `json:"offset"`
		Map    *mapJSON `json:"map"`
	} `json:"sections"`
}

// An offset is where a section starts in the generated text.
type offset struct{ Line, Column int32 }

// withoutGuard removes the line that keeps a served map from being run as a script.
func withoutGuard(data []byte) []byte {
	if bytes.HasPrefix(data, []byte(")]}")) {
		_, data, _ = bytes.Cut(data, []byte("\n"))
	}
	return data
}

// countItems counts the commas in JSON that lie outside its strings.
func countItems(data []byte) (count int) {
	isInString := false
	for i := 0; i < len(data); i++ {
		switch b := data[i]; {
		case b == '\\':
			i++
		case b == '"':
			isInString = !isInString
		case b == ',' && !isInString:
			count++
		}
	}
	return count
}

// Decode reads a map, which may be made of sections.
func Decode(data []byte) (*Map, error) {
	if countItems(data) > maxItems {
		return nil, diag.Errorf(diag.ErrLimit, "its source map has more names, sources and sections than the limit of 2 million")
	}
	var encoded mapJSON
	if err := json.Unmarshal(withoutGuard(data), &encoded); err != nil {
		return nil, fmt.Errorf("%w: %v", errMalformed, err)
	}
	count := encoded.countSegments()
	if count > maxSegments {
		return nil, diag.Errorf(diag.ErrLimit, "its source map has more entries than the limit of 20 million")
	}
	m := &Map{segments: make([]segment, 0, count)}
	if err := m.add(&encoded, offset{}); err != nil {
		return nil, err
	}
	slices.SortStableFunc(m.segments, compareSegments)
	return m, nil
}

// countSegments tells a map's size before any memory is spent on it.
func (encoded *mapJSON) countSegments() (count int) {
	if encoded == nil {
		return 0
	}
	for _, section := range encoded.Sections {
		count += 1 + section.Map.countSegments()
	}
	if encoded.Mappings != nil {
		for range strings.FieldsFuncSeq(*encoded.Mappings, func(r rune) bool { return r == ',' || r == ';' }) {
			count++
		}
	}
	return count
}

func compareSegments(a, b segment) int {
	return cmp.Or(cmp.Compare(a.line, b.line), cmp.Compare(a.column, b.column))
}

// add adds a map whose generated text starts at an offset.
func (m *Map) add(encoded *mapJSON, at offset) error {
	for _, section := range encoded.Sections {
		if section.Offset == nil || section.Map == nil {
			return errMalformed
		}
		start := offset{at.Line + section.Offset.Line, section.Offset.Column}
		if section.Offset.Line == 0 {
			start.Column += at.Column
		}
		// The section before ends here, even if this one has nothing at its start.
		m.segments = append(m.segments, segment{line: start.Line, column: start.Column, source: -1, name: -1})
		if err := m.add(section.Map, start); err != nil {
			return err
		}
	}
	if encoded.Sections != nil {
		return nil
	}
	if encoded.Mappings == nil {
		return errMalformed
	}
	err := m.addSegments(encoded, at)
	for i, url := range encoded.Sources {
		if url != "" && encoded.SourceRoot != "" {
			url = strings.TrimSuffix(encoded.SourceRoot, "/") + "/" + url
		}
		m.sources = append(m.sources, source{url: url})
		if i < len(encoded.SourcesContent) {
			m.sources[len(m.sources)-1].content = encoded.SourcesContent[i]
		}
	}
	m.names = append(m.names, encoded.Names...)
	return err
}

// The fields of a segment, in their order. Each counts from the same field of the one before.
const (
	columnField = iota
	sourceField
	originalLineField
	originalColumnField
	nameField
	allFields
)

// addSegments decodes the mappings. Call it before the map's sources and names are added.
func (m *Map) addSegments(encoded *mapJSON, at offset) error {
	fields := [allFields]int64{columnField: int64(at.Column)}
	line := at.Line
	for group := range strings.SplitSeq(*encoded.Mappings, ";") {
		for text := range strings.FieldsFuncSeq(group, func(r rune) bool { return r == ',' }) {
			count := addFields(&fields, text)
			if count != 1 && count != nameField && count != allFields || !isPlace(fields[columnField]) {
				return errMalformed
			}
			s := segment{line: line, column: int32(fields[columnField]), source: -1, name: -1}
			hasSource := count > sourceField && isIndex(fields[sourceField], encoded.Sources)
			if hasSource && isPlace(fields[originalLineField]) && isPlace(fields[originalColumnField]) {
				s.source = int32(len(m.sources)) + int32(fields[sourceField])
				s.originalLine, s.originalColumn = int32(fields[originalLineField]), int32(fields[originalColumnField])
			}
			if count > nameField && isIndex(fields[nameField], encoded.Names) {
				s.name = int32(len(m.names)) + int32(fields[nameField])
			}
			m.segments = append(m.segments, s)
		}
		line++
		fields[columnField] = 0
	}
	return nil
}

func isPlace(n int64) bool                { return n >= 0 && n <= math.MaxInt32 }
func isIndex(n int64, list []string) bool { return n >= 0 && n < int64(len(list)) }

// addFields adds the numbers in one segment to fields. It returns how many there are, or 0 at a fault.
func addFields(fields *[allFields]int64, text string) (count int) {
	const digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
	const continues, digitBits, valueBits = 32, 5, 32
	var value int64
	shift := 0
	for i := range len(text) {
		digit := strings.IndexByte(digits, text[i])
		bits := int64(digit &^ continues)
		if digit < 0 || count == allFields || bits != 0 && shift >= valueBits {
			return 0
		}
		value |= bits << shift
		if digit&continues != 0 {
			shift += digitBits
			continue
		}
		if isNegative := value&1 != 0; isNegative {
			fields[count] -= value >> 1
		} else {
			fields[count] += value >> 1
		}
		count, value, shift = count+1, 0, 0
	}
	if shift > 0 {
		return 0
	}
	return count
}

// at returns the segment that covers a place in the generated text, if that has an original.
func (m *Map) at(line, column int) (found segment, isMapped bool) {
	wanted := segment{line: int32(line), column: int32(column)}
	after := sort.Search(len(m.segments), func(i int) bool { return compareSegments(m.segments[i], wanted) > 0 })
	if after == 0 || m.segments[after-1].line != wanted.line {
		return segment{}, false
	}
	return m.segments[after-1], m.segments[after-1].source >= 0
}
