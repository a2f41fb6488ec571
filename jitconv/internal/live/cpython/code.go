package cpython

import (
	"bytes"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/live"
	"github.com/jitconv/jitconv/jitconv/internal/remote"
)

// A function is a code object that has been read. It does not change.
type function struct {
	live.Code
	addr uint64
	identity
	name, file string
	// isHidden is set for the code that 3.13 and later put between a class's caller and its __init__.
	isHidden bool
}

// An identity is the fields that tell a code object from one that has taken its address.
type identity struct {
	class, name, file, lines, firstLine, instructions, version uint64
}

// functionOf returns the function that a frame runs, or nil. callee is that of the frame before, or nil.
func (t *thread) functionOf(frame []byte, callee *function) *function {
	const tags = 3 // of a _PyStackRef
	addr := t.word(frame, frameCode) &^ tags
	if callee != nil && callee.addr == addr {
		return callee
	}
	id := t.identityOf(t.r.Bytes(addr, t.codeSize))
	if cached, isCached := t.functions.Load(addr); isCached && t.isStill(cached.(*function), id) {
		return cached.(*function)
	}
	f := t.readFunction(addr, id)
	if t.r.Failed {
		return nil
	}
	t.functions.Store(addr, f)
	return f
}

func (t *thread) identityOf(code []byte) identity {
	id := identity{
		class: t.word(code, objectType), name: t.word(code, codeName), file: t.word(code, codeFile),
		lines: t.word(code, codeLines), firstLine: t.small(code, codeFirstLine, 4),
		instructions: t.word(code, objectLength),
	}
	if t.minor < 11 {
		id.instructions = t.word(code, codeInstructions)
	}
	if t.has(codeVersion) {
		id.version = t.small(code, codeVersion, 4)
	}
	return id
}

// isStill reports whether a function is still at its address. A program that makes and frees code in a loop
// gets the same addresses for all parts of that code, so only a version or the texts tell the difference.
func (t *thread) isStill(f *function, id identity) bool {
	return id == f.identity && (id.version != 0 || t.text(id.name) == f.name && t.text(id.file) == f.file)
}

func (t *thread) readFunction(addr uint64, id identity) *function {
	const mostBytes = 16 << 20
	if !t.r.Require(t.r.Text(t.field(id.class, typeName)) == "code") {
		return nil
	}
	f := &function{addr: addr, identity: id, name: t.text(id.name), file: t.text(id.file)}
	f.Name, f.isHidden = "py::"+f.name+":"+f.file, f.name == "__init__" && f.file == f.name
	if t.minor < 11 {
		f.Size = t.field(id.instructions, objectLength)
	} else {
		f.Size = id.instructions * instructionSize
	}
	t.r.Require(0 < f.Size && f.Size <= mostBytes && f.Size%instructionSize == 0)
	lines := lineTable{minor: t.minor, file: dump.Text(f.file), firstLine: int(int32(id.firstLine)), size: f.Size}
	lines.data = bytes.Clone(t.r.Bytes(id.lines+t.at[bytesStart], t.field(id.lines, objectLength)))
	f.Rows = lines.rows
	return f
}

// text reads the start of a str object, as UTF-8.
func (t *thread) text(addr uint64) string {
	const longest = 1024
	header := t.r.Bytes(addr, t.at[textASCIIStart])
	state, length := t.small(header, textState, 4), min(t.word(header, textLength), longest)
	width := state >> t.at[textKindBit] & 7
	isCompact, isASCII := state>>t.at[textCompactBit]&1 != 0, state>>t.at[textASCIIBit]&1 != 0
	if !t.r.Require(width == 1 || width == 2 || width == 4) {
		return ""
	}
	start := addr + t.at[textWideStart]
	if !isCompact { // an instance of a subclass
		start = t.r.Pointer(start)
	} else if isASCII {
		start = addr + t.at[textASCIIStart]
	}
	data := t.r.Bytes(start, length*width)
	var text strings.Builder
	text.Grow(len(data))
	for at := uint64(0); at < uint64(len(data)); at += width {
		appendCharacter(&text, rune(remote.Field{Offset: at, Size: width}.In(data)))
	}
	return text.String()
}

func appendCharacter(text *strings.Builder, r rune) {
	const escapes = 0xdc00 // Python adds this to each byte of a file's name that is no UTF-8
	if escapes+0x80 <= r && r <= escapes+0xff {
		text.WriteByte(byte(r - escapes))
	} else {
		text.WriteRune(r)
	}
}
