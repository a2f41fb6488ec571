package dumptest

import (
	"encoding/binary"
	"strings"
)

// An OProfile builds an OProfile dump, whose times are whole seconds. Methods
// return the offset of their record.
type OProfile struct {
	Buffer
	narrow bool
}

// NewOProfile starts a dump from x86-64.
func NewOProfile() *OProfile { return NewOProfileFor("elf64-x86-64", binary.LittleEndian) }

// NewOProfileFor starts a dump for the BFD target with the given name.
func NewOProfileFor(target string, order Order) *OProfile {
	d := &OProfile{Buffer: Buffer{Order: order}, narrow: strings.HasPrefix(target, "elf32")}
	d.u32(0x4F74496A, 1, 0, 0, 0)
	if target != "elf32-i386" {
		d.u32(0xdeadbeef)
	}
	d.u64(0)
	d.text(target)
	d.pad(0, 8)
	order.PutUint32(d.Data[8:], uint32(len(d.Data)))
	return d
}

// Load adds a function with the bytes that [Code] gives.
func (d *OProfile) Load(time, addr, size uint64, name string) int {
	return d.LoadCode(time, addr, size, name, Code(name, size))
}

// LoadCode adds a function with the given bytes, which may be none.
func (d *OProfile) LoadCode(time, addr, size uint64, name string, code []byte) int {
	return d.record(0, time, 8, func() {
		d.u64(addr, uint64(len(code)))
		d.u32(uint32(size), 0xdeadbeef)
		d.text(name)
		d.Data = append(d.Data, code...)
	})
}

// Unload frees the code at addr.
func (d *OProfile) Unload(time, addr uint64) int { return d.record(1, time, 8, func() { d.u64(addr) }) }

// Close adds the closing record.
func (d *OProfile) Close(time uint64) int { return d.Raw(2, time, nil) }

// Lines adds a line record for the code at addr.
func (d *OProfile) Lines(time, addr uint64, rows ...Row) int {
	return d.record(3, time, 8, func() {
		d.u64(addr)
		d.u32(uint32(len(rows)), 0xdeadbeef)
		for _, row := range rows {
			if d.narrow {
				d.u32(uint32(row.Addr))
			} else {
				d.u64(row.Addr)
			}
			d.u32(row.Line)
			d.text(row.File)
		}
	})
}
