package v8

import (
	"encoding/binary"
	"slices"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/remote"
)

// These bits in a string's InstanceType say how it is stored.
const (
	shapeBits                                = 7
	sequential, cons, external, sliced, thin = 0, 1, 2, 3, 5
	oneByteBit, uncachedBit                  = 8, 16
)

// The fields of strings, as in V8's objects/string.tq. What the two after the length hold depends on the shape.
const stringLength, stringFirst, stringSecond = 12, 16, 24

// longestName is the most that is read of the name of a function or a script, in UTF-16 units.
const longestName = 2048

// name returns the start of a string, and "" for a name that is missing.
func (h *heap) name(s object) string {
	if h.isMissing(s) {
		return ""
	}
	h.Require(h.isString(s))
	return h.text(s, 0, min(h.int32At(s, stringLength), longestName))
}

// text returns a part of a string as UTF-8. Half a surrogate pair becomes U+FFFD, which is one unit too.
func (h *heap) text(s object, from, to uint64) string {
	const mostParts = 1024 // V8 flattens a script before it compiles that script
	t := &textReader{heap: h, partsLeft: mostParts}
	t.add(s, from, to)
	return dump.Borrow(t.text).View() // which nothing else refers to
}

// A textReader puts a string together from its parts.
type textReader struct {
	*heap
	text      []byte
	partsLeft int
}

func (t *textReader) add(s object, from, to uint64) {
	t.partsLeft--
	if from >= to || !t.Require(t.partsLeft > 0 && t.isString(s) && to <= t.int32At(s, stringLength)) {
		return
	}
	switch class := t.typeOf(s); class & shapeBits {
	case sequential:
		t.addUnits(s.at(stringFirst), class, from, to)
	case external:
		t.Require(class&uncachedBit == 0)
		t.addUnits(t.Pointer(s.at(stringSecond)), class, from, to)
	case thin:
		t.add(t.field(s, stringFirst), from, to)
	case sliced:
		start := uint64(max(t.field(s, stringSecond).smi(), 0))
		t.add(t.field(s, stringFirst), start+from, start+to)
	case cons:
		first := t.field(s, stringFirst)
		split := t.int32At(first, stringLength)
		t.add(first, from, min(to, split))
		t.add(t.field(s, stringSecond), max(from, split)-split, max(to, split)-split)
	default:
		t.Require(false)
	}
}

// addUnits adds a part of a flat string, whose units lie at an address.
func (t *textReader) addUnits(addr uint64, class instanceType, from, to uint64) {
	if class&oneByteBit != 0 {
		t.text = appendLatin1(t.text, t.long(addr+from, to-from))
		return
	}
	data := t.long(addr+2*from, 2*(to-from))
	units := make([]uint16, len(data)/2)
	_, _ = binary.Decode(data, binary.LittleEndian, units) // the two have the same size
	t.text = append(t.text, string(utf16.Decode(units))...)
}

// appendLatin1 appends one-byte units as UTF-8. The result may be the units themselves, since most scripts are ASCII.
func appendLatin1(text, units []byte) []byte {
	if len(text) == 0 && utf8.Valid(units) && utf8.RuneCount(units) == len(units) {
		return units
	}
	text = slices.Grow(text, len(units))
	for _, unit := range units {
		text = utf8.AppendRune(text, rune(unit))
	}
	return text
}

// long is block for a text, which may be larger than any other object.
func (t *textReader) long(addr, size uint64) []byte {
	data := t.block(addr, min(size, remote.MaxRead))
	for done := uint64(len(data)); done < size && !t.Failed; done = uint64(len(data)) {
		data = append(data, t.block(addr+done, min(size-done, remote.MaxRead))...)
	}
	return data
}
