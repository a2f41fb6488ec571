package dumptest

import (
	"debug/elf"
	"encoding/binary"
)

// Offsets in a jitdump's header.
const (
	JitdumpVersionAt = 4
	JitdumpSizeAt    = 8
	JitdumpFlagsAt   = 32
)

// A Jitdump builds a perf jitdump. Methods return the offset of their record.
type Jitdump struct {
	Buffer
	// PID and Index go into the next load.
	PID   uint32
	Index uint64
}

// NewJitdump starts a dump from x86-64.
func NewJitdump(pid uint32) *Jitdump { return NewJitdumpFor(pid, elf.EM_X86_64, binary.LittleEndian) }

// NewJitdumpFor starts a dump from any machine.
func NewJitdumpFor(pid uint32, machine elf.Machine, order Order) *Jitdump {
	d := &Jitdump{Buffer: Buffer{Order: order}, PID: pid}
	d.u32(0x4A695444, 1, 40, uint32(machine), 0, pid)
	d.u64(0, 0)
	return d
}

// Load adds a function with the bytes that [Code] gives.
func (d *Jitdump) Load(time, addr, size uint64, name string) int {
	return d.LoadCode(time, addr, size, name, Code(name, size))
}

// LoadCode adds a function with the given bytes, which may be none.
func (d *Jitdump) LoadCode(time, addr, size uint64, name string, code []byte) int {
	return d.record(0, time, 1, func() {
		d.u32(d.PID, d.PID)
		d.u64(addr, addr, size, d.Index)
		d.text(name)
		d.Data, d.Index = append(d.Data, code...), d.Index+1
	})
}

// Move moves the code with the given index.
func (d *Jitdump) Move(time, from, to, size, index uint64) int {
	return d.record(1, time, 1, func() {
		d.u32(d.PID, d.PID)
		d.u64(to, from, to, size, index)
	})
}

// Lines adds a line record for the code at addr.
func (d *Jitdump) Lines(time, addr uint64, rows ...Row) int {
	return d.record(2, time, 8, func() {
		d.u64(addr, uint64(len(rows)))
		for _, row := range rows {
			d.u64(row.Addr)
			d.u32(row.Line, row.Column)
			d.text(row.File)
		}
	})
}

// Close adds the closing record.
func (d *Jitdump) Close(time uint64) int { return d.Raw(3, time, nil) }

// Unwind adds unwind data for the next load. headerSize bytes of it are its header.
func (d *Jitdump) Unwind(time uint64, data []byte, headerSize int) int {
	return d.record(4, time, 8, func() {
		d.u64(uint64(len(data)), uint64(headerSize), uint64(len(data)))
		d.Data = append(d.Data, data...)
	})
}

// EHFrame returns the x86-64 .eh_frame of a leaf function, as it would be if it
// followed the code, and a header for it.
func EHFrame(codeSize uint32) (frames, header []byte) {
	b := Buffer{Order: binary.LittleEndian}
	b.u32(20, 0)
	b.Data = append(b.Data, 1, 'z', 'R', 0, 1, 0x78, 16, 1, 0x1b, 0x0c, 7, 8, 0x90, 1, 0, 0)
	b.u32(16, 28, -((codeSize+7)&^7 + 32), codeSize, 0, 0)
	return b.Data, append([]byte{1, 0x1b, 0x03, 0x3b}, make([]byte, 16)...)
}
