package v8

import (
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/remote"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// unknownOffset stands for a bytecode offset that is not known. A region of bytecode starts
// there, in the header of its array, so that a frame can name its function without a line.
const unknownOffset = entryOffset - 1

// addressIn returns the address of an offset in a BytecodeArray.
func (l *layout) addressIn(bytecode object, offset int) uint64 {
	return bytecode.at(l.bytecodeData) + uint64(offset)
}

// ownerOf returns the one of some SharedFunctionInfos that has a BytecodeArray.
// Bytecode does not point to its function.
func (h *heap) ownerOf(bytecode object, candidates []object) object {
	const unchanging = 40 // the later fields include the bytecode's age
	for _, shared := range candidates {
		if bytecode != 0 && h.bytecodeOf(shared) == bytecode {
			h.note(bytecode.at(0), unchanging)
			h.noteFunction(shared)
			return shared
		}
	}
	h.Require(false)
	return 0
}

// positionsOf returns those of a function's bytecode.
func (h *heap) positionsOf(f *function, bytecode object) []position {
	h.checkPositions(f, bytecode)
	return decodePositions(h.positionTableOf(bytecode), h.fit.positionShift)
}

// decodeBytecode returns a BytecodeArray as code, or nil.
func (r *reader) decodeBytecode(bytecode object, owners []object) *code {
	h := r.heap()
	c := &code{kind: interpreted, function: h.ownerOf(bytecode, owners)}
	length := h.length(bytecode)
	if !h.Require(length <= remote.MaxRead) {
		return nil
	}
	f := h.function(c.function)
	c.Range = interval.Range{Lo: h.addressIn(bytecode, unknownOffset), Hi: h.addressIn(bytecode, int(length))}
	positions := []position{{sourcePosition{noOffset, -1}, 0}}
	for _, p := range h.positionsOf(f, bytecode) {
		positions = append(positions, position{p.sourcePosition, p.code - unknownOffset})
	}
	c.describe(runtimes.V8Interpreted, runtimes.Interpreted, []scope{{function: f}}, positions)
	return h.finish(c)
}

// readBaseline describes the code that the baseline compiler has made of some bytecode.
func (h *heap) readBaseline(c *code, o object, owners []object) {
	bytecode := h.bytecodeIn(o)
	c.kind, c.function = baseline, h.ownerOf(bytecode, owners)
	f := h.function(c.function)
	instructions := instructionsIn(h.block(h.addressIn(bytecode, 0), h.length(bytecode)), h.bytecodeSizes)
	positions := toBaseline(h.positionsOf(f, bytecode), instructions, h.tableIn(h.field(o, h.codePositions)))
	c.describe(runtimes.V8Baseline, runtimes.Baseline, []scope{{function: f}}, positions)
}
