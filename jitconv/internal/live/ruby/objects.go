package ruby

import (
	"github.com/jitconv/jitconv/jitconv/internal/remote"
)

// An object starts with its flags, whose lowest bits are its type.
const (
	typeMask                                     = 0x1f
	typeClass, typeModule, typeString, typeArray = 2, 3, 5, 7
	// An internal object has its kind in four more bits.
	internalMask                                      = 0xf000 | typeMask
	internalSpecials, internalEntry, internalSequence = 0x201a, 0x601a, 0x701a
)

// An objects reads Ruby's strings, arrays and names.
type objects struct {
	*offsets
	r remote.Reader
	// names is as in [interpreter].
	names uint64
}

// isPointer reports whether a value may be an address, and so is no small integer, symbol, nil or false.
func isPointer(value uint64) bool {
	return value%remote.WordSize == 0 && remote.PageSize <= value && value < 1<<56
}

// flagsOf returns those of an object, or 0 for a value that is none.
func (o *objects) flagsOf(value uint64) uint64 {
	if !isPointer(value) {
		return 0
	}
	return o.r.Pointer(value)
}

// text reads the start of an RString.
func (o *objects) text(addr uint64) string {
	const longest, isOnHeap, lengthAt, pointerAt = 1024, 0x2000, 16, 24
	flags := o.flagsOf(addr)
	if !o.r.Require(flags&typeMask == typeString) {
		return ""
	}
	start, length := addr+o.stringEmbedded, o.r.Pointer(addr+lengthAt)
	if flags&isOnHeap != 0 {
		start = o.r.Pointer(addr + pointerAt)
	} else if o.stringEmbedded == lengthAt { // 3.1 has the length among the flags
		length = flags >> 14 & 0x1f
	}
	return string(o.r.Bytes(start, min(length, longest)))
}

// element reads one of an RArray.
func (o *objects) element(array, index uint64) uint64 {
	const isEmbedded, embeddedAt, lengthAt, pointerAt = 0x2000, 16, 16, 32
	flags := o.flagsOf(array)
	o.r.Require(flags&typeMask == typeArray)
	start := array + embeddedAt
	if flags&isEmbedded == 0 {
		o.r.Require(index < o.r.Pointer(array+lengthAt))
		start = o.r.Pointer(array + pointerAt)
	}
	return o.r.Pointer(start + index*remote.WordSize)
}

// nameOf returns the text of an ID. symbol.c keeps a string and a symbol for each, in an array of arrays.
func (o *objects) nameOf(id uint64) string {
	const inOneArray, scopeBits, aboveOperators = 512, 4, 1024
	serial := id
	if id >= aboveOperators {
		serial >>= scopeBits
	}
	pairs := o.element(o.r.Pointer(o.names), serial/inOneArray)
	return o.text(o.element(pairs, serial%inOneArray*2))
}

// findNames returns the address of ruby_global_symbols.ids, or 0. No build exports that variable, so this tries
// the variables around another one. The right one knows the names of the operators.
func (o *objects) findNames(near uint64) uint64 {
	const farthest, namesAt, fewestIDs, mostIDs = 16 << 10, 16, 128, 1 << 28
	for distance := uint64(0); distance < farthest; distance += remote.WordSize {
		for _, variable := range []uint64{near + distance, near - distance} {
			o.r.Failed, o.names = false, variable+namesAt
			count := o.r.Pointer(variable)
			if fewestIDs < count && count < mostIDs && o.nameOf('+') == "+" && o.nameOf('%') == "%" {
				return o.names
			}
		}
	}
	return 0
}
