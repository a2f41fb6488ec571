package native

import (
	"bytes"
	"cmp"
	"debug/elf"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/elfread"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
)

// A stub is an entry of the PLT, which jumps to a function in another file.
type stub struct {
	interval.Range
	target relocation
}

// A relocation fills a slot of the GOT with the address of a function.
type relocation struct {
	slot uint64
	kind uint32
	// symbol is its index in .dynsym. Where that is 0, the function is the one
	// that the code at resolver picks.
	symbol   uint32
	resolver uint64
}

// stubName returns the name of the stub at addr, or "".
func (b *Binary) stubName(addr uint64) string {
	stubs := b.file.stubs()
	i := slices.IndexFunc(stubs, func(s stub) bool { return s.Contains(addr) })
	if i < 0 {
		return ""
	}
	if name := b.file.dynamicName(stubs[i].target.symbol); name != "" {
		return name + "@plt"
	}
	if resolver := b.symbolAt(stubs[i].target.resolver); resolver != nil && resolver.name != "" {
		return resolver.name + "@plt"
	}
	return ""
}

func (img *image) dynamicName(index uint32) string {
	const longest = 1 << 16
	section := img.SectionByType(elf.SHT_DYNSYM)
	if section == nil || index == 0 {
		return ""
	}
	table := elfread.NewSymbolTable(img.File, img.content.Data, section)
	if int(index) >= table.Len() {
		return ""
	}
	if s := table.At(int(index)); s.NameAt != 0 {
		return string(s.Text(img.content.Data, longest))
	}
	return ""
}

func (img *image) readStubs() (stubs []stub) {
	if img.machine.ABI == nil {
		return nil
	}
	layout := img.machine.ABI.PLT
	// Stubs come in the order of their slots, which is not that of the relocations.
	lazy := slices.DeleteFunc(img.relocations(".plt"), func(r relocation) bool { return !slices.Contains(layout.Relocations, r.kind) })
	slices.SortFunc(lazy, func(a, b relocation) int { return cmp.Compare(a.slot, b.slot) })
	for _, name := range []string{".plt", ".plt.sec"} {
		section := img.Section(name)
		if section == nil || len(lazy) == 0 {
			continue
		}
		header, size, count := layout.HeaderSize, layout.EntrySize, uint64(len(lazy))
		if name == ".plt.sec" || img.segment(elf.PT_DYNAMIC) == nil {
			header = 0
		}
		if (section.Size-header)%count == 0 { // branch protection makes them longer
			size = (section.Size - header) / count
		}
		for i, r := range lazy {
			start := section.Addr + header + uint64(i)*size
			stubs = append(stubs, stub{interval.Range{Lo: start, Hi: min(start+size, section.Addr+section.Size)}, r})
		}
	}
	return append(stubs, img.eagerStubs()...)
}

// eagerStubs returns those in x86-64's .plt.got, which are in no order. Each jumps
// through its slot.
func (img *image) eagerStubs() (stubs []stub) {
	const jumpThrough, jumpSize = "\xff\x25", 6
	section, code := img.Section(".plt.got"), img.bytesOf(".plt.got")
	if len(code) == 0 || img.Machine != elf.EM_X86_64 {
		return nil
	}
	bySlot := map[uint64]relocation{}
	for _, r := range img.relocations(".dyn") {
		if r.symbol != 0 {
			bySlot[r.slot] = r
		}
	}
	addr := section.Addr
	for entry := range slices.Chunk(code, int(min(max(section.Entsize, 8), 16))) {
		if at := bytes.Index(entry, []byte(jumpThrough)); at >= 0 && at+jumpSize <= len(entry) {
			slot := addr + uint64(at+jumpSize) + uint64(int32(img.ByteOrder.Uint32(entry[at+2:])))
			stubs = append(stubs, stub{interval.Range{Lo: addr, Hi: addr + uint64(len(entry))}, bySlot[slot]})
		}
		addr += uint64(len(entry))
	}
	return stubs
}

// relocations reads .rela or .rel with the given suffix.
func (img *image) relocations(suffix string) (all []relocation) {
	word, fields, data := img.machine.WordSize(), 3, img.bytesOf(".rela"+suffix)
	if data == nil {
		fields, data = 2, img.bytesOf(".rel"+suffix)
	}
	for ; len(data) >= fields*word; data = data[fields*word:] {
		info := img.word(data, 1)
		r := relocation{slot: img.word(data, 0), kind: elf.R_TYPE64(info), symbol: elf.R_SYM64(info)}
		if word == 4 {
			r.kind, r.symbol = elf.R_TYPE32(uint32(info)), elf.R_SYM32(uint32(info))
		}
		if fields == 3 {
			r.resolver = img.word(data, 2)
		}
		all = append(all, r)
	}
	return all
}
