// Package dumptest builds dumps and recordings for tests and benchmarks. It
// follows the formats' definitions, and shares no code with their readers.
package dumptest

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
)

// Second is one second in nanoseconds.
const Second = 1_000_000_000

// An Order is a byte order.
type Order interface {
	binary.ByteOrder
	binary.AppendByteOrder
}

// A Buffer is a file in the making. Tests damage it through Data.
type Buffer struct {
	Data  []byte
	Order Order
}

func (b *Buffer) u32(values ...uint32) {
	for _, v := range values {
		b.Data = b.Order.AppendUint32(b.Data, v)
	}
}

func (b *Buffer) u64(values ...uint64) {
	for _, v := range values {
		b.Data = b.Order.AppendUint64(b.Data, v)
	}
}

func (b *Buffer) text(s string) { b.Data = append(append(b.Data, s...), 0) }

func (b *Buffer) pad(start, align int) {
	for (len(b.Data)-start)%align != 0 {
		b.Data = append(b.Data, 0)
	}
}

// record adds a record of either kind of dump, and returns its offset.
func (b *Buffer) record(kind uint32, time uint64, align int, body func()) int {
	start := len(b.Data)
	b.u32(kind, 0)
	b.u64(time)
	body()
	b.pad(start, align)
	b.Order.PutUint32(b.Data[start+4:], uint32(len(b.Data)-start))
	return start
}

// Raw adds a dump record of any type, and returns its offset.
func (b *Buffer) Raw(kind uint32, time uint64, body []byte) int {
	return b.record(kind, time, 1, func() { b.Data = append(b.Data, body...) })
}

// Code returns the bytes that the builders give to a function. They depend on
// its name and on their place, and none is 0.
func Code(name string, size uint64) []byte {
	code, seed := bytes.Repeat([]byte{1}, int(size)), crc32.ChecksumIEEE([]byte(name))
	for i := range code {
		code[i] += byte((seed + uint32(i)) % 251)
	}
	return code
}

// A Row is a line of source at an absolute address.
type Row struct {
	Addr uint64
	Line uint32
	File string
	// Column is what V8 puts in the field for a discriminator.
	Column uint32
}
