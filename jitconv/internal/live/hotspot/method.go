package hotspot

import (
	"bytes"
	"cmp"
	"path"
	"slices"
	"sort"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/live"
	"github.com/jitconv/jitconv/jitconv/internal/remote"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// A methodLayout describes Method (method.hpp), and what leads from there to names and lines.
type methodLayout struct {
	constant field
	// These fields are of ConstMethod. The bytecodes follow that object.
	constantSize                 uint64
	words, pool, flags, codeSize field
	maxStack, name, signature    field
	// These fields are of ConstantPool, Klass and Symbol. The pool's slots follow its header.
	poolSize                 uint64
	holder, fileInPool       field
	className, fileInClass   field
	symbolLength, symbolText field
	// A pool has an array with a tag for each slot. Only Kotlin's classes need these fields.
	poolSlots, poolTags, tagsStart field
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
		poolSlots:    t.optional("ConstantPool::_length"),
		poolTags:     t.optional("ConstantPool::_tags"),
		tagsStart:    t.optional("Array<u1>::_data"),
	}
	if !l.fileInPool.Exists() {
		l.fileInClass = t.field("InstanceKlass::_source_file_name_index")
	}
	return l
}

// A method is a Java method. Its sighting says when its bytecodes were at their address.
type method struct {
	live.Sighting
	name, file string
	bytecodes  interval.Range
	maxStack   uint64
	// lines ascends by the index of a bytecode.
	lines []line
	// proof holds the bytes that lead to its name. Some of them change once its class has been unloaded.
	proof []remote.Piece
}

type line struct {
	bci, number uint32
	file        string
}

func (l line) row() dump.Line { return dump.Line{File: dump.Text(l.file), Line: l.number} }

// at returns the source position of a bytecode.
func (m *method) at(bci uint32) dump.Line {
	if after := sort.Search(len(m.lines), func(i int) bool { return m.lines[i].bci > bci }); after > 0 {
		return m.lines[after-1].row()
	}
	return dump.Line{File: dump.Text(m.file)}
}

// methodAt returns the method that was at an address at some look after a time, or nil.
func (vm *jvm) methodAt(addr, since uint64) *method {
	const mostPages = 1024
	known := vm.methods[addr]
	if known != nil && known.Seen >= since {
		return known
	}
	if known != nil && vm.confirmMethod(known) {
		return known
	}
	if known != nil && vm.hasEnded() {
		vm.judge.End(&known.Sighting)
		return known
	}
	if known != nil {
		vm.judge.Lose(&known.Sighting)
		delete(vm.methods, addr)
	}
	if vm.classesRead < since || vm.classes.Pages() > mostPages {
		vm.classes.Empty()
		vm.classesRead = vm.log.Now()
	}
	m := vm.readMethod(addr)
	if m != nil {
		m.Seen, m.First = vm.classesRead, vm.log.Now()
		vm.methods[addr] = m
	}
	return m
}

// confirmMethod reports whether a known method is still in its place.
func (vm *jvm) confirmMethod(m *method) bool {
	before := vm.log.Now()
	for _, p := range m.proof {
		vm.batch.Add(p.Addr, uint64(len(p.Data)))
	}
	isSame := func(now, then remote.Piece) bool { return bytes.Equal(now.Data, then.Data) }
	if !slices.EqualFunc(vm.batch.Read(vm.memory), m.proof, isSame) {
		return false
	}
	m.Seen = before
	return true
}

// A methodReader reads a method, and collects its proof.
type methodReader struct {
	*remote.Reader
	*methodLayout
	proof []remote.Piece
}

// proven reads some bytes, and adds them to the proof.
func (r *methodReader) proven(addr, size uint64) []byte {
	data := r.Bytes(addr, size)
	r.proof = append(r.proof, remote.Piece{Addr: addr, Data: data})
	return data
}

func (r *methodReader) provenPointer(object uint64, f field) uint64 {
	return remote.Word(0).In(r.proven(object+f.Offset, wordSize))
}

// symbol returns the text of a Symbol. read fetches its bytes.
func (r *methodReader) symbol(addr uint64, read func(addr, size uint64) []byte) string {
	text := read(addr+r.symbolText.Offset, r.Number(addr, r.symbolLength))
	r.Require(len(text) > 0 && bytes.IndexByte(text, 0) < 0)
	return runtimes.FromModifiedUTF8(string(text))
}

