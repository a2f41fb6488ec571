package elfwriter

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"math"
)

// An encoder appends integers in a target's byte order and width.
type encoder struct {
	order binary.AppendByteOrder
	wide  bool
}

func newEncoder(t Target) (encoder, error) {
	if t.Class != elf.ELFCLASS32 && t.Class != elf.ELFCLASS64 {
		return encoder{}, fmt.Errorf("target has invalid class %v", t.Class)
	}
	byData := map[elf.Data]binary.AppendByteOrder{
		elf.ELFDATA2LSB: binary.LittleEndian, elf.ELFDATA2MSB: binary.BigEndian,
	}
	if byData[t.Data] == nil {
		return encoder{}, fmt.Errorf("target has invalid byte order %v", t.Data)
	}
	return encoder{order: byData[t.Data], wide: t.Class == elf.ELFCLASS64}, nil
}

// byClass picks the value for the target's class.
func (e encoder) byClass(for32, for64 uint64) uint64 {
	if e.wide {
		return for64
	}
	return for32
}

func (e encoder) wordSize() uint64          { return e.byClass(4, 8) }
func (e encoder) maxWord() uint64           { return e.byClass(math.MaxUint32, math.MaxUint64) }
func (e encoder) fileHeaderSize() uint64    { return e.byClass(52, 64) }
func (e encoder) programHeaderSize() uint64 { return e.byClass(32, 56) }
func (e encoder) sectionHeaderSize() uint64 { return e.byClass(40, 64) }
func (e encoder) symbolSize() uint64        { return e.byClass(elf.Sym32Size, elf.Sym64Size) }

func (e encoder) u16(b []byte, v uint16) []byte { return e.order.AppendUint16(b, v) }
func (e encoder) u32(b []byte, v uint32) []byte { return e.order.AppendUint32(b, v) }
func (e encoder) u64(b []byte, v uint64) []byte { return e.order.AppendUint64(b, v) }

// word appends an address, offset or size.
func (e encoder) word(b []byte, v uint64) []byte {
	if e.wide {
		return e.u64(b, v)
	}
	return e.u32(b, uint32(v))
}

// openLength reserves a 32-bit length, and returns the mark for closeLength.
func openLength(b []byte) ([]byte, int) { return append(b, 0, 0, 0, 0), len(b) }

// closeLength fills in the number of bytes that follow the length at mark.
func (e encoder) closeLength(b []byte, mark int) {
	e.u32(b[:mark], uint32(len(b)-mark-4))
}

func appendSLEB(b []byte, v int64) []byte {
	for v < -64 || v > 63 {
		b = append(b, byte(v)|0x80)
		v >>= 7
	}
	return append(b, byte(v)&0x7f)
}

func appendCString(b []byte, s string) []byte { return append(append(b, s...), 0) }

func alignUp(v, align uint64) uint64 { return (v + align - 1) / align * align }

func padTo(b []byte, align int) []byte {
	for len(b)%align != 0 {
		b = append(b, 0)
	}
	return b
}
