package resolve

import (
	"github.com/jitconv/jitconv/jitconv/internal/bulk"
)

// A dump's names lie far apart, between the code. Numbering, measuring and writing them would each wait for memory
// at every name, so they are first copied into one arena, in the order of the symbols.
type arena struct {
	text []byte
	// starts has one more element than there are symbols. It is nil if the names have not been gathered.
	starts []int
}

// gatherNames fills the arena, unless the pieces of regions would repeat more text than the dump has.
func (t *Table) gatherNames() {
	starts := bulk.Make[int](len(t.Symbols)+1, len(t.Symbols)+1)
	for i := range t.Symbols {
		starts[i+1] = starts[i] + len(t.Dump.Name(t.Region(&t.Symbols[i])))
	}
	size := starts[len(t.Symbols)]
	if size > len(t.Dump.Data) {
		return
	}
	text := bulk.Make[byte](size, size)
	bulk.Halves(len(t.Symbols), func(from, to int) {
		for i := from; i < to; i++ {
			copy(text[starts[i]:], t.Dump.Name(t.Region(&t.Symbols[i])))
		}
	})
	t.names = arena{text, starts}
}

// AppendNameAt is [Table.AppendName] for the symbol with an index. It is faster for a pass over all symbols.
func (t *Table) AppendNameAt(dst []byte, i int) []byte {
	if t.names.starts == nil {
		return t.AppendName(dst, &t.Symbols[i])
	}
	return t.Symbols[i].marks.appendTo(append(dst, t.names.text[t.names.starts[i]:t.names.starts[i+1]]...))
}
