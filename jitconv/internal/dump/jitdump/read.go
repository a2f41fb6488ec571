// Package jitdump reads and writes the dump format that Linux perf defines for JITs.
package jitdump

import (
	"bytes"
	"debug/elf"
	"fmt"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/framing"
)

const magic = 0x4A695444

const (
	typeLoad = iota
	typeMove
	typeDebug
	typeClose
	typeUnwind
)

// Offsets in the records.
const (
	loadPIDAt   = 16
	loadAddrAt  = 32 // the "vma" before it is 0 in PostgreSQL's dumps
	loadSizeAt  = 40
	loadIndexAt = 48
	loadNameAt  = 56

	moveFromAt  = 32
	moveToAt    = 40
	moveSizeAt  = 48
	moveIndexAt = 56
	moveSize    = 64

	debugAddrAt    = 16
	debugCountAt   = 24
	debugEntriesAt = 32

	unwindSizeAt       = 16
	unwindHeaderSizeAt = 24
	unwindDataAt       = 40
)

// maxPadding is the most that a writer is believed to add to a record.
const maxPadding = 63

// Detect reports whether data starts like a jitdump.
func Detect(data []byte) bool {
	_, found := framing.OrderOf(data, magic)
	return found
}

// PID returns the one in the header, if data is a jitdump.
func PID(data []byte) (pid int, isJitdump bool) {
	const pidAt = 20
	order, found := framing.OrderOf(data, magic)
	if !found || len(data) < pidAt+4 {
		return 0, false
	}
	return int(order.U32(data, pidAt)), true
}

type reader struct {
	*dump.Builder
	order   framing.Order
	details *details
	moves   []framing.Record
	// limits holds the records of typeCertain.
	limits [][]byte

	loads       int
	loadPID     uint32
	lastIndex   uint64
	lastTime    uint64
	indexesJump bool // code indexes do not simply ascend
	unordered   bool // loads and moves are not in time order
}

// Read fills b from its data, which Detect has accepted.
func Read(b *dump.Builder) error {
	order, _ := framing.OrderOf(b.Data, magic)
	r := &reader{Builder: b, order: order, details: newDetails(b.Dump, order)}
	b.Format, b.Details = dump.Jitdump, r.details
	format := &framing.Format{
		Order: order, Types: []string{"load", "move", "debug", "close", "unwind"}, Close: typeClose,
		Own:  map[uint32]string{typeInlined: "inlined", typeCertain: "certain", typeTraits: "traits", typeScript: "script"},
		Unit: 1, Unique: true, Agrees: r.agrees, Describe: r.describe,
	}
	start, err := r.readHeader(format)
	if err != nil {
		return err
	}
	if err := framing.Scan(b, format, start, r.visit); err != nil {
		return err
	}
	r.details.matchStragglers()
	r.applyLimits()
	r.finish()
	r.details.loads = b.Regions
	return nil
}

// readHeader returns the offset of the first record.
func (r *reader) readHeader(format *framing.Format) (int, error) {
	const versionAt, sizeAt, machineAt, flagsAt, usualSize = 4, 8, 12, 32, 40
	const flagTicks = 1
	if len(r.Data) < usualSize {
		return 0, diag.AtOffset(len(r.Data), diag.Errorf(diag.ErrDamaged, "the jitdump ends within its header"))
	}
	version, size := r.order.U32(r.Data, versionAt), int(r.order.U32(r.Data, sizeAt))
	if version != 1 && version != 2 { // the specification says 2, and perf 1
		r.Warnings.Add(diag.KindVersion, diag.At(versionAt), fmt.Sprintf("version %d is unknown, and is read as version 1", version))
	}
	if size != usualSize && (size < usualSize || size > len(r.Data) || format.Good(r.Data, usualSize)) {
		r.Warnings.Add(diag.KindHeaderSize, diag.At(sizeAt),
			fmt.Sprintf("the header's size is wrong (%d), as Mono writes it; it is read as %d", size, usualSize))
		size = usualSize
	}

	// Where other bits are set, the field was never initialised.
	flags := r.order.U64(r.Data, flagsAt)
	r.Ticks = flags == flagTicks
	if flags&^flagTicks != 0 {
		r.Warnings.Add(diag.KindFlags, diag.At(flagsAt), fmt.Sprintf("the header's flags (%#x) are garbage, and are ignored", flags))
	}
	r.PID, _ = PID(r.Data)

	data := elf.ELFDATA2LSB
	if r.order.Big {
		data = elf.ELFDATA2MSB
	}
	number := r.order.U32(r.Data, machineAt)
	target, known := arch.TargetFor(elf.Machine(number), data)
	if number == 0 || number > 0xffff {
		target, known = arch.Host().Target, false
	}
	if !known && r.Options.Target.Machine == elf.EM_NONE {
		add := r.Warnings.Add
		if number == 0 { // as CPython 3.13.0 writes it
			add = r.Warnings.AddNote
		}
		add(diag.KindMachine, diag.At(machineAt),
			fmt.Sprintf("machine %d is unknown, and is taken for 64-bit %s; --machine sets another", number, arch.Of(target).Name))
	}
	r.SetTarget(target)
	return size, nil
}

