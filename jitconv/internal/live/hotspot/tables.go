package hotspot

import (
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/live"
	"github.com/jitconv/jitconv/jitconv/internal/remote"
)

// tables are the VMStructs and VMTypes (vmStructs.cpp), in which HotSpot describes its own types to debuggers.
type tables struct {
	fields map[member]declaration
	types  map[string]class
	// missing lists the fields and types that a layout needs, and that the tables lack.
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

// exportPrefix starts the names of the variables in libjvm.so that lead to its tables.
const exportPrefix = "gHotSpotVM"

// A tableReader reads one of the two tables.
type tableReader struct {
	*remote.Reader
	process *live.Process
	// kind is the part of the table's variable names that follows the prefix.
	kind string
}

func (t tableReader) variable(name string) uint64 {
	return t.Pointer(t.process.Address(exportPrefix + t.kind + name))
}

func (t tableReader) column(name string) field {
	return remote.Word(t.variable("Entry" + name + "Offset"))
}

// rows yields the address of each row, and the name of the type that the row describes.
func (t tableReader) rows(yield func(row uint64, typeName string) bool) {
	const most = 1 << 14
	row, stride, name := t.variable("s"), t.variable("EntryArrayStride"), t.column("TypeName")
	for range most {
		text := t.Number(row, name)
		if text == 0 || !yield(row, t.Text(text)) {
			return
		}
		row += stride
	}
	t.Failed = true
}

func readTables(r *remote.Reader, p *live.Process) *tables {
	t := &tables{fields: map[member]declaration{}, types: map[string]class{}}
	textOrNone := func(addr uint64) string {
		if addr == 0 {
			return ""
		}
		return r.Text(addr)
	}

	structs := tableReader{r, p, "Struct"}
	name, typeName := structs.column("FieldName"), structs.column("TypeString")
	offset, address := structs.column("Offset"), structs.column("Address")
	for row, owner := range structs.rows {
		d := declaration{textOrNone(r.Number(row, typeName)), r.Number(row, offset)}
		if static := r.Number(row, address); static != 0 {
			d.offset = static - p.Base
		}
		t.fields[member{owner, r.Text(r.Number(row, name))}] = d
	}

	types := tableReader{r, p, "Type"}
	base, size := types.column("SuperclassName"), types.column("Size")
	for row, name := range types.rows {
		t.types[name] = class{textOrNone(r.Number(row, base)), r.Number(row, size)}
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
				return field{Offset: d.offset, Size: t.widthOf(d.typeName)}
			}
			m.class = t.types[m.class].base
		}
	}
	return field{}
}

// field is like optional, for a field that the reader cannot do without.
func (t *tables) field(names ...string) field {
	f := t.optional(names...)
	if !f.Exists() {
		t.missing = append(t.missing, names[0])
	}
	return f
}

// widthOf returns the size of an integer type. Any other type is a pointer, or only its offset matters.
func (t *tables) widthOf(typeName string) uint64 {
	if size := t.types[strings.TrimPrefix(typeName, "volatile ")].size; size > 0 && size < wordSize {
		return size
	}
	if strings.HasSuffix(typeName, "char") { // VMTypes lacks some kinds of char
		return 1
	}
	return wordSize
}

// sizeOf returns the size of the first of some types that the JVM has.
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
