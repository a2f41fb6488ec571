package v8

import (
	"iter"
	"math"
	"math/bits"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/remote"
)

// V8 exports nothing of the two classes in wasm/wasm-code-manager.h, so their fields are found by what they hold.
//
//	NativeModule                                       WasmCode
//	  wire_bytes_        the module's file               native_module_
//	  main_jump_table_   a WasmCode                      instructions_
//	  code_table_        each function's best code       meta_data_, instructions_size_
//	  owned_code_        a std::map of all code          index_
//	  new_owned_code_    a std::vector of the latest     flags_, ref_count_

// A wasmModule is a NativeModule.
type wasmModule struct {
	addr uint64
	wasmFile
	// identity holds the values of some words which tell the module from a later one at its address.
	identity map[uint64]uint64
	// ownedCode is the address of the root of owned_code_.
	ownedCode uint64

	// These are the fields of a WasmCode.
	size, index, flags remote.Field
	// jumpTableKind is the highest WasmCode::Kind.
	jumpTableKind uint64
}

const (
	// moduleWords and codeWords are more than a NativeModule and a WasmCode have before the fields that matter.
	moduleWords, codeWords = 80, 24
	wasmInstructions       = 8
	// These two are values of WasmCode::Kind.
	wasmFunctionKind, wasmToJSKind = 0, 2
	// mostWasmFunctions is twice V8's limit on those that a module declares, since it may import as many.
	mostWasmFunctions = 2_000_000
)

// The fields of a node in libstdc++'s std::map. Its root is followed by two more nodes, and by their number.
const nodeParent, nodeLeft, nodeRight, nodeKey, nodeValue, afterRoot = 8, 16, 24, 32, 40, 32

// moduleAt returns the NativeModule at what may be any address, or nil.
func (r *reader) moduleAt(addr uint64) *wasmModule {
	const mostKept = 256
	all := &r.modules
	if m := all.byAddress[addr]; m != nil && r.isUnchanged(m) {
		return m
	}
	m := &wasmModule{addr: addr, identity: map[uint64]uint64{}}
	if r.wordAt(addr) == 0 || !r.learnWasmCode(m) || !r.findOwnedCode(m) || !r.findFile(m) || !r.hasCodeTable(m) {
		return nil
	}
	if all.byAddress == nil || len(all.byAddress) > mostKept {
		all.byAddress = map[uint64]*wasmModule{}
	}
	all.byAddress[addr] = m
	return m
}

func (r *reader) isUnchanged(m *wasmModule) bool {
	for addr, value := range m.identity {
		if r.wordAt(addr) != value {
			return false
		}
	}
	return true
}

// isCodeOf reports whether one of a module's WasmCodes lies at an address.
func (r *reader) isCodeOf(m *wasmModule, addr uint64) bool {
	return r.wordAt(addr) == m.addr && r.process.Locate(r.wordAt(addr+wasmInstructions)).IsGenerated
}

// learnWasmCode finds the fields of a WasmCode in the first that a module points to, which is its jump table.
func (r *reader) learnWasmCode(m *wasmModule) bool {
	for at, table := range r.words(m.addr, moduleWords) {
		if r.isCodeOf(m, table) {
			m.identity[at], m.identity[table+wasmInstructions] = table, r.wordAt(table+wasmInstructions)
			return m.learnFromJumpTable(r.heap().Bytes(table, codeWords*remote.WordSize))
		}
	}
	return false
}

// learnFromJumpTable goes by what a jump table has: no signature, the index -1, no tier, and one reference.
func (m *wasmModule) learnFromJumpTable(table []byte) bool {
	const intSize, lowestKind, highestKind = 4, 3, 7
	at := uint64(wasmInstructions + remote.WordSize)
	intAt := func(offset uint64) uint64 { return remote.Field{Offset: offset, Size: intSize}.In(table) }
	skipUntil := func(step uint64, isFound func() bool) {
		for at < uint64(len(table)) && !isFound() {
			at += step
		}
	}
	skipUntil(remote.WordSize, func() bool { return remote.Word(at).In(table) != 0 })
	at += remote.WordSize
	m.size = remote.Field{Offset: at, Size: intSize}
	skipUntil(intSize, func() bool { return intAt(at) == math.MaxUint32 })
	m.index = remote.Field{Offset: at, Size: intSize}
	skipUntil(intSize, func() bool {
		return lowestKind <= table[at] && table[at] <= highestKind && intAt(at+intSize) == 1
	})
	m.flags = remote.Field{Offset: at, Size: 1}
	m.jumpTableKind = m.flags.In(table)
	return m.jumpTableKind != 0
}

// splitFlags returns the Kind and the ExecutionTier in a WasmCode's flags.
func (m *wasmModule) splitFlags(flags uint64) (kind, tier uint64) {
	const tierMask = 3
	kindBits := bits.Len64(m.jumpTableKind)
	return flags & (1<<kindBits - 1), flags >> kindBits & tierMask
}

