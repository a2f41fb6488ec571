package ruby

import (
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/live"
	"github.com/jitconv/jitconv/jitconv/internal/remote"
)

// A function is an instruction sequence that has been read, or a method that is written in C.
type function struct {
	live.Code
	identity
	file string
	// sightings counts the readings that have found the function still at its address.
	sightings atomic.Uint64
}

// A functionKey has a sequence, or else the ID of a method in C. One sequence may serve several classes.
type functionKey struct{ sequence, id, owner uint64 }

// An identity is the fields that tell a sequence from one that has taken its address. length is in words.
type identity struct {
	body, instructions, length, label, path, firstLine, lines uint64
}

// nativeMethod returns the code that stands for a method in C, or nil.
func (t *thread) nativeMethod(entry uint64) *live.Code {
	const definitionAt, calledAt = 16, 24
	t.r.Require(t.flagsOf(entry)&internalMask == internalEntry)
	key := functionKey{id: t.r.Pointer(entry + calledAt), owner: t.r.Pointer(entry + t.entryOwner)}
	if cached, isCached := t.in.functions.Load(key); isCached {
		return &cached.(*function).Code
	}
	id := t.r.Pointer(t.r.Pointer(entry+definitionAt) + t.definitionName)
	f := &function{Code: live.Code{Name: "rb::" + t.qualifierOf(key.owner) + t.nameOf(id)}}
	if t.r.Failed {
		return nil
	}
	t.in.functions.Store(key, f)
	return &f.Code
}

// functionOf returns that of an rb_iseq_t, or nil. owner is the class of the method that it is part of, or 0.
func (t *thread) functionOf(sequence, owner uint64) *function {
	const bodyAt, lengthAt, instructionsAt = 16, 4, 8
	header := t.r.Bytes(sequence, bodyAt+remote.WordSize)
	t.r.Require(word(header, 0)&internalMask == internalSequence)
	body := t.r.Bytes(word(header, bodyAt), t.bodyLines+lineFieldsSize)
	id := identity{
		body: word(header, bodyAt), instructions: word(body, instructionsAt), length: integer(body, lengthAt),
		label: word(body, t.bodyLabel), path: word(body, t.bodyPath), firstLine: integer(body, t.bodyFirstLine),
		lines: word(body, t.bodyLines),
	}
	key := functionKey{sequence: sequence, owner: owner}
	if cached, isCached := t.in.functions.Load(key); isCached && t.isStill(cached.(*function), id) {
		return cached.(*function)
	}
	f := &function{identity: id, file: t.fileOf(id.path)}
	f.Name = fmt.Sprintf("rb::%s at %s:%d", t.labelOf(body, owner), f.file, max(int32(id.firstLine), 0))
	f.Size, f.Rows = offsetOf(id.length+1, false), t.readLines(body, id.length, dump.Text(f.file)).rows
	if t.r.Failed {
		return nil
	}
	t.in.functions.Store(key, f)
	return f
}

// isStill reports whether a function is still at its address. A program that evaluates and frees code in a loop
// may get the same addresses for all parts of that code, so the file of a young function is compared too.
func (t *thread) isStill(f *function, id identity) bool {
	const lasting = 16
	return id == f.identity && (f.sightings.Add(1) > lasting || t.fileOf(id.path) == f.file)
}

// fileOf reads a pathobj. That is a string, or an array of the path as it was given and the real path.
func (t *thread) fileOf(path uint64) string {
	if t.flagsOf(path)&typeMask == typeArray {
		path = t.element(path, 0)
	}
	return t.text(path)
}

// labelOf returns a name as the backtraces of 3.4 spell it, such as "block in Parser#parse".
func (t *thread) labelOf(body []byte, owner uint64) string {
	label, method := t.text(word(body, t.bodyLabel)), t.text(word(body, t.bodyBaseLabel))
	if nesting, isInMethod := strings.CutSuffix(label, method); isInMethod {
		return nesting + t.qualifierOf(owner) + method
	}
	return label
}
