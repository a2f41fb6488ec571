package jitdump

import (
	"sync"

	"github.com/jitconv/jitconv/jitconv/internal/bulk"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/framing"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/sourcemaps"
)

// details ties line and unwind records to their loads, and decodes them on
// demand. A region's Detail is an index into list plus one.
type details struct {
	dump  *dump.Dump
	order framing.Order
	list  []detail

	// A line record waits for the next load at its address. Nearly always
	// that is the very next load, so the newest stays out of the map.
	newest     int
	newestAddr uint64
	waiting    map[uint64]int
	// These wait for the next load too.
	unwind, inlined int
	// certain holds the limits of the regions that have any, by their Detail.
	certain map[uint32]interval.Range
	// traits holds those that the dump has declared, by their number.
	traits map[uint8]dump.Traits
	// scripts holds those that the dump has the text of, by their number.
	scripts map[uint32]*script
	maps    *sourcemaps.Finder

	// lineBias is worked out at its first use.
	lineBias func() uint64
	// loads holds the regions as they were read, and the other two are made at their first use.
	loads []dump.Region
	files func() *fileFinder
	lag   func() *lagTest
}

// A detail holds the offsets of a region's records, or 0 for none.
type detail struct {
	lines, unwind, inlined int
	// decoded keeps a line record's faults from being counted twice.
	decoded bool
}

func newDetails(d *dump.Dump, order framing.Order) *details {
	t := &details{
		dump: d, order: order, waiting: map[uint64]int{},
		certain: map[uint32]interval.Range{}, traits: map[uint8]dump.Traits{},
		scripts: map[uint32]*script{}, maps: sourcemaps.NewFinder(),
	}
	t.lineBias = sync.OnceValue(t.findLineBias)
	t.files = sync.OnceValue(func() *fileFinder { return newFileFinder(t) })
	t.lag = sync.OnceValue(t.testLag)
	return t
}

func (t *details) offerLines(record *framing.Record) {
	t.shelveNewest()
	t.newest, t.newestAddr = record.Offset, t.order.U64(record.Data, debugAddrAt)
}

func (t *details) shelveNewest() {
	if t.newest != 0 {
		t.waiting[t.newestAddr], t.newest = t.newest, 0
	}
}

// offerUnwind keeps a record for the next load. One with only a header asks
// for frame pointers to be used, which is what having none means too.
func (t *details) offerUnwind(record *framing.Record) {
	t.unwind = 0
	if t.order.U64(record.Data, unwindSizeAt) > t.order.U64(record.Data, unwindHeaderSizeAt) {
		t.unwind = record.Offset
	}
}

// take returns the Detail of a load at addr.
func (t *details) take(addr uint64) uint32 {
	found := detail{unwind: t.unwind}
	if t.inlined != 0 && t.order.U64(t.record(t.inlined), ownAddrAt) == addr {
		found.inlined = t.inlined
	}
	t.unwind, t.inlined = 0, 0
	if len(t.waiting) > 0 {
		found.lines = t.waiting[addr]
		delete(t.waiting, addr)
	}
	if t.newest != 0 && t.newestAddr == addr {
		found.lines, t.newest = t.newest, 0
	}
	if found == (detail{}) {
		return 0
	}
	t.list = append(bulk.Project(t.list, max(found.lines, found.unwind, found.inlined), len(t.dump.Data)), found)
	return uint32(len(t.list))
}

// matchStragglers gives line records that came after their loads to them.
func (t *details) matchStragglers() {
	// What ends a dump that is cut short belongs to the load that is missing,
	// not to dead code at the same address.
	if !t.dump.CutShort {
		t.shelveNewest()
	}
	regions := t.dump.Regions
	for i := len(regions) - 1; i >= 0 && len(t.waiting) > 0; i-- {
		region := &regions[i]
		lines, found := t.waiting[region.Addr]
		if !found {
			continue
		}
		delete(t.waiting, region.Addr)
		if own := t.of(region); own.lines == 0 {
			own.lines = lines
		}
	}
}

// of returns the detail of a region, which gets one if it has none.
func (t *details) of(region *dump.Region) *detail {
	if region.Detail == 0 {
		t.list = append(t.list, detail{})
		region.Detail = uint32(len(t.list))
	}
	return &t.list[region.Detail-1]
}

// sizeOf returns how many of the dump's bytes are a region's code, lines and unwind data.
func (t *details) sizeOf(region *dump.Region) (size int) {
	if region.Detail != 0 {
		own := t.list[region.Detail-1]
		for _, offset := range []int{own.lines, own.unwind, own.inlined} {
			if offset != 0 {
				size += len(t.record(offset))
			}
		}
	}
	return size + len(t.dump.Code(region, region.Range()))
}

// record returns the record at offset.
func (t *details) record(offset int) []byte {
	return t.dump.Data[offset:][:t.order.U32(t.dump.Data, offset+4)]
}

// Frames implements [dump.Details]. The specification puts .eh_frame_hdr
// before .eh_frame, but perf expects it after, and writers follow either.
func (t *details) Frames(region *dump.Region) []byte {
	offset := t.list[region.Detail-1].unwind
	if offset == 0 {
		return nil
	}
	record := t.record(offset)
	data := record[unwindDataAt:][:t.order.U64(record, unwindSizeAt)]
	headerSize := int(t.order.U64(record, unwindHeaderSizeAt))
	// .eh_frame starts with a CIE: a length that fits, then an id of 0.
	if last := data[:len(data)-headerSize]; len(last) >= 8 && t.order.U32(last, 4) == 0 && int(t.order.U32(last, 0)) < len(last) {
		return last
	}
	return data[headerSize:]
}
