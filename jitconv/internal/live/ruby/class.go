package ruby

import (
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/remote"
)

// mostVariables bounds the search among the instance variables of a class.
const mostVariables = 256

// qualifierOf returns what precedes the names of a class's methods, such as "Array#" or "File.".
// It is "" for a class without a name, and for the singleton class of a plain object.
func (t *thread) qualifierOf(class uint64) string {
	separator := "#"
	if t.isClass(class) && t.flagsOf(class)&t.singletonFlag != 0 {
		class, separator = t.fieldOf(class, t.classAttached, "__attached__"), "."
	}
	if !t.isClass(class) {
		return ""
	}
	path := t.fieldOf(class, t.className, "__classpath__")
	if t.flagsOf(path)&typeMask != typeString {
		return ""
	}
	name := t.text(path)
	if strings.HasPrefix(name, "#<") { // which has an address in it, and so differs in each run
		return ""
	}
	return name + separator
}

func (t *thread) isClass(value uint64) bool {
	kind := t.flagsOf(value) & typeMask
	return kind == typeClass || kind == typeModule
}

// fieldOf returns a class's field, or 0. Until 3.2, a hidden instance variable takes that field's place.
func (t *thread) fieldOf(class, offset uint64, variable string) uint64 {
	switch {
	case offset != 0:
		return t.r.Pointer(class + offset)
	case t.vmShapes != 0:
		return t.variableByShape(class, variable)
	}
	return t.variableInTable(class, variable)
}

// variableByShape follows the rb_shape_t of 3.2. Each shape adds one variable to those of its parent.
func (t *thread) variableByShape(class uint64, name string) uint64 {
	const threadVM, shapeSize, idAt, countAt, kindAt, parentAt, addsVariable = 32, 32, 8, 16, 24, 28, 1
	shapes := t.r.Pointer(t.r.Pointer(t.state+threadVM) + t.vmShapes)
	index := t.flagsOf(class) >> 32
	for range mostVariables {
		shape := t.r.Bytes(shapes+index*shapeSize, shapeSize)
		count := integer(shape, countAt)
		if count == 0 {
			break
		}
		if shape[kindAt] == addsVariable && t.isNamed(word(shape, idAt), name) {
			return t.r.Pointer(t.r.Pointer(class+t.classValues) + (count-1)*remote.WordSize)
		}
		index = integer(shape, parentAt)
	}
	return 0
}

// variableInTable searches the st_table of 3.1.
func (t *thread) variableInTable(class uint64, name string) uint64 {
	const extensionAt, countAt, entriesAt, entrySize, keyAt, valueAt = 24, 40, 48, 24, 8, 16
	variables := t.r.Pointer(t.r.Pointer(class+extensionAt) + t.extensionTable)
	if variables == 0 {
		return 0
	}
	entries := t.r.Pointer(variables + entriesAt)
	for i := range min(t.r.Pointer(variables+countAt), mostVariables) {
		if entry := t.r.Bytes(entries+i*entrySize, entrySize); t.isNamed(word(entry, keyAt), name) {
			return word(entry, valueAt)
		}
	}
	return 0
}

// isNamed reports whether an ID has a name. Some of Ruby's own IDs have none, which fails no reading.
func (t *thread) isNamed(id uint64, name string) bool {
	trial := t.objects
	return trial.nameOf(id) == name
}
