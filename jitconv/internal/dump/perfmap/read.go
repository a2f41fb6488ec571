// Package perfmap reads and writes perf maps: text files with one
// "START SIZE NAME" a line, both numbers in hexadecimal.
package perfmap

import (
	"bytes"
	"fmt"

	"golang.org/x/text/encoding/unicode"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// Detect reports whether data looks like a perf map: one of its first lines is
// an entry.
func Detect(data []byte) bool {
	const sample, lines = 64 << 10, 20
	text := decode(data[:min(len(data), sample)])
	tried := 0
	for line := range bytes.Lines(text) {
		line = bytes.TrimSpace(line)
		if e := parseLine(line); e.fields == 2 && e.nameAt < len(line) && bytes.IndexByte(line, 0) < 0 {
			return true
		}
		if len(line) > 0 && line[0] != '#' {
			tried++
			if tried == lines {
				break
			}
		}
	}
	return false
}

// decode returns data as UTF-8 with no byte-order mark and with LF line ends.
// What runtimes write needs no copy.
func decode(data []byte) []byte {
	data = bytes.TrimPrefix(data, []byte("\xef\xbb\xbf"))
	if len(data) >= 4 {
		little := data[0] == 0xff && data[1] == 0xfe || data[0] != 0 && data[1] == 0 && data[3] == 0
		big := data[0] == 0xfe && data[1] == 0xff || data[0] == 0 && data[2] == 0 && data[1] != 0
		if little || big {
			// The decoder replaces what is invalid, and does not fail.
			data, _ = unicode.UTF16(unicode.Endianness(little), unicode.UseBOM).NewDecoder().Bytes(data)
		}
	}
	switch first, _, found := bytes.Cut(data, []byte("\n")); {
	case found && bytes.HasSuffix(first, []byte("\r")):
		return bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	case !found && bytes.IndexByte(data, '\r') >= 0:
		return bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
	}
	return data
}

// An entry is what parseLine makes of a line.
type entry struct {
	addr, size uint64
	// fields counts the numbers that the line starts with, up to 2.
	fields int
	// nameAt is where the text after them starts.
	nameAt int
}

func parseLine(line []byte) (e entry) {
	e.nameAt = skipBlanks(line, 0)
	var ok bool
	if e.addr, e.nameAt, ok = parseHex(line, e.nameAt); ok {
		e.fields++
		if e.size, e.nameAt, ok = parseHex(line, e.nameAt); ok {
			e.fields++
		}
	}
	return e
}

func skipBlanks(line []byte, i int) int {
	for i < len(line) && (line[i] == ' ' || line[i] == '\t') {
		i++
	}
	return i
}

// parseHex parses the field at start, and returns where the next one begins.
func parseHex(line []byte, start int) (value uint64, next int, ok bool) {
	i := start
	if i+1 < len(line) && line[i] == '0' && line[i+1]|0x20 == 'x' {
		i += 2
	}
	digitsAt := i
	for ; i < len(line) && value>>60 == 0; i++ {
		digit := line[i] - '0'
		if digit > 9 {
			digit = line[i] | 0x20 - 'a'
			if digit > 5 {
				break
			}
			digit += 10
		}
		value = value<<4 | uint64(digit)
	}
	next = skipBlanks(line, i)
	if i == digitsAt || next == i && i < len(line) {
		return 0, start, false
	}
	return value, next, true
}

// maxSize is passed where a half-written size runs into the next line's address.
const maxSize = 1 << 40

// isWhole reports whether e, parsed from line, is an entry that was written to
// its end. A runtime can stop in the middle of a size, so a name must follow it.
// An empty name counts only if the blank before it and the newline are both there.
func (e *entry) isWhole(line []byte, hasNewline bool) bool {
	if e.fields < 2 || e.size >= maxSize {
		return false
	}
	hasName := e.nameAt < len(line)
	return hasName || hasNewline && line[e.nameAt-1] <= ' '
}

// Read fills b from its data.
func Read(b *dump.Builder) error {
	b.Format, b.Data = dump.PerfMap, decode(b.Data)
	b.SetTarget(arch.Host().Target)
	data := b.Data
	if b.CheckCount(len(data)) != nil { // only then is it worth counting
		if err := b.CheckCount(bytes.Count(data, []byte("\n"))); err != nil {
			return err
		}
	}
	entries := 0
	padded := false
	continues := false // the line before gave a region
	for offset, number := 0, 1; offset < len(data); number++ {
		if err := b.Reached(offset); err != nil {
			return err
		}
		line, _, hasNewline := bytes.Cut(data[offset:], []byte("\n"))
		next := offset + len(line) + 1
		line = bytes.TrimSuffix(line, []byte("\r"))
		at := diag.Place{Offset: int64(offset), Line: number}
		hasZeros := bytes.IndexByte(line, 0) >= 0
		if hasZeros {
			line, offset = withoutZeros(b, line, at)
			continues = false
		}

		if e := parseLine(line); e.isWhole(line, hasNewline) {
			// A name may end in a blank, but not the first: then lines are padded.
			if padded || entries == 0 {
				trimmed := line[:e.nameAt+len(bytes.TrimRight(line[e.nameAt:], " \t"))]
				padded, line = padded || len(trimmed) < len(line), trimmed
			}
			region := dump.Region{Addr: e.addr, Size: e.size, NameAt: uint64(offset + e.nameAt), NameLen: nameLength(len(line) - e.nameAt)}
			if list := b.Options.OnRecord; list != nil {
				list(dump.Record{Offset: offset, Length: len(line), Type: "entry", Addr: e.addr, Size: e.size, Name: dump.Borrow(line[e.nameAt:])})
			}
			continues = b.Add(region, at) && !hasZeros
			entries++
		} else {
			continues = readOddLine(b, line, e, at, continues)
		}
		offset = next
	}
	b.Records["entry"] = entries
	return nil
}

func nameLength(n int) uint32 { return uint32(min(n, dump.MaxNameLen+1)) }

// withoutZeros returns what is usable of a line with NULs, which a crash or a
// truncated log leaves before or after the text, and its offset.
func withoutZeros(b *dump.Builder, line []byte, at diag.Place) ([]byte, int) {
	b.Warnings.Add(diag.KindDamaged, at, "the line holds NUL bytes, which are skipped")
	line = bytes.TrimRight(line, "\x00")
	start := bytes.LastIndexByte(line, 0) + 1
	return line[start:], int(at.Offset) + start
}

// lostItsAddress reports whether a line is the end of an entry: the blank after the
// size and then a name, or a name of the same runtime as the one before.
func lostItsAddress(b *dump.Builder, line []byte) bool {
	const longest = 200
	if len(line) > 1 && line[0] == ' ' && line[1] != ' ' {
		return true
	}
	engineOf := func(name dump.Text) string { return runtimes.GuessEngine([]string{diag.Shorten(name.View(), longest)}) }
	engine := engineOf(dump.Borrow(line))
	return engine != "" && engine == engineOf(b.Name(&b.Regions[len(b.Regions)-1]))
}

// readOddLine deals with a line that is no entry. It reports whether the line
// continued the name of the last region.
func readOddLine(b *dump.Builder, line []byte, e entry, at diag.Place, continues bool) bool {
	text := bytes.TrimSpace(line)
	if len(text) == 0 || text[0] == '#' {
		return false
	}
	// A line of nothing but numbers is half-written, and one that starts with
	// a full-length address is garbled. Neither is the rest of a name.
	const addressDigits = 8
	onlyNumbers := e.fields > 0 && (e.nameAt == len(line) || string(line[e.nameAt:]) == "0x")
	first, _, _ := bytes.Cut(text, []byte(" "))
	startsWithAddress := len(first) >= addressDigits && parseLine(first[:addressDigits]).fields > 0
	if continues && !lostItsAddress(b, line) && e.fields < 2 && !onlyNumbers && !startsWithAddress && diag.Printable(string(bytes.ReplaceAll(text, []byte("\t"), nil))) {
		last := &b.Regions[len(b.Regions)-1]
		if length := nameLength(int(at.Offset) + len(line) - int(last.NameAt)); length <= dump.MaxNameLen {
			b.Warnings.Add(diag.KindSplitName, at.In(b.Name(last).View()),
				"the line is no entry, and is taken for the rest of a name that holds a newline")
			last.NameLen = length
			return true
		}
	}
	if !b.Warnings.Again(diag.KindBadLine) {
		const shown = 60
		b.Warnings.Add(diag.KindBadLine, at, fmt.Sprintf("%q is half-written or no entry, and is skipped; an entry is START SIZE NAME",
			diag.Shorten(dump.Borrow(text).View(), shown)))
	}
	return false
}
