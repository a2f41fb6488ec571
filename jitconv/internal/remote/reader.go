package remote

import (
	"bytes"
	"encoding/binary"
)

// WordSize is the size of a pointer. Only little-endian 64-bit processes are read.
const WordSize = 8

// MaxRead is the most that a Reader takes at once. It is far more than any compiled function or its tables.
const MaxRead = 32 << 20

// A Reader decodes objects. It remembers a failure, and gives zeros from then on, so a decoder checks only once.
type Reader struct {
	Memory Memory
	Failed bool
	// Scratch spares allocations. Results are cut from its spare capacity as long as that lasts.
	Scratch []byte
}

// Require fails the reader unless a condition holds, and reports whether all is still well.
func (r *Reader) Require(holds bool) bool {
	r.Failed = r.Failed || !holds
	return !r.Failed
}

// Bytes returns a copy of the bytes at an address, or nil.
func (r *Reader) Bytes(addr, size uint64) []byte {
	if !r.Require(size <= MaxRead && int64(addr) > 0) {
		return nil
	}
	data := r.allocate(int(size))
	if n, _ := r.Memory.ReadAt(data, int64(addr)); !r.Require(n == len(data)) {
		return nil
	}
	return data
}

func (r *Reader) allocate(size int) []byte {
	start := len(r.Scratch)
	if size == 0 || size > cap(r.Scratch)-start {
		return make([]byte, size)
	}
	r.Scratch = r.Scratch[:start+size]
	return r.Scratch[start : start+size : start+size]
}

// Number reads a field of the object at an address. It is 0 if the runtime lacks the field.
func (r *Reader) Number(object uint64, f Field) uint64 {
	if !f.Exists() {
		return 0
	}
	return Field{Size: f.Size}.In(r.Bytes(object+f.Offset, f.Size))
}

// Pointer reads the word at an address.
func (r *Reader) Pointer(addr uint64) uint64 { return r.Number(addr, Word(0)) }

// Text reads a C string, up to its first few hundred bytes.
func (r *Reader) Text(addr uint64) string {
	const longest = 256
	var text []byte
	for len(text) < longest && !r.Failed {
		at := addr + uint64(len(text))
		// The next page may not be mapped.
		part, _, ended := bytes.Cut(r.Bytes(at, min(longest, PageSize-at%PageSize)), []byte{0})
		if text = append(text, part...); ended {
			break
		}
	}
	return string(text)
}

// A Field is an integer or a pointer in an object. The zero value is a field that this version of a runtime lacks.
type Field struct{ Offset, Size uint64 }

// Word returns the field of a pointer at an offset.
func Word(offset uint64) Field { return Field{offset, WordSize} }

// Exists reports whether the runtime has the field.
func (f Field) Exists() bool { return f.Size != 0 }

// In returns the field's value in an object that has been read, or 0 if the object is too short.
func (f Field) In(object []byte) uint64 {
	if f.Offset > uint64(len(object)) || f.Size > uint64(len(object))-f.Offset {
		return 0
	}
	var word [WordSize]byte
	copy(word[:], object[f.Offset:][:f.Size])
	return binary.LittleEndian.Uint64(word[:])
}

// Within returns f as a field of a larger object, which has f's own object in the field outer.
func (f Field) Within(outer Field) Field { return Field{outer.Offset + f.Offset, f.Size} }
