package oprofile

import (
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/framing"
)

// lines holds the line records. A region's Detail is an index plus one.
type lines struct {
	dump     *dump.Dump
	order    framing.Order
	addrSize int
	records  []lineRecord
}

type lineRecord struct {
	start, end int
	addr       uint64
	// after is the number of regions recorded before it.
	after   int
	matched bool
	// decoded keeps a record's faults from being counted twice.
	decoded bool
}

// add takes a line record. Agents write it straight after its load.
func (l *lines) add(record *framing.Record, addr uint64) {
	regions := l.dump.Regions
	matched := len(regions) > 0 && regions[len(regions)-1].Addr == addr
	l.records = append(l.records, lineRecord{start: record.Offset, end: record.End(), addr: addr, after: len(regions), matched: matched})
	if matched {
		regions[len(regions)-1].Detail = uint32(len(l.records))
	}
}

// matchStragglers gives each other record to the last load at its address
// before it, or else to the first one after it.
func (l *lines) matchStragglers() {
	regions := l.dump.Regions
	latest := map[uint64]*dump.Region{}
	early := map[uint64]uint32{}
	seen := 0
	for i, record := range l.records {
		if record.matched {
			continue
		}
		for ; seen < record.after; seen++ {
			latest[regions[seen].Addr] = &regions[seen]
		}
		if region := latest[record.addr]; region != nil && region.Detail == 0 {
			region.Detail = uint32(i + 1)
		} else if region == nil {
			early[record.addr] = uint32(i + 1)
		}
	}
	for i := 0; i < len(regions) && len(early) > 0; i++ {
		if regions[i].Detail == 0 {
			regions[i].Detail = early[regions[i].Addr]
		}
		delete(early, regions[i].Addr)
	}
}

// AppendLines implements [dump.Details].
func (l *lines) AppendLines(dst []dump.Line, region *dump.Region) []dump.Line {
	record := &l.records[region.Detail-1]
	data := l.dump.Data[record.start:record.end]
	count, rest := l.order.U32(data, linesCountAt), data[linesRowsAt:]
	var faults dump.LineFaults
	for range count {
		nameAt := l.addrSize + 4
		name, terminated := framing.CString(rest[min(nameAt, len(rest)):])
		if !terminated {
			faults.Short = true
			break
		}
		addr := uint64(l.order.U32(rest, 0))
		if l.addrSize == 8 {
			addr = l.order.U64(rest, 0)
		}
		row := dump.Line{Offset: addr - record.addr, Line: l.order.U32(rest, l.addrSize), File: dump.Borrow(name)}
		faults.Stray = faults.Stray || dump.Stray(row.Offset, region.Size)
		dst, rest = append(dst, row), rest[nameAt+len(name)+1:]
	}
	if !record.decoded {
		record.decoded = true
		faults.Report(l.dump, region, record.start)
	}
	return dst
}

// Frames implements [dump.Details]. The format has no unwind data.
func (l *lines) Frames(*dump.Region) []byte { return nil }
