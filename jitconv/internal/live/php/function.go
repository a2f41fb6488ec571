package php

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/live"
	"github.com/jitconv/jitconv/jitconv/internal/remote"
)

// A function is a zend_function that has been read.
type function struct {
	// code is nil for the functions that PHP makes up for its own ends.
	code *live.Code
	// instructions is the address of the first one, or 0 for an internal function.
	instructions uint64
	names
	// certainIn is the request until whose end the function stays at its addresses, or 0.
	certainIn uint64
	// readAt is when the function's lines were read.
	readAt uint64
	// startsFiber is set for the function that PHP makes up for the outermost frame of a fiber.
	startsFiber bool
}

// An identity is the fields that tell functions apart. An address would not do: each closure object has a copy.
type identity struct {
	name, class, file, instructions, length, firstLine, lastLine uint64
}

// names holds the texts that an identity points to. The code outside all functions has only a file.
type names struct{ name, class, file string }

// A version is all that the dump says of a function. A server without opcache compiles the same one for each request.
type version struct{ name, lines string }

var madeUp, fiberStart = &function{}, &function{startsFiber: true}

// functionAt returns the function at an address. The result makes no sense if the reading has failed.
func (t *thread) functionAt(addr uint64) *function {
	if t.confirmed[addr] == nil {
		t.confirmed[addr] = t.lookUp(addr)
	}
	return t.confirmed[addr]
}

func (t *thread) lookUp(addr uint64) *function {
	const mostFunctions, userType, evalType = 1 << 16, 2, 4
	common := t.r.Bytes(addr, t.commonSize)
	id := identity{name: t.functionName.In(common), class: t.functionClass.In(common)}
	kind := t.functionType.In(common)
	switch {
	case addr == t.pass, t.functionFlags.In(common)&t.trampolineFlag != 0:
		return madeUp
	case kind == t.internalType && id.name == 0:
		return fiberStart
	case kind != t.internalType:
		t.r.Require(kind == userType || kind == evalType)
		code := t.r.Bytes(addr, t.codeSize)
		id.file, id.instructions, id.length = t.codeFile.In(code), t.codeInstructions.In(code), t.codeLength.In(code)
		id.firstLine, id.lastLine = t.codeFirstLine.In(code), t.codeLastLine.In(code)
	}
	if known := t.functions[id]; known != nil && t.isStill(known, id) {
		return known
	}
	f := &function{instructions: id.instructions, names: t.namesOf(id), readAt: t.now}
	if f.code = t.codeOf(f.names.spell(id.firstLine), f.file, id); t.r.Failed {
		return madeUp
	}
	if len(t.functions) >= mostFunctions {
		clear(t.functions)
		clear(t.versions)
	}
	t.functions[id] = f
	return f
}

// isStill reports whether a function is still at its addresses. Each request frees all code, and the next one gets
// the same addresses, so only the texts tell the difference. Closures and the code of files are freed even sooner.
func (t *thread) isStill(f *function, id identity) bool {
	if isInternal := id.file == 0; isInternal || f.certainIn != 0 && f.certainIn == t.request {
		return true
	}
	if f.mayHaveBeenEdited(t.now) || f.names != t.namesOf(id) {
		return false
	}
	if f.name != "" && !f.isClosure() {
		f.certainIn = t.request
	}
	return true
}

// mayHaveBeenEdited reports whether the lines are due to be read again. An edit may move lines within a function, and
// change nothing else. Reading all instructions costs too much for each sample, and more the more they are.
func (f *function) mayHaveBeenEdited(now uint64) bool {
	const shortestTrust, trustForEachByte = dump.Second / 4, 500
	return now > f.readAt+max(shortestTrust, f.code.Size*trustForEachByte)
}

func (n names) isClosure() bool { return strings.Contains(n.name, "{closure") }

func (t *thread) namesOf(id identity) names {
	n := names{name: t.text(id.name), file: t.text(id.file)}
	if id.class != 0 && id.name != 0 { // a file that a method includes has that method's class
		n.class = t.text(t.r.Number(id.class, t.className))
	}
	return n
}

// spell returns the name in the dump, as in php::App\Cart::total:/srv/Cart.php. It is the same in all versions.
func (n names) spell(firstLine uint64) string {
	name := n.name
	if name == "" {
		name = "{main}"
	} else if n.isClosure() {
		name = fmt.Sprintf("{closure@%d}", firstLine)
	}
	if n.class != "" {
		name = n.class + "::" + name
	}
	if n.file != "" {
		name += ":" + n.file
	}
	return "php::" + name
}

// text reads the start of a zend_string, or nothing at 0. It stops at a zero byte, as in an anonymous class's name.
func (t *thread) text(addr uint64) string {
	const longest = 1024
	if addr == 0 {
		return ""
	}
	text, _, _ := bytes.Cut(t.r.Bytes(addr+t.textStart, min(t.r.Number(addr, t.textLength), longest)), []byte{0})
	return string(text)
}

// codeOf reads a function's lines. It returns the same code as before if the function has only been compiled again.
func (t *thread) codeOf(name, file string, id identity) *live.Code {
	const mostInstructions, sizeOfInternal = 1 << 19, 2
	if id.file == 0 {
		return &live.Code{Name: name, Size: sizeOfInternal}
	}
	if !t.r.Require(0 < id.length && id.length <= mostInstructions) {
		return nil
	}
	size := id.length * t.instructionSize
	instructions := t.r.Bytes(id.instructions, size)
	var rows []dump.Line
	var lines []byte
	for at := uint64(0); at < uint64(len(instructions)); at += t.instructionSize {
		row := t.rowOf(instructions[at:], file)
		lines = binary.AppendUvarint(lines, t.instructionLine.In(instructions[at:]))
		if row.Call != nil {
			lines = append(lines, row.Call.Function...)
		}
		if last := len(rows) - 1; last < 0 || rows[last].Line != row.Line || rows[last].Call != row.Call {
			row.Offset = at
			rows = append(rows, row)
		}
	}
	v := version{name, string(lines)}
	if t.versions[v] == nil && !t.r.Failed {
		t.versions[v] = &live.Code{Name: name, Size: size, Rows: func() []dump.Line { return rows }}
	}
	return t.versions[v]
}

// rowOf returns an instruction's position. A call that has no frame counts as an inlined one.
func (t *thread) rowOf(instruction []byte, file string) dump.Line {
	row := dump.Line{File: dump.Text(file), Line: uint32(t.instructionLine.In(instruction))}
	opcode := t.instructionOpcode.In(instruction)
	if t.firstFrameless == 0 || opcode < t.firstFrameless || opcode > t.lastFrameless {
		return row
	}
	callee := t.r.Pointer(t.r.Pointer(t.frameless) + remote.WordSize*t.instructionExtra.In(instruction))
	name := names{name: t.text(t.r.Number(callee, t.functionName))}.spell(0)
	return dump.Line{Call: &dump.Call{Function: dump.Text(name), From: row}}
}
