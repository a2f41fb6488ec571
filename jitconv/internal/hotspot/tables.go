package hotspot

import (
	"cmp"
	"strings"
)

// tables are those in which HotSpot describes its own types to debuggers.
type tables struct {
	fields map[member]declaration
	types  map[string]class
	// missing lists what has been asked for in vain.
	missing []string
}

type member struct{ class, name string }

type declaration struct {
	typeName string
	offset   uint64
}

type class struct {
	base string
	size uint64
}

// ExportPrefix starts the names of the variables in libjvm.so that lead to its tables.
const ExportPrefix = "gHotSpotVM"

// A tableReader reads one of them.
type tableReader struct {
	*reader
	exports map[string]uint64
	// kind is the part of its variables' names that follows the prefix.
	kind string
}

func (t tableReader) variable(name string) uint64 {
	return t.pointer(t.exports[ExportPrefix+t.kind+name])
}

func (t tableReader) column(name string) field {
	return field{t.variable("Entry" + name + "Offset"), wordSize}
}

// rows yields the address of each, and the type that it tells of.
func (t tableReader) rows(yield func(row uint64, typeName string) bool) {
	const most = 1 << 14
	row, stride, name := t.variable("s"), t.variable("EntryArrayStride"), t.column("TypeName")
	for range most {
		text := t.number(row, name)
		if text == 0 || !yield(row, t.text(text)) {
			return
		}
		row += stride
	}
	t.failed = true
}

func readTables(r *reader, exports map[string]uint64) *tables {
	t := &tables{fields: map[member]declaration{}, types: map[string]class{}}
	textOrNone := func(addr uint64) string {
		if addr == 0 {
			return ""
		}
		return r.text(addr)
	}

	structs := tableReader{r, exports, "Struct"}
	name, typeName := structs.column("FieldName"), structs.column("TypeString")
	offset, address := structs.column("Offset"), structs.column("Address")
	for row, owner := range structs.rows {
		place := cmp.Or(r.number(row, address), r.number(row, offset))
		t.fields[member{owner, r.text(r.number(row, name))}] = declaration{textOrNone(r.number(row, typeName)), place}
	}

	types := tableReader{r, exports, "Type"}
	base, size := types.column("SuperclassName"), types.column("Size")
	for row, name := range types.rows {
		t.types[name] = class{textOrNone(r.number(row, base)), r.number(row, size)}
	}
	return t
}

// optional returns the first of some fields, each given as Class::name, that the JVM has.
func (t *tables) optional(names ...string) field {
	const mostBases = 8
	for _, name := range names {
		at := strings.LastIndex(name, "::")
		m := member{name[:at], name[at+len("::"):]}
		for range mostBases {
			if d, exists := t.fields[m]; exists {
				return field{d.offset, t.widthOf(d.typeName)}
			}
			m.class = t.types[m.class].base
		}
	}
	return field{}
}

// field is optional for one that jitconv cannot do without.
func (t *tables) field(names ...string) field {
	f := t.optional(names...)
	if !f.exists() {
		t.missing = append(t.missing, names[0])
	}
	return f
}

// widthOf returns that of an integer type. All else is a pointer, or is only wanted for its offset.
func (t *tables) widthOf(typeName string) uint64 {
	if size := t.types[strings.TrimPrefix(typeName, "volatile ")].size; size > 0 && size < wordSize {
		return size
	}
	if strings.HasSuffix(typeName, "char") { // of which some kinds are not listed
		return 1
	}
	return wordSize
}

// sizeOf returns that of the first of some types that the JVM has.
func (t *tables) sizeOf(names ...string) uint64 {
	const largest = 1024
	for _, name := range names {
		if size := t.types[name].size; size > 0 && size <= largest {
			return size
		}
	}
	t.missing = append(t.missing, names[0])
	return 0
}
