// Package native reads the executables, libraries and kernel that a recording ran:
// their symbols, their source lines and their unwind tables.
package native

import (
	"cmp"
	"debug/elf"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/ianlancetaylor/demangle"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/native/prologue"
)

// A Binary is a file that a recorded process mapped. It stays open for a whole
// replay, and is not safe for concurrent use.
type Binary struct {
	File
	// Err is why the file cannot be used. It then answers nothing.
	Err error

	file *image
	// The rest is read at its first use.
	debug   func() *image
	symbols func() []*symbolTable
	tables  func() *tables
	source  func() *source
	code    prologue.Cache[uint64]
	// debugFile is set once debug has found one, perhaps on the goroutine that reads ahead.
	debugFile atomic.Pointer[image]
}

// images returns all that are open.
func (b *Binary) images() []*image {
	return slices.DeleteFunc([]*image{b.file, b.debugFile.Load()}, func(img *image) bool { return img == nil })
}

// guard runs work, which reads b's files. A file that shrinks or is malformed
// must cost only its own names.
func (b *Binary) guard(work func()) {
	if b.Err != nil {
		return
	}
	b.Err = b.file.guard(func() error {
		work()
		return nil
	})
}

// Machine returns the machine that the file is for, or nil if it cannot be used.
func (b *Binary) Machine() *arch.Machine {
	if b.Err != nil {
		return nil
	}
	return b.file.machine
}

// Address returns the address that the file gives to an offset in it.
func (b *Binary) Address(offset uint64) (addr uint64, found bool) {
	if b.Err != nil {
		return 0, false
	}
	for _, p := range b.file.Progs {
		if p.Type == elf.PT_LOAD && offset-p.Off < cmp.Or(p.Filesz, p.Memsz) {
			addr, found = offset-p.Off+p.Vaddr, true
		}
	}
	return addr, found
}

// AddressIn returns the file's address for one in a mapping that has an offset in it at
// start, or 0. isReturn says that a call returns there.
func (b *Binary) AddressIn(start, offset, addr uint64, isReturn bool) uint64 {
	within := addr
	if isReturn && addr > start { // a call at the very end of a segment returns to an address outside it
		within--
	}
	if own, found := b.Address(within - start + offset); found {
		return own + addr - within
	}
	return 0
}

// Name returns the raw name of the function at an address in the file, or "".
func (b *Binary) Name(addr uint64) (name string) {
	b.guard(func() {
		if s := b.symbolAt(addr); s != nil {
			name = s.name
		} else {
			name = b.stubName(addr)
		}
	})
	return name
}

// CallSite returns an address within the call that returns to addr. A call may be
// its function's last instruction, and its line is rarely that of the next one.
func (b *Binary) CallSite(addr uint64) (site uint64) {
	site = addr - 1
	b.guard(func() {
		var function interval.Range
		if s := b.symbolAt(addr); s != nil {
			function = interval.Range{Lo: s.addr, Hi: s.addr + s.size}
		}
		if b.trampolineAt(addr, function) != nil || b.isPlanted(addr) { // which nothing has called
			site = addr
		}
	})
	return site
}

func (b *Binary) symbolAt(addr uint64) *symbol {
	for _, table := range b.symbols() {
		if s := table.at(addr); s != nil {
			return s
		}
	}
	return nil
}

// readSymbols returns the symbol tables, best first.
func (b *Binary) readSymbols() (tables []*symbolTable) {
	full := b.file.symbols(elf.SHT_SYMTAB)
	if full == nil && b.debug() != nil {
		full = b.debug().symbols(elf.SHT_SYMTAB)
	}
	if full == nil {
		full = b.file.miniSymbols()
	}
	if full == nil {
		full = b.file.goSymbols()
	}
	return slices.DeleteFunc([]*symbolTable{full, b.file.symbols(elf.SHT_DYNSYM)}, func(t *symbolTable) bool { return t == nil })
}

// cloneSuffix is what compilers add to the name of a part or a special version of a function.
var cloneSuffix = regexp.MustCompile(`(\.(cold|part|isra|constprop|lto_priv|llvm)(\.\d+)?)+$`)

// WholeFunction returns the raw name of the function that a part or a version belongs to.
func WholeFunction(raw string) string { return cloneSuffix.ReplaceAllString(raw, "") }

// Demangle returns a C++ or Rust name as perf shows it, without parameters.
func Demangle(raw string) string {
	const longest = 16 // as a power of two; crafted names expand exponentially
	name, version, versioned := strings.Cut(raw, "@")
	name = demangle.Filter(name, demangle.NoParams, demangle.MaxLength(longest))
	if versioned {
		name += "@" + version
	}
	return name
}