// inPool returns the address of the Symbol in one of a pool's slots.
func (r *methodReader) inPool(pool, index uint64) uint64 {
	const flagBit = 1 // JDK 8 sets this in some slots
	return r.Pointer(pool+r.poolSize+index*wordSize) &^ flagBit
}

// readMethod returns nil unless the address is a method's.
func (vm *jvm) readMethod(addr uint64) *method {
	const hasLines, largest = 1, 1 << 20
	r := &methodReader{Reader: &remote.Reader{Memory: vm.classes}, methodLayout: &vm.layout.method}
	r.Require(addr%wordSize == 0)
	constant := r.provenPointer(addr, r.constant)
	header := r.Bytes(constant, r.constantSize)
	pool := r.provenPointer(constant, r.pool)
	holder := r.Number(pool, r.holder)
	class := r.symbol(r.provenPointer(holder, r.className), r.proven)
	name := r.symbol(r.inPool(pool, r.name.In(header)), r.proven)
	signature := r.symbol(r.inPool(pool, r.signature.In(header)), r.Bytes)
	// The size of the code and those two indexes lie side by side.
	r.proven(constant+r.codeSize.Offset, min(r.signature.Offset+r.signature.Size-r.codeSize.Offset, wordSize))

	m := &method{name: runtimes.JVMMethod(class, name, signature), maxStack: r.maxStack.In(header), proof: r.proof}
	m.bytecodes.Lo = constant + r.constantSize
	m.bytecodes.Hi = m.bytecodes.Lo + r.codeSize.In(header)
	end := constant + r.words.In(header)*wordSize
	if !r.Require(m.name != "" && m.bytecodes.Hi <= end && end-constant <= largest) {
		return nil
	}
	m.file = r.sourceFile(pool, holder, class)
	if r.flags.In(header)&hasLines != 0 {
		m.lines = decodeLines(unsigned5{r.Bytes(m.bytecodes.Hi, end-m.bytecodes.Hi), vm.layout.numberBias}, m.file)
		inlined := vm.smapOf(r, pool, class, m.file)
		for i, l := range m.lines {
			m.lines[i] = inlined.resolve(l)
		}
	}
	if r.Failed {
		return nil
	}
	return m
}

// sourceFile returns the file of a class, in the directory of its package. A generated class has none.
func (r *methodReader) sourceFile(pool, holder uint64, class string) string {
	index := cmp.Or(r.Number(pool, r.fileInPool), r.Number(holder, r.fileInClass)) // a JVM has one of the two
	if index == 0 {
		return ""
	}
	directory, _ := path.Split(class)
	return directory + r.symbol(r.inPool(pool, index), r.Bytes)
}

// decodeLines reads a CompressedLineNumberTable. It holds differences, and a small pair of those fits one byte.
func decodeLines(table unsigned5, file string) (lines []line) {
	const end, large, lineBits = 0, 255, 3
	last := line{file: file}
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
func (vm *jvm) logInterpreted(m *method, time uint64) {
	m.Ran = time
	if m.Logged != nil {
		return
	}
	// A caller's frame points one byte past its bytecode, and a native method has none.
	code := &dump.Observed{Name: runtimes.JVMVersion(m.name, runtimes.JVMInterpreted)}
	code.Traits = dump.Traits{Runtime: runtimes.JVM, Tier: runtimes.Interpreted}
	code.Range = interval.Range{Lo: m.bytecodes.Lo, Hi: max(m.bytecodes.Hi, m.bytecodes.Lo+1) + 1}
	for _, l := range m.lines {
		if uint64(l.bci) < m.bytecodes.Len() {
			row := l.row()
			row.Offset = uint64(l.bci)
			code.Rows = append(code.Rows, row)
		}
	}
	isReused := false
	vm.interpreted.Evict(code.Range, m, func(old interval.Entry[*method]) {
		vm.judge.Lose(&old.Value.Sighting)
		old.Value.Logged, isReused = nil, true
	})
	m.From = time
	vm.judge.Load(&m.Sighting, code, isReused)
}