// findOwnedCode looks for a std::map of the module's code, or an empty one before a std::vector of that code.
func (r *reader) findOwnedCode(m *wasmModule) bool {
	for at, root := range r.words(m.addr, moduleWords) {
		header := at - nodeParent
		isFilled := r.wordAt(root+nodeParent) == header && r.isCodeOf(m, r.wordAt(root+nodeValue))
		isEmpty := root == 0 && r.wordAt(header+nodeLeft) == header
		if isFilled || isEmpty && r.isCodeOf(m, r.wordAt(r.wordAt(at+afterRoot))) {
			m.ownedCode = at
			return true
		}
	}
	return false
}

// findFile looks for a pointer to the start and the length of a module's file.
func (r *reader) findFile(m *wasmModule) bool {
	for at, vector := range r.words(m.addr, moduleWords) {
		start, length := r.wordAt(vector), r.wordAt(vector+remote.WordSize)
		if r.wordAt(start) == wasmHeader {
			m.identity[at], m.identity[vector], m.identity[vector+remote.WordSize] = vector, start, length
			h := r.heap()
			m.wasmFile = h.wasmFileAt(start, length)
			return !h.Failed
		}
	}
	return false
}

// hasCodeTable checks the field that was taken for the index. In code_table_, that field rises with the slot.
func (r *reader) hasCodeTable(m *wasmModule) bool {
	for _, table := range r.words(m.addr, moduleWords) {
		if r.isCodeTable(m, table) {
			return true
		}
	}
	return false
}

func (r *reader) isCodeTable(m *wasmModule, table uint64) bool {
	const enough = 8
	// imports has, for each entry, how far its index is ahead of its slot.
	var imports []uint64
	for slot, entry := range slices.Collect(r.entriesOf(table, m.declared)) {
		if entry == 0 {
			continue
		}
		imports = append(imports, r.number(entry, m.index)-uint64(slot))
		if last := imports[len(imports)-1]; !r.isCodeOf(m, entry) || last != imports[0] || last > mostWasmFunctions {
			return false
		}
		if len(imports) == enough {
			break
		}
	}
	return len(imports) > 0
}

// entriesOf yields the words in an array, and none if that cannot be read.
func (r *reader) entriesOf(array, count uint64) iter.Seq[uint64] {
	data := r.heap().block(array, min(count, mostWasmFunctions)*remote.WordSize)
	return func(yield func(uint64) bool) {
		for entry := range slices.Chunk(data, remote.WordSize) {
			if !yield(remote.Word(0).In(entry)) {
				return
			}
		}
	}
}

// rangeOf returns the addresses of a WasmCode's instructions. They are empty unless it is one of the module's.
func (r *reader) rangeOf(m *wasmModule, wasmCode uint64) interval.Range {
	if !r.isCodeOf(m, wasmCode) {
		return interval.Range{}
	}
	start := r.wordAt(wasmCode + wasmInstructions)
	return interval.Range{Lo: start, Hi: start + r.number(wasmCode, m.size)}
}

// newCodeOf yields the WasmCodes that V8 has not sorted into the module's map yet.
func (r *reader) newCodeOf(m *wasmModule) iter.Seq[uint64] {
	start, end := r.wordAt(m.ownedCode+afterRoot), r.wordAt(m.ownedCode+afterRoot+remote.WordSize)
	return r.entriesOf(start, (max(start, end)-start)/remote.WordSize)
}

// wasmCodeAt returns the module's WasmCode that covers an address, or 0.
func (r *reader) wasmCodeAt(m *wasmModule, addr uint64) uint64 {
	const deepest = 64
	node := r.wordAt(m.ownedCode)
	for depth := 0; node != 0 && depth < deepest; depth++ {
		switch wasmCode := r.wordAt(node + nodeValue); {
		case addr < r.wordAt(node+nodeKey):
			node = r.wordAt(node + nodeLeft)
		case r.rangeOf(m, wasmCode).Contains(addr):
			return wasmCode
		default:
			node = r.wordAt(node + nodeRight)
		}
	}
	for wasmCode := range r.newCodeOf(m) {
		if r.rangeOf(m, wasmCode).Contains(addr) {
			return wasmCode
		}
	}
	return 0
}

// allCodeOf returns all WasmCodes of a module.
func (r *reader) allCodeOf(m *wasmModule) []uint64 {
	all, isSeen := slices.Collect(r.newCodeOf(m)), map[uint64]bool{0: true}
	for nodes := []uint64{r.wordAt(m.ownedCode)}; len(nodes) > 0 && len(isSeen) < mostWasmFunctions; nodes = nodes[1:] {
		if node := nodes[0]; !isSeen[node] && r.isCodeOf(m, r.wordAt(node+nodeValue)) {
			isSeen[node] = true
			all = append(all, r.wordAt(node+nodeValue))
			nodes = append(nodes, r.wordAt(node+nodeLeft), r.wordAt(node+nodeRight))
		}
	}
	return all
}