func (r *reader) agrees(kind uint32, record []byte) bool {
	size := uint64(len(record))
	switch kind {
	case typeLoad:
		if size <= loadNameAt {
			return false
		}
		name, terminated := framing.CString(record[loadNameAt:])
		room, code := size-loadNameAt-uint64(len(name))-1, r.order.U64(record, loadSizeAt)
		return terminated && (room == 0 || code <= room && room-code <= maxPadding) // 0: the code is left out
	case typeMove:
		return size >= moveSize && size <= moveSize+maxPadding
	case typeDebug:
		// Entries cannot be walked here: some writers put NULs in file names.
		if size < debugEntriesAt {
			return false
		}
		count := r.order.U64(record, debugCountAt)
		return count <= (size-debugEntriesAt)/(entryNameAt+1) && size-debugEntriesAt <= count*longestEntry+maxPadding
	case typeUnwind:
		if size < unwindDataAt {
			return false
		}
		room, data := size-unwindDataAt, r.order.U64(record, unwindSizeAt)
		return data <= room && room-data <= maxPadding && r.order.U64(record, unwindHeaderSizeAt) <= data
	case typeInlined, typeCertain, typeTraits, typeScript:
		return size >= inlinedTablesAt
	}
	return size == framing.HeaderSize
}

func (r *reader) describe(kind uint32, record []byte) (addr, size uint64, name dump.Text) {
	switch {
	case kind == typeLoad && len(record) >= loadNameAt:
		text, _ := framing.CString(record[loadNameAt:])
		return r.order.U64(record, loadAddrAt), r.order.U64(record, loadSizeAt), dump.Borrow(text)
	case kind == typeMove && len(record) >= moveSize:
		return r.order.U64(record, moveToAt), r.order.U64(record, moveSizeAt), ""
	case kind == typeDebug && len(record) >= debugEntriesAt:
		return r.order.U64(record, debugAddrAt), 0, ""
	case (kind == typeInlined || kind == typeCertain) && len(record) >= inlinedTablesAt:
		return r.order.U64(record, ownAddrAt), 0, ""
	}
	return 0, 0, ""
}

func (r *reader) visit(record *framing.Record) {
	switch record.Type {
	case typeLoad:
		r.load(record)
	case typeMove:
		r.checkTime(record, "")
		r.moves = append(r.moves, *record)
	case typeDebug:
		r.details.offerLines(record)
	case typeUnwind:
		r.details.offerUnwind(record)
	case typeInlined, typeCertain, typeTraits, typeScript:
		r.takeOwn(record)
	}
}

func (r *reader) load(record *framing.Record) {
	addr, size, name := r.describe(typeLoad, record.Data)
	at := diag.At(record.Offset)
	r.checkTime(record, name)
	pid, index := r.order.U32(record.Data, loadPIDAt), r.order.U64(record.Data, loadIndexAt)
	if r.loads == 0 {
		r.loadPID = pid
	} else if index <= r.lastIndex {
		r.indexesJump = true
	}
	if pid != r.loadPID && !r.Warnings.Again(diag.KindSeveralPIDs) {
		r.Warnings.Add(diag.KindSeveralPIDs, at.In(name.View()),
			fmt.Sprintf("processes %d and %d both wrote to this dump; the code of both is kept", r.loadPID, pid))
	}
	r.loads, r.lastIndex = r.loads+1, index

	region := dump.Region{
		Addr: addr, Size: size, Time: record.Time,
		NameAt: uint64(record.Offset + loadNameAt), NameLen: uint32(len(name)),
		Detail: r.details.take(addr),
	}
	if rest := record.Data[loadNameAt+len(name)+1:]; len(rest) > 0 {
		// Padding goes before the code, as perf reads it, unless what is
		// there cannot be padding.
		padding := rest[:uint64(len(rest))-size]
		region.CodeAt = uint64(record.End() - len(rest))
		if len(padding) > 0 && len(bytes.TrimLeft(padding, "\x00")) == 0 {
			region.CodeAt += uint64(len(padding))
		}
	}
	r.Add(region, at)
}

func (r *reader) checkTime(record *framing.Record, name dump.Text) {
	if record.Time < r.lastTime {
		r.unordered = true
		r.Warnings.Add(diag.KindTimeOrder, diag.At(record.Offset).In(name.View()), "time runs backwards; records count in time order")
	}
	r.lastTime = record.Time
}
