package native

import (
	"cmp"
	"debug/elf"
	"math"
	"sort"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/bulk"
	"github.com/jitconv/jitconv/jitconv/internal/elfread"
)

type symbol struct {
	addr, size uint64
	// limit is where a symbol without a size ends: at the next one, or with its section.
	limit      uint64
	isFunction bool
	binding    elf.SymBind
	thumb      bool
	name       string
}

// A symbolTable finds the function at an address. Few of its symbols are ever needed,
// so it only holds where they are.
type symbolTable struct {
	// order holds what decode takes, keyed and sorted by address.
	order  []bulk.Item
	decode func(bulk.Item) *symbol
	// chosen holds the best of the aliases that end at an index into order.
	chosen map[int]*symbol
}

func newSymbolTable(all []bulk.Item, decode func(bulk.Item) *symbol) *symbolTable {
	new(bulk.Sorter).Sort(all)
	return &symbolTable{all, decode, map[int]*symbol{}}
}

// share returns a table with the same symbols, for another goroutine. A lookup writes to its table.
func (t *symbolTable) share() *symbolTable { return &symbolTable{t.order, t.decode, map[int]*symbol{}} }

// symbols returns the functions in a kind of symbol table, or nil if there is none.
func (img *image) symbols(kind elf.SectionType) *symbolTable {
	data, section, modeBit := img.content.Data, img.SectionByType(kind), img.machine.ModeBit
	if section == nil {
		return nil
	}
	table := elfread.NewSymbolTable(img.File, data, section)
	functions := make([]bulk.Item, 0, table.Len())
	for i := range table.Len() {
		if s := table.At(i); img.isFunction(&s) {
			functions = append(functions, bulk.Item{Key: s.Value &^ modeBit, Value: uint64(i)})
		}
	}
	return newSymbolTable(functions, func(item bulk.Item) *symbol {
		const longestName = 1 << 16
		s := table.At(int(item.Value))
		section := img.Sections[s.Shndx]
		return &symbol{
			addr: item.Key, thumb: s.Value&modeBit != 0, size: s.Size, limit: section.Addr + section.Size,
			binding: elf.ST_BIND(s.Info), isFunction: elf.ST_TYPE(s.Info) != elf.STT_NOTYPE, name: string(s.Text(data, longestName)),
		}
	})
}

func (img *image) isFunction(s *elfread.Symbol) bool {
	if s.NameAt == 0 || s.Name == 0 || s.Shndx == 0 || int(s.Shndx) >= len(img.Sections) {
		return false
	}
	section, kind := img.Sections[s.Shndx], elf.ST_TYPE(s.Info)
	isCode := section.Flags&elf.SHF_EXECINSTR != 0 || section.Type == elf.SHT_NOBITS && kind == elf.STT_FUNC
	// Assembly often has bare labels. Those that start with $ only tell ARM's code from its data.
	return isCode && (kind == elf.STT_FUNC || kind == elf.STT_GNU_IFUNC || kind == elf.STT_NOTYPE && img.content.Data[s.NameAt] != '$')
}

// at returns the function that holds addr, or nil.
func (t *symbolTable) at(addr uint64) *symbol {
	above := sort.Search(len(t.order), func(k int) bool { return t.order[k].Key > addr })
	best := t.chosen[above]
	if best == nil {
		best = t.lastOf(t.order[:above])
		if best != nil && above < len(t.order) {
			best.limit = min(best.limit, t.order[above].Key)
		}
		t.chosen[above] = best
	}
	if best == nil || !best.holds(addr) {
		return nil
	}
	return best
}

// hasCode reports whether a function is known to start at s. A bare label may lie within one.
func (s *symbol) hasCode() bool { return s.size > 0 || s.isFunction }

// reach returns how many bytes of code may belong to s.
func (s *symbol) reach() uint64 {
	const longestGuess = 64 << 10
	return cmp.Or(s.size, min(s.limit-s.addr, longestGuess))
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
		if s := t.decode(order[k]); best == nil || compareAliases(s, best) >= 0 {
			best = s
		}
	}
	return best
}

// compareAliases prefers, of two names for one address, the one that perf shows.
func compareAliases(a, b *symbol) int {
	strength := map[elf.SymBind]int{elf.STB_WEAK: -1, elf.STB_GLOBAL: 1}
	underscores := func(s *symbol) int { return len(s.name) - len(strings.TrimLeft(s.name, "_")) }
	rank := cmp.Or(
		cmp.Compare(min(a.size, 1), min(b.size, 1)), // any size is better than none
		strength[a.binding]-strength[b.binding],
		underscores(b)-underscores(a),
	)
	if rank != 0 {
		return rank
	}
	return len(Demangle(a.name)) - len(Demangle(b.name))
}
