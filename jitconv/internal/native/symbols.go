package native

import (
	"bytes"
	"cmp"
	"debug/elf"
	"math"
	"sort"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/bulk"
	"github.com/jitconv/jitconv/jitconv/internal/elfread"
)

type symbol struct {
	addr, size uint64
	// limit is where a symbol without a size ends at the latest.
	limit   uint64
	binding elf.SymBind
	// name runs on past its NUL, if it has one: most are never looked at.
	name []byte
}

func (s *symbol) text() []byte {
	name, _, _ := bytes.Cut(s.name, []byte{0})
	return name
}

type symbols []symbol

func symbolsOf(f *elf.File, data []byte, table *elf.Section) symbols {
	const longestName = 1 << 16
	machine := arch.Of(elfread.Target(f))
	all := make(symbols, 0, len(elfread.Content(table, data))/elf.Sym64Size)
	for s := range elfread.Symbols(f, data, table) {
		if s.NameAt == 0 || s.Name == 0 || s.Shndx == 0 || int(s.Shndx) >= len(f.Sections) {
			continue
		}
		section, kind := f.Sections[s.Shndx], elf.ST_TYPE(s.Info)
		// Assembly often has bare labels. Those that start with $ only tell ARM's code from its data.
		label := kind == elf.STT_NOTYPE && data[s.NameAt] != '$'
		if section.Flags&elf.SHF_EXECINSTR == 0 || kind != elf.STT_FUNC && kind != elf.STT_GNU_IFUNC && !label {
			continue
		}
		all = append(all, symbol{
			addr: s.Value &^ machine.ModeBit, size: s.Size, limit: section.Addr + section.Size,
			binding: elf.ST_BIND(s.Info), name: data[s.NameAt:min(len(data), s.NameAt+longestName)],
		})
	}
	return all
}

// fill names those of addrs that have no name yet.
func (all symbols) fill(names []string, addrs []uint64) {
	order := make([]bulk.Item, len(all))
	for i := range all {
		order[i] = bulk.Item{Key: all[i].addr, Value: uint64(i)}
	}
	new(bulk.Sorter).Sort(order)
	chosen := map[int]*symbol{} // among the aliases that end at an index
	for i, addr := range addrs {
		if names[i] != "" {
			continue
		}
		above := sort.Search(len(order), func(k int) bool { return order[k].Key > addr })
		best := chosen[above]
		if best == nil {
			best = all.lastOf(order[:above])
			chosen[above] = best
		}
		if best != nil && (addr-best.addr < best.size || best.size == 0 && addr < cmp.Or(best.limit, math.MaxUint64)) {
			names[i] = string(best.text())
		}
	}
}

// lastOf returns the best of the symbols at the last address in order, or nil.
func (all symbols) lastOf(order []bulk.Item) (best *symbol) {
	for k := len(order) - 1; k >= 0 && order[k].Key == order[len(order)-1].Key; k-- {
		if s := &all[order[k].Value]; best == nil || compareAliases(s, best) >= 0 {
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
