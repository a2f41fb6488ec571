package v8

import (
	"encoding/binary"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/remote"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// Machine code lies in an InstructionStream, which points to the Code that describes it, and back. A function
// does not lead to all its code, since a loop may have its own, and replaced code runs on.

// streamBefore returns the nearest InstructionStream that starts before an address, or 0.
func (r *reader) streamBefore(addr uint64) object {
	const furthest, alignment = 4 << 20, 16
	for end := addr &^ (alignment - 1); addr-end < furthest; {
		start := (end - 1) &^ (remote.PageSize - 1)
		h := r.heap()
		page := h.Bytes(start, end-start)
		if h.Failed || !r.process.Locate(start).IsGenerated {
			break
		}
		for at := len(page) - alignment; at >= 0; at -= alignment {
			if stream := object(start + uint64(at) + 1); r.isStream(stream, page[at:]) {
				return stream
			}
		}
		end = start
	}
	return 0
}

// isStream reports whether an InstructionStream starts with some bytes.
func (r *reader) isStream(o object, header []byte) bool {
	const addressBits = 48
	itsMap := object(binary.LittleEndian.Uint64(header))
	itsCode := object(binary.LittleEndian.Uint64(header[streamCode:]))
	hasPointers := itsMap.isPointer() && itsCode.isPointer() && (itsMap|itsCode)>>addressBits == 0
	return hasPointers && r.typeOf(o) == r.types.stream
}

// decodeStream returns the code in an InstructionStream if that covers the frame's address, or nil.
func (w *walk) decodeStream(stream object, f *frame) *code {
	const kindBits = 0xf
	h := w.heap()
	o := h.fieldOfType(stream, streamCode, h.types.code)
	start, size := stream.at(h.streamHeader), h.int32At(o, h.codeSize)
	c := &code{Range: interval.Range{Lo: start, Hi: start + size}}
	if !h.Require(h.field(o, h.codeStream) == stream && c.Contains(f.site())) {
		return nil
	}
	h.note(stream.at(0), streamCode+remote.WordSize)
	h.note(o.at(h.codeData), h.codePositions+remote.WordSize-h.codeData)
	switch h.int32At(o, h.codeFlags) & kindBits {
	case h.baselineKind:
		entering, _ := w.Cursor.Get(w.machine.closure) // the function may have no frame yet
		h.readBaseline(c, o, append(w.witnessesOf(f), w.functionOf(object(entering))))
	case h.baselineKind + 1:
		h.readOptimised(c, o, runtimes.V8Maglev)
	case h.baselineKind + 2:
		h.readOptimised(c, o, runtimes.V8TurboFan)
	default:
		c.kind, c.observed.Name = stub, "Stub:(generated)"
		if pattern, isRegExp := w.patternOf(o, f); isRegExp {
			c.kind, c.observed.Name = regExp, "RegExp:"+pattern
		}
		c.observed.Traits = dump.Traits{Runtime: runtimes.V8, IsStub: c.kind == stub}
	}
	c.observed.Bytes = h.block(start, size)
	return h.finish(c)
}
