package native

import (
	"bytes"
	"cmp"
	"debug/elf"
	"math"
	"sort"

	"github.com/jitconv/jitconv/jitconv/internal/bulk"
	"github.com/jitconv/jitconv/jitconv/internal/elfread"
)

type symbol struct {
	addr, size uint64
	// limit is where a symbol without a size ends at the latest.
	limit   uint64
	binding elf.SymBind
	thumb   bool
	// name runs on past its NUL, if it has one: most are never looked at.
	name []byte
}

func (s *symbol) text() []byte {
	name, _, _ := bytes.Cut(s.name, []byte{0})
	return name
}

// A symbolTable finds the function at an address.
type symbolTable struct {
	all []symbol
	// order holds indexes into all, keyed and sorted by address.
	order []bulk.Item
	// chosen holds the best of the aliases that end at an index into order.
	chosen map[int]*symbol
}

func newSymbolTable(all []symbol) *symbolTable {
	t := &symbolTable{all: all, order: bulk.Items(len(all)), chosen: map[int]*symbol{}}
	for i := range all {
		t.order[i] = bulk.Item{Key: all[i].addr, Value: uint64(i)}
	}
	new(bulk.Sorter).Sort(t.order)
	return t
}

// symbols returns the functions in a kind of symbol table, or nil if there is none.
func (img *image) symbols(kind elf.SectionType) *symbolTable {
	f, data, table := img.File, img.content.Data, img.SectionByType(kind)
	if table == nil {
		return nil
	}
	const longestName = 1 << 16
	all := make([]symbol, 0, len(elfread.Content(table, data))/elf.Sym64Size)
	for s := range elfread.Symbols(f, data, table) {
		if s.NameAt == 0 || s.Name == 0 || s.Shndx == 0 || int(s.Shndx) >= len(f.Sections) {
			continue
		}
		section, kind := f.Sections[s.Shndx], elf.ST_TYPE(s.Info)
		// Assembly often has bare labels. Those that start with $ only tell ARM's code from its data.
		label := kind == elf.STT_NOTYPE && data[s.NameAt] != '$'
		isCode := section.Flags&elf.SHF_EXECINSTR != 0 || section.Type == elf.SHT_NOBITS && kind == elf.STT_FUNC
		if !isCode || kind != elf.STT_FUNC && kind != elf.STT_GNU_IFUNC && !label {
			continue
		}
		all = append(all, symbol{
			addr: s.Value &^ img.machine.ModeBit, thumb: s.Value&img.machine.ModeBit != 0,
			size: s.Size, limit: section.Addr + section.Size,
			binding: elf.ST_BIND(s.Info), name: data[s.NameAt:min(len(data), s.NameAt+longestName)],
		})
	}
	return newSymbolTable(all)
}

// at returns the function that holds addr, or nil.
func (t *symbolTable) at(addr uint64) *symbol {
	above := sort.Search(len(t.order), func(k int) bool { return t.order[k].Key > addr })
	best := t.chosen[above]
	if best == nil {
		best = t.lastOf(t.order[:above])
		t.chosen[above] = best
	}
	if best == nil || !best.holds(addr) {
		return nil
	}
	return best
}

func (s *symbol) holds(addr uint64) bool {
	if s.size == 0 {
		return addr < cmp.Or(s.limit, math.MaxUint64)
	}
	return addr-s.addr < s.size
}

// lastOf returns the best of the symbols at the last address in order, or nil.
func (t *symbolTable) lastOf(order []bulk.Item) (best *symbol) {
	for k := len(order) - 1; k >= 0 && order[k].Key == order[len(order)-1].Key; k-- {
		if s := &t.all[order[k].Value]; best == nil || compareAliases(s, best) >= 0 {
			best = s
		}
	}
	return best
}

// compareAliases prefers, of two names for one address, the one that perf shows.
func compareAliases(a, b *symbol) int {
	prefer := func(test func(*symbol) bool) int {
		switch x, y := test(a), test(b); {
		case x == y:
			return 0
		case x:
			return 1
		}
		return -1
	}
	underscores := func(s *symbol) int { return len(s.text()) - len(bytes.TrimLeft(s.text(), "_")) }
	rank := cmp.Or(
		prefer(func(s *symbol) bool { return s.size > 0 }),
		prefer(func(s *symbol) bool { return s.binding != elf.STB_WEAK }),
		prefer(func(s *symbol) bool { return s.binding == elf.STB_GLOBAL }),
		underscores(b)-underscores(a),
	)
	if rank != 0 {
		return rank
	}
	return len(Demangle(string(a.text()))) - len(Demangle(string(b.text())))
}
