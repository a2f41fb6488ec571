package jitdump

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/sourcemaps"
)

// appendInlined appends the body of a record of typeInlined: its texts, its calls and its rows.
func (w *Writer) appendInlined(b []byte, code *dump.Observed) []byte {
	e := &inlinedEncoder{textIndex: map[dump.Text]uint64{}, callIndex: map[*dump.Call]uint64{}}
	version := uint32(ownVersion)
	if code.Script != nil {
		version, e.numberOf = scriptedVersion, func(s *dump.Script) uint32 { return w.declareScript(s, code.Time) }
	}
	var rows []byte
	previous := uint64(0)
	for _, row := range code.Rows {
		rows = e.appendPosition(binary.AppendUvarint(rows, row.Offset-previous), row)
		previous = row.Offset
	}
	b = appendWords(append32(b, version, w.declareScript(code.Script, code.Time)), code.Lo)
	b = append(binary.AppendUvarint(b, uint64(len(e.textIndex))), e.texts...)
	b = append(binary.AppendUvarint(b, uint64(len(e.callIndex))), e.calls...)
	return append(binary.AppendUvarint(b, uint64(len(code.Rows))), rows...)
}

type inlinedEncoder struct {
	texts, calls []byte
	textIndex    map[dump.Text]uint64
	callIndex    map[*dump.Call]uint64
	// numberOf is nil unless the record is of scriptedVersion.
	numberOf func(*dump.Script) uint32
}

func (e *inlinedEncoder) appendPosition(b []byte, at dump.Line) []byte {
	b = binary.AppendUvarint(b, e.call(at.Call))
	b = binary.AppendUvarint(b, e.text(at.File))
	b = binary.AppendUvarint(b, uint64(at.Line))
	if e.numberOf != nil {
		b = binary.AppendUvarint(b, uint64(at.Column))
	}
	return b
}

func (e *inlinedEncoder) text(text dump.Text) uint64 {
	index, known := e.textIndex[text]
	if !known {
		index = uint64(len(e.textIndex))
		e.textIndex[text], e.texts = index, appendText(e.texts, text)
	}
	return index
}

// call returns the number of one, counted from 1. Its own caller gets a lower one.
func (e *inlinedEncoder) call(c *dump.Call) uint64 {
	if c != nil && e.callIndex[c] == 0 {
		e.call(c.From.Call)
		e.calls = e.appendPosition(binary.AppendUvarint(e.calls, e.text(c.Function)), c.From)
		if e.numberOf != nil {
			e.calls = binary.AppendUvarint(e.calls, uint64(e.numberOf(c.Script)))
		}
		e.callIndex[c] = uint64(len(e.callIndex) + 1)
	}
	return e.callIndex[c]
}

// An inlinedDecoder remembers a failure, and gives zeros from then on.
type inlinedDecoder struct {
	rest       []byte
	failed     bool
	texts      []dump.Text
	isScripted bool
	// scopes starts with that of the function's own code.
	scopes []scope
}

// A scope is a function's own code, or that of one inlined call.
type scope struct {
	call   *dump.Call
	depth  int
	script *sourcemaps.Ran
}

// below returns the next number, which must be less than a limit.
func (d *inlinedDecoder) below(limit uint64) uint64 {
	n, size := binary.Uvarint(d.rest)
	if d.failed = d.failed || size <= 0 || n >= limit; d.failed {
		return 0
	}
	d.rest = d.rest[size:]
	return n
}

// entries yields once for each entry of the next table.
func (d *inlinedDecoder) entries(yield func() bool) {
	for left := d.below(uint64(len(d.rest))); left > 0 && !d.failed && yield(); left-- {
	}
}

func (d *inlinedDecoder) text() dump.Text {
	if index := d.below(uint64(len(d.texts))); !d.failed {
		return d.texts[index]
	}
	return ""
}

func (d *inlinedDecoder) position() (at dump.Line, depth int) {
	in := d.scopes[d.below(uint64(len(d.scopes)))]
	at.Call, at.File = in.call, d.text()
	at.Line = uint32(d.below(math.MaxUint32))
	if d.isScripted {
		at.Column = uint32(d.below(math.MaxUint32))
	}
	return in.script.InFile(at), in.depth
}

// appendInlinedRows appends those of a record, or none unless it is whole.
func (t *details) appendInlinedRows(dst []dump.Line, record []byte) (_ []dump.Line, isWhole bool) {
	version := t.order.U32(record, ownVersionAt)
	d := &inlinedDecoder{rest: record[inlinedTablesAt:], isScripted: version == scriptedVersion}
	d.scopes = []scope{{script: t.script(t.order.U32(record, inlinedScriptAt))}}
	for range d.entries {
		text, rest, terminated := bytes.Cut(d.rest, []byte{0})
		d.texts, d.rest, d.failed = append(d.texts, dump.Borrow(text)), rest, !terminated
	}
	for range d.entries {
		function := d.text()
		from, depth := d.position()
		callee := scope{call: &dump.Call{Function: function, From: from}, depth: depth + 1}
		if d.isScripted {
			callee.script = t.script(uint32(d.below(math.MaxUint32)))
			callee.call.Script = callee.script.Script()
		}
		d.scopes = append(d.scopes, callee)
		d.failed = d.failed || depth >= dump.MaxDepth
	}
	start, offset := len(dst), uint64(0)
	for range d.entries {
		offset += d.below(math.MaxUint32)
		row, _ := d.position()
		row.Offset = offset
		dst = append(dst, row)
	}
	if d.failed {
		return dst[:start], false
	}
	return dst, true
}
