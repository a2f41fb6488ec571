package jitdump

import (
	"bytes"

	"github.com/jitconv/jitconv/elfwriter"
	"github.com/jitconv/jitconv/jitconv/internal/framing"
	"github.com/jitconv/jitconv/jitconv/internal/model"
	"github.com/jitconv/jitconv/jitconv/internal/names"
)

// An entry of a line record: address, line, discriminator, file name.
const (
	entryLineAt  = 8
	entryNameAt  = 16
	longestEntry = 64 << 10
	// sameFile as a name stands for that of the entry before.
	sameFile = "\xff"
)

// AppendLines implements [model.Details].
func (d *details) AppendLines(dst []elfwriter.Line, region *model.Region) []elfwriter.Line {
	own := &d.list[region.Detail-1]
	if own.lines == 0 {
		return dst
	}
	start := len(dst)
	dst, complete := d.appendEntries(dst, d.record(own.lines))
	faults := model.LineFaults{Short: !complete}

	bias := d.lineBias()
	var previous, shown, fallback string
	for i := start; i < len(dst); i++ {
		row := &dst[i]
		row.Offset -= bias
		faults.Stray = faults.Stray || model.Stray(row.Offset, region.Size)
		if row.File != sameFile && row.File != previous {
			previous, shown = row.File, row.File
			if !names.Printable(shown) {
				if !faults.Garbled {
					fallback = names.Parse(d.dump.Name(region)).File
				}
				faults.Garbled, shown = true, fallback
			}
		}
		row.File = shown
	}
	if !own.decoded {
		own.decoded = true
		faults.Report(d.dump, region, own.lines)
	}
	return dst
}

// appendEntries appends the entries of a line record as they stand, and
// reports whether they are as many as it claims.
func (d *details) appendEntries(dst []elfwriter.Line, record []byte) (_ []elfwriter.Line, complete bool) {
	start := len(dst)
	base, count := d.order.U64(record, debugAddrAt), d.order.U64(record, debugCountAt)
	walk := func(nameLength func(rest []byte, last bool) int) (rest []byte) {
		dst, rest = dst[:start], record[debugEntriesAt:]
		for left := count; left > 0 && len(rest) > entryNameAt; left-- {
			n := nameLength(rest[entryNameAt:], left == 1)
			if n < 0 {
				break
			}
			dst = append(dst, elfwriter.Line{
				Offset: d.order.U64(rest, 0) - base,
				Line:   d.order.U32(rest, entryLineAt),
				File:   model.Text(rest[entryNameAt:][:n]),
			})
			rest = rest[entryNameAt+n+1:]
		}
		return rest
	}

	rest := walk(func(rest []byte, _ bool) int { return bytes.IndexByte(rest, 0) })
	if len(bytes.TrimRight(rest, "\x00")) > 0 {
		walk(func(rest []byte, last bool) int { return d.garbledNameLength(rest, base, last) })
	}
	return dst, uint64(len(dst)-start) == count
}

// garbledNameLength measures a file name that may hold NULs, as Node 20's do:
// it ends at the NUL that is followed by an address in the code.
func (d *details) garbledNameLength(rest []byte, base uint64, last bool) int {
	const largestCode = 1 << 28
	if last {
		if n := len(bytes.TrimRight(rest, "\x00")); n < len(rest) {
			return n
		}
		return -1
	}
	for n := 0; n+entryNameAt < len(rest); n++ {
		name, terminated := framing.CString(rest[n:])
		if n += len(name); !terminated || n+entryNameAt >= len(rest) {
			break
		}
		if d.order.U64(rest, n+1)-base < largestCode {
			return n
		}
	}
	return -1
}

// lineBias returns what the writer added to every row's address. V8 and LLVM
// add 0x40 to suit a perf of before 2020, and nothing in the dump says so. It
// shows in the rows: none lies below 0x40, and most tables start right there.
func (d *details) lineBias() uint64 {
	const bias, sample, largestCode = 0x40, 256, 1 << 32
	if d.biasKnown {
		return d.bias
	}
	d.biasKnown = true
	var rows []elfwriter.Line
	tables, startAtBias := 0, 0
	for i := 0; i < len(d.list) && tables < sample; i++ {
		if d.list[i].lines == 0 {
			continue
		}
		rows, _ = d.appendEntries(rows[:0], d.record(d.list[i].lines))
		lowest := uint64(largestCode)
		for _, row := range rows {
			if !model.Stray(row.Offset, bias-1) {
				return 0
			}
			lowest = min(lowest, row.Offset)
		}
		if lowest < largestCode {
			tables++
		}
		if lowest == bias {
			startAtBias++
		}
	}
	if startAtBias > 0 && 2*startAtBias >= tables {
		d.bias = bias
	}
	return d.bias
}
