package jitdump

import (
	"bytes"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/framing"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// An entry of a line record: address, line, discriminator, file name.
const (
	entryLineAt   = 8
	entryColumnAt = 12 // as V8 uses the discriminator
	entryNameAt   = 16
	longestEntry  = 64 << 10
	// sameFile as a name stands for that of the entry before.
	sameFile = "\xff"
	// garbledFile stands for a name that is no text, until the row is mended.
	garbledFile = "\xfe"
)

// AppendLines implements [dump.Details].
func (t *details) AppendLines(dst []dump.Line, region *dump.Region) []dump.Line {
	own := &t.list[region.Detail-1]
	if own.inlined != 0 {
		rows, isWhole := t.appendInlinedRows(dst, t.record(own.inlined))
		if isWhole {
			return rows
		}
		at := diag.At(own.inlined).In(t.dump.Name(region).View())
		t.dump.Warnings.Add(diag.KindLineRecord, at, "a record of inlined calls is damaged, and is left out")
		own.inlined = 0
	}
	if own.lines == 0 {
		return dst
	}
	start := len(dst)
	dst, complete := t.appendEntries(dst, t.record(own.lines))
	faults := dump.LineFaults{Short: !complete}

	name := t.dump.Name(region).View()
	if hasSeveralFiles(dst[start:]) && runtimes.IsV8Script(name) {
		t.lag().mend(dst[start:])
	}
	bias := t.lineBias()
	var previous, shown dump.Text
	for i := start; i < len(dst); i++ {
		row := &dst[i]
		row.Offset -= bias
		faults.Stray = faults.Stray || dump.Stray(row.Offset, region.Size)
		if row.File != sameFile && row.File != previous {
			previous, shown = row.File, dump.Text(runtimes.LocalPath(row.File.View()))
			if !diag.Printable(previous.View()) {
				faults.Garbled, shown = true, garbledFile
			}
		}
		row.File = shown
	}
	if !own.decoded {
		own.decoded = true
		faults.Report(t.dump, region, own.lines)
	}
	if len(dst) > start && runtimes.HasFalseLines(name) {
		row := dump.Line{File: startOf(runtimes.Parse(name)).File}
		if !faults.Garbled {
			row.File = dst[start].File
		}
		return append(dst[:start], row)
	}
	if faults.Garbled {
		t.files().mend(name, dst[start:])
	}
	return dst
}

// appendEntries appends the entries of a line record as they stand, and
// reports whether they are as many as it claims.
func (t *details) appendEntries(dst []dump.Line, record []byte) (_ []dump.Line, complete bool) {
	start := len(dst)
	base, count := t.order.U64(record, debugAddrAt), t.order.U64(record, debugCountAt)
	dst = slices.Grow(dst, int(min(count, uint64(len(record)/(entryNameAt+1)))))
	walk := func(nameLength func(rest []byte, last bool) int) (rest []byte) {
		dst, rest = dst[:start], record[debugEntriesAt:]
		for left := count; left > 0 && len(rest) > entryNameAt; left-- {
			n := nameLength(rest[entryNameAt:], left == 1)
			if n < 0 {
				break
			}
			dst = append(dst, dump.Line{
				Offset: t.order.U64(rest, 0) - base,
				Line:   uint32(max(int32(t.order.U32(rest, entryLineAt)), 0)), // Julia has -1 for none
				Column: t.order.U32(rest, entryColumnAt),
				File:   dump.Borrow(rest[entryNameAt:][:n]),
			})
			rest = rest[entryNameAt+n+1:]
		}
		return rest
	}

	rest := walk(func(rest []byte, _ bool) int { return bytes.IndexByte(rest, 0) })
	if len(bytes.TrimRight(rest, "\x00")) > 0 {
		walk(func(rest []byte, last bool) int { return t.garbledNameLength(rest, base, last) })
	}
	return dst, uint64(len(dst)-start) == count
}

// garbledNameLength measures a file name that may hold NULs, as Node 20's do:
// it ends at the NUL that is followed by an address in the code.
func (t *details) garbledNameLength(rest []byte, base uint64, last bool) int {
	const largestCode = 1 << 28
	if last {
		if n := len(bytes.TrimRight(rest, "\x00")); n < len(rest) {
			return n
		}
		return -1
	}
	for n := 0; n+entryNameAt < len(rest); n++ {
		name, terminated := framing.CString(rest[n:])
		n += len(name)
		if !terminated || n+entryNameAt >= len(rest) {
			break
		}
		if t.order.U64(rest, n+1)-base < largestCode {
			return n
		}
	}
	return -1
}

// findLineBias returns what the writer added to every row's address. Nothing in
// the dump says so, so the rows must show it.
func (t *details) findLineBias() uint64 {
	if !t.dump.IsObserved && t.rowsShowBias(runtimes.LineBias) {
		return runtimes.LineBias
	}
	return 0
}

// rowsShowBias reports whether no row lies below bias, and either most tables start right
// there or the names are those of a runtime that adds it.
func (t *details) rowsShowBias(bias uint64) bool {
	const sample, largestCode = 256, 1 << 32
	var rows []dump.Line
	tables, startAtBias := 0, 0
	for i := 0; i < len(t.list) && tables < sample; i++ {
		if t.list[i].lines == 0 {
			continue
		}
		rows, _ = t.appendEntries(rows[:0], t.record(t.list[i].lines))
		lowest := uint64(largestCode)
		for _, row := range rows {
			if !dump.Stray(row.Offset, bias-1) {
				return false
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
	return startAtBias > 0 && 2*startAtBias >= tables || t.namesShowBias(bias)
}

func (t *details) namesShowBias(bias uint64) bool {
	i := slices.IndexFunc(t.loads, func(r dump.Region) bool { return r.Detail != 0 && t.list[r.Detail-1].lines != 0 })
	return i >= 0 && runtimes.AddsLineBias(t.dump.Name(&t.loads[i]).View())
}
