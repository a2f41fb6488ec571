package jitdump

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/framing"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
)

// jitconv adds three types of record, which other readers skip. docs/formats.md describes them.
const (
	// typeInlined comes before a load, and has its rows with their inlined calls.
	typeInlined = 0x6a630000
	// typeCertain comes after one, and limits the times at which it is known to have been there.
	typeCertain = 0x6a630100
	// typeTraits gives a number to some traits, before the first load that has them.
	typeTraits = 0x6a630200
)

const ownVersion = 1

// Offsets in those records.
const (
	ownVersionAt = 16
	ownAddrAt    = 24

	inlinedTablesAt = 32

	certainLoadTimeAt = 32
	certainFromAt     = 40
	certainUntilAt    = 48
	certainSize       = 56
)

// appendInlined appends the body of such a record: its texts, its calls and its rows.
func appendInlined(b []byte, code *dump.Observed) []byte {
	e := &inlinedEncoder{textIndex: map[dump.Text]uint64{}, callIndex: map[*dump.Call]uint64{}}
	var rows []byte
	previous := uint64(0)
	for _, row := range code.Rows {
		rows = e.appendPosition(binary.AppendUvarint(rows, row.Offset-previous), row)
		previous = row.Offset
	}
	b = appendWords(append32(b, ownVersion, 0), code.Lo)
	b = append(binary.AppendUvarint(b, uint64(len(e.textIndex))), e.texts...)
	b = append(binary.AppendUvarint(b, uint64(len(e.callIndex))), e.calls...)
	return append(binary.AppendUvarint(b, uint64(len(code.Rows))), rows...)
}

type inlinedEncoder struct {
	texts, calls []byte
	textIndex    map[dump.Text]uint64
	callIndex    map[*dump.Call]uint64
}

func (e *inlinedEncoder) appendPosition(b []byte, at dump.Line) []byte {
	b = binary.AppendUvarint(b, e.call(at.Call))
	b = binary.AppendUvarint(b, e.text(at.File))
	return binary.AppendUvarint(b, uint64(at.Line))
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
		e.callIndex[c] = uint64(len(e.callIndex) + 1)
	}
	return e.callIndex[c]
}

// An inlinedDecoder remembers a failure, and gives zeros from then on.
type inlinedDecoder struct {
	rest   []byte
	failed bool
	texts  []dump.Text
	// calls starts with nil, and depths holds how deep each is.
	calls  []*dump.Call
	depths []int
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
	call := d.below(uint64(len(d.calls)))
	at.Call, at.File = d.calls[call], d.text()
	at.Line = uint32(d.below(math.MaxUint32))
	return at, d.depths[call]
}

// appendInlinedRows appends those of a record, or none unless it is whole.
func appendInlinedRows(dst []dump.Line, record []byte) (_ []dump.Line, isWhole bool) {
	d := &inlinedDecoder{rest: record[inlinedTablesAt:], calls: []*dump.Call{nil}, depths: []int{0}}
	for range d.entries {
		text, rest, terminated := bytes.Cut(d.rest, []byte{0})
		d.texts, d.rest, d.failed = append(d.texts, dump.Borrow(text)), rest, !terminated
	}
	for range d.entries {
		function := d.text()
		from, depth := d.position()
		d.calls, d.depths = append(d.calls, &dump.Call{Function: function, From: from}), append(d.depths, depth+1)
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

// takeOwn keeps one of jitconv's records, unless it is of a later version.
func (r *reader) takeOwn(record *framing.Record) {
	r.IsObserved = true
	switch version := r.order.U32(record.Data, ownVersionAt); {
	case version != ownVersion:
		const format = "a record from a later jitconv, of version %d, is skipped; upgrade to use it"
		r.Warnings.Add(diag.KindUnknownRecord, diag.At(record.Offset), fmt.Sprintf(format, version))
	case record.Type == typeInlined:
		r.details.inlined, r.HasInlined = record.Offset, true
	case record.Type == typeTraits:
		r.details.takeTraits(record.Data)
	case len(record.Data) >= certainSize:
		r.limits = append(r.limits, record.Data)
	}
}

// applyLimits gives each load the times at which it is certain.
func (r *reader) applyLimits() {
	type load struct{ addr, time uint64 }
	limits := map[load]interval.Range{}
	for _, record := range r.limits {
		of := load{r.order.U64(record, ownAddrAt), r.order.U64(record, certainLoadTimeAt)}
		limit := interval.Range{Lo: r.order.U64(record, certainFromAt), Hi: r.order.U64(record, certainUntilAt)}
		if earlier, hasOne := limits[of]; hasOne {
			limit = limit.Intersect(earlier)
		}
		limits[of] = limit
	}
	for i := 0; i < len(r.Regions) && len(limits) > 0; i++ {
		region := &r.Regions[i]
		if limit, isLimited := limits[load{region.Addr, region.Time}]; isLimited {
			r.details.of(region)
			r.details.certain[region.Detail] = limit
		}
	}
}

// Certain implements [dump.Observations].
func (t *details) Certain(region *dump.Region) interval.Range {
	if limit, isLimited := t.certain[region.Detail]; isLimited {
		return limit
	}
	return interval.Everything()
}
