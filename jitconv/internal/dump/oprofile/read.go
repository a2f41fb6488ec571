// Package oprofile reads the dumps that OProfile's JIT agent library writes.
package oprofile

import (
	"bytes"
	"debug/elf"
	"fmt"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/bulk"
	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/framing"
)

const magic = 0x4F74496A

const (
	typeLoad = iota
	typeUnload
	typeClose
	typeLines
)

// Offsets in a record. They are the same for 32- and 64-bit writers.
const (
	addrAt = 16

	loadPointerAt = 24
	loadSizeAt    = 32
	loadNameAt    = 40

	unloadSize = 24

	linesCountAt = 24
	linesRowsAt  = 32
)

// alignment is what records are padded to.
const alignment = 8

// Detect reports whether data starts like an OProfile dump.
func Detect(data []byte) bool {
	_, found := framing.OrderOf(data, magic)
	return found
}

type reader struct {
	*dump.Builder
	order framing.Order
	lines *lines
}

// Read fills b from its data, which Detect has accepted.
func Read(b *dump.Builder) error {
	order, _ := framing.OrderOf(b.Data, magic)
	r := &reader{Builder: b, order: order, lines: &lines{dump: b.Dump, order: order}}
	b.Format, b.Details = dump.OProfile, r.lines
	start, err := r.readHeader()
	if err != nil {
		return err
	}
	format := &framing.Format{
		Order: order, Types: []string{"load", "unload", "close", "debug"}, Close: typeClose,
		Unit: dump.Second, Agrees: r.agrees, Describe: r.describe,
	}
	if err := framing.Scan(b, format, start, r.visit); err != nil {
		return err
	}
	r.lines.matchStragglers()
	return nil
}

// readHeader returns the offset of the first record.
func (r *reader) readHeader() (int, error) {
	// An i386 writer aligns the time before the target's name to 4, not 8.
	const versionAt, sizeAt, narrowTargetAt, targetAt, longest = 4, 8, 28, 32, 4096
	if len(r.Data) <= targetAt {
		return 0, diag.AtOffset(len(r.Data), diag.Errorf(diag.ErrDamaged, "the OProfile dump ends within its header"))
	}
	size := uint64(r.order.U32(r.Data, sizeAt))
	if size <= targetAt || size > longest {
		return 0, diag.AtOffset(sizeAt, diag.Errorf(diag.ErrDamaged, "it starts like an OProfile dump, but a header of %d bytes fits no version of that format", size))
	}
	if size > uint64(len(r.Data)) {
		return 0, diag.AtOffset(len(r.Data), diag.Errorf(diag.ErrDamaged, "the OProfile dump ends within its header"))
	}
	if version := r.order.U32(r.Data, versionAt); version != 1 {
		r.Warnings.Add(diag.KindVersion, diag.At(versionAt), fmt.Sprintf("version %d is unknown, and is read as version 1", version))
	}

	nameAt := targetAt
	if !bytes.HasPrefix(r.Data[targetAt:], []byte("elf")) && bytes.HasPrefix(r.Data[narrowTargetAt:], []byte("elf")) {
		nameAt = narrowTargetAt
	}
	name, _ := framing.CString(r.Data[nameAt:size])
	target, err := arch.Parse(string(name))
	if err != nil {
		target = arch.Host().Target
		if r.Options.Target.Machine == elf.EM_NONE {
			r.Warnings.Add(diag.KindMachine, diag.At(nameAt),
				fmt.Sprintf("target %q is unknown, and is taken for %s; --machine sets another", name, arch.Of(target).Name))
		}
	}
	r.SetTarget(target)
	r.lines.addrSize = 8
	if bytes.HasPrefix(name, []byte("elf32")) {
		r.lines.addrSize = 4
	}
	return int(size), nil
}

func (r *reader) agrees(kind uint32, record []byte) bool {
	switch kind {
	case typeLoad:
		if len(record) <= loadNameAt {
			return false
		}
		// What is left for the name, its NUL and the padding.
		room := int64(len(record)-loadNameAt) - r.storedCode(record)
		if room <= 0 {
			return false
		}
		name, terminated := framing.CString(record[loadNameAt:][:room])
		return terminated && room-int64(len(name)) <= alignment
	case typeUnload:
		return len(record) == unloadSize
	case typeClose:
		return len(record) == framing.HeaderSize
	}
	return len(record) >= linesRowsAt // a wrong row count only costs lines
}

func (r *reader) storedCode(load []byte) int64 {
	if r.order.U64(load, loadPointerAt) == 0 {
		return 0
	}
	return int64(r.order.U32(load, loadSizeAt))
}

func (r *reader) describe(kind uint32, record []byte) (addr, size uint64, name dump.Text) {
	if kind != typeClose && len(record) >= unloadSize {
		addr = r.order.U64(record, addrAt)
	}
	if kind == typeLoad && len(record) >= loadNameAt {
		text, _ := framing.CString(record[loadNameAt:])
		size, name = uint64(r.order.U32(record, loadSizeAt)), dump.Borrow(text)
	}
	return addr, size, name
}

func (r *reader) visit(record *framing.Record) {
	addr, size, name := r.describe(record.Type, record.Data)
	switch record.Type {
	case typeLoad:
		region := dump.Region{
			Addr: addr, Size: size, Time: record.Time,
			NameAt: uint64(record.Offset + loadNameAt), NameLen: uint32(len(name)),
		}
		if r.storedCode(record.Data) > 0 {
			region.CodeAt = region.NameAt + uint64(len(name)) + 1
		}
		if !r.Add(region, diag.At(record.Offset)) {
			r.Unloads = append(r.Unloads, dump.Unload{Addr: addr, After: len(r.Regions), Spare: true})
		}
	case typeUnload:
		if record.Time != 0 {
			r.Unloads = bulk.Project(r.Unloads, record.Offset, len(r.Data))
			r.Unloads = append(r.Unloads, dump.Unload{Addr: addr, Time: record.Time, After: len(r.Regions)})
		}
	case typeLines:
		r.lines.add(record, addr)
	}
}
