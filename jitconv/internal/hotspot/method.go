package hotspot

import (
	"bytes"
	"cmp"
	"path"
	"slices"
	"sort"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

type methodLayout struct {
	constant field
	// These are of a method's constant part, which its bytecodes follow.
	constantSize                 uint64
	words, pool, flags, codeSize field
	maxStack, name, signature    field
	// These are of its class's pool, which that class's symbols follow.
	poolSize                 uint64
	holder, fileInPool       field
	className, fileInClass   field
	symbolLength, symbolText field
}

func newMethodLayout(t *tables) methodLayout {
	l := methodLayout{
		constant:     t.field("Method::_constMethod"),
		constantSize: t.sizeOf("ConstMethod"),
		words:        t.field("ConstMethod::_constMethod_size"),
		pool:         t.field("ConstMethod::_constants"),
		flags:        t.field("ConstMethod::_flags._flags", "ConstMethod::_flags"),
		codeSize:     t.field("ConstMethod::_code_size"),
		maxStack:     t.field("ConstMethod::_max_stack"),
		name:         t.field("ConstMethod::_name_index"),
		signature:    t.field("ConstMethod::_signature_index"),
		poolSize:     t.sizeOf("ConstantPool"),
		holder:       t.field("ConstantPool::_pool_holder"),
		fileInPool:   t.optional("ConstantPool::_source_file_name_index"),
		className:    t.field("Klass::_name"),
		symbolLength: t.field("Symbol::_length"),
		symbolText:   t.field("Symbol::_body"),
	}
	if !l.fileInPool.exists() {
		l.fileInClass = t.field("InstanceKlass::_source_file_name_index")
	}
	return l
}

// A method is a Java method. Its sighting is that of its bytecodes.
type method struct {
	sighting
	name, file string
	bytecodes  interval.Range
	maxStack   uint64
	// lines ascends by the index of a bytecode.
	lines []line
	// proof is what leads to its name. Once its class has been unloaded, some of that changes.
	proof []Piece
}

type line struct{ bci, number uint32 }

// at returns the source position of a bytecode.
func (m *method) at(bci uint32) dump.Line {
	row := dump.Line{File: dump.Text(m.file)}
	if after := sort.Search(len(m.lines), func(i int) bool { return m.lines[i].bci > bci }); after > 0 {
		row.Line = m.lines[after-1].number
	}
	return row
}

// methodAt returns the one that has been at an address since a time, or nil.
func (vm *VM) methodAt(addr, since uint64) *method {
	const mostPages = 1024
	known := vm.methods[addr]
	if known != nil && known.seen >= since {
		return known
	}
	if vm.classesRead < since || len(vm.classes.pages) > mostPages {
		vm.classes.empty()
		vm.classesRead = vm.now()
	}
	if known != nil && vm.confirmMethod(known) {
		return known
	}
	if known != nil && vm.HasEnded() {
		vm.logEnd(&known.sighting)
		return known
	}
	if known != nil {
		vm.logLoss(&known.sighting)
		delete(vm.methods, addr)
	}
	m := vm.readMethod(addr)
	if m != nil {
		m.seen, m.first = vm.classesRead, vm.now()
		vm.methods[addr] = m
	}
	return m
}

func (vm *VM) confirmMethod(m *method) bool {
	for _, p := range m.proof {
		vm.buffer = slices.Grow(vm.buffer[:0], len(p.Data))[:len(p.Data)]
		if _, err := vm.classes.ReadAt(vm.buffer, int64(p.Addr)); err != nil || !bytes.Equal(vm.buffer, p.Data) {
			return false
		}
	}
	m.seen = vm.classesRead
	return true
}

// A methodReader keeps what it reads for proof.
type methodReader struct {
	*reader
	*methodLayout
	proof []Piece
}

func (r *methodReader) proven(addr, size uint64) []byte {
	data := r.bytes(addr, size)
	r.proof = append(r.proof, Piece{addr, data})
	return data
}

func (r *methodReader) provenPointer(object uint64, f field) uint64 {
	return field{size: wordSize}.in(r.proven(object+f.offset, wordSize))
}

// symbol returns the text of one, which read fetches.
func (r *methodReader) symbol(addr uint64, read func(addr, size uint64) []byte) string {
	text := read(addr+r.symbolText.offset, r.number(addr, r.symbolLength))
	r.require(len(text) > 0 && bytes.IndexByte(text, 0) < 0)
	return string(text)
}

func (r *methodReader) symbolInPool(pool, index uint64, read func(addr, size uint64) []byte) string {
	const flagBit = 1 // which JDK 8 sets in some slots
	return r.symbol(r.pointer(pool+r.poolSize+index*wordSize)&^flagBit, read)
}

// readMethod returns nil unless the address is a method's.
func (vm *VM) readMethod(addr uint64) *method {
	const hasLines, largest = 1, 1 << 20
	r := &methodReader{reader: &reader{memory: vm.classes}, methodLayout: &vm.layout.method}
	r.require(addr%wordSize == 0)
	constant := r.provenPointer(addr, r.constant)
	header := r.bytes(constant, r.constantSize)
	pool := r.provenPointer(constant, r.pool)
	holder := r.number(pool, r.holder)
	class := r.symbol(r.provenPointer(holder, r.className), r.proven)
	name := r.symbolInPool(pool, r.name.in(header), r.proven)
	signature := r.symbolInPool(pool, r.signature.in(header), r.bytes)
	// The size of the code and those two indexes lie side by side.
	r.proven(constant+r.codeSize.offset, min(r.signature.offset+r.signature.size-r.codeSize.offset, wordSize))

	m := &method{name: runtimes.JVMMethod(class, name, signature), maxStack: r.maxStack.in(header), proof: r.proof}
	m.bytecodes.Lo = constant + r.constantSize
	m.bytecodes.Hi = m.bytecodes.Lo + r.codeSize.in(header)
	end := constant + r.words.in(header)*wordSize
	if !r.require(m.name != "" && m.bytecodes.Hi <= end && end-constant <= largest) {
		return nil
	}
	m.file = r.sourceFile(pool, holder, class)
	if r.flags.in(header)&hasLines != 0 {
		m.lines = decodeLines(packed{r.bytes(m.bytecodes.Hi, end-m.bytecodes.Hi), vm.layout.numberBias()})
	}
	if r.failed {
		return nil
	}
	return m
}

// sourceFile returns a class's, in the directory of its package. A generated class has none.
func (r *methodReader) sourceFile(pool, holder uint64, class string) string {
	var index uint64
	if r.fileInPool.exists() {
		index = r.number(pool, r.fileInPool)
	} else {
		index = r.number(holder, r.fileInClass)
	}
	if index == 0 {
		return ""
	}
	directory, _ := path.Split(class)
	return directory + r.symbolInPool(pool, index, r.bytes)
}

// decodeLines reads a table of differences. A small pair of them fits one byte.
func decodeLines(table packed) (lines []line) {
	const end, large, lineBits = 0, 255, 3
	var last line
	for b := table.byte(); b != end; b = table.byte() {
		if b == large {
			last.bci += table.signed()
			last.number += table.signed()
		} else {
			last.bci += uint32(b >> lineBits)
			last.number += uint32(b & (1<<lineBits - 1))
		}
		lines = append(lines, last)
	}
	slices.SortStableFunc(lines, func(a, b line) int { return cmp.Compare(a.bci, b.bci) })
	return lines
}

// logInterpreted gives a method's bytecodes its name, from a time on.
func (vm *VM) logInterpreted(m *method, time uint64) {
	m.ran = time
	if m.logged != nil {
		return
	}
	// A caller's frame points one byte past its bytecode, and a native method has none.
	code := &dump.Observed{Name: runtimes.JVMVersion(m.name, runtimes.JVMInterpreted)}
	code.Range = interval.Range{Lo: m.bytecodes.Lo, Hi: max(m.bytecodes.Hi, m.bytecodes.Lo+1) + 1}
	for _, l := range m.lines {
		if uint64(l.bci) < m.bytecodes.Len() {
			code.Rows = append(code.Rows, dump.Line{Offset: uint64(l.bci), File: dump.Text(m.file), Line: l.number})
		}
	}
	isReused := false
	vm.interpreted.Evict(code.Range, m, func(old interval.Entry[*method]) {
		vm.logLoss(&old.Value.sighting)
		old.Value.logged, isReused = nil, true
	})
	m.from = time
	vm.logLoad(&m.sighting, code, isReused)
}
