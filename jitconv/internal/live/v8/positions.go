package v8

import (
	"encoding/binary"
	"iter"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/remote"
)

// A sourcePosition is an offset in a script, and the inlined call that it lies in.
// V8's codegen/source-position.h has its bits.
type sourcePosition struct {
	// script is noOffset if it is unknown.
	script int
	// inlining is the index of a call, or -1 for the function's own code.
	inlining int
}

const noOffset = -1

func unpackPosition(bits uint64) sourcePosition {
	const offsetAt, offsetMask, inliningAt, inliningMask = 1, 1<<30 - 1, 31, 1<<16 - 1
	return sourcePosition{int(bits>>offsetAt&offsetMask) - 1, int(bits>>inliningAt&inliningMask) - 1}
}

// A position is where the code from an offset on comes from.
type position struct {
	sourcePosition
	code int
}

// entryOffset is the bytecode offset of the check that V8 makes as a function is entered.
const entryOffset = -1

// decodePositions decodes a table from V8's codegen/source-position-table.cc. Each entry is the steps of the
// code offset and of the source position. The first has some flags in its lowest bits.
func decodePositions(table []byte, flagBits int) (all []position) {
	const longestStep = 1 << 30
	code, bits := entryOffset, int64(0)
	for len(table) > 0 && flagBits > 0 {
		codeStep, codeSize := binary.Uvarint(table)
		sourceStep, sourceSize := binary.Varint(table[max(codeSize, 0):])
		if codeSize <= 0 || sourceSize <= 0 || codeStep > longestStep {
			return nil
		}
		code, bits = code+int(codeStep>>flagBits), bits+sourceStep
		all, table = append(all, position{unpackPosition(uint64(bits)), code}), table[codeSize+sourceSize:]
	}
	return all
}

// positionTableOf returns that of a BytecodeArray. It is empty if V8 has put off making it.
func (h *heap) positionTableOf(bytecode object) []byte {
	return h.tableIn(h.field(bytecode, h.bytecodePositions))
}

// tableIn returns the bytes in an array, which may be missing.
func (h *heap) tableIn(o object) []byte {
	if h.isMissing(o) {
		return nil
	}
	class := h.typeOf(o)
	h.Require(class == h.types.byteArray || class == h.types.trustedByteArray)
	return h.bytesOf(o)
}

// bytecodeSizesSymbol names a table with the size of each instruction, for operands of one, two and four bytes.
const bytecodeSizesSymbol = "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE"

// instructionsIn yields the offset of each instruction in some bytecode, as far as that is sound.
func instructionsIn(bytecode, sizes []byte) iter.Seq[int] {
	const scales, prefixes = 3, 4 // Wide and ExtraWide, and the same two for a debugger
	opcodes := len(sizes) / scales
	return func(yield func(int) bool) {
		for at := 0; at < len(bytecode) && yield(at); {
			scale := 0
			if bytecode[at] < prefixes {
				scale, at = 1+int(bytecode[at]&1), at+1
			}
			if at == len(bytecode) || int(bytecode[at]) >= opcodes {
				return
			}
			at += max(int(sizes[scale*opcodes+int(bytecode[at])]), 1)
		}
	}
}

// toBaseline moves the positions of some bytecode to the machine code that the baseline compiler has made of it.
// lengths holds the size of the prologue, and then that of each instruction's code. It returns nil unless they fit.
func toBaseline(positions []position, instructions iter.Seq[int], lengths []byte) (moved []position) {
	offsets := slices.AppendSeq([]int{entryOffset}, instructions)
	machineOffset := 0
	for _, offset := range offsets {
		length, size := binary.Uvarint(lengths)
		if size <= 0 || length > remote.MaxRead {
			return nil
		}
		for len(positions) > 0 && positions[0].code <= offset {
			moved, positions = append(moved, position{positions[0].sourcePosition, machineOffset}), positions[1:]
		}
		machineOffset, lengths = machineOffset+int(length), lengths[size:]
	}
	if len(lengths) > 0 {
		return nil
	}
	return moved
}
