package jitdump

import (
	"github.com/jitconv/jitconv/jitconv/internal/framing"
	"github.com/jitconv/jitconv/jitconv/internal/memory"
	"github.com/jitconv/jitconv/jitconv/internal/model"
)

// details ties line and unwind records to their loads, and decodes them on
// demand. A region's Detail is an index into list plus one.
type details struct {
	dump  *model.Dump
	order framing.Order
	list  []detail

	// A line record waits for the next load at its address. Nearly always
	// that is the very next load, so the newest stays out of the map.
	newest     int
	newestAddr uint64
	waiting    map[uint64]int
	unwind     int

	bias      uint64
	biasKnown bool
}

// A detail holds the offsets of a region's records, or 0 for none.
type detail struct {
	lines, unwind int
	// decoded keeps a line record's faults from being counted twice.
	decoded bool
}

func newDetails(dump *model.Dump, order framing.Order) *details {
	return &details{dump: dump, order: order, waiting: map[uint64]int{}}
}

func (d *details) offerLines(record *framing.Record) {
	d.shelveNewest()
	d.newest, d.newestAddr = record.Offset, d.order.U64(record.Data, debugAddrAt)
}

func (d *details) shelveNewest() {
	if d.newest != 0 {
		d.waiting[d.newestAddr], d.newest = d.newest, 0
	}
}

// offerUnwind keeps a record for the next load. One with only a header asks
// for frame pointers to be used, which is what having none means too.
func (d *details) offerUnwind(record *framing.Record) {
	d.unwind = 0
	if d.order.U64(record.Data, unwindSizeAt) > d.order.U64(record.Data, unwindHeaderSizeAt) {
		d.unwind = record.Offset
	}
}

// take returns the Detail of a load at addr.
func (d *details) take(addr uint64) uint32 {
	found := detail{unwind: d.unwind}
	d.unwind = 0
	if len(d.waiting) > 0 {
		found.lines = d.waiting[addr]
		delete(d.waiting, addr)
	}
	if d.newest != 0 && d.newestAddr == addr {
		found.lines, d.newest = d.newest, 0
	}
	if found == (detail{}) {
		return 0
	}
	d.list = append(memory.Project(d.list, max(found.lines, found.unwind), len(d.dump.Data)), found)
	return uint32(len(d.list))
}

// matchStragglers gives line records that came after their loads to them.
func (d *details) matchStragglers() {
	// What ends a dump that is cut short belongs to the load that is missing,
	// not to dead code at the same address.
	if !d.dump.CutShort {
		d.shelveNewest()
	}
	regions := d.dump.Regions
	for i := len(regions) - 1; i >= 0 && len(d.waiting) > 0; i-- {
		region := &regions[i]
		lines, found := d.waiting[region.Addr]
		if !found {
			continue
		}
		delete(d.waiting, region.Addr)
		if region.Detail == 0 {
			d.list = append(d.list, detail{})
			region.Detail = uint32(len(d.list))
		}
		if own := &d.list[region.Detail-1]; own.lines == 0 {
			own.lines = lines
		}
	}
}

// record returns the record at offset.
func (d *details) record(offset int) []byte {
	return d.dump.Data[offset:][:d.order.U32(d.dump.Data, offset+4)]
}

// Frames implements [model.Details]. The specification puts .eh_frame_hdr
// before .eh_frame, but perf expects it after, and writers follow either.
func (d *details) Frames(region *model.Region) []byte {
	offset := d.list[region.Detail-1].unwind
	if offset == 0 {
		return nil
	}
	record := d.record(offset)
	data := record[unwindDataAt:][:d.order.U64(record, unwindSizeAt)]
	headerSize := int(d.order.U64(record, unwindHeaderSizeAt))
	// .eh_frame starts with a CIE: a length that fits, then an id of 0.
	if last := data[:len(data)-headerSize]; len(last) >= 8 && d.order.U32(last, 4) == 0 && int(d.order.U32(last, 0)) < len(last) {
		return last
	}
	return data[headerSize:]
}
