package jitdump

import (
	"bufio"
	"cmp"
	"debug/elf"
	"encoding/binary"
	"io"
	"math"
	"slices"
	"sort"
	"strings"
	"weak"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
)

// A Writer writes the dump of a runtime that is observed from outside, on this machine's clock.
// Code is not found in time order, so its records wait until they are flushed.
type Writer struct {
	out     *bufio.Writer
	pid     uint32
	waiting []waitingRecords
	loads   uint64
	// traits holds the number of all that have been declared. The zero value has 0.
	traits  map[dump.Traits]uint8
	scripts map[weak.Pointer[dump.Script]]uint32
	// latest is the time of the last record that has been written.
	latest uint64
}

// waitingRecords are those of one event. A load comes last among them, and gets its index as it is written.
type waitingRecords struct {
	time    uint64
	records []byte
	// text ends the last record. It is kept apart since a script may be large.
	text   string
	loadAt int
	traits dump.Traits
}

const noLoad, recordSizeAt = -1, 4

var littleEndian = binary.LittleEndian

// NewWriter starts the dump of a process on a little-endian machine.
func NewWriter(to io.Writer, machine elf.Machine, pid int, time uint64) *Writer {
	const version, size = 1, 40
	w := &Writer{out: bufio.NewWriterSize(to, 1<<18), pid: uint32(pid), traits: map[dump.Traits]uint8{{}: 0}}
	w.scripts = map[weak.Pointer[dump.Script]]uint32{}
	header := appendWords(append32(nil, magic, version, size, uint32(machine), 0, w.pid), time, 0)
	_, _ = w.out.Write(header) // Flush returns its error
	return w
}

func append32(b []byte, values ...uint32) []byte {
	for _, v := range values {
		b = littleEndian.AppendUint32(b, v)
	}
	return b
}

func appendWords(b []byte, values ...uint64) []byte {
	for _, v := range values {
		b = littleEndian.AppendUint64(b, v)
	}
	return b
}

// appendText appends a C string. A program may put a NUL in a name, which must not end that string.
func appendText(b []byte, text dump.Text) []byte {
	return append(append(b, strings.ReplaceAll(text.View(), "\x00", `\x00`)...), 0)
}

// appendRecord frames what body appends.
func appendRecord(b []byte, kind uint32, time uint64, body func([]byte) []byte) []byte {
	start := len(b)
	b = body(appendWords(append32(b, kind, 0), time))
	littleEndian.PutUint32(b[start+recordSizeAt:], uint32(len(b)-start))
	return b
}

// Load adds code, with its lines and inlined calls.
func (w *Writer) Load(code *dump.Observed) {
	time := max(code.Time, w.latest)
	code.Time = time
	var b []byte
	if len(code.Rows) > 0 {
		b = appendRecord(b, typeDebug, time, func(b []byte) []byte { return appendOwnLines(b, code) })
	}
	hasCalls := slices.ContainsFunc(code.Rows, func(row dump.Line) bool { return row.Call != nil })
	if hasCalls || code.Script != nil {
		b = appendRecord(b, typeInlined, time, func(b []byte) []byte { return w.appendInlined(b, code) })
	}
	loadAt := len(b)
	b = appendRecord(b, typeLoad, time, func(b []byte) []byte {
		b = appendWords(append32(b, w.pid, w.pid), code.Lo, code.Lo, code.Len(), 0)
		if b = appendText(b, dump.Text(code.Name)); code.Bytes == nil { // perf cannot do without
			return append(b, make([]byte, code.Len())...)
		}
		return append(b, code.Bytes...)
	})
	w.waiting = append(w.waiting, waitingRecords{time: time, records: b, loadAt: loadAt, traits: code.Traits})
	if code.CertainFrom > time {
		w.limit(code, time, interval.Range{Lo: code.CertainFrom, Hi: math.MaxUint64})
	}
}

// Lose says that code which has been loaded is no longer certain after some time.
func (w *Writer) Lose(code *dump.Observed, after uint64) {
	w.limit(code, max(code.Time, w.latest), interval.Range{Hi: after + 1})
}

func (w *Writer) limit(code *dump.Observed, time uint64, certain interval.Range) {
	b := appendRecord(nil, typeCertain, time, func(b []byte) []byte {
		return appendWords(append32(b, ownVersion, 0), code.Lo, code.Time, certain.Lo, certain.Hi)
	})
	w.waiting = append(w.waiting, waitingRecords{time: time, records: b, loadAt: noLoad})
}

// appendOwnLines appends the body of a line record. Inlined code has the line of its outermost call there.
func appendOwnLines(b []byte, code *dump.Observed) []byte {
	b = appendWords(b, code.Lo, 0)
	countAt, count := len(b)-8, uint64(0)
	var last dump.Line
	for i, row := range code.Rows {
		addr := code.Lo + row.Offset
		for row.Call != nil {
			row = row.Call.From
		}
		if i == 0 || row.Line != last.Line || row.File != last.File {
			b = appendText(append32(appendWords(b, addr), row.Line, 0), row.File)
			last, count = row, count+1
		}
	}
	littleEndian.PutUint64(b[countAt:], count)
	return b
}

// Flush writes the records up to a time. Any that comes later with an earlier time gets that of the last.
func (w *Writer) Flush(until uint64) error {
	slices.SortStableFunc(w.waiting, func(a, b waitingRecords) int { return cmp.Compare(a.time, b.time) })
	due := sort.Search(len(w.waiting), func(i int) bool { return w.waiting[i].time > until })
	for _, event := range w.waiting[:due] {
		if event.loadAt != noLoad {
			index := w.loads<<traitsBits | uint64(w.declareTraits(event.traits, event.time))
			littleEndian.PutUint64(event.records[event.loadAt+loadIndexAt:], index)
			w.loads++
		}
		_, _ = w.out.Write(event.records) // Flush returns their errors
		_, _ = w.out.WriteString(event.text)
		w.latest = event.time
	}
	w.waiting = slices.Delete(w.waiting, 0, due)
	return w.out.Flush()
}
