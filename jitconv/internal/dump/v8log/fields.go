package v8log

import (
	"bytes"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
)

// fields reads those of a line one after another. It remembers a fault, so a caller checks once.
type fields struct {
	rest    []byte
	damaged bool
}

func (f *fields) text() (text []byte) {
	text, f.rest, _ = bytes.Cut(f.rest, []byte(","))
	return text
}

func (f *fields) decimal() int {
	n, err := strconv.Atoi(dump.Borrow(f.text()).View())
	f.damaged = f.damaged || err != nil
	return n
}

func (f *fields) address() uint64 {
	digits, isHex := bytes.CutPrefix(f.text(), []byte("0x"))
	addr, err := strconv.ParseUint(dump.Borrow(digits).View(), 16, 64)
	f.damaged = f.damaged || !isHex || err != nil
	return addr
}

// tagged reads an item of a table, such as O54. It is -1 if the tag or its number is missing.
func (f *fields) tagged(tag byte) (n int, hasTag bool) {
	if len(f.rest) == 0 || f.rest[0] != tag {
		return -1, false
	}
	item := f.rest[1:]
	f.rest = bytes.TrimLeft(item, "-0123456789")
	n, err := strconv.Atoi(dump.Borrow(item[:len(item)-len(f.rest)]).View())
	if err != nil {
		return -1, true
	}
	return n, true
}

// appendUnescaped appends text as UTF-8. Each of V8's escapes stands for a UTF-16 unit.
func appendUnescaped(dst, text []byte) []byte {
	for {
		at := bytes.IndexByte(text, '\\')
		if at < 0 {
			return append(dst, text...)
		}
		dst = append(dst, text[:at]...)
		var unit rune
		unit, text = cutEscape(text[at:])
		if utf16.IsSurrogate(unit) {
			low, rest := cutEscape(text)
			// Half a pair becomes U+FFFD, which is one unit too.
			if unit = utf16.DecodeRune(unit, low); unit != utf8.RuneError {
				text = rest
			}
		}
		dst = utf8.AppendRune(dst, unit)
	}
}

// cutEscape reads the one at the start of text. If there is none, it takes a byte for a backslash.
func cutEscape(text []byte) (unit rune, rest []byte) {
	var digits int
	switch dump.Borrow(text[:min(len(text), 2)]) {
	case `\n`:
		return '\n', text[2:]
	case `\\`:
		return '\\', text[2:]
	case `\x`:
		digits = 2
	case `\u`:
		digits = 4
	}
	if end := 2 + digits; digits > 0 && end <= len(text) {
		if value, err := strconv.ParseUint(dump.Borrow(text[2:end]).View(), 16, 16); err == nil {
			return rune(value), text[end:]
		}
	}
	return '\\', text[min(len(text), 1):]
}
