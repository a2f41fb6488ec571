package v8

import (
	"encoding/binary"
	"math"

	"github.com/jitconv/jitconv/jitconv/internal/remote"
)

// An object is a tagged word: a small integer (Smi) in the upper half, or an address plus one.
type object uint64

func (o object) isPointer() bool { return o&3 == 1 }
func (o object) isSmi() bool     { return uint32(o) == 0 }
func (o object) smi() int        { return int(int64(o) >> 32) }

// at returns the address of one of the object's fields.
func (o object) at(offset uint64) uint64 { return uint64(o) - 1 + offset }

// strong returns the object that a weak reference points to.
func (o object) strong() object { return o &^ 2 }

// An instanceType is the number that an object's map has for its class.
type instanceType uint32

const (
	// noType is that of a class which this version lacks, and noObject that of whatever is no readable object.
	noType instanceType = math.MaxUint32 - iota
	noObject
)

// A heap decodes one piece of code. It fails as a whole, and collects the facts by which that code is known again.
type heap struct {
	*reader
	remote.Reader
	facts []remote.Piece
}

func (r *reader) heap() *heap { return &heap{reader: r, Reader: remote.Reader{Memory: r.pages}} }

// field returns a tagged field of an object.
func (h *heap) field(o object, offset uint64) object {
	if !h.Require(o.isPointer()) {
		return 0
	}
	return object(h.Pointer(o.at(offset)))
}

// fieldOfType is field for one that must hold an object of a class.
func (h *heap) fieldOfType(o object, offset uint64, class instanceType) object {
	value := h.field(o, offset)
	h.Require(h.typeOf(value) == class)
	return value
}

func (h *heap) int32At(o object, offset uint64) uint64 {
	return h.Number(o.at(offset), remote.Field{Size: 4})
}

// length returns that of an array.
func (h *heap) length(array object) uint64 { return uint64(max(h.field(array, arrayLength).smi(), 0)) }

func elementAt(index uint64) uint64 { return arrayData + index*remote.WordSize }

// element returns one of an array of objects.
func (h *heap) element(array object, index uint64) object {
	h.Require(index < h.length(array))
	return h.field(array, elementAt(index))
}

// bytesOf returns the content of an array of bytes.
func (h *heap) bytesOf(array object) []byte { return h.block(array.at(arrayData), h.length(array)) }

// block is Bytes for what may be large. One read is then cheaper than one for each page.
func (h *heap) block(addr, size uint64) []byte {
	if size <= remote.PageSize || h.Failed {
		return h.Bytes(addr, size)
	}
	direct := remote.Reader{Memory: h.process.Memory}
	data := direct.Bytes(addr, size)
	h.Require(!direct.Failed)
	return data
}

// note adds some bytes to the facts. The code is taken to be gone once any fact has changed.
func (h *heap) note(addr, size uint64) {
	h.facts = append(h.facts, remote.Piece{Addr: addr, Data: h.Bytes(addr, size)})
}

// peek returns the word at an offset in what may be no object at all, or else 0.
func (r *reader) peek(o object, offset uint64) object {
	if !o.isPointer() {
		return 0
	}
	if _, err := r.pages.ReadAt(r.word[:], int64(o.at(offset))); err != nil {
		return 0
	}
	return object(binary.LittleEndian.Uint64(r.word[:]))
}

// typeOf takes any word.
func (r *reader) typeOf(o object) instanceType {
	// The type is followed by bits of which some are always set.
	if fields := r.peek(r.peek(o, 0), r.mapType); fields != 0 {
		return instanceType(uint16(fields))
	}
	return noObject
}

// isMissing reports whether a field holds V8's way of saying "none". An object that the collector
// is moving has no type for a moment, and must not be taken for that.
func (r *reader) isMissing(o object) bool { return o.isSmi() || r.typeOf(o) == r.types.oddball }

func (r *reader) isString(o object) bool { return r.typeOf(o) < r.types.firstNonString }
