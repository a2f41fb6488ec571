package v8

import (
	"encoding/binary"
	"fmt"
	"unicode/utf8"
)

// wasmHeader is the first word of a module's file: "\0asm", and the version 1.
const wasmHeader = 1<<32 | 0x6d736100

// A wasmFile is what is needed of a module in WebAssembly's binary format.
type wasmFile struct {
	// declared is the number of functions that are not imported.
	declared uint64
	names    map[uint32]string
}

// nameOf returns a function's name as V8 spells it. V8 does not use the names of exports.
func (f *wasmFile) nameOf(index uint32) string {
	if name := f.names[index]; name != "" {
		return name
	}
	return fmt.Sprintf("wasm-function[%d]", index)
}

// A wasmCursor reads a part of a file in the process's memory. It skips the code, which is by far the largest part.
type wasmCursor struct {
	*heap
	at, end uint64
}

// number reads an unsigned LEB128. At a damaged one, it returns 0 and goes to the end.
func (c *wasmCursor) number() uint64 {
	value, size := binary.Uvarint(c.Bytes(c.at, min(binary.MaxVarintLen32, c.end-c.at)))
	if c.at += uint64(size); size <= 0 {
		c.at = c.end
	}
	return value
}

// part reads a length and skips that many bytes. It returns a cursor for those, which is empty if they are not there.
func (c *wasmCursor) part() *wasmCursor {
	length := c.number()
	if length > c.end-c.at {
		c.at, length = c.end, 0
	}
	c.at += length
	return &wasmCursor{c.heap, c.at - length, c.at}
}

// text reads a name, of which it returns the start.
func (c *wasmCursor) text() string {
	name := c.part()
	text := c.Bytes(name.at, min(name.end-name.at, longestName))
	if isWhole := len(text) < longestName; isWhole && !utf8.Valid(text) {
		return ""
	}
	return string(text)
}

// sections yields the id and the content of each section or subsection that follows.
func (c *wasmCursor) sections(yield func(uint64, *wasmCursor) bool) {
	const mostSections = 10_000
	for count := 0; c.at < c.end && c.Require(count < mostSections); count++ {
		if id := c.number(); !yield(id, c.part()) {
			return
		}
	}
}

// wasmFileAt reads a module's file. As in V8, only the first section called "name" counts.
func (h *heap) wasmFileAt(start, length uint64) (f wasmFile) {
	const headerSize, longestFile, customSection, functionSection = 8, 1 << 30, 0, 3
	if !h.Require(headerSize <= length && length <= longestFile) {
		return f
	}
	for id, section := range (&wasmCursor{h, start + headerSize, start + length}).sections {
		if id == functionSection {
			f.declared = section.number()
		} else if id == customSection && f.names == nil && section.text() == "name" {
			f.names = section.functionNames()
		}
	}
	return f
}

// functionNames reads the name section. Of two names for one function, the first counts.
func (c *wasmCursor) functionNames() map[uint32]string {
	const functionSubsection, mostBytes = 1, 64 << 20
	names, size := map[uint32]string{}, 0
	for id, list := range c.sections {
		if id != functionSubsection {
			continue
		}
		for left := min(list.number(), mostWasmFunctions); left > 0 && list.at < list.end; left-- {
			index, name := uint32(list.number()), list.text()
			if size += len(name); c.Require(size <= mostBytes) && names[index] == "" {
				names[index] = name
			}
		}
		break
	}
	return names
}
