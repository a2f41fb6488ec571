package native

import (
	"bytes"
	"debug/gosym"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/bulk"
	"github.com/jitconv/jitconv/jitconv/internal/elfread"
	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
)

// goSymbols returns the functions in the table that every Go program keeps for its own stack traces, or nil.
func (img *image) goSymbols() *symbolTable {
	const headerSize = 32
	data := img.bytesOf(".gopclntab")
	if data == nil {
		data = img.bytesOf(".data.rel.ro.gopclntab")
	}
	if len(data) < headerSize || img.Section(".text") == nil {
		return nil
	}
	if img.goNamesMayExpand(data) {
		img.skip(elfread.ErrExpands("the names in .gopclntab"))
		return nil
	}
	start, isStated := img.goTextStart(data)
	table, err := gosym.NewTable(nil, gosym.NewLineTable(data, start))
	if err != nil {
		return nil
	}
	// Another linker puts C's code first. A start that is only assumed must show itself right.
	if entry := table.PCToFunc(img.Entry); !isStated && (entry == nil || entry.Entry != img.Entry || !strings.HasPrefix(entry.Name, "_rt0_")) {
		return nil
	}
	functions := new(bulk.Sorter).Order(len(table.Funcs), func(i int) uint64 { return table.Funcs[i].Entry })
	return newSymbolTable(functions, func(item bulk.Item) *symbol {
		f := &table.Funcs[item.Value]
		return &symbol{addr: f.Entry, size: f.End - f.Entry, name: f.Name}
	})
}

// goNamesMayExpand reports whether the names could be long texts that overlap. debug/gosym copies each.
func (img *image) goNamesMayExpand(table []byte) bool {
	const countAt, factor = 8, 200
	longest := 1
	for text := range bytes.SplitSeq(table, []byte{0}) {
		longest = max(longest, len(text))
	}
	return img.word(table[countAt:], 0) > uint64(factor*len(table)/longest)
}

// goTextStart returns the address from which the table counts.
func (img *image) goTextStart(table []byte) (start uint64, isStated bool) {
	const wordsAt, inHeader, inModule = 8, 2, 22
	text := img.Section(".text")
	// Go 1.18 to 1.25 have it in the table's header, and later versions in the description of the module.
	for _, stated := range []uint64{img.word(table[wordsAt:], inHeader), img.word(img.bytesOf(".go.module"), inModule)} {
		if stated-text.Addr < text.Size {
			return stated, true
		}
	}
	return text.Addr, false
}

// word returns the word at an index in data, or 0.
func (img *image) word(data []byte, index int) uint64 {
	if size := img.machine.WordSize(); len(data) >= size*(index+1) {
		return img.machine.Uint(data[size*index:][:size])
	}
	return 0
}

// goRule returns the rule for a caller in Go's runtime at which a stack starts, or nil.
func goRule(function string) *unwind.Rule {
	switch strings.TrimSuffix(function, ".abi0") {
	case "runtime.goexit", "runtime.mstart", "runtime.rt0_go", "runtime.clone", "runtime.mcall":
		return &unwind.Rule{Outermost: true}
	case "runtime.systemstack", "runtime.morestack", "runtime.asmcgocall":
		return &unwind.Rule{Switches: true}
	}
	return nil
}
