package ruby

import (
	"fmt"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/live"
	"github.com/jitconv/jitconv/jitconv/internal/remote"
)

// A function is an instruction sequence that has been read, or a method that is written in C.
type function struct {
	live.Code
	identity
	file string
	// isLasting is set for code within a method that a file has defined. Ruby only frees that with the method.
	isLasting bool
}

// A functionKey has a sequence, or else the ID of a method in C. One sequence may serve several classes.
type functionKey struct{ sequence, id, owner uint64 }

// An identity is the fields that tell a sequence from one that has taken its address. length is in words.
type identity struct {
	body, instructions, length, label, path, firstLine, lines uint64
}

// These are fields of an rb_method_entry_t.
const entryDefinition, entryCalledAs = 16, 24

// nativeMethod returns the code that stands for a method in C, or nil.
func (t *thread) nativeMethod(entry uint64) *live.Code {
	t.r.Require(t.flagsOf(entry)&internalMask == internalEntry)
	key := functionKey{id: t.r.Pointer(entry + entryCalledAs), owner: t.r.Pointer(entry + t.entryOwner)}
	if cached, isCached := t.in.functions.Load(key); isCached {
		return &cached.(*function).Code
	}
	id := t.r.Pointer(t.r.Pointer(entry+entryDefinition) + t.definitionName)
	f := &function{Code: live.Code{Name: "rb::" + t.qualifierOf(key.owner) + t.nameOf(id)}}
	if t.r.Failed {
		return nil
	}
	t.in.functions.Store(key, f)
	return &f.Code
}

// A call is a sequence, and the entry of the method that it runs in.
type call struct{ sequence, entry uint64 }

// A sighting is a lasting function, and when it was last found at its address.
type sighting struct {
	*function
	time uint64
}

// functionAt returns the function that a frame runs, or nil. Ruby's stacks are deep and their objects scattered,
// so a lasting function that still has the frame's pc is only looked at now and then.
func (t *thread) functionAt(c call, pc uint64) *function {
	const betweenLooks, mostSightings = dump.Second / 4, 4096
	seen, wasSeen := t.sightings[c]
	if wasSeen && t.now < seen.time+betweenLooks && seen.positionOf(pc) <= seen.length {
		return seen.function
	}
	f := t.functionOf(c.sequence, t.ownerOf(c.entry))
	if len(t.sightings) >= mostSightings {
		clear(t.sightings)
	}
	if f != nil && f.isLasting && !t.r.Failed {
		t.sightings[c] = sighting{f, t.now}
	}
	return f
}

// positionOf returns how many words of the code precede an address.
func (f *function) positionOf(pc uint64) uint64 { return (pc - f.instructions) / remote.WordSize }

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
	f.isLasting = owner != 0 && !t.isEvaluated(id.path)
	f.Name = fmt.Sprintf("rb::%s at %s:%d", t.labelOf(body, owner), f.file, max(int32(id.firstLine), 0))
	f.Size, f.Rows = offsetOf(id.length+1, false), t.readLines(body, id.length, dump.Text(f.file)).rows
	if t.r.Failed {
		return nil
	}
	t.in.functions.Store(key, f)
	return f
}

// isStill reports whether a function is still at its address. A program that evaluates and frees code in a loop
// may get the same addresses for all parts of that code, so only the file's name tells the difference.
func (t *thread) isStill(f *function, id identity) bool {
	return id == f.identity && (f.isLasting || t.fileOf(id.path) == f.file)
}

// isEvaluated reports whether a pathobj lacks a real path, as that of a string which has been evaluated does.
func (t *thread) isEvaluated(path uint64) bool {
	return t.flagsOf(path)&typeMask == typeArray && !isPointer(t.element(path, 1))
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
